//! systemd, through `systemctl`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use brine_data::{Map, Result, Value, error};

use super::{Action, Selection, Status, outside_own_unit, service};
use crate::Permit;
use crate::process::Command;

const UNIT_TYPES: [&str; 11] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer", "slice", "scope"];
const UNIT_FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];
/// The states of a unit file for which `systemctl is-enabled` succeeds.
const ENABLED: [&str; 7] = ["enabled", "enabled-runtime", "static", "alias", "indirect", "generated", "transient"];

/// How long a mask lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mask {
    Permanent,
    UntilReboot,
}

pub fn is_booted() -> bool {
    !crate::WINDOWS && Path::new("/run/systemd/system").is_dir()
}

pub(super) fn unit(name: &str) -> String {
    let typed = name.rsplit_once('.').is_some_and(|(_, ending)| UNIT_TYPES.contains(&ending));
    if typed { name.to_owned() } else { format!("{name}.service") }
}

pub(super) fn systemctl(verb: &str) -> Command {
    Command::new("systemctl").args(["--no-pager", "--no-ask-password", verb])
}

pub(super) fn status(name: &str) -> Result<Status> {
    let unit = unit(name);
    if unit.contains("@.") {
        return offline_status(name);
    }
    let wanted = "--property=Id,LoadState,ActiveState,NeedDaemonReload";
    let shown = systemctl("show").args([wanted, &unit]).query()?.success()?;
    let properties: HashMap<&str, &str> = shown.lines().filter_map(|line| line.split_once('=')).collect();
    let property = |name: &str| properties.get(name).copied().unwrap_or_default();
    let known = property("LoadState") != "not-found";
    let unread = !known && has_definition(&unit);
    let running = matches!(property("ActiveState"), "active" | "reloading" | "refreshing");
    // The property `UnitFileState` dates from when systemd last read its files, so it cannot be trusted.
    let state = if known || unread { file_state(if known { property("Id") } else { &unit })? } else { String::new() };
    let outdated = unread || property("NeedDaemonReload") == "yes";
    Ok(Status { available: known || unread || running, running, outdated, ..at_boot(&state) })
}

pub(super) fn offline_status(name: &str) -> Result<Status> {
    let unit = unit(name);
    let available = has_definition(&unit);
    let state = if available { file_state(&unit)? } else { String::new() };
    Ok(Status { available, ..at_boot(&state) })
}

fn file_state(unit: &str) -> Result<String> {
    Ok(systemctl("is-enabled").arg(unit).query()?.text().lines().last().unwrap_or_default().to_owned())
}

pub(super) fn at_boot(file_state: &str) -> Status {
    Status { enabled: ENABLED.contains(&file_state), is_static: file_state == "static", ..Status::default() }
}

/// Whether there is a unit file, a template or an init script for `unit`.
fn has_definition(unit: &str) -> bool {
    let template =
        unit.split_once('@').zip(unit.rsplit_once('.')).map(|((stem, _), (_, kind))| format!("{stem}@.{kind}"));
    let names = [Some(unit), template.as_deref()];
    let files =
        UNIT_FOLDERS.iter().flat_map(|folder| names.iter().flatten().map(move |name| Path::new(folder).join(name)));
    let script = unit.strip_suffix(".service").map(|name| Path::new("/etc/init.d").join(name));
    files.chain(script).any(|file| file.exists())
}

pub(super) fn list(selection: Selection) -> Result<BTreeSet<String>> {
    let listing = match selection {
        Selection::Running => systemctl("list-units").args(["--state=running", "--plain"]),
        _ => systemctl("list-unit-files"),
    };
    select(listing, selection)
}

pub(super) fn select(listing: Command, selection: Selection) -> Result<BTreeSet<String>> {
    let listed = listing.args(["--full", "--no-legend"]).query()?.success()?;
    let mut names = BTreeSet::new();
    for line in listed.lines() {
        let [unit, state, ..] = Vec::from_iter(line.split_whitespace())[..] else { continue };
        let chosen = match selection {
            Selection::All | Selection::Running => true,
            Selection::Static => state == "static",
            // These come from init scripts, which have their own way of being enabled.
            _ if state == "generated" && unit.ends_with(".service") => {
                at_boot(&file_state(unit)?).enabled == (selection == Selection::Enabled)
            }
            Selection::Enabled => state == "enabled",
            Selection::Disabled => state == "disabled",
        };
        names.extend(chosen.then(|| unit.strip_suffix(".service").unwrap_or(unit).to_owned()));
    }
    Ok(names)
}

pub(super) fn perform(permit: &Permit, action: Action, name: &str, wait: bool) -> Result<()> {
    if is_booted() && status(name)?.outdated {
        reload_units(permit)?;
    }
    let unit = unit(name);
    let command = systemctl(action.verb()).arg_if(!wait, "--no-block").arg(&unit);
    let outcome = outside_own_unit(command).run(permit)?.success();
    outcome.map(drop).map_err(|cause| match action {
        Action::Enable | Action::Disable => cause,
        _ => error!("{}{}", cause.message(), last_words(&unit)),
    })
}

/// The end of a unit's journal, which says why it failed.
pub fn last_words(name: &str) -> String {
    let journal = Command::new("journalctl").args(["--no-pager", "--quiet", "--lines=10", "--output=cat"]);
    let said = journal.arg(format!("--unit={}", unit(name))).query().and_then(|output| output.success());
    said.ok().filter(|said| !said.trim().is_empty()).map(|said| format!("\n{}", said.trim_end())).unwrap_or_default()
}

pub fn reload_units(permit: &Permit) -> Result<()> {
    systemctl("daemon-reload").run(permit)?.success().map(drop)
}

pub fn is_masked(name: &str, mask: Mask) -> Result<bool> {
    let folder = if mask == Mask::Permanent { "/etc/systemd/system" } else { "/run/systemd/system" };
    Ok(Path::new(folder).join(unit(service(name)?)).read_link().is_ok_and(|target| target == Path::new("/dev/null")))
}

pub fn set_masked(permit: &Permit, name: &str, mask: Mask, masked: bool) -> Result<()> {
    let command = systemctl(if masked { "mask" } else { "unmask" }).arg_if(mask == Mask::UntilReboot, "--runtime");
    command.arg(unit(service(name)?)).run(permit)?.success().map(drop)
}

/// All of a unit's properties.
pub fn show(name: &str) -> Result<Map> {
    let shown = systemctl("show").arg(unit(service(name)?)).query()?.success()?;
    let parse = |(name, value): (&str, &str)| -> (String, Value) {
        let parsed = match value.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')) {
            Some(record) => {
                record.trim().split(" ; ").filter_map(|field| field.split_once('=')).collect::<Map>().into()
            }
            None if matches!(name, "Before" | "After" | "Wants") => value.split_whitespace().collect(),
            None => value.into(),
        };
        (name.to_owned(), parsed)
    };
    Ok(shown.lines().filter_map(|line| line.split_once('=')).map(parse).collect())
}
