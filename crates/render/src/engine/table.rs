//! `grains`, `pillar` and `opts`, which are read one entry at a time for as long as the template allows.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use brine_data::Result;
use parking_lot::Mutex;

use super::printed_as;
use crate::value::{Dict, Key, Python, Value, View, convert};
use crate::{Table, World};

pub struct LazyTable {
    world: Arc<dyn World>,
    table: Table,
    /// Kept, so that a change to one of them lasts.
    entries: Mutex<HashMap<String, Option<Value>>>,
    whole: OnceLock<Value>,
}

printed_as!(LazyTable, |this| "{}", this.name());

impl LazyTable {
    pub fn new(world: Arc<dyn World>, table: Table) -> LazyTable {
        LazyTable { world, table, entries: Mutex::default(), whole: OnceLock::new() }
    }

    pub fn name(&self) -> &'static str {
        match self.table {
            Table::Grains => "grains",
            Table::Pillar => "pillar",
            Table::Options => "opts",
        }
    }

    pub fn get(&self, key: &Value) -> Result<Option<Value>> {
        let (View::Str(name), None) = (key.view(), self.whole.get()) else {
            return Ok(self.whole()?.dict()?.get(&Key::new(key.clone())?));
        };
        if let Some(known) = self.entries.lock().get(name) {
            return Ok(known.clone());
        }
        let entry = self.world.entry(self.table, name)?.as_ref().map(convert::import);
        self.entries.lock().insert(name.to_owned(), entry.clone());
        Ok(entry)
    }

    /// The table as an ordinary mapping, which from now on it is.
    pub fn whole(&self) -> Result<&Value> {
        if let Some(whole) = self.whole.get() {
            return Ok(whole);
        }
        let table = self.world.table(self.table)?;
        let mut known = std::mem::take(&mut *self.entries.lock());
        let entries = table.iter().map(|(key, value)| {
            let kept = key.as_str().and_then(|name| known.remove(name)).flatten();
            (convert::import_key(key), kept.unwrap_or_else(|| convert::import(value)))
        });
        let dict = Dict::new(entries.collect(), table.is_ordered());
        Ok(self.whole.get_or_init(|| dict.into()))
    }
}
