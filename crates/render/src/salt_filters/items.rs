//! Anything that Python can loop over, as an argument.

use brine_data::{FromValue, Result, Value, bail};

/// The items of a list, the keys of a mapping or the characters of text.
pub struct Items(pub Vec<Value>);

impl FromValue for Items {
    fn from_value(value: Value) -> Result<Items> {
        Ok(Items(match value {
            Value::List(items) => items,
            Value::Map(map) => map.keys().cloned().collect(),
            Value::Str(text) => text.chars().map(|character| character.to_string().into()).collect(),
            Value::Bytes(bytes) => bytes.into_iter().map(Value::from).collect(),
            other => bail!("expected a list, found {}", other.kind()),
        }))
    }
}
