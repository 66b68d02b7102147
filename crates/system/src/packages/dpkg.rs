//! dpkg's database. It is read from its file, which takes a fraction of the time of asking `dpkg-query`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use brine_data::{Context, Map, Result, bail};
use parking_lot::Mutex;

use super::{Database, tool};
use crate::process::Command;
use crate::{Host, Permit, Stamp};

const STATUS: &str = "/var/lib/dpkg/status";
/// Holds what a running or interrupted dpkg has not yet written to the status file.
const JOURNAL: &str = "/var/lib/dpkg/updates";

#[derive(Default)]
pub struct Status {
    pub database: Arc<Database>,
    pub architecture: String,
    pub held: BTreeSet<String>,
    pub provided: BTreeSet<String>,
}

/// dpkg replaces the file whenever it changes.
#[derive(Default)]
struct LastRead(Mutex<Option<(Stamp, Arc<Status>)>>);

pub fn status(host: &Host) -> Result<Arc<Status>> {
    if std::fs::read_dir(JOURNAL).is_ok_and(|mut pending| pending.next().is_some()) {
        return Ok(Arc::new(parse(&Command::new("dpkg-query").arg("--status").query()?.success()?)));
    }
    let (_, stamp) = crate::portable::look(STATUS.as_ref()).context(|| format!("cannot read {STATUS}"))?;
    let last = host.note::<LastRead>();
    let mut last = last.0.lock();
    if let Some((_, status)) = last.as_ref().filter(|(known, _)| *known == stamp) {
        return Ok(status.clone());
    }
    let bytes = std::fs::read(STATUS).context(|| format!("cannot read {STATUS}"))?;
    let status = Arc::new(parse(&String::from_utf8_lossy(&bytes)));
    *last = Some((stamp, status.clone()));
    Ok(status)
}

#[derive(Default)]
struct Entry<'a> {
    name: &'a str,
    status: &'a str,
    architecture: &'a str,
    version: &'a str,
    provides: &'a str,
}

fn entries(text: &str) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::new();
    for (field, value) in text.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split_once(':')) {
        match (field, entries.last_mut()) {
            ("Package", _) => entries.push(Entry { name: value.trim(), ..Entry::default() }),
            ("Status", Some(entry)) => entry.status = value.trim(),
            ("Architecture", Some(entry)) => entry.architecture = value.trim(),
            ("Version", Some(entry)) => entry.version = value.trim(),
            ("Provides", Some(entry)) => entry.provides = value,
            _ => {}
        }
    }
    entries
}

fn parse(text: &str) -> Status {
    let entries = entries(text);
    let native = entries.iter().find(|entry| entry.name == "dpkg").map_or("", |dpkg| dpkg.architecture);
    let (mut database, mut status) = (Database::default(), Status::default());
    for entry in &entries {
        let name = match entry.architecture {
            own if [native, "all", ""].contains(&own) => entry.name.to_owned(),
            foreign => format!("{}:{foreign}", entry.name),
        };
        if entry.status.starts_with("hold ") {
            status.held.insert(name.clone());
        }
        let versions = vec![entry.version.to_owned()];
        match entry.status.rsplit(' ').next() {
            Some("installed" | "triggers-pending" | "triggers-awaited") => {
                let provided = entry.provides.split(',').filter_map(|relation| relation.split_whitespace().next());
                status.provided.extend(provided.map(str::to_owned));
                if entry.status.starts_with("purge ") {
                    database.doomed.insert(name.clone(), versions.clone());
                }
                database.installed.insert(name, versions);
            }
            Some("not-installed") => {}
            // One whose installation broke off is no use either, and purging is the way to be rid of it.
            _ => drop(database.residual.insert(name, versions)),
        }
    }
    Status { database: Arc::new(database), architecture: native.to_owned(), ..status }
}

pub fn describe(name: &str) -> Result<Map> {
    const FIELDS: [(&str, &str); 12] = [
        ("name", "Package"),
        ("revision", "binary:Revision"),
        ("architecture", "Architecture"),
        ("packager", "Maintainer"),
        ("source", "source:Package"),
        ("version", "Version"),
        ("group", "Section"),
        ("installed_size", "Installed-Size"),
        ("vendor", "Origin"),
        ("url", "Homepage"),
        ("install_date", "db-fsys:Last-Modified"),
        ("description", "Description"),
    ];
    let format: String = FIELDS.iter().map(|(_, field)| format!("${{{field}}}\u{1f}")).collect();
    let printed = Command::new("dpkg-query").args(["-W", "-f", &format, tool::name(name)?]).query()?.success()?;
    let values = FIELDS.iter().zip(printed.split('\u{1f}')).filter(|(_, value)| !value.is_empty());
    let entry = |(key, value): (&'static str, &str)| match key {
        "install_date" => (key, tool::date(value)),
        _ => (key, Some(value.to_owned())),
    };
    Ok(values.map(|((key, _), value)| entry((key, value))).collect())
}

/// What is wanted of each package.
pub fn selections() -> Result<BTreeMap<String, String>> {
    let lines = tool::lines(Command::new("dpkg").arg("--get-selections"))?;
    let pairs = lines.iter().filter_map(|line| line.split_once('\t'));
    Ok(pairs.map(|(name, wish)| (name.to_owned(), wish.trim().to_owned())).collect())
}

/// Sets what is wanted of each package. `clear` first selects all but the essential ones for removal.
pub fn set_selections(permit: &Permit, selections: &[(String, String)], clear: bool) -> Result<()> {
    let mut lines = String::new();
    for (name, wish) in selections {
        if !["install", "hold", "deinstall", "purge"].contains(&wish.as_str()) || name.contains(char::is_whitespace) {
            bail!("'{name} {wish}' is not a package with install, hold, deinstall or purge");
        }
        lines += &format!("{name} {wish}\n");
    }
    if clear {
        tool::run(permit, Command::new("dpkg").arg("--clear-selections"))?.success()?;
    }
    tool::run(permit, Command::new("dpkg").arg("--set-selections").stdin(lines))?.success().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_packages_by_state_and_architecture() {
        let stanza = |name, status, architecture, more| {
            format!("Package: {name}\nStatus: {status}\nArchitecture: {architecture}\nVersion: 1:2\n{more}\n")
        };
        let text = [
            stanza("libc6", "install ok installed", "i386", "Description: x\n Package: decoy\n"),
            stanza("dpkg", "hold ok installed", "amd64", "Provides: a (= 1), b\n"),
            stanza("old", "deinstall ok config-files", "all", "Provides: c\n"),
            stanza("broken", "install ok half-configured", "all", ""),
        ];
        let status = parse(&text.concat());
        assert_eq!(Vec::from_iter(status.database.installed.keys()), ["dpkg", "libc6:i386"]);
        assert_eq!(Vec::from_iter(status.database.residual.keys()), ["broken", "old"]);
        assert_eq!(Vec::from_iter(&status.held), ["dpkg"]);
        assert_eq!(Vec::from_iter(&status.provided), ["a", "b"]);
    }
}
