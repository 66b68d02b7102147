//! Working out what a change deep inside a grain makes of the whole grain, without writing anything.

use brine_data::{Map, Result, Value, bail, error, map, path};
use brine_render::Table;

use crate::{Reader, Writer};

const USE_FORCE: &str = "pass force=True to replace it";

/// A place among the grains.
pub(super) struct Slot<'a> {
    job: &'a Reader,
    key: &'a str,
    delimiter: &'a str,
}

/// The new value of a top-level grain, or `None` to delete it.
pub(super) struct Edit {
    name: String,
    value: Option<Value>,
}

impl<'a> Slot<'a> {
    pub fn new(job: &'a Reader, key: &'a str, delimiter: &'a str) -> Slot<'a> {
        Slot { job, key, delimiter }
    }

    pub fn get(&self) -> Result<Option<Value>> {
        self.job.lookup(Table::Grains, self.key, self.delimiter)
    }

    /// The items there, which are none if the grain is not set.
    pub fn list(&self) -> Result<Vec<Value>> {
        match self.get()? {
            None => Ok(Vec::new()),
            Some(Value::List(items)) => Ok(items),
            Some(other) => bail!("the grain '{}' is {}, not a list", self.key, other.kind()),
        }
    }

    /// The items there, taking any other value as the only one.
    pub fn converted_list(&self) -> Result<Vec<Value>> {
        Ok(match self.get()?.unwrap_or_default() {
            Value::Null => Vec::new(),
            Value::List(items) => items,
            single => vec![single],
        })
    }

    /// Sets the value, or deletes the key for `None`. Only by force does it lose a list or a mapping, or put one in
    /// the place of another value.
    pub fn set(&self, new: Option<Value>, force: bool) -> Result<Edit> {
        let is_nested = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
        if let Some(old) = self.get()?.filter(|old| !old.is_null() && !force)
            && (is_nested(&old) || new.as_ref().is_some_and(is_nested))
        {
            return Err(error!("the grain '{}' already holds {}", self.key, old.kind()).with_hint(USE_FORCE));
        }
        self.edit(new, force)
    }

    pub fn replace_list(&self, items: Vec<Value>) -> Result<Edit> {
        self.edit(Some(items.into()), false)
    }

    fn edit(&self, new: Option<Value>, force: bool) -> Result<Edit> {
        let parts: Vec<&str> = path::split(self.key, self.delimiter).collect();
        let Some((name, rest)) = parts.split_first().filter(|_| parts.len() < brine_data::MAX_DEPTH) else {
            bail!("the key has too many parts");
        };
        let value = placed(self.job.entry(Table::Grains, name)?, rest, new, force);
        Ok(Edit {
            name: (*name).into(),
            value: value.map_err(|error| error.within(format_args!("grain '{}'", self.key)))?,
        })
    }
}

/// What `old` becomes with `new` at `parts` below it.
fn placed(old: Option<Value>, parts: &[&str], new: Option<Value>, force: bool) -> Result<Option<Value>> {
    let Some((part, rest)) = parts.split_first() else { return Ok(new) };
    let mut map = match old {
        None if new.is_none() => return Ok(None),
        None | Some(Value::Null) => Map::new(),
        Some(Value::Map(map)) => map,
        Some(Value::List(items)) => return placed_in_list(items, parts, new, force).map(Some),
        // `a: b` grows into `a: {b: ...}` and loses nothing.
        Some(old) if force || old.as_str() == Some(part) => Map::new(),
        Some(old) => return Err(error!("'{part}' cannot go inside {}", old.kind()).with_hint(USE_FORCE)),
    };
    let key = Some(brine_data::args::parse_value(part)).filter(|key| map.contains_key(key)).unwrap_or((*part).into());
    match placed(map.get(&key).cloned(), rest, new, force)? {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
    Ok(Some(map.into()))
}

/// The change goes into the item that is, or has, the first part as its key; else into a new item.
fn placed_in_list(mut items: Vec<Value>, parts: &[&str], new: Option<Value>, force: bool) -> Result<Value> {
    let key = parts.first().copied().unwrap_or_default();
    match items.iter_mut().find(|item| item.as_str() == Some(key) || item.get(key).is_some()) {
        Some(item) => *item = placed(Some(item.clone()), parts, new, force)?.unwrap_or_default(),
        None => items.extend(placed(None, parts, new, force)?),
    }
    Ok(items.into())
}

impl Edit {
    /// Returns the top-level grain as it now is.
    pub fn store(self, job: &Writer) -> Result<Map> {
        let stored = map! { &self.name => self.value.clone() };
        crate::grains::store(job, vec![(self.name, self.value)])?;
        Ok(stored)
    }
}

/// The items of a list, or else the value itself.
pub(super) fn items_of(value: Value) -> Vec<Value> {
    if let Value::List(items) = value { items } else { vec![value] }
}
