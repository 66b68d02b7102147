//! The forms in which a mine function is written.

use brine_data::{Args, FromValue, Map, Result, Value, bail};

use crate::Writer;
use crate::fleet::peers::{MineItem, Selection};

pub(super) struct Definition {
    /// What the value is kept under.
    pub name: String,
    pub function: String,
    pub args: Args,
    readers: Option<Selection>,
}

impl Definition {
    /// `written` is a mapping of named arguments, or a list in which mappings are named arguments and all else
    /// positional ones. Anything else stands for no arguments.
    pub fn read(name: String, written: Value) -> Result<Definition> {
        let mut args = Args::default();
        match written {
            Value::Map(named) => args.named = named,
            Value::List(items) => items.into_iter().for_each(|item| match item {
                Value::Map(named) => args.named.extend(named),
                positional => args.positional.push(positional),
            }),
            _ => {}
        }
        let mut take = |key: &str| args.named.remove(key).filter(Value::is_truthy);
        let function = take("mine_function").map_or_else(|| Ok(name.clone()), String::from_value)?;
        let tgt_type = take("allow_tgt_type").map_or_else(|| Ok("glob".to_owned()), String::from_value)?;
        let readers = take("allow_tgt").map(|tgt| Selection { tgt, tgt_type });
        Ok(Definition { name, function, args, readers })
    }

    /// Calls the function. A failure draws a warning.
    pub fn collect(self, job: &Writer) -> Option<MineItem> {
        let Definition { name, function, args, readers } = self;
        let called = job.call(&function, args);
        let value = called.map_err(|error| job.warn(error.within(format_args!("mine function '{name}'")))).ok()?;
        Some(MineItem { name, value, readers })
    }
}

/// A mapping of definitions, or a list of such mappings and of names.
pub(super) fn by_name(written: Value) -> Result<Map> {
    let entries = |item| match item {
        Value::Map(entries) => entries,
        name => Map::from_iter([(name, Map::new())]),
    };
    match written {
        Value::Map(all) => Ok(all),
        Value::List(items) => Ok(items.into_iter().flat_map(entries).collect()),
        other if !other.is_truthy() => Ok(Map::new()),
        other => bail!("mine_functions must be a mapping or a list, not {}", other.kind()),
    }
}
