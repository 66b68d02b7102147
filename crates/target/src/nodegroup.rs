//! The forms that a nodegroup's definition can take.

use brine_data::{Map, Result, Value, error, path};

use crate::compound::{self, OPERATORS};

pub enum Members {
    Compound(Vec<String>),
    Regex(String),
    Ids(Vec<String>),
}

/// A definition with no operator, prefix or `*` is a list of ids, or a regular expression if it looks like one.
pub fn members(nodegroups: &Map, name: &str) -> Result<Members> {
    let Some(definition) = path::entry(nodegroups, name) else {
        return Err(
            error!("there is no nodegroup '{name}'").suggesting(name, nodegroups.keys().filter_map(Value::as_str))
        );
    };
    let words = compound::words(definition).map_err(|error| error.within(format_args!("nodegroup '{name}'")))?;
    let is_compound = |word: &String| {
        OPERATORS.contains(&word.as_str())
            || word.contains('*')
            || matches!(word.as_bytes(), [b'A'..=b'Z', b'@', ..] | [b'G' | b'P' | b'I' | b'J', _, b'@', ..])
    };
    Ok(if words.iter().any(is_compound) {
        Members::Compound(words)
    } else if words.iter().any(|word| word.contains(['(', ')', '[', ']', '{', '}', '\\', '?'])) {
        Members::Regex(words.join(","))
    } else {
        Members::Ids(words.iter().flat_map(|word| word.split(',')).map(String::from).collect())
    })
}
