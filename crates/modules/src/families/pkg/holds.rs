//! Holding packages at their versions.

use std::collections::BTreeSet;

use brine_data::args::{OneOrMany, Unsupported};
use brine_data::regex::{Flags, Regex};
use brine_data::{FromValue, Map, Result, Value, bail, glob, map};
use brine_state::Outcome;
use brine_system::packages::{self, Kind};

use super::arguments::{Selection, Version, Wanted, names};
use super::{change, database, kind, listed, manager};
use crate::sources::{Fetching, Source};
use crate::{Plan, Reader, Writer, function, state};

/// Keeps packages at their versions.
#[function(lenient)]
fn hold(job: &Writer, #[arg(flatten)] selection: Selection, sources: Option<Value>, _root: Unsupported) -> Result<Map> {
    set_and_report(job, &holdable(job, &selection.wanted(job, sources)?)?, true)
}

/// Lets held packages be upgraded again.
#[function(lenient)]
fn unhold(
    job: &Writer,
    #[arg(flatten)] selection: Selection,
    sources: Option<Value>,
    _root: Unsupported,
) -> Result<Map> {
    set_and_report(job, &names(&selection.wanted(job, sources)?), false)
}

/// The names of the held packages.
#[function(lenient)]
fn list_holds(
    job: &Reader,
    /// A regular expression that the names must match in full.
    pattern: Option<String>,
    _full: Unsupported,
    _root: Unsupported,
) -> Result<Vec<String>> {
    let pattern = Regex::new(&format!("^(?:{})$", pattern.as_deref().unwrap_or(".*")), Flags::default())?;
    let matching = |name: String| pattern.is_found(&name).map(|is_found| is_found.then_some(name)).transpose();
    current(job)?.into_iter().filter_map(matching).collect()
}

/// The names of packages, under `install`, `hold` and `deinstall`.
#[function]
fn get_selections(
    job: &Reader,
    pattern: Option<String>,
    /// The one list to give.
    state: Option<String>,
) -> Result<Map> {
    let (database, held) = (database(job)?, current(job)?);
    let free = |names: &mut dyn Iterator<Item = &String>| names.filter(|name| !held.contains(*name)).cloned().collect();
    let lists: [(&str, BTreeSet<String>); 3] = [
        ("install", free(&mut database.installed.keys())),
        ("deinstall", free(&mut database.residual.keys())),
        ("hold", held.clone()),
    ];
    let mut selections = Map::new();
    for (title, mut names) in lists {
        names.retain(|name| pattern.as_ref().is_none_or(|pattern| glob::matches(pattern, name)));
        if state.as_ref().map_or(!names.is_empty(), |only| only == title) {
            selections.insert(title, Value::from_iter(names));
        }
    }
    Ok(selections)
}

/// apt: selects packages for `install`, `hold`, `deinstall` or `purge`. Returns the selections that changed.
#[function]
fn set_selections(
    job: &Writer,
    /// A file as `dpkg --get-selections` prints it.
    path: Option<String>,
    /// A mapping from each selection to a list of packages.
    selection: Option<Map>,
    /// First selects all but the essential packages for removal.
    #[arg(default)]
    clear: bool,
    saltenv: Option<String>,
) -> Result<Map> {
    if kind(job)? != Kind::Apt {
        bail!("pkg.set_selections needs apt");
    }
    let mut wanted = Vec::new();
    match (path, selection) {
        (None, None) => return Ok(Map::new()),
        (Some(_), Some(_)) => bail!("give either 'path' or 'selection', not both"),
        (Some(path), None) => {
            let text = Source::parse(job, &path, saltenv)?.read(job, &Fetching::default())?;
            for line in String::from_utf8_lossy(&text).lines().filter(|line| !line.starts_with('#')) {
                let pair = line.trim().split_once(char::is_whitespace);
                wanted.extend(pair.map(|(name, wish)| (name.to_owned(), wish.trim().to_owned())));
            }
        }
        (None, Some(selection)) => {
            for (wish, names) in selection {
                wanted
                    .extend(OneOrMany::<String>::from_value(names)?.0.into_iter().map(|name| (name, wish.to_string())));
            }
        }
    }
    let before = packages::selections()?;
    packages::set_selections(job.permit(), &wanted, clear)?;
    let changed = packages::selections()?.into_iter().filter(|(name, wish)| before.get(name) != Some(wish));
    Ok(changed.map(|(name, wish)| (name.clone(), change(before.get(&name), wish))).collect())
}

