//! Command-line words as arguments.

use super::Args;
use crate::Value;

/// `key=value` words become named arguments, and every value is read by [`parse_value`].
pub fn parse_words(_words: &[String]) -> Args {
    todo!()
}

/// One word read as YAML, with Salt's exceptions.
pub fn parse_value(_word: &str) -> Value {
    todo!()
}
