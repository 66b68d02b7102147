//! Lists as sets. Results keep the order in which items first appear.

use std::collections::HashSet;

use brine_data::{Map, Result, Value, filter, map, python};

use super::items::Items;

/// Membership by Python's `==`, for which `1`, `1.0` and `True` are one item.
#[derive(Default)]
struct Members(HashSet<Value>);

impl Members {
    fn of(items: &[Value]) -> Members {
        Members(items.iter().map(canonical).collect())
    }

    fn contains(&self, item: &Value) -> bool {
        self.0.contains(&canonical(item))
    }
}

fn canonical(value: &Value) -> Value {
    match value {
        Value::Bool(flag) => Value::Int(i128::from(*flag)),
        Value::Float(number) if (*number as i128) as f64 == *number => Value::Int(*number as i128),
        Value::List(items) => items.iter().map(canonical).collect(),
        Value::Map(map) => Value::Map(map.iter().map(|(key, value)| (canonical(key), canonical(value))).collect()),
        other => other.clone(),
    }
}

fn distinct(items: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut seen = Members::default();
    items.into_iter().filter(|item| seen.0.insert(canonical(item))).collect()
}

fn without(items: &[Value], others: &[Value]) -> Vec<Value> {
    let others = Members::of(others);
    items.iter().filter(|item| !others.contains(item)).cloned().collect()
}

#[filter]
fn unique(values: Items) -> Result<Vec<Value>> {
    Ok(distinct(values.0))
}

#[filter]
fn union(lst1: Items, lst2: Items) -> Result<Vec<Value>> {
    Ok(distinct(lst1.0.into_iter().chain(lst2.0)))
}

#[filter]
fn intersect(lst1: Items, lst2: Items) -> Result<Vec<Value>> {
    let others = Members::of(&lst2.0);
    Ok(distinct(lst1.0.into_iter().filter(|item| others.contains(item))))
}

#[filter]
fn difference(lst1: Items, lst2: Items) -> Result<Vec<Value>> {
    Ok(distinct(without(&lst1.0, &lst2.0)))
}

#[filter]
fn symmetric_difference(lst1: Items, lst2: Items) -> Result<Vec<Value>> {
    Ok(distinct([without(&lst1.0, &lst2.0), without(&lst2.0, &lst1.0)].concat()))
}

#[filter]
fn compare_lists(old: Items, new: Items) -> Result<Map> {
    let mut changes = map! { "new" => without(&new.0, &old.0), "old" => without(&old.0, &new.0) };
    changes.retain(|_, items| items.is_truthy());
    Ok(changes)
}

#[filter]
fn compare_dicts(#[arg(default)] old: Map, #[arg(default)] new: Map) -> Result<Map> {
    let mut changes = Map::new();
    for key in old.keys().chain(new.keys()) {
        let change = match (old.get(key), new.get(key)) {
            (Some(old), Some(new)) if python::equal(old, new) => continue,
            (Some(old), Some(new)) => map! { "old" => old, "new" => new },
            (None, new) => map! { "old" => "", "new" => new },
            (old, None) => map! { "new" => "", "old" => old },
        };
        changes.insert(key, change);
    }
    Ok(changes)
}
