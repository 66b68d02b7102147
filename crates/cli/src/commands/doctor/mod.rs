//! `brine doctor`: what is wrong with this host's master or minion, and how to fix it. It only looks.

mod clock;
mod database;
mod master;
mod minion;
mod permissions;
mod report;

use std::path::{Path, PathBuf};

use brine_config::{Config, Role, expand_glob};
use brine_data::{Error, Map, Result, error};
use brine_system::services::systemd;
use brine_system::{accounts, owner};
use brine_wire::key_folder;

use self::report::{Findings, Report};
use crate::console;
use crate::exit::{Ending, Exit};
use crate::flags::InstallationFlags;
use crate::invocation::Invocation;

/// Check the configuration, permissions, names, connection, keys and clock, and say how to fix what is wrong
///
/// It changes nothing, here or on the master. The exit status is 1 if there is a problem, and 0 if there are only
/// warnings.
#[derive(clap::Parser)]
pub(super) struct Doctor {
    /// The daemon to check. Without one, each that is configured or has run on this host
    daemon: Option<Daemon>,
    /// The form of the report
    #[arg(long = "out", alias = "output", value_name = "NAME", default_value = "text")]
    format: Format,
    #[command(flatten)]
    installation: InstallationFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Daemon {
    Master,
    Minion,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(invocation: &Invocation) -> Ending {
    let flags: Doctor = invocation.parse(&[])?;
    let roles: Vec<Role> = match flags.daemon {
        Some(Daemon::Master) => vec![Role::Master],
        Some(Daemon::Minion) => vec![Role::Minion],
        // The master comes last, because root is given up for it.
        None => [Role::Minion, Role::Master].into_iter().filter(|role| flags.is_set_up(*role)).collect(),
    };
    if roles.is_empty() {
        let error = error!("neither a master nor a minion is set up in {}", flags.installation.dir().display());
        let hint =
            "'brine bootstrap' sets up a minion; -c DIR or --salt looks elsewhere; 'doctor minion' checks the defaults";
        return Err(error.with_hint(hint).into());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| error!("cannot start: {cause}"))?;
    let report = Report(roles.into_iter().map(|role| (role, flags.examine(role, &runtime))).collect());
    // A name look-up that hangs would otherwise be waited for.
    runtime.shutdown_background();
    console::print(match flags.format {
        Format::Text => console::harmless(&report.text()).into_owned(),
        Format::Json => report.json(),
    })?;
    Ok(Exit::from_success(!report.has_problems()))
}

impl Doctor {
    /// The packages install both files, with every line commented out.
    fn is_set_up(&self, role: Role) -> bool {
        let has_settings = |file: &PathBuf| match std::fs::read(file) {
            Ok(bytes) => String::from_utf8_lossy(&bytes)
                .lines()
                .map(str::trim)
                .any(|line| !line.is_empty() && !line.starts_with('#')),
            Err(_) => file.exists(),
        };
        let has_run = |config: Config| key_folder(config.pki_dir()).exists();
        files(&self.installation.dir(), role).iter().any(has_settings)
            || self.installation.service(role).is_some() && self.installation.load(role, Map::new()).is_ok_and(has_run)
    }

    /// A master that has a user of its own is checked with that user's rights.
    fn load(&self, role: Role) -> Result<Config> {
        let config = self.installation.load(role, Map::new())?;
        if role == Role::Minion {
            return Ok(config);
        }
        owner::become_owner_of(&key_folder(config.pki_dir()))?;
        self.installation.load(role, Map::new()).map_err(|error| match error.location() {
            Some(_) => error,
            None => error.with_hint("let the master's user read it"),
        })
    }

    fn examine(&self, role: Role, runtime: &tokio::runtime::Runtime) -> Findings {
        let mut findings = Findings::default();
        let Some(config) = findings.pass("config", self.load(role)) else { return findings };
        match awaited_user(&config) {
            Some(user) => {
                let error = error!("the master has not yet run as '{user}'");
                findings
                    .warning("config", error.with_hint("create that user if need be, and restart the master as root"));
            }
            None => findings.check("config", check_config(&config)),
        }
        config.warnings().into_iter().for_each(|warning| {
            findings.warning("config", Error::new(warning).with_hint("correct the line or remove it"));
        });
        if !permissions::examine(&config, &mut findings) {
            return findings;
        }
        let start = match self.installation.service(role) {
            Some(service) if systemd::is_booted() => {
                format!("run 'systemctl enable --now {service}'; if it stops again, 'journalctl -u {service}' says why")
            }
            _ => format!("start 'brine {}' with this configuration; if it stops again, its log says why", role.name()),
        };
        let stopped = error!("the {} is not running", role.name()).with_hint(start);
        match role {
            Role::Master => master::examine(&config, stopped, runtime, &mut findings),
            Role::Minion => minion::examine(&config, stopped, runtime, &mut findings),
        }
        clock::examine(&config, &mut findings);
        findings
    }
}

/// The user that a master which root starts will become, if its folders are still root's.
fn awaited_user(config: &Config) -> Option<String> {
    let is_root = accounts::current_user_name() == "root";
    config.get::<String>("user").ok().filter(|user| is_root && user != "root" && config.origin().role == Role::Master)
}

fn check_config(config: &Config) -> Result<String> {
    let origin = config.origin();
    config.check_restrictions()?;
    let names: Vec<String> = files(&origin.dir, origin.role).iter().map(|file| file.display().to_string()).collect();
    Ok(if names.is_empty() { "no files, so all is as by default".to_owned() } else { names.join(", ") })
}

/// The main file and its drop-ins.
fn files(dir: &Path, role: Role) -> Vec<PathBuf> {
    let patterns = [role.name().to_owned(), format!("{}.d/*.conf", role.name())];
    patterns.iter().flat_map(|pattern| expand_glob(dir, pattern).unwrap_or_default()).collect()
}
