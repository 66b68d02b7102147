//! Reading and changing nested mappings by paths such as `app:ports`.

use brine_data::args::OneOrMany;
use brine_data::{Arguments, FromValue, MAX_DEPTH, Map, Result, Value, bail, filter, path};

use super::items::Items;

/// `key` is a path, an index, or a list of steps.
#[filter]
fn traverse(
    data: Value,
    key: Value,
    #[arg(default)] default: Value,
    #[arg(default = ":")] delimiter: String,
) -> Result<Value> {
    let found = match key {
        Value::Str(key) => path::get(&data, &key, &delimiter),
        steps => OneOrMany::<String>::from_value(steps)?.0.iter().try_fold(&data, |at, step| path::step(at, step)),
    };
    Ok(found.cloned().unwrap_or(default))
}

#[derive(Arguments)]
struct Edit {
    in_dict: Map,
    keys: String,
    value: Value,
    #[arg(default = ":")]
    delimiter: String,
    #[arg(default)]
    ordered_dict: bool,
}

impl Edit {
    /// Makes a mapping of every step on the way, and hands `change` what the last key holds, or null.
    fn apply(mut self, change: impl FnOnce(&mut Value, Value) -> Result<()>) -> Result<Value> {
        let steps: Vec<&str> = path::split(&self.keys, &self.delimiter).collect();
        if steps.len() > MAX_DEPTH {
            bail!("the path has more than {MAX_DEPTH} steps");
        }
        let mut root = Value::Map(std::mem::take(&mut self.in_dict));
        let mut place = &mut root;
        for step in steps {
            if place.as_map().is_none() {
                *place = empty_map(self.ordered_dict);
            }
            if let Value::Map(map) = place {
                place = map.entry(step).or_default();
            } else {
                bail!("'{step}' is not in a mapping");
            }
        }
        change(place, self.value)?;
        Ok(root)
    }
}

fn empty_map(ordered: bool) -> Value {
    let mut map = Map::new();
    map.set_ordered(ordered);
    map.into()
}

#[filter]
fn set_dict_key_value(#[arg(flatten)] edit: Edit) -> Result<Value> {
    edit.apply(|place, value| {
        *place = value;
        Ok(())
    })
}

#[filter]
fn update_dict_key_value(#[arg(flatten)] edit: Edit) -> Result<Value> {
    let ordered = edit.ordered_dict;
    edit.apply(|place, value| {
        if place.is_null() {
            *place = empty_map(ordered);
        }
        let Value::Map(map) = place else { bail!("the last key holds {}, not a mapping", place.kind()) };
        map.extend(pairs(value)?);
        Ok(())
    })
}

/// What `dict.update` takes: a mapping, or a list of pairs.
fn pairs(value: Value) -> Result<Map> {
    let Value::List(items) = value else { return Map::from_value(value) };
    let pair = |item: &Value| match item.as_list() {
        Some([key, value]) => Ok((key.clone(), value.clone())),
        _ => bail!("expected a mapping or a list of pairs"),
    };
    items.iter().map(pair).collect()
}

#[filter]
fn append_dict_key_value(#[arg(flatten)] edit: Edit) -> Result<Value> {
    edit.apply(|place, value| extend(place, vec![value]))
}

#[filter]
fn extend_dict_key_value(#[arg(flatten)] edit: Edit) -> Result<Value> {
    edit.apply(|place, value| extend(place, Items::from_value(value)?.0))
}

fn extend(place: &mut Value, more: Vec<Value>) -> Result<()> {
    match place {
        Value::Null => *place = more.into(),
        Value::List(items) => items.extend(more),
        other => bail!("the last key holds {}, not a list", other.kind()),
    }
    Ok(())
}
