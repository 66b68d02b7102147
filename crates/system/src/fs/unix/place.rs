//! From a path to a name in an open directory, one step at a time, so that nothing can be swapped on the way.
//!
//! A symbolic link is followed if it belongs to root or to this process's user, or lies in a directory that only
//! they can write to. Any other link may only lead to something that its owner owns as well: it then gains that
//! user nothing.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{self as sys, AtFlags, CWD, FileType, Gid, Mode, OFlags, Stat, Uid};
use rustix::io::Errno;

use crate::fs::{Attributes, Links, passing_name};

/// The kernel's own limit.
const MOST_LINKS: u32 = 40;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub(super) struct Place {
    pub dir: OwnedFd,
    /// One part of a path. It is `.` if the path ends in no name, as `/` does.
    pub name: OsString,
    /// A path that leads here.
    pub path: PathBuf,
}

impl Place {
    pub fn of(path: &Path, links: Links) -> io::Result<Place> {
        if path.as_os_str().is_empty() {
            return Err(Errno::NOENT.into());
        }
        let mut budget = MOST_LINKS;
        let place = Place::from_dir(CWD, Path::new(""), path, &mut budget)?;
        if links == Links::Follow { place.followed(&mut budget) } else { Ok(place) }
    }

    fn from_dir(start: BorrowedFd<'_>, start_path: &Path, path: &Path, budget: &mut u32) -> io::Result<Place> {
        let (parent, name) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => (parent, name),
            _ => (path, OsStr::new(".")),
        };
        let first = if parent.has_root() { "/" } else { "." };
        let mut dir = sys::openat(start, first, HANDLE | OFlags::DIRECTORY, Mode::empty())?;
        let mut reached = start_path.to_owned();
        for part in parent.components() {
            reached.push(part);
            if matches!(part, Component::Normal(_) | Component::ParentDir) {
                dir = Place { dir, name: part.as_os_str().to_owned(), path: reached.clone() }.enter(budget)?;
            }
        }
        Ok(Place { dir, name: name.to_owned(), path: start_path.join(path) })
    }

    fn enter(self, budget: &mut u32) -> io::Result<OwnedFd> {
        match self.open(OFlags::PATH | OFlags::DIRECTORY) {
            Err(Errno::NOTDIR | Errno::LOOP) => Ok(self.followed(budget)?.open(OFlags::PATH | OFlags::DIRECTORY)?),
            entered => Ok(entered?),
        }
    }

    fn followed(self, budget: &mut u32) -> io::Result<Place> {
        let link = match self.open(OFlags::PATH) {
            Err(Errno::NOENT) => return Ok(self),
            opened => opened?,
        };
        let stat = sys::fstat(&link)?;
        if kind(&stat) != FileType::Symlink {
            return Ok(self);
        }
        *budget = budget.checked_sub(1).ok_or(Errno::LOOP)?;
        let target = PathBuf::from(OsString::from_vec(sys::readlinkat(&link, "", Vec::new())?.into_bytes()));
        let here = self.path.parent().unwrap_or(Path::new(""));
        let end = Place::from_dir(self.dir.as_fd(), here, &target, budget)?.followed(budget)?;
        if is_trusted(stat.st_uid) || self.is_guarded()? || end.owner()? == stat.st_uid {
            return Ok(end);
        }
        let (link, uid, target) = (self.path.display(), stat.st_uid, target.display());
        let refusal = format!("refusing to follow {link}, a link of user {uid} to {target}, which is not that user's");
        Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal))
    }

    /// Whether only trusted users can put things in the directory.
    fn is_guarded(&self) -> io::Result<bool> {
        let dir = sys::fstat(&self.dir)?;
        Ok(is_trusted(dir.st_uid) && dir.st_mode & 0o022 == 0)
    }

    /// Who owns the entry, or its directory if there is no entry yet.
    fn owner(&self) -> io::Result<u32> {
        Ok(self.stat()?.map_or_else(|| sys::fstat(&self.dir), Ok)?.st_uid)
    }

    /// Never follows a link.
    pub fn open(&self, flags: OFlags) -> rustix::io::Result<OwnedFd> {
        sys::openat(&self.dir, &self.name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))
    }

    pub fn stat(&self) -> io::Result<Option<Stat>> {
        match sys::statat(&self.dir, &self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            stat => Ok(Some(stat?)),
        }
    }

    /// Has `create` make an entry under a passing name, which then takes this one's place at one stroke.
    pub fn swap_in(&self, create: impl FnOnce(&OsStr) -> io::Result<()>) -> io::Result<()> {
        let passing = passing_name();
        let outcome = create(&passing).and_then(|()| Ok(sys::renameat(&self.dir, &passing, &self.dir, &self.name)?));
        if outcome.is_err() {
            let _ = sys::unlinkat(&self.dir, &passing, AtFlags::empty());
        }
        outcome
    }
}

fn is_trusted(uid: u32) -> bool {
    uid == 0 || uid == rustix::process::geteuid().as_raw()
}

pub(super) fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// The path under which `/proc` shows an open file.
pub(super) fn proc_path(file: impl AsFd) -> String {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd())
}

/// Gives an open file, which may be a bare handle on a link, the owner in `attributes`.
pub(super) fn set_owner(file: impl AsFd, attributes: Attributes) -> io::Result<()> {
    if attributes.uid.is_none() && attributes.gid.is_none() {
        return Ok(());
    }
    // The highest id is the kernel's "leave as it is".
    let valid = |id: Option<u32>| if id == Some(u32::MAX) { Err(Errno::INVAL) } else { Ok(id) };
    let (uid, gid) = (valid(attributes.uid)?.map(Uid::from_raw), valid(attributes.gid)?.map(Gid::from_raw));
    Ok(sys::chownat(file, "", uid, gid, AtFlags::EMPTY_PATH)?)
}
