//! Reshaping, searching and summing up lists and mappings.

use std::cmp::Ordering;

use brine_data::{FromValue, Map, Result, Value, bail, error, filter, map, python};

use super::items::Items;

#[filter]
fn min(obj: Items) -> Result<Value> {
    extreme(obj, Ordering::Less)
}

#[filter]
fn max(obj: Items) -> Result<Value> {
    extreme(obj, Ordering::Greater)
}

fn extreme(items: Items, direction: Ordering) -> Result<Value> {
    let mut items = items.0.into_iter();
    let first = items.next().ok_or_else(|| error!("the list is empty"))?;
    items.try_fold(first, |best, item| match python::compare(&item, &best) {
        Some(order) => Ok(if order == direction { item } else { best }),
        None => bail!("cannot compare {} with {}", item.kind(), best.kind()),
    })
}

#[filter]
fn avg(lst: Value) -> Result<f64> {
    let Value::List(items) = lst else { return f64::from_value(lst) };
    if items.is_empty() {
        bail!("the list is empty");
    }
    let number = |item: &Value| {
        let number = item.as_f64().or_else(|| item.as_bool().map(f64::from));
        number.ok_or_else(|| error!("expected numbers, found {}", item.kind()))
    };
    Ok(items.iter().map(number).sum::<Result<f64>>()? / items.len() as f64)
}

#[filter]
fn exactly_n_true(iterable: Items, #[arg(default = 1)] amount: usize) -> Result<bool> {
    Ok(iterable.0.iter().filter(|item| item.is_truthy()).count() == amount)
}

#[filter]
fn exactly_one_true(iterable: Items) -> Result<bool> {
    exactly_n_true(iterable, 1)
}

#[filter]
fn substring_in_list(string_to_search_for: String, list_to_search: Items) -> Result<bool> {
    let wanted = Value::from(&string_to_search_for);
    for item in list_to_search.0 {
        let found = match item {
            Value::Str(text) => text.contains(&string_to_search_for),
            other => Items::from_value(other)?.0.contains(&wanted),
        };
        if found {
            return Ok(true);
        }
    }
    Ok(false)
}

#[filter]
fn sorted_ignorecase(to_sort: Items) -> Result<Vec<Value>> {
    let mut items = to_sort.0;
    if let Some(other) = items.iter().find(|item| item.as_str().is_none()) {
        bail!("expected a list of text, found {} in it", other.kind());
    }
    items.sort_by_cached_key(|item| item.as_str().map(str::to_lowercase));
    Ok(items)
}

#[filter]
fn flatten(data: Items, levels: Option<i64>, #[arg(default)] preserve_nulls: bool) -> Result<Vec<Value>> {
    let mut flat = Vec::new();
    for item in data.0 {
        let is_null = item.is_null() || matches!(item.as_str(), Some("None" | "null"));
        if matches!(item, Value::List(_) | Value::Map(_)) && levels.is_none_or(|levels| levels > 0) {
            flat.extend(flatten(Items::from_value(item)?, levels.map(|levels| levels - 1), preserve_nulls)?);
        } else if preserve_nulls || !is_null {
            flat.push(item);
        }
    }
    Ok(flat)
}

#[filter]
fn to_entries(data: Value) -> Result<Vec<Map>> {
    let entry = |(key, value): (Value, Value)| map! { "key" => key, "value" => value };
    match data {
        Value::Map(map) => Ok(map.into_iter().map(entry).collect()),
        Value::List(items) => Ok((0..).map(Value::Int).zip(items).map(entry).collect()),
        other => bail!("expected a mapping or a list, found {}", other.kind()),
    }
}

/// Each entry has a `key` or `name`, and a `value`, in any case.
#[filter]
fn from_entries(entries: Vec<Map>) -> Result<Map> {
    let pair = |entry: &Map| {
        let field = |wanted: &str| {
            let found = entry.iter().rfind(|(name, _)| name.to_string().eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.clone())
        };
        let key = ["key", "name"].into_iter().filter_map(field).find(Value::is_truthy)?;
        Some((key, field("value")))
    };
    Ok(entries.iter().filter_map(pair).collect())
}