/// Keeps packages at the versions that they have.
#[state(lenient)]
fn held(
    job: &Reader,
    #[arg(flatten)] selection: Selection,
    /// Lifts all other holds.
    #[arg(default)]
    replace: bool,
) -> Result<Plan> {
    let wanted = holdable(job, &selection.wanted(job, None)?)?;
    let others = current(job)?.into_iter().filter(|name| replace && !wanted.contains(name));
    plan(job, differing(job, &wanted, true)?, others.collect())
}

/// Lets packages be upgraded.
#[state(lenient)]
fn unheld(
    job: &Reader,
    #[arg(flatten)] selection: Selection,
    /// Lifts every hold.
    #[arg(default)]
    all: bool,
) -> Result<Plan> {
    let named = names(&selection.wanted(job, None)?);
    plan(job, Vec::new(), current(job)?.into_iter().filter(|name| all || named.contains(name)).collect())
}

/// Those of `names` that are not yet held, or not yet free.
pub(super) fn differing(job: &Reader, names: &[String], held: bool) -> Result<Vec<String>> {
    let current = current(job)?;
    Ok(names.iter().filter(|name| current.contains(*name) != held).cloned().collect())
}

/// Returns what changed for each package.
pub(super) fn set(job: &Writer, names: &[String], held: bool) -> Result<Map> {
    let names = differing(job, names, held)?;
    if !names.is_empty() {
        manager(job)?.set_held(job.permit(), &names, held)?;
    }
    if let stuck @ [_, ..] = differing(job, &names, held)?.as_slice() {
        bail!("the hold on {} could not be {}", listed(stuck), if held { "set" } else { "lifted" });
    }
    changes(job, &names, held)
}

pub(super) fn changes(job: &Reader, names: &[String], held: bool) -> Result<Map> {
    let free = if kind(job)? == Kind::Apt { "install" } else { "" };
    let change = if held { change(free, "hold") } else { change("hold", free) };
    Ok(names.iter().map(|name| (name, change.clone())).collect())
}

fn current(job: &Reader) -> Result<BTreeSet<String>> {
    manager(job)?.holds(job.host())
}

/// A hold keeps the installed version, so that must be the one asked for.
fn holdable(job: &Reader, wanted: &[Wanted]) -> Result<Vec<String>> {
    let (scheme, database) = (kind(job)?.scheme(), database(job)?);
    for Wanted { name, version } in wanted {
        if let (Version::Matching(requirement), Some(present)) = (version, database.installed.get(name))
            && !present.iter().any(|version| requirement.accepts(scheme, version))
        {
            bail!("cannot hold {name} at version {requirement}: {} is installed", listed(present));
        }
    }
    Ok(names(wanted))
}

fn plan(job: &Reader, to_hold: Vec<String>, to_free: Vec<String>) -> Result<Plan> {
    if to_hold.is_empty() && to_free.is_empty() {
        return Ok(Plan::unchanged("The holds are as wanted"));
    }
    let summary = |verb: &str| {
        let parts = [(&to_hold, "held"), (&to_free, "unheld")].into_iter().filter(|(names, _)| !names.is_empty());
        Vec::from_iter(parts.map(|(names, what)| format!("{verb} {what}: {}", listed(names)))).join("\n")
    };
    let (planned, done) = (summary("Would be"), summary("Now"));
    let mut expected = changes(job, &to_hold, true)?;
    expected.extend(changes(job, &to_free, false)?);
    Ok(Plan::change(planned, expected, move |job| {
        let mut changes = set_and_report(job, &to_hold, true)?;
        changes.extend(set_and_report(job, &to_free, false)?);
        Ok(Outcome::changed(done, changes))
    }))
}

fn set_and_report(job: &Writer, names: &[String], held: bool) -> Result<Map> {
    let mut changed = set(job, names, held)?;
    let report = |name: &String| {
        let changes = changed.remove(name);
        let since = if changes.is_some() { "now" } else { "already" };
        let comment = format!("Package {name} is {since} {}", if held { "held" } else { "unheld" });
        let changes = changes.unwrap_or_else(|| Map::new().into());
        (name.clone(), map! { "name" => name, "changes" => changes, "result" => true, "comment" => comment })
    };
    Ok(names.iter().map(report).collect())
}
