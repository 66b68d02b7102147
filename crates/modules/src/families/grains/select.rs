//! Looking things up in grains and in pillar alike.

use brine_data::merge::{self, Lists};
use brine_data::{Arguments, Map, Result, Value, bail, glob, path};
use brine_render::Table;

use crate::Reader;

/// The value at `key`: a key path, a number, or a list of the path's parts.
pub(crate) fn lookup(job: &Reader, table: Table, key: &Value, delimiter: &str) -> Result<Option<Value>> {
    match key {
        Value::Str(path) => job.lookup(table, path, delimiter),
        Value::Int(_) | Value::Bool(_) => job.lookup(table, &key.to_string(), delimiter),
        Value::List(parts) => {
            let Some((first, rest)) = parts.split_first() else { return Ok(Some(job.table(table)?.into())) };
            let top = job.lookup(table, &first.to_string(), "")?;
            Ok(top.and_then(|top| {
                rest.iter().try_fold(&top, |value, part| path::step(value, &part.to_string())).cloned()
            }))
        }
        other => bail!("a key must be text, not {}", other.kind()),
    }
}

pub(crate) fn each(job: &Reader, table: Table, keys: Vec<Value>, default: &Value, delimiter: &str) -> Result<Map> {
    let entry = |key| lookup(job, table, &key, delimiter).map(|found| (key, found.unwrap_or_else(|| default.clone())));
    keys.into_iter().map(entry).collect()
}

#[derive(Arguments)]
pub(crate) struct Layers {
    /// A mapping to merge over the entry that is chosen.
    #[arg(default)]
    merge: Value,
    /// The key of the entry to use when none matches.
    #[arg(default = "default")]
    default: Value,
    /// The key of an entry to merge the chosen one over.
    #[arg(default)]
    base: Value,
}

/// A list of facts is tried in its own order.
pub(crate) fn filter_by(entries: &Map, fact: Option<Value>, layers: Layers) -> Result<Value> {
    let facts = match fact {
        Some(Value::List(items)) => items,
        other => other.into_iter().collect(),
    };
    let matching = |fact: &Value| {
        let text = fact.to_string();
        let entry = entries.iter().find(|(key, _)| glob::matches(&key.to_string(), &text));
        entry.map(|(_, entry)| entry).filter(|entry| !entry.is_null())
    };
    let chosen = facts.iter().find_map(matching).or_else(|| entries.get(&layers.default)).cloned().unwrap_or_default();
    let based = match (entries.get(&layers.base).filter(|_| layers.base.is_truthy()), chosen) {
        (Some(base), Value::Null) => base.clone(),
        (Some(base @ Value::Map(_)), chosen) => overlay(base.clone(), chosen, Lists::Replace)?,
        (_, chosen) => chosen,
    };
    if layers.merge.is_truthy() { overlay(based, layers.merge, Lists::Replace) } else { Ok(based) }
}

pub(crate) fn overlay(under: Value, over: Value, lists: Lists) -> Result<Value> {
    match (under, over) {
        (Value::Null, over @ Value::Map(_)) => Ok(over),
        (Value::Map(mut under), Value::Map(over)) => {
            merge::update(&mut under, &over, lists);
            Ok(under.into())
        }
        (under, over) => bail!("cannot merge {} into {}: both must be mappings", over.kind(), under.kind()),
    }
}
