//! Removing and renaming one entry.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use rustix::fs::{self as sys, AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;

use super::place::Place;
use crate::fs::{Links, if_exists};

/// A file, a link or a whole tree.
pub fn remove(path: &Path) -> io::Result<()> {
    let place = Place::of(path, Links::Keep)?;
    remove_at(place.dir.as_fd(), &CString::new(place.name.as_encoded_bytes())?, 0)
}

fn remove_at(parent: BorrowedFd<'_>, name: &CString, depth: usize) -> io::Result<()> {
    /// Each level holds a descriptor and a stack frame.
    const DEEPEST: usize = 900;

    match sys::unlinkat(parent, name, AtFlags::empty()) {
        Err(Errno::ISDIR) if depth < DEEPEST => {}
        Err(Errno::ISDIR) => return Err(io::Error::other("the tree is nested too deeply")),
        unlinked => return Ok(unlinked?),
    }
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let dir = sys::openat(parent, name, flags, Mode::empty())?;
    let children = Dir::read_from(&dir)?.map(|entry| Ok(entry?.file_name().to_owned()));
    for child in children.collect::<io::Result<Vec<CString>>>()? {
        if !matches!(child.as_bytes(), b"." | b"..") {
            if_exists(remove_at(dir.as_fd(), &child, depth + 1))?;
        }
    }
    Ok(sys::unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}

pub fn remove_empty_dir(path: &Path) -> io::Result<()> {
    let place = Place::of(path, Links::Keep)?;
    Ok(sys::unlinkat(&place.dir, &place.name, AtFlags::REMOVEDIR)?)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (Place::of(from, Links::Keep)?, Place::of(to, Links::Keep)?);
    Ok(sys::renameat(&from.dir, &from.name, &to.dir, &to.name)?)
}
