//! The host's time zone, and whether its hardware clock keeps UTC.

use std::path::{Component, Path, PathBuf};

use brine_data::{Result, bail, error};

use super::Lines;
use crate::fs::{self, Attributes};
use crate::process::Command;
use crate::{Permit, services};

const ZONES: &str = "/usr/share/zoneinfo";
const LOCALTIME: &str = "/etc/localtime";
const ADJTIME: &str = "/etc/adjtime";
const DEBIAN_FILE: &str = "/etc/timezone";
const SYSCONFIG_FILE: &str = "/etc/sysconfig/clock";
/// Red Hat's and SUSE's.
const SYSCONFIG_KEYS: [&str; 2] = ["ZONE", "TIMEZONE"];

/// The rules of `zone`, which must be installed.
pub fn zone_file(zone: &str) -> Result<PathBuf> {
    let is_name = Path::new(zone).components().all(|part| matches!(part, Component::Normal(_)));
    let file = Path::new(ZONES).join(zone);
    if !is_name || !file.is_file() || !fs::read_if_exists(&file)?.is_some_and(|rules| rules.starts_with(b"TZif")) {
        return Err(error!("there is no time zone '{zone}'").with_hint(format!("the names are those under {ZONES}")));
    }
    Ok(file)
}

fn linked_zone() -> Option<String> {
    let target = fs::read_link(Path::new(LOCALTIME)).ok()?;
    target.to_str()?.split_once("zoneinfo/").map(|(_, zone)| zone.to_owned())
}

/// The name that the distribution keeps beside `/etc/localtime`, if it keeps one.
fn noted_zone() -> Result<Option<String>> {
    let (debian, sysconfig) = (Lines::read(DEBIAN_FILE)?, Lines::read(SYSCONFIG_FILE)?);
    let noted = debian.lines.first().map(|line| line.trim());
    Ok(noted.or_else(|| SYSCONFIG_KEYS.iter().find_map(|key| sysconfig.variable(key))).map(str::to_owned))
}

pub fn zone() -> Result<String> {
    match linked_zone().or(noted_zone()?) {
        Some(zone) => Ok(zone),
        None if !Path::new(LOCALTIME).exists() => Ok("UTC".into()),
        None => bail!("{LOCALTIME} is a copy, and nothing says of which time zone"),
    }
}

pub fn is_zone(zone: &str) -> Result<bool> {
    let is_in_force = match linked_zone() {
        Some(linked) => linked == zone,
        None => fs::read_if_exists(Path::new(LOCALTIME))? == fs::read_if_exists(&zone_file(zone)?)?,
    };
    Ok(is_in_force && noted_zone()?.is_none_or(|noted| noted == zone))
}

/// systemd and the C library both watch the link, so there is nobody to tell.
pub fn set_zone(permit: &Permit, zone: &str) -> Result<()> {
    fs::symlink(permit, &zone_file(zone)?, Path::new(LOCALTIME), Attributes::default())?;
    let mut debian = Lines::read(DEBIAN_FILE)?;
    if debian.exists() {
        debian.lines = vec![zone.to_owned()];
        debian.save(permit)?;
    }
    let mut sysconfig = Lines::read(SYSCONFIG_FILE)?;
    for key in SYSCONFIG_KEYS {
        if sysconfig.variable(key).is_some() {
            sysconfig.set_variable(key, &format!("\"{zone}\""));
        }
    }
    sysconfig.save(permit)
}

pub fn is_clock_utc() -> Result<bool> {
    Ok(Lines::read(ADJTIME)?.lines.get(2).is_none_or(|line| line.trim() != "LOCAL"))
}

pub fn set_clock_utc(permit: &Permit, utc: bool) -> Result<()> {
    if services::systemd::is_booted() {
        // It also sets the clock itself to suit.
        let command = Command::new("timedatectl").args(["set-local-rtc", if utc { "false" } else { "true" }]);
        return command.run(permit)?.success().map(drop);
    }
    let mut file = Lines::read(ADJTIME)?;
    if file.lines.len() < 2 {
        file.lines = vec!["0.0 0 0.0".into(), "0".into()];
    }
    file.lines.truncate(2);
    file.lines.push(if utc { "UTC" } else { "LOCAL" }.into());
    file.save(permit)
}

/// The present in the form of `date`, such as `%Z`.
pub fn show_now(format: &str) -> Result<String> {
    Ok(Command::new("date").arg(format!("+{format}")).query()?.success()?.trim().to_owned())
}
