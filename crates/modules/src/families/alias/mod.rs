//! The `aliases` functions and the `alias` states: mail aliases in `/etc/aliases`, or where `aliases.file` says.

mod table;

use brine_data::args::OneOrMany;
use brine_data::{FromValue, Map, Result, Value, map};
use brine_state::Outcome;

use crate::{Module, Plan, Reader, Writer, function, state};
use table::Aliases;

pub(crate) const MODULES: &[Module] = &[
    Module { name: "aliases", functions: &[LIST_ALIASES, GET_TARGET, HAS_TARGET, SET_TARGET, RM_ALIAS], states: &[] },
    Module { name: "alias", functions: &[], states: &[PRESENT, ABSENT] },
];

/// One recipient or a list of them, as the file has it.
struct Target(String);

impl FromValue for Target {
    fn from_value(value: Value) -> Result<Target> {
        Ok(Target(OneOrMany::<String>::from_value(value)?.0.join(", ").trim().to_owned()))
    }
}

/// The target of each alias.
#[function]
fn list_aliases(job: &Reader) -> Result<Map> {
    Ok(Aliases::read(job)?.pairs().collect())
}

/// The target of an alias, or empty text.
#[function]
fn get_target(job: &Reader, alias: String) -> Result<String> {
    Ok(Aliases::read(job)?.target(&alias).unwrap_or_default().to_owned())
}

/// Whether the alias has exactly this target.
#[function]
fn has_target(job: &Reader, alias: String, target: Target) -> Result<bool> {
    Ok(Aliases::read(job)?.target(&alias) == Some(&target.0))
}

/// Adds or changes an alias.
#[function]
fn set_target(job: &Writer, alias: String, target: Target) -> Result<bool> {
    let mut aliases = Aliases::read(job)?;
    if aliases.set(&alias, &target.0)? {
        aliases.save(job)?;
    }
    Ok(true)
}

/// Removes an alias.
#[function]
fn rm_alias(job: &Writer, alias: String) -> Result<bool> {
    let mut aliases = Aliases::read(job)?;
    if aliases.remove(&alias) {
        aliases.save(job)?;
    }
    Ok(true)
}

/// Ensures that mail for `name` goes to `target`, which may be a list.
#[state]
fn present(job: &Reader, name: String, target: Target) -> Result<Plan> {
    let mut aliases = Aliases::read(job)?;
    if !aliases.set(&name, &target.0)? {
        return Ok(Plan::unchanged(format!("Alias {name} is already present")));
    }
    Ok(Plan::change(format!("Would send mail for {name} to {}", target.0), Map::new(), move |job| {
        aliases.save(job)?;
        Ok(Outcome::changed(format!("Mail for {name} now goes to {}", target.0), map! { "alias" => name }))
    }))
}

/// Ensures that there is no alias `name`.
#[state]
fn absent(job: &Reader, name: String) -> Result<Plan> {
    let mut aliases = Aliases::read(job)?;
    if !aliases.remove(&name) {
        return Ok(Plan::unchanged(format!("Alias {name} is already absent")));
    }
    Ok(Plan::change(format!("Would remove the alias {name}"), Map::new(), move |job| {
        aliases.save(job)?;
        Ok(Outcome::changed(format!("Removed the alias {name}"), map! { "alias" => name }))
    }))
}
