//! TOML, which has no null, has only text for keys, and has dates.

use brine_data::{Context, Result, Value};

pub(super) fn write(value: &Value) -> Result<String> {
    toml::to_string(&writable(value)).context(|| "cannot write TOML")
}

/// Leaves out keys that have no value, as Python's writer does.
fn writable(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(writable).collect(),
        Value::Map(map) => {
            let entries = map.iter().filter(|(_, value)| !value.is_null());
            Value::Map(entries.map(|(key, value)| (key.to_string(), writable(value))).collect())
        }
        scalar => scalar.clone(),
    }
}

pub(super) fn parse(text: &str) -> Result<Value> {
    text.parse().map(|table| plain(toml::Value::Table(table))).context(|| "invalid TOML")
}

fn plain(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(plain).collect(),
        toml::Value::Table(table) => Value::Map(table.into_iter().map(|(key, value)| (key, plain(value))).collect()),
    }
}
