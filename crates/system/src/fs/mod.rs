//! Files on the managed host.

pub mod flags;
mod look;
#[cfg(all(test, unix))]
mod tests;
mod tree;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use brine_data::Result;
pub use look::{Access, Entry, Kind, Space, Status, expand_home, list, read_if_exists, read_link, walk};
pub use native::entries::{
    create_dirs, hard_link, make_node, open_to_append, open_to_update, set_attributes, set_times, symlink,
};
pub use native::look::{may, open, own_attributes, resolve, space, status};
pub use native::replace::replace_with;
pub use tree::{copy_file, copy_tree, relocate, remove, remove_empty_dir, rename};
#[cfg(unix)]
use unix as native;
#[cfg(windows)]
use windows as native;

use crate::Permit;

/// Owner and mode for a file. What is `None` stays as it was, or for a new file is the process's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<u32>,
}

/// What a path means when its last part is a symbolic link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Links {
    #[default]
    Follow,
    /// The link itself.
    Keep,
}

impl Links {
    pub fn followed_if(follow: bool) -> Links {
        if follow { Links::Follow } else { Links::Keep }
    }
}

/// A special file. Devices have a major and a minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Fifo,
    Character(u32, u32),
    Block(u32, u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Replacing {
    pub attributes: Attributes,
    pub links: Links,
    /// Write into a file that has several names, so that all of them show the new contents.
    pub keep_hard_links: bool,
}

/// Replaces `path` at one stroke. The new file has its final owner and mode from the first moment.
pub fn replace(permit: &Permit, path: &Path, contents: &[u8], attributes: Attributes) -> Result<()> {
    let how = Replacing { attributes, ..Replacing::default() };
    replace_with(permit, path, how, |file| file.write_all(contents)).map(drop)
}

fn passing_name() -> OsString {
    let mut random = [0; 8];
    // The name is only ever created exclusively, so a poor one can fail a write but not misdirect it.
    if ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), &mut random).is_err() {
        random = fastrand::u64(..).to_le_bytes();
    }
    format!(".brine-{}", hex::encode(random)).into()
}

/// Turns "there is no such path" into `None`.
fn if_exists<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
