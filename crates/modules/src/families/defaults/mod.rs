//! `defaults`: a formula's default values, and merging over them.

use brine_data::merge::{self, Lists};
use brine_data::{FromValue, Map, Result, Value, bail, json, path, text, yaml};

use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] =
    &[Module { name: "defaults", functions: &[GET, MERGE, UPDATE, DEEPCOPY], states: &[] }];

/// A value from a formula's `defaults.yaml` or `defaults.json`: `nginx:port` is `port` in `nginx/defaults.yaml`.
#[function(tracked)]
fn get(job: &Reader, key: String, #[arg(default = "")] default: Value) -> Result<Value> {
    let (formula, key) = key.split_once(path::DELIMITER).unwrap_or((&key, ""));
    let defaults = load(job, formula)?;
    Ok(if key.is_empty() { defaults } else { path::get(&defaults, key, path::DELIMITER).cloned().unwrap_or(default) })
}

fn load(job: &Reader, formula: &str) -> Result<Value> {
    for (extension, parse) in [("yaml", yaml::parse as fn(&str, &str) -> Result<Value>), ("json", json::parse)] {
        let file = format!("{formula}/defaults.{extension}");
        if let Some(bytes) = job.files().read("base", &file)? {
            let defaults = parse(&file, &text::decode(&file, &bytes)?)?;
            return Ok(if defaults.is_truthy() { defaults } else { Map::new().into() });
        }
    }
    Ok(Value::Null)
}

/// Merges `src` into `dest`, mapping by mapping, and returns the result.
#[function(tracked)]
fn merge(
    dest: Value,
    src: Value,
    #[arg(default)] merge_lists: bool,
    /// In a template, change `dest` itself.
    #[arg(default = true)]
    in_place: bool,
    /// Take `None` as an empty mapping.
    #[arg(default = true)]
    convert_none: bool,
) -> Result<Map> {
    let mut merged = destination(dest, in_place, convert_none)?;
    merge::update(&mut merged, &mapping(src, convert_none)?, Lists::extended_if(merge_lists));
    Ok(merged)
}

/// Merges each value of `dest` over its own copy of `defaults`, and returns the result.
#[function(tracked)]
fn update(
    dest: Value,
    defaults: Value,
    #[arg(default = true)] merge_lists: bool,
    /// In a template, change `dest` itself.
    #[arg(default = true)]
    in_place: bool,
    /// Take `None` as an empty mapping.
    #[arg(default = true)]
    convert_none: bool,
) -> Result<Map> {
    let mut nodes = destination(dest, in_place, convert_none)?;
    for node in nodes.values_mut() {
        *node = merge(defaults.clone(), std::mem::take(node), merge_lists, false, convert_none)?.into();
    }
    Ok(nodes)
}

/// A copy of `source` that shares nothing with it.
#[function(tracked)]
fn deepcopy(source: Value) -> Result<Value> {
    Ok(source)
}

fn destination(dest: Value, in_place: bool, convert_none: bool) -> Result<Map> {
    if in_place && dest.is_null() {
        bail!("cannot merge into None in place; pass in_place=False");
    }
    mapping(dest, convert_none)
}

fn mapping(value: Value, convert_none: bool) -> Result<Map> {
    if convert_none && value.is_null() {
        Ok(Map::new())
    } else {
        Map::from_value(value).map_err(|error| error.within("cannot merge"))
    }
}
