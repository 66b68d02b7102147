//! Salt's ways of merging two mappings.

use serde::{Deserialize, Serialize};

use crate::{FromValue, Map, Result, Value};

/// `smart` is read as `Recurse`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    #[default]
    Recurse,
    Overwrite,
    Aggregate,
    List,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lists {
    #[default]
    Replace,
    /// Append the items that are not there yet.
    Extend,
}

impl FromValue for Strategy {
    fn from_value(_value: Value) -> Result<Strategy> {
        todo!()
    }
}

/// From a `merge_lists` flag.
impl FromValue for Lists {
    fn from_value(value: Value) -> Result<Lists> {
        Ok(if bool::from_value(value)? { Lists::Extend } else { Lists::Replace })
    }
}

/// Merges `newer` into `base`, mapping by mapping.
pub fn update(_base: &mut Map, _newer: &Map, _lists: Lists) {
    todo!()
}

pub fn merge(_base: &mut Map, _newer: &Map, _strategy: Strategy, _lists: Lists) {
    todo!()
}
