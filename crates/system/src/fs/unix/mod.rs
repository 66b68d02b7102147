//! Files on Unix.
//!
//! Everything that writes, and `open`, reaches its file through directory handles and refuses a symbolic link
//! that another user could have planted. `place` has the rule.

pub mod entries;
pub mod look;
mod place;
pub mod replace;
pub mod tree;
