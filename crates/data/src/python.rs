//! Values printed and ordered as Python does it.

use std::cmp::Ordering;

use crate::Value;

pub fn repr(_value: &Value) -> String {
    todo!()
}

pub fn repr_str(_text: &str) -> String {
    todo!()
}

pub fn repr_float(_number: f64) -> String {
    todo!()
}

/// Python's `<`, or `None` where it would raise.
pub fn compare(_left: &Value, _right: &Value) -> Option<Ordering> {
    todo!()
}
