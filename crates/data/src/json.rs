//! JSON as Python's `json` module reads and writes it.

use crate::{Result, Value};

/// The default is `json.dumps(value, ensure_ascii=False)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ascii_only: bool,
}

pub fn parse(_file: &str, _text: &str) -> Result<Value> {
    todo!()
}

pub fn write(_value: &Value, _style: Style) -> String {
    todo!()
}
