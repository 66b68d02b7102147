//! Removing, moving and copying files and whole trees.

use std::io;
use std::path::Path;

use brine_data::{Context, Result, bail, error};

use super::native::tree as native;
use super::{Attributes, Kind, Links, Node, Replacing, Status, if_exists};
use crate::Permit;

/// Removes a file, a link or a whole tree, and says whether there was one.
pub fn remove(_permit: &Permit, path: &Path) -> Result<bool> {
    if path.file_name().is_none() {
        bail!("refusing to remove '{}'", path.display());
    }
    Ok(if_exists(native::remove(path)).context(|| format!("cannot remove {}", path.display()))?.is_some())
}

pub fn remove_empty_dir(_permit: &Permit, path: &Path) -> Result<()> {
    native::remove_empty_dir(path).context(|| format!("cannot remove {}", path.display()))
}

/// Renames within one file system.
pub fn rename(_permit: &Permit, from: &Path, to: &Path) -> Result<()> {
    native::rename(from, to).context(|| format!("cannot rename {} to {}", from.display(), to.display()))
}

/// Renames, or between file systems copies and then removes.
pub fn relocate(permit: &Permit, from: &Path, to: &Path) -> Result<()> {
    match native::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy_tree(permit, from, to, &Status::attributes)?;
            remove(permit, from).map(drop)
        }
        renamed => renamed.context(|| format!("cannot move {} to {}", from.display(), to.display())),
    }
}

/// Replaces `to` with the contents of `from`.
pub fn copy_file(permit: &Permit, from: &Path, to: &Path, how: Replacing) -> Result<Status> {
    let mut source = super::open(from)?.ok_or_else(|| error!("{} does not exist", from.display()))?;
    super::replace_with(permit, to, how, |file| io::copy(&mut source, file).map(drop))
}

/// Copies a file, a link or a tree over what is at `to`. Links stay links and files keep their times.
/// `attributes` says for each original what its copy is to have.
pub fn copy_tree(permit: &Permit, from: &Path, to: &Path, attributes: &dyn Fn(&Status) -> Attributes) -> Result<()> {
    let top = super::status(from, Links::Keep)?.ok_or_else(|| error!("{} does not exist", from.display()))?;
    // Listed beforehand, so that a copy into the tree itself comes to an end.
    let below = if top.is_dir() { super::walk(from, None)? } else { Vec::new() };
    let mut copies = vec![(from.to_owned(), to.to_owned(), top)];
    for entry in below {
        let copy = to.join(entry.path.strip_prefix(from).context(|| "cannot copy")?);
        copies.push((entry.path, copy, entry.status));
    }
    for (from, to, status) in &copies {
        copy_entry(permit, from, to, status, attributes(status))?;
    }
    // Last, because a directory's own mode may forbid filling it.
    for (_, to, status) in copies.iter().rev().filter(|(_, _, status)| status.is_dir()) {
        super::set_attributes(permit, to, attributes(status), Links::Follow)?;
    }
    Ok(())
}

fn copy_entry(permit: &Permit, from: &Path, to: &Path, status: &Status, attributes: Attributes) -> Result<()> {
    let (major, minor) = status.numbers;
    match status.kind {
        Kind::Directory => super::create_dirs(permit, to, Attributes { mode: Some(0o700), ..Attributes::default() }),
        Kind::Link => super::symlink(permit, &super::read_link(from)?, to, attributes),
        Kind::File => {
            copy_file(permit, from, to, Replacing { attributes, links: Links::Keep, ..Replacing::default() })?;
            super::set_times(permit, to, Some(status.accessed), Some(status.modified))
        }
        Kind::Fifo => super::make_node(permit, to, Node::Fifo, attributes),
        Kind::Character => super::make_node(permit, to, Node::Character(major, minor), attributes),
        Kind::Block => super::make_node(permit, to, Node::Block(major, minor), attributes),
        Kind::Socket => bail!("cannot copy the socket {}", from.display()),
    }
}
