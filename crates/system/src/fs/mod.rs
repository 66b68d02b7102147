//! Files on the managed host.
//!
//! Everything that writes, and [`open`], reaches its file through directory handles and refuses a symbolic link
//! that another user could have planted. `place` has the rule.

mod entries;
pub mod flags;
mod look;
mod place;
mod replace;
#[cfg(test)]
mod tests;
mod tree;

pub use entries::{
    Node, create_dirs, hard_link, make_node, open_to_append, open_to_update, set_attributes, set_times, symlink,
};
pub use look::{
    Access, Entry, Kind, Space, Status, expand_home, list, may, open, own_attributes, read_if_exists, read_link,
    resolve, space, status, walk,
};
pub use replace::{Replacing, replace, replace_with};
pub use tree::{copy_file, copy_tree, relocate, remove, remove_empty_dir, rename};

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
