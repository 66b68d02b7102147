//! What running any package manager involves.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use brine_data::{Context, Result, bail};
use tempfile::TempDir;

use super::version::Scheme;
use super::{Offer, Target};
use crate::Permit;
use crate::process::{Command, Output, operand};
use crate::services::outside_own_unit;

/// Unattended upgrades on a machine's first boot take minutes.
const LOCK_PATIENCE: Duration = Duration::from_secs(15 * 60);
const LOCK_COMPLAINTS: [&str; 6] = [
    "Could not get lock",
    "locked by another process",
    "System management is locked",
    "unable to lock database",
    "Another app is currently holding",
    "Failed to obtain rpm transaction lock",
];

/// Runs a package manager, again and again while another holds the lock.
pub fn run(permit: &Permit, command: Command) -> Result<Output> {
    let command = outside_own_unit(command).cwd("/");
    let start = Instant::now();
    let mut pause = Duration::from_millis(250);
    loop {
        let output = command.run(permit)?;
        let complaint = output.complaint();
        let locked = !output.succeeded() && LOCK_COMPLAINTS.iter().any(|sign| complaint.contains(sign));
        if !locked || start.elapsed() > LOCK_PATIENCE {
            return Ok(output);
        }
        tracing::info!("waiting for the package manager's lock");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_secs(5));
    }
}

pub fn name(name: &str) -> Result<&str> {
    operand("package name", name)
}

pub fn names(names: &[String]) -> Result<Vec<&str>> {
    names.iter().map(|each| name(each)).collect()
}

/// Targets as arguments. Managers know a file by its extension, so each gets a link that lasts as long as this.
pub struct Operands {
    pub words: Vec<String>,
    _links: Option<TempDir>,
}

impl Operands {
    pub fn new(
        targets: &[Target],
        extension: &str,
        spell: impl Fn(&str, Option<&str>) -> Result<String>,
    ) -> Result<Operands> {
        let has_files = targets.iter().any(|target| matches!(target, Target::File(_)));
        let links = has_files.then(tempfile::tempdir).transpose().context(|| "cannot make a temporary folder")?;
        let word = |(index, target): (usize, &Target)| match (target, &links) {
            (Target::Named { name: package, version }, _) => spell(name(package)?, version.as_deref()),
            (Target::File(file), Some(links)) => link(file, &links.path().join(format!("{index}.{extension}"))),
            (Target::File(file), None) => bail!("cannot offer {}", file.display()),
        };
        Ok(Operands { words: targets.iter().enumerate().map(word).collect::<Result<_>>()?, _links: links })
    }
}

fn link(file: &Path, link: &Path) -> Result<String> {
    crate::portable::link_program(file, link).context(|| format!("cannot link to {}", file.display()))?;
    Ok(link.to_string_lossy().into_owned())
}

/// For managers that pick the newest of the versions they list.
pub fn newest_first(listed: impl IntoIterator<Item = (String, String)>) -> BTreeMap<String, Offer> {
    let mut offers = BTreeMap::<String, Offer>::new();
    for (name, version) in listed {
        offers.entry(name).or_default().versions.push(version);
    }
    for offer in offers.values_mut() {
        offer.versions.sort_by(|left, right| Scheme::Rpm.compare(right, left));
        offer.versions.dedup();
        offer.candidate = offer.versions.first().cloned();
    }
    offers
}

pub fn lines(command: Command) -> Result<Vec<String>> {
    Ok(command.query()?.success()?.lines().map(str::to_owned).collect())
}

/// Seconds since 1970 as an ISO 8601 time.
pub fn date(seconds: &str) -> Option<String> {
    jiff::Timestamp::from_second(seconds.parse().ok()?).ok().map(|time| time.to_string())
}
