//! States for the grains in the `grains` file.

use brine_data::{Map, Result, Value, bail, map};
use brine_state::Outcome;

use super::edit::{Edit, Slot, items_of};
use crate::{Plan, Reader, StateFunction, state};

pub(super) const ALL: &[StateFunction] = &[EXISTS, PRESENT, ABSENT, LIST_PRESENT, LIST_ABSENT, APPEND];

/// `report` makes the changes from the top-level grain as it was stored.
fn storing(edit: Edit, what: &str, planned: Map, report: impl FnOnce(Map) -> Map + Send + 'static) -> Plan {
    let done = format!("Changed the grain {what}");
    Plan::change(format!("Would change the grain {what}"), planned, |job| {
        Ok(Outcome::changed(done, report(edit.store(job)?)))
    })
}

fn storing_as_planned(edit: Edit, what: &str, changes: Map) -> Plan {
    storing(edit, what, changes.clone(), |_| changes)
}

/// Fails unless there is a grain at the key path `name`.
#[state]
fn exists(job: &Reader, name: String, #[arg(default = ":")] delimiter: String) -> Result<Plan> {
    match Slot::new(job, &name, &delimiter).get()? {
        Some(_) => Ok(Plan::unchanged(format!("The grain '{name}' exists"))),
        None => bail!("there is no grain '{name}'"),
    }
}

/// Ensures that the grain at the key path `name` has `value`.
#[state]
fn present(
    job: &Reader,
    name: String,
    value: Value,
    #[arg(default = ":")] delimiter: String,
    /// Allow a list or a mapping to be replaced, or to replace another value.
    #[arg(default)]
    force: bool,
) -> Result<Plan> {
    let slot = Slot::new(job, &name, &delimiter);
    let planned = match slot.get()? {
        Some(old) if old == value => return Ok(Plan::unchanged(format!("The grain '{name}' already has that value"))),
        Some(_) => map! { "changed" => map! { &name => &value } },
        None => map! { "new" => &name },
    };
    let what = format!("'{name}' to {value}");
    Ok(storing(slot.set(Some(value), force)?, &what, planned, |stored| stored))
}

/// Ensures that the grain at the key path `name` is `None` or gone.
#[state]
fn absent(
    job: &Reader,
    name: String,
    /// Delete the key too.
    #[arg(default)]
    destructive: bool,
    #[arg(default = ":")] delimiter: String,
    /// Needed for a list or a mapping.
    #[arg(default)]
    force: bool,
) -> Result<Plan> {
    let slot = Slot::new(job, &name, &delimiter);
    Ok(match slot.get()? {
        Some(_) if destructive => {
            storing_as_planned(slot.set(None, force)?, &format!("'{name}' by deleting it"), map! { "deleted" => &name })
        }
        None | Some(Value::Null) => Plan::unchanged(format!("The grain '{name}' has no value")),
        Some(_) => {
            let changes = map! { "grain" => &name, "value" => () };
            storing_as_planned(slot.set(Some(Value::Null), force)?, &format!("'{name}' to None"), changes)
        }
    })
}

/// An empty grain of any type counts as an empty list.
fn list_or_nothing(slot: &Slot<'_>) -> Result<Vec<Value>> {
    if slot.get()?.is_some_and(|value| value.is_truthy()) { slot.list() } else { Ok(Vec::new()) }
}

/// Ensures that the list at the key path `name` has `value`, or each item of it.
#[state]
fn list_present(job: &Reader, name: String, value: Value, #[arg(default = ":")] delimiter: String) -> Result<Plan> {
    let slot = Slot::new(job, &name, &delimiter);
    let mut items = list_or_nothing(&slot)?;
    let count = items.len();
    for wanted in items_of(value.clone()) {
        if !items.contains(&wanted) {
            items.push(wanted);
        }
    }
    if items.len() == count {
        return Ok(Plan::unchanged(format!("The grain '{name}' already has {value}")));
    }
    let planned = map! { "new" => slot.get()?.unwrap_or("".into()) };
    Ok(storing(
        slot.replace_list(items)?,
        &format!("'{name}' to include {value}"),
        planned,
        |stored| map! { "new" => stored },
    ))
}

/// Ensures that the list at the key path `name` does not have `value`, or any item of it.
#[state]
fn list_absent(job: &Reader, name: String, value: Value, #[arg(default = ":")] delimiter: String) -> Result<Plan> {
    let slot = Slot::new(job, &name, &delimiter);
    let mut items = list_or_nothing(&slot)?;
    let unwanted: Vec<Value> = items_of(value.clone()).into_iter().filter(|item| items.contains(item)).collect();
    if unwanted.is_empty() {
        return Ok(Plan::unchanged(format!("The grain '{name}' does not have {value}")));
    }
    items.retain(|item| !unwanted.contains(item));
    Ok(storing_as_planned(
        slot.replace_list(items)?,
        &format!("'{name}' to leave out {value}"),
        map! { "deleted" => unwanted },
    ))
}

/// Ensures that the list at the key path `name`, which must exist, has `value`.
#[state]
fn append(
    job: &Reader,
    name: String,
    value: Value,
    /// Make a grain that is not a list the first item of one.
    #[arg(default)]
    convert: bool,
    #[arg(default = ":")] delimiter: String,
) -> Result<Plan> {
    let slot = Slot::new(job, &name, &delimiter);
    let Some(old) = slot.get()? else { bail!("there is no grain '{name}'") };
    let mut items = if convert { slot.converted_list()? } else { slot.list()? };
    let mut missing = items_of(value.clone());
    missing.retain(|item| !items.contains(item));
    if missing.is_empty() && old.as_list().is_some() {
        return Ok(Plan::unchanged(format!("The grain '{name}' already has {value}")));
    }
    items.extend(missing);
    Ok(storing_as_planned(
        slot.replace_list(items)?,
        &format!("'{name}' to include {value}"),
        map! { "added" => value },
    ))
}
