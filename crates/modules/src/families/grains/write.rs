//! The functions that change the `grains` file.

use brine_data::args::NoEffect;
use brine_data::{Map, Result, Value, map, path};

use super::edit::{Slot, items_of};
use crate::{Function, Writer, function, grains};

pub(super) const ALL: &[Function] = &[SETVALS, SETVAL, SET, APPEND, REMOVE, DELVAL, DELKEY];

/// Sets several top-level grains, and keeps them in the `grains` file.
#[function]
fn setvals(
    job: &Writer,
    grains: Map,
    /// Delete a grain whose value is `None`.
    #[arg(default)]
    destructive: bool,
    _refresh_pillar: NoEffect,
) -> Result<Map> {
    let kept = |value: &Value| Some(value.clone()).filter(|value| !(destructive && value.is_null()));
    grains::store(job, grains.iter().map(|(name, value)| (name.to_string(), kept(value))).collect())?;
    Ok(grains)
}

/// Sets one top-level grain, and keeps it in the `grains` file.
#[function(out = "nested")]
fn setval(
    job: &Writer,
    key: String,
    val: Value,
    /// Delete the grain if `val` is `None`.
    #[arg(default)]
    destructive: bool,
    _refresh_pillar: NoEffect,
) -> Result<Map> {
    setvals(job, map! { key => val }, destructive, NoEffect)
}

/// Sets the grain at a key path, and answers with `result`, `comment` and `changes`.
#[function]
fn set(
    job: &Writer,
    key: String,
    #[arg(default = "")] val: Value,
    /// Allow a list or a mapping to be replaced, or to replace another value.
    #[arg(default)]
    force: bool,
    /// Delete the key if `val` is `None`.
    #[arg(default)]
    destructive: bool,
    #[arg(default = ":")] delimiter: String,
) -> Result<Map> {
    let slot = Slot::new(job, &key, &delimiter);
    let new = Some(val).filter(|value| !(destructive && value.is_null()));
    let (comment, changes, result) = if new.is_some() && slot.get()? == new {
        ("The grain already has that value".into(), Map::new(), true)
    } else {
        match slot.set(new, force) {
            Ok(edit) => (String::new(), edit.store(job)?, true),
            Err(refusal) => (refusal.to_string(), Map::new(), false),
        }
    };
    Ok(map! { "comment" => comment, "changes" => changes, "result" => result })
}

/// Adds `val`, or each item of it, to the list at a key path. If it is there already, the answer is text that says so.
#[function]
fn append(
    job: &Writer,
    key: String,
    val: Value,
    /// Make a grain that is not a list the first item of one.
    #[arg(default)]
    convert: bool,
    #[arg(default = ":")] delimiter: String,
) -> Result<Value> {
    let slot = Slot::new(job, &key, &delimiter);
    let mut items = match if convert { slot.converted_list() } else { slot.list() } {
        Ok(items) if items.contains(&val) => return Ok(format!("The grain '{key}' already has {val}").into()),
        Ok(items) => items,
        Err(refusal) => return Ok(refused(job, &refusal)),
    };
    items.extend(items_of(val));
    Ok(slot.replace_list(items)?.store(job)?.into())
}

/// Takes `val` out of the list at a key path. If it is not there, the answer is text that says so.
#[function]
fn remove(job: &Writer, key: String, val: Value, #[arg(default = ":")] delimiter: String) -> Result<Value> {
    let slot = Slot::new(job, &key, &delimiter);
    let mut items = match slot.list() {
        Ok(items) => items,
        Err(refusal) => return Ok(refused(job, &refusal)),
    };
    let Some(position) = items.iter().position(|item| *item == val) else {
        return Ok(format!("The grain '{key}' does not have {val}").into());
    };
    items.remove(position);
    Ok(slot.replace_list(items)?.store(job)?.into())
}

/// Templates expect text here rather than an error, but a user's script must see the failure.
fn refused(job: &Writer, refusal: &brine_data::Error) -> Value {
    job.set_retcode(1);
    refusal.to_string().into()
}

/// Sets the grain at a key path to `None`.
#[function]
fn delval(
    job: &Writer,
    key: String,
    /// Delete the key too.
    #[arg(default)]
    destructive: bool,
    /// Needed for a list or a mapping.
    #[arg(default)]
    force: bool,
) -> Result<Map> {
    set(job, key, Value::Null, force, destructive, path::DELIMITER.into())
}

/// Deletes the grain at a key path from the `grains` file.
#[function]
fn delkey(
    job: &Writer,
    key: String,
    /// Needed for a list or a mapping.
    #[arg(default)]
    force: bool,
) -> Result<Map> {
    delval(job, key, true, force)
}
