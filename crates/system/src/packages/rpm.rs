//! The RPM database, which dnf, yum and zypper share.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use brine_data::{Map, Result, Value, error, map};

use super::version::{Scheme, without_epoch};
use super::{Database, tool};
use crate::Host;
use crate::process::{Command, operand};

const IDENTITY: &str = "%{NAME} %{ARCH} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\\n";

pub fn database(host: &Host) -> Result<Arc<Database>> {
    host.observed(|| {
        let mut database = Database::default();
        let listed = tool::lines(Command::new("rpm").args(["-qa", "--queryformat", IDENTITY]))?;
        // Signing keys are kept as packages, but are none.
        for (name, version) in listed.iter().filter_map(|line| identity(line)).filter(|(name, _)| name != "gpg-pubkey")
        {
            database.installed.entry(name).or_default().push(version);
        }
        database.installed.values_mut().for_each(|versions| versions.sort_by(|a, b| Scheme::Rpm.compare(a, b)));
        Ok(database)
    })
}

/// For each installed version of each package: its version, architecture and those of its attributes that are
/// `wanted`, which may be `all`.
pub fn attributes(wanted: &[String]) -> Result<BTreeMap<String, Vec<Map>>> {
    let format = "%{NAME} %{ARCH} %{EPOCH} %{VERSION} %{RELEASE} %{INSTALLTIME}\\n";
    let mut packages = BTreeMap::<String, Vec<Map>>::new();
    for line in tool::lines(Command::new("rpm").args(["-qa", "--queryformat", format]))? {
        let [name, arch, epoch, version, release, time] = Vec::from_iter(line.split(' '))[..] else { continue };
        let mut details = map! {
            "epoch" => Some(epoch).filter(|epoch| *epoch != "(none)"), "release" => release,
            "install_date" => tool::date(time), "install_date_time_t" => time.parse::<i64>().ok(),
        };
        details.retain(|key, _| wanted.iter().any(|wanted| wanted == "all" || key.as_str() == Some(wanted)));
        details.extend([("version", version), ("arch", arch)]);
        packages.entry(name.to_owned()).or_default().push(details);
    }
    packages.remove("gpg-pubkey");
    Ok(packages)
}

fn identity(line: &str) -> Option<(String, String)> {
    let mut words = line.split(' ');
    Some(listed(words.next()?, words.next()?, words.next()?))
}

/// A package's name and version as Salt spells them.
pub fn listed(name: &str, architecture: &str, version: &str) -> (String, String) {
    let name = if is_foreign(architecture) { format!("{name}.{architecture}") } else { name.to_owned() };
    (name, version.strip_prefix("0:").unwrap_or(version).to_owned())
}

fn is_foreign(architecture: &str) -> bool {
    cfg!(target_arch = "x86_64") && matches!(architecture, "i386" | "i486" | "i586" | "i686")
}

/// A name without the architecture that [`listed`] may have given it, and that architecture with its dot.
pub fn split_architecture(name: &str) -> (&str, &str) {
    name.rfind('.').map(|dot| name.split_at(dot)).filter(|(_, ending)| is_foreign(&ending[1..])).unwrap_or((name, ""))
}

/// How rpm names one version of a package.
pub fn label(name: &str, version: &str) -> String {
    let (bare, architecture) = split_architecture(name);
    format!("{bare}-{}{architecture}", without_epoch(version))
}

pub fn normalize(name: &str) -> String {
    let native = name.rsplit_once('.').filter(|(_, ending)| ["noarch", std::env::consts::ARCH].contains(ending));
    native.map_or(name, |(bare, _)| bare).to_owned()
}

pub fn is_provided(name: &str) -> Result<bool> {
    Ok(Command::new("rpm").args(["-q", "--whatprovides", tool::name(name)?]).query()?.succeeded())
}

pub fn inspect(file: &Path) -> Result<(String, String)> {
    let printed =
        Command::new("rpm").args(["-qp", "--nomanifest", "--queryformat", IDENTITY]).arg(file).query()?.success()?;
    identity(printed.trim()).ok_or_else(|| error!("{} has no version", file.display()))
}

pub fn describe(name: &str) -> Result<Map> {
    const FIELDS: [(&str, &str); 16] = [
        ("version", "VERSION"),
        ("release", "RELEASE"),
        ("epoch", "EPOCH"),
        ("arch", "ARCH"),
        ("vendor", "VENDOR"),
        ("group", "GROUP"),
        ("source", "SOURCERPM"),
        ("size", "SIZE"),
        ("license", "LICENSE"),
        ("packager", "PACKAGER"),
        ("url", "URL"),
        ("summary", "SUMMARY"),
        ("description", "DESCRIPTION"),
        ("build_host", "BUILDHOST"),
        ("build_date", "BUILDTIME"),
        ("install_date", "INSTALLTIME"),
    ];
    let format: String = FIELDS.iter().map(|(_, tag)| format!("%{{{tag}}}\u{1f}")).collect();
    let printed = Command::new("rpm").args(["-q", "--queryformat", &format, tool::name(name)?]).query()?.success()?;
    let mut details = Map::new();
    for ((key, _), value) in FIELDS.iter().zip(printed.split('\u{1f}')).filter(|(_, value)| *value != "(none)") {
        if key.ends_with("_date") {
            details.insert(format!("{key}_time_t"), value.parse::<i64>().ok());
            details.insert(*key, tool::date(value));
        } else {
            details.insert(*key, Value::from(value));
        }
    }
    Ok(details)
}

pub fn files(name: &str) -> Result<Vec<String>> {
    let listed = tool::lines(Command::new("rpm").args(["-ql", tool::name(name)?]))?;
    Ok(listed.into_iter().filter(|line| line.starts_with('/')).collect())
}

pub fn owner(path: &str) -> Result<Option<String>> {
    let found = Command::new("rpm").args(["-qf", "--queryformat", "%{NAME}\\n", operand("path", path)?]).query()?;
    Ok(found.success().ok().and_then(|names| names.lines().next().map(str::to_owned)))
}
