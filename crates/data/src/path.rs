//! Key paths such as `app:ports:0`.

use crate::{Map, Value};

pub const DELIMITER: &str = ":";

/// Follows `path` through mappings and lists, as `pillar.get` does.
pub fn get<'a>(_root: &'a Value, _path: &str, _delimiter: &str) -> Option<&'a Value> {
    todo!()
}

/// `value` inside one mapping for each part of `path`.
pub fn nest(_path: &str, _delimiter: &str, _value: Value) -> Map {
    todo!()
}
