//! Services, under systemd, as init scripts, or on Windows.

mod image;
pub mod systemd;
mod sysv;
pub mod windows;

use std::collections::BTreeSet;
use std::path::Path;

use brine_data::{Result, bail};

pub use image::Image;

use crate::process::{Command, operand, which};
use crate::{Permit, WINDOWS, portable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub available: bool,
    pub running: bool,
    pub enabled: bool,
    /// It counts as enabled, and has no links that disabling it could remove.
    pub is_static: bool,
    /// Windows: it does not start at boot, and is not disabled either.
    pub on_demand: bool,
    /// The init system has to read the service's definition again.
    pub outdated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Start,
    Stop,
    Restart,
    /// A stop and then a start, where `Restart` may do less.
    FullRestart,
    Reload,
    /// A reload if the service knows how, otherwise a restart.
    ForceReload,
    Enable,
    Disable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    All,
    Running,
    Enabled,
    Disabled,
    Static,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Init {
    Systemd,
    /// systemd is installed and not running, as while an image is built. Units can be enabled, but not started.
    SystemdOffline,
    SysV,
    Windows,
}

impl Init {
    pub fn detect() -> Init {
        if WINDOWS {
            return Init::Windows;
        }
        if systemd::is_booted() {
            return Init::Systemd;
        }
        // Packages such as libpam-systemd bring systemctl to hosts that boot with another init.
        let other_init = ["/run/initctl", "/run/openrc"].iter().any(|sign| Path::new(sign).exists());
        if !other_init && which("systemctl").is_some() { Init::SystemdOffline } else { Init::SysV }
    }

    pub fn status(self, name: &str) -> Result<Status> {
        match self {
            Init::Systemd => systemd::status(service(name)?),
            Init::SystemdOffline => systemd::offline_status(service(name)?),
            Init::SysV => sysv::status(service(name)?),
            Init::Windows => windows::status(name),
        }
    }

    pub fn list(self, selection: Selection) -> Result<BTreeSet<String>> {
        match self {
            Init::SysV => sysv::list(selection),
            Init::Windows => windows::list(selection),
            Init::Systemd | Init::SystemdOffline => systemd::list(selection),
        }
    }

    /// Unless `wait` is set, systemd only queues the action.
    pub fn perform(self, permit: &Permit, action: Action, name: &str, wait: bool) -> Result<()> {
        match self {
            Init::SysV => sysv::perform(permit, action, service(name)?),
            Init::Windows => windows::perform(permit, action, name, windows::USUAL_PATIENCE),
            Init::SystemdOffline if !matches!(action, Action::Enable | Action::Disable) => {
                bail!("cannot {} {name}: systemd is not running", action.verb())
            }
            _ => systemd::perform(permit, action, service(name)?, wait),
        }
    }
}

impl Action {
    pub fn verb(self) -> &'static str {
        match self {
            Action::Start => "start",
            Action::Stop => "stop",
            Action::Restart | Action::FullRestart => "restart",
            Action::Reload => "reload",
            Action::ForceReload => "force-reload",
            Action::Enable => "enable",
            Action::Disable => "disable",
        }
    }
}

/// systemctl would take a pattern for many services, and a path for a unit file.
fn service(name: &str) -> Result<&str> {
    if name.contains(['/', '*', '?', '[']) {
        bail!("{name:?} is not a valid service name");
    }
    operand("service name", name)
}

/// Whether the command line of any other process holds `signature`, a regular expression.
pub fn has_process(signature: &str) -> Result<bool> {
    let pattern = brine_data::regex::Regex::new(signature, Default::default())?;
    // This process and those that started it may have the signature among their arguments.
    let own = [std::process::id(), parent_id()];
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let pid = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
        if pid.is_some_and(|pid| !own.contains(&pid)) {
            let line = std::fs::read(entry.path().join("cmdline")).unwrap_or_default();
            if !line.is_empty()
                && pattern.search(String::from_utf8_lossy(&line).replace('\0', " ").trim_end())?.is_some()
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn parent_id() -> u32 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok()).unwrap_or(0)
}

/// Moves `command` out of the systemd service that this process runs in, if it does, so that a package upgrade that
/// restarts the minion is not killed half way.
pub(crate) fn outside_own_unit(command: Command) -> Command {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let in_service = groups.lines().any(|group| group.contains("/system.slice/") && group.ends_with(".service"));
    if !in_service || !systemd::is_booted() || !portable::is_privileged() {
        return command;
    }
    let scope = ["--scope", "--quiet", "--"].map(Into::into);
    let args = scope.into_iter().chain([command.program]).chain(command.args).collect();
    Command { program: "systemd-run".into(), args, ..command }
}
