//! Files on the managed host.

use std::path::Path;

use brine_data::Result;

use crate::Permit;

/// Owner and mode for a file. What is `None` stays as it was, or for a new file is the process's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<u32>,
}

/// The contents of `path`, or `None` if it does not exist.
pub fn read_if_exists(_path: &Path) -> Result<Option<Vec<u8>>> {
    todo!()
}

/// Replaces `path` at one stroke. The new file has its final owner and mode from the first moment.
pub fn replace(_permit: &Permit, _path: &Path, _contents: &[u8], _attributes: Attributes) -> Result<()> {
    todo!()
}

/// Creates `path` and its missing parents, each with `attributes`.
pub fn create_dirs(_permit: &Permit, _path: &Path, _attributes: Attributes) -> Result<()> {
    todo!()
}

/// Removes a file, a link or a whole tree, and says whether there was one.
pub fn remove(_permit: &Permit, _path: &Path) -> Result<bool> {
    todo!()
}
