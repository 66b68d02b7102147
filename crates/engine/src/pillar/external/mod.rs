//! The external pillars that brine ships.

pub(super) mod command;
pub(super) mod file_tree;
pub(crate) mod git;
