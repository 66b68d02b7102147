//! The kernel, the init system, and the process that is asking.

use std::path::Path;

use brine_data::{Map, Value, map};
use nix::unistd::{Gid, Uid};

use super::{exists, read, read_value};
use crate::{Host, accounts};

pub fn kernel() -> Map {
    let Ok(system) = nix::sys::utsname::uname() else { return Map::new() };
    let fields = [
        ("kernel", system.sysname()),
        ("nodename", system.nodename()),
        ("localhost", system.nodename()),
        ("kernelrelease", system.release()),
        ("kernelversion", system.version()),
        ("cpuarch", system.machine()),
    ];
    fields.into_iter().map(|(name, value)| (name, value.to_string_lossy().into_owned())).collect()
}

pub fn hostname() -> String {
    nix::unistd::gethostname().map_or_else(|_| "localhost".to_owned(), |name| name.to_string_lossy().into_owned())
}

/// How services and processes are run, and what the kernel was told.
pub fn system() -> Map {
    let mut grains = map! {
        "init" => init_system(),
        "kernelparams" => kernel_parameters(),
        "ps" => "ps -efHww",
        "transactional" => crate::process::which("transactional-update").is_some(),
    };
    grains.extend(machine_id().map(|id| ("machine_id", id)));
    grains.extend(selinux().map(|selinux| ("selinux", selinux)));
    grains
}

/// Pairs of a name and a value, which is null for a bare flag.
pub fn kernel_parameters() -> Value {
    let line = read("/proc/cmdline").unwrap_or_default();
    let pair = |word: &String| match word.split_once('=') {
        Some((name, value)) => vec![Value::from(name), value.into()],
        None => vec![word.into(), Value::Null],
    };
    shlex::split(&line).unwrap_or_default().iter().map(pair).collect()
}

pub fn machine_id() -> Option<String> {
    read_value("/etc/machine-id").or_else(|| read_value("/var/lib/dbus/machine-id"))
}

pub fn init_system() -> &'static str {
    if exists("/run/systemd/system") {
        return "systemd";
    }
    let command = read("/proc/1/cmdline").unwrap_or_default();
    let mut programs = command.split('\0').filter_map(|word| Path::new(word).file_name()?.to_str());
    let known = programs.find_map(|program| match program {
        "supervisord" => Some("supervisord"),
        "dumb-init" => Some("dumb-init"),
        "tini" => Some("tini"),
        "runit" | "my_init" => Some("runit"),
        "init" if exists("/run/initctl") => Some("sysvinit"),
        _ => None,
    });
    known.unwrap_or("unknown")
}

/// `None` where SELinux's tools are not installed.
pub fn selinux() -> Option<Map> {
    ["/usr/sbin", "/usr/bin", "/sbin"].iter().find(|folder| exists(Path::new(folder).join("selinuxenabled")))?;
    let mode = match read_value("/sys/fs/selinux/enforce").as_deref() {
        Some("1") => "Enforcing",
        Some(_) => "Permissive",
        None => "Disabled",
    };
    Some(map! { "enabled" => mode != "Disabled", "enforced" => mode })
}

pub fn identity() -> Map {
    let (uid, gid) = (Uid::effective(), Gid::effective());
    let group = accounts::group_with_id(&Host::default(), gid.as_raw()).ok().flatten();
    map! {
        "username" => accounts::current_user_name(),
        "groupname" => group.map_or_else(|| gid.to_string(), |group| group.name),
        "uid" => uid.as_raw(),
        "gid" => gid.as_raw(),
        "pid" => std::process::id(),
    }
}

pub fn environment() -> Map {
    let path = std::env::var("PATH").unwrap_or_default();
    map! {
        "cwd" => std::env::current_dir().ok(),
        "path" => &path,
        "systempath" => path.split(':').collect::<Value>(),
        "shell" => std::env::var("SHELL").unwrap_or_else(|_| "/bin/sh".to_owned()),
    }
}

pub fn locale() -> Map {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set).unwrap_or_else(|| "C.UTF-8".to_owned());
    let (language, encoding) = locale.split_once('.').unwrap_or((&locale, "UTF-8"));
    map! {
        "defaultlanguage" => if matches!(language, "C" | "POSIX") { "en_US" } else { language },
        "defaultencoding" => if encoding.eq_ignore_ascii_case("utf8") { "UTF-8" } else { encoding },
        "detectedencoding" => "utf-8",
        "timezone" => jiff::ZonedDateTime::now().strftime("%Z").to_string(),
    }
}
