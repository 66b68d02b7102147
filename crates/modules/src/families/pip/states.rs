//! The `pip` states.

use brine_data::{Map, Result, Value, map};
use brine_state::Outcome;
use brine_system::Foreseen;

use super::functions::{differences, upgrade_all};
use super::install::Removal;
use super::requirement::{Requirement, normalized};
use super::{Installation, Need, Pip};
use crate::families::cmd::cannot_look;
use crate::{Plan, Reader, Writer, state};

const SATISFIED: &str = "The Python packages are already installed";

/// Installs the requirement `name`, or else `pkgs`, or else `requirements` and `editable`.
#[state(lenient)]
fn installed(job: &Reader, name: String, #[arg(flatten)] mut installation: Installation) -> Result<Plan> {
    let from_elsewhere = !installation.sourcing.requirements.0.is_empty() || !installation.editable.0.is_empty();
    if !from_elsewhere && !matches!(installation.pkgs, Some(Value::List(_))) && installation.specs()?.is_empty() {
        installation.pkgs = Some(name.into());
    }
    let named = [installation.specs()?, installation.sourcing.requirements.0.clone(), installation.editable.0.clone()];
    let comment = format!("pip would install {}", named.concat().join(", "));
    Ok(match installation.need(job) {
        Ok(Need::No) => Plan::unchanged(SATISFIED),
        Ok(Need::Unlikely) => Plan::provisional(SATISFIED, move |job| install(job, &installation)),
        Ok(Need::Yes) => {
            Plan::change(comment, Map::new(), move |job| install(job, &installation)).foreseeing(Foreseen::Anything)
        }
        Err(cause) => cannot_look(job, installation.pip.user.as_deref(), cause)?,
    })
}

/// Removes the package `name` if it is installed, and with it those in `requirements`.
#[state]
fn removed(job: &Reader, name: String, #[arg(flatten)] mut removal: Removal) -> Result<Plan> {
    match removal.pip.packages(job, None) {
        Ok(packages) if packages.contains_key(&normalized(&name)) => {}
        Ok(_) => return Ok(Plan::unchanged(format!("{name} is not installed"))),
        Err(cause) => return cannot_look(job, removal.pip.user.as_deref(), cause),
    }
    removal.pkgs = Some(name.as_str().into());
    Ok(Plan::change(format!("{name} would be removed"), Map::new(), move |job| {
        removal.run(job)?.success()?;
        Ok(Outcome::changed(format!("{name} was removed"), map! { &name => "Removed" }))
    }))
}

/// Upgrades all packages.
#[state]
fn uptodate(job: &Reader, _name: String, #[arg(flatten)] pip: Pip) -> Result<Plan> {
    let changes = match pip.outdated(job) {
        Ok(outdated) if outdated.is_empty() => return Ok(Plan::unchanged("The Python packages are up to date")),
        Ok(outdated) => differences(&pip.packages(job, None)?, &outdated),
        Err(cause) => return cannot_look(job, pip.user.as_deref(), cause),
    };
    Ok(Plan::change("The Python packages would be upgraded", changes, move |job| {
        let (changes, outcome) = upgrade_all(job, &pip)?;
        let upgraded = |()| Outcome::unchanged("The Python packages were upgraded");
        Ok(outcome.map_or_else(Outcome::failed, upgraded).with_changes(changes))
    }))
}

fn install(job: &Writer, installation: &Installation) -> Result<Outcome> {
    let before = installation.installed(job)?;
    let printed = installation.run(job)?.success()?;
    if !printed.lines().any(|line| line.starts_with("Successfully installed")) && installation.installed(job)? == before
    {
        return Ok(Outcome::unchanged(SATISFIED));
    }
    let after = installation.installed(job)?;
    let forced = installation.force_reinstall || installation.ignore_installed;
    let mut changes = Map::new();
    for spec in installation.specs()? {
        let key = Requirement::parse(&spec).map(|requirement| (normalized(&requirement.name), requirement.name));
        let shown = match key.as_ref().and_then(|(key, name)| Some((name, before.get(key), after.get(key)?))) {
            Some((_, old, new)) if old == Some(new) && !forced && !spec.contains("://") => continue,
            Some((name, _, new)) => format!("{name}=={}", new.version),
            None if key.is_some() => continue,
            None => format!("{spec}==???"),
        };
        changes.insert(shown, "Installed");
    }
    changes.extend((!installation.sourcing.requirements.0.is_empty()).then_some(("requirements", true)));
    changes.extend((!installation.editable.0.is_empty()).then_some(("editable", true)));
    if changes.is_empty() {
        changes = differences(&before, &after);
    }
    Ok(Outcome::changed("The Python packages were installed", changes))
}
