//! Salt's ways of merging two mappings.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{FromValue, Map, Result, Value, error};

/// `smart` is read as `Recurse`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    #[default]
    Recurse,
    Overwrite,
    Aggregate,
    List,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lists {
    #[default]
    Replace,
    /// Append the items that are not there yet.
    Extend,
}

impl FromValue for Strategy {
    fn from_value(value: Value) -> Result<Strategy> {
        match String::from_value(value)?.as_str() {
            "smart" | "recurse" => Ok(Strategy::Recurse),
            "overwrite" => Ok(Strategy::Overwrite),
            "aggregate" => Ok(Strategy::Aggregate),
            "list" => Ok(Strategy::List),
            "none" => Ok(Strategy::None),
            other => Err(error!("unknown merging strategy '{other}'")
                .with_hint("use smart, recurse, overwrite, aggregate, list or none")),
        }
    }
}

impl Lists {
    pub fn extended_if(merge_lists: bool) -> Lists {
        if merge_lists { Lists::Extend } else { Lists::Replace }
    }
}

/// From a `merge_lists` flag.
impl FromValue for Lists {
    fn from_value(value: Value) -> Result<Lists> {
        bool::from_value(value).map(Lists::extended_if)
    }
}

/// Merges `newer` into `base`, mapping by mapping.
pub fn update(base: &mut Map, newer: &Map, lists: Lists) {
    for (key, new) in newer {
        match (base.get_mut(key), new) {
            (Some(Value::Map(old)), Value::Map(new)) => update(old, new, lists),
            (Some(Value::List(old)), Value::List(new)) if lists == Lists::Extend => append_missing(old, new),
            (Some(old), _) => *old = new.clone(),
            (None, _) => drop(base.insert(key, new)),
        }
    }
}

/// `Strategy::None` merges as `Recurse` does: it is pillar compilation that gives it a meaning, by not calling this.
pub fn merge(base: &mut Map, newer: &Map, strategy: Strategy, lists: Lists) {
    match strategy {
        Strategy::Recurse => update(base, newer, lists),
        Strategy::None => update(base, newer, Lists::Replace),
        // Aggregation goes below the top level only for values that the yamlex renderer has marked.
        Strategy::Overwrite | Strategy::Aggregate => base.extend(newer),
        Strategy::List => {
            for (key, old) in base.iter_mut() {
                if let Some(new) = newer.get(key) {
                    *old = Value::List(vec![std::mem::take(old), new.clone()]);
                }
            }
            base.set_ordered(false);
        }
    }
}

/// Appends the items that `old` lacks. Repeats within `new` itself are kept, as in Salt.
pub fn append_missing(old: &mut Vec<Value>, new: &[Value]) {
    let present: HashSet<&Value> = old.iter().collect();
    let missing: Vec<Value> = new.iter().filter(|item| !present.contains(item)).cloned().collect();
    old.extend(missing);
}
