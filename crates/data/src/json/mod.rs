//! JSON as Python's `json` module reads and writes it.

mod read;
mod write;

pub use read::parse;
pub use write::{Separators, write, write_separated};

/// The default is `json.dumps(value, ensure_ascii=False)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ascii_only: bool,
}
