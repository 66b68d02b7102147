//! Values, key paths, merging, YAML, JSON and located errors. Nothing here does I/O.

extern crate self as brine_data;

pub mod args;
pub mod base64;
pub mod chance;
pub mod digest;
mod error;
pub mod glob;
pub mod ip;
pub mod json;
mod map;
pub mod merge;
pub mod msgpack;
pub mod path;
pub mod python;
pub mod regex;
mod serde_value;
pub mod text;
mod value;
pub mod yaml;

pub use args::{Args, FromValue};
pub use brine_macros::{Arguments, filter};
pub use error::{Context, Error, ErrorKind, Location, Result};
pub use map::Map;
pub use value::Value;

/// How deep a document may nest. Code that walks a value recurses, so readers refuse anything deeper.
pub const MAX_DEPTH: usize = 200;
