//! Python's two ways to fill in text: `%` and `str.format`.

mod braces;
mod field;
mod percent;

pub use braces::braces;
pub use percent::percent;
