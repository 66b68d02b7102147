//! Command-line words as arguments.

use super::{Args, NAMED_MARKER};
use crate::{Value, yaml};

/// `key=value` words become named arguments, and every value is read by [`parse_value`].
pub fn parse_words(words: &[String]) -> Args {
    parse_list(words.iter().map(Value::from))
}

/// Salt's flat `arg` list: text is read as by [`parse_words`], a mapping marked `__kwarg__` holds named arguments,
/// and anything else is taken as it is.
pub fn parse_list(items: impl IntoIterator<Item = Value>) -> Args {
    let mut args = Args::default();
    for item in items {
        match item {
            Value::Str(word) => match split_named(&word) {
                Some((name, value)) => drop(args.named.insert(name, parse_value(value))),
                None => args.positional.push(parse_value(&word)),
            },
            Value::Map(mut named) if named.get(NAMED_MARKER) == Some(&Value::Bool(true)) => {
                named.remove(NAMED_MARKER);
                args.named.extend(named);
            }
            other => args.positional.push(other),
        }
    }
    args
}

/// The name and the unread value of a `key=value` word. `a==b` and a value of several lines are not that.
pub fn split_named(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let value = value.strip_suffix('\n').unwrap_or(value);
    let is_name = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|next| next.is_alphanumeric() || matches!(next, '_' | '.' | '-'));
    (is_name && !value.starts_with('=') && !value.contains('\n')).then_some((name, value))
}

/// One word read as YAML, with Salt's exceptions.
pub fn parse_value(word: &str) -> Value {
    let trimmed = word.trim();
    let is_grouped_digits = word.contains('_') && trimmed.chars().all(|next| next.is_ascii_digit() || next == '_');
    if matches!(trimmed, "" | "---" | "..." | "|" | "!") || is_grouped_digits || word.contains(['\t', '\r', '\n']) {
        return word.into();
    }
    if word == "None" {
        return Value::Null;
    }
    match yaml::parse("argument", word) {
        // What YAML takes for a comment is part of the text.
        Ok(Value::Str(_) | Value::Null) if word.contains('#') => word.into(),
        // Only brackets make a collection: `echo a: b` is a command.
        Ok(Value::Map(_)) if !word.starts_with('{') => word.into(),
        Ok(Value::List(_)) if !word.starts_with('[') => word.into(),
        Ok(Value::Bytes(_)) | Err(_) => word.into(),
        Ok(value) => value,
    }
}
