//! A call's arguments, and binding them to a declared signature as Python would.

mod binder;
mod convert;
mod words;

use serde::{Deserialize, Serialize};

pub use binder::{Arguments, Binder, Param, ParamKind, Strictness, bind, signature};
pub use convert::{Binary, FromValue, NoEffect, OneOrMany, Unsupported};
pub use words::{parse_list, parse_value, parse_words, split_named};

use crate::{Map, Value};

/// Marks the mapping that carries named arguments in Salt's flat `arg` lists.
const NAMED_MARKER: &str = "__kwarg__";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Args {
    pub positional: Vec<Value>,
    pub named: Map,
}

impl Args {
    pub fn positional<T: Into<Value>>(values: impl IntoIterator<Item = T>) -> Args {
        Args { positional: values.into_iter().map(Into::into).collect(), named: Map::new() }
    }

    pub fn named(named: Map) -> Args {
        Args { positional: Vec::new(), named }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Args {
        self.named.insert(name, value);
        self
    }

    /// The flat form that events and job listings show.
    pub fn to_list(&self) -> Vec<Value> {
        let mut list = self.positional.clone();
        if !self.named.is_empty() {
            let mut named = self.named.clone();
            named.insert(NAMED_MARKER, true);
            list.push(named.into());
        }
        list
    }
}
