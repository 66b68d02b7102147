//! Python's methods of strings, lists and mappings.

mod bytes;
mod dict;
mod list;
pub mod split;
pub mod text;

use brine_data::Result;

use crate::engine::Session;
use crate::value::{Arguments, SeqKind, Value, View};

/// It is given the value that it belongs to.
pub type Method = fn(&Session, &Value, Arguments) -> Result<Value>;
type Table = &'static [(&'static str, Method)];

pub fn find(owner: View<'_>, name: &str) -> Option<(&'static str, Method)> {
    let tables: &[Table] = match owner {
        View::Dict(_) => &[dict::METHODS],
        View::Str(_) => &[split::METHODS, text::METHODS, text::PREDICATES, bytes::OF_TEXT],
        View::Seq(seq) if seq.kind() == SeqKind::List => &[list::CHANGING, list::READING],
        View::Seq(seq) if seq.kind() != SeqKind::Generator => &[list::READING],
        View::Bytes(_) => &[bytes::METHODS],
        View::Bool(_) | View::Int(_) | View::Big(_) => &[bytes::OF_INTEGERS],
        View::Float(_) => &[bytes::OF_FLOATS],
        _ => &[],
    };
    tables.iter().find_map(|table| look_up(table, name))
}

pub fn of_dict(name: &str) -> Option<(&'static str, Method)> {
    look_up(dict::METHODS, name)
}

fn look_up(table: Table, name: &str) -> Option<(&'static str, Method)> {
    table.iter().find(|(known, _)| *known == name).copied()
}
