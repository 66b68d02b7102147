//! YAML 1.1 as Salt reads and writes it.

mod explain;
mod read;
mod scalar;
mod write;

pub use read::{parse_all, parse_outlined};
pub use write::{Identity, write_sharing};

use crate::{Result, Value};

/// The line on which each part of a document starts. It has the shape of the value: one child for each entry of
/// a mapping (at the line of its key) or item of a list, down to a fixed depth.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    /// Counted from 1; 0 when unknown.
    pub line: usize,
    pub children: Vec<Outline>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    Always,
    #[default]
    Never,
    /// Only collections of scalars: PyYAML's `default_flow_style=None`.
    Leaves,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KeyOrder {
    #[default]
    Sorted,
    /// Sorted, except in maps that are marked as ordered.
    SortedUnlessOrdered,
    Kept,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub flow: Flow,
    pub keys: KeyOrder,
    pub ascii_only: bool,
    pub indent: Option<usize>,
    pub width: Option<usize>,
    pub explicit_start: bool,
    pub explicit_end: bool,
}

/// Errors carry `file`, the line and an excerpt of `text`.
pub fn parse(file: &str, text: &str) -> Result<Value> {
    parse_outlined(file, text).map(|(value, _)| value)
}

/// A whole document, with its final newline.
pub fn write(value: &Value, style: Style) -> Result<String> {
    write_sharing(value, &Identity::default(), style)
}
