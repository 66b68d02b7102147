//! Making directories, links and nodes, and changing an entry's owner, mode and times.

use std::fs::File;
use std::io;
use std::path::Path;

use brine_data::{Context, Result};
use rustix::fs::{self as sys, AtFlags, FileType, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::place::{Place, kind, proc_path, set_owner};
use crate::Permit;
use crate::fs::{Attributes, Links, Node};

/// Creates `path` and its missing parents, each with `attributes`.
pub fn create_dirs(_permit: &Permit, path: &Path, attributes: Attributes) -> Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir()).collect();
    for dir in missing.into_iter().rev() {
        create_dir(dir, attributes).context(|| format!("cannot create the directory {}", dir.display()))?;
    }
    Ok(())
}

fn create_dir(path: &Path, attributes: Attributes) -> io::Result<()> {
    let place = Place::of(path, Links::Keep)?;
    let first_mode = if attributes.mode.is_some() { 0o700 } else { 0o777 };
    match sys::mkdirat(&place.dir, &place.name, Mode::from_raw_mode(first_mode)) {
        Err(Errno::EXIST) if path.is_dir() => return Ok(()),
        made => made?,
    }
    if attributes == Attributes::default() {
        return Ok(());
    }
    // Left behind with the wrong owner, the directory would pass for done on the next run.
    apply(&place, attributes, OFlags::DIRECTORY).inspect_err(|_| {
        let _ = sys::unlinkat(&place.dir, &place.name, AtFlags::REMOVEDIR);
    })
}

/// Changes the owner and then the mode. A link itself has no mode to change.
pub fn set_attributes(_permit: &Permit, path: &Path, attributes: Attributes, links: Links) -> Result<()> {
    Place::of(path, links)
        .and_then(|place| apply(&place, attributes, OFlags::empty()))
        .context(|| format!("cannot change the owner or mode of {}", path.display()))
}

fn apply(place: &Place, attributes: Attributes, insisting: OFlags) -> io::Result<()> {
    let handle = place.open(OFlags::PATH | insisting)?;
    set_owner(&handle, attributes)?;
    let Some(mode) = attributes.mode.map(Mode::from_raw_mode) else { return Ok(()) };
    if kind(&sys::fstat(&handle)?) == FileType::Symlink {
        return Ok(());
    }
    // A bare handle takes no fchmod, and really opening a device could set it off.
    match sys::chmod(proc_path(&handle), mode) {
        Err(Errno::NOENT) => Ok(sys::fchmod(place.open(OFlags::RDONLY | OFlags::NONBLOCK | insisting)?, mode)?),
        changed => Ok(changed?),
    }
}

/// Sets times in seconds since 1970. What is `None` becomes the present.
pub fn set_times(_permit: &Permit, path: &Path, accessed: Option<f64>, modified: Option<f64>) -> Result<()> {
    let timespec = |time: Option<f64>| match time {
        Some(time) => Timespec { tv_sec: time.floor() as _, tv_nsec: ((time - time.floor()) * 1e9) as _ },
        None => Timespec { tv_sec: 0, tv_nsec: sys::UTIME_NOW },
    };
    let times = Timestamps { last_access: timespec(accessed), last_modification: timespec(modified) };
    Place::of(path, Links::Follow)
        .and_then(|place| Ok(sys::utimensat(&place.dir, &place.name, &times, AtFlags::SYMLINK_NOFOLLOW)?))
        .context(|| format!("cannot set the times of {}", path.display()))
}

/// Makes `path` a symbolic link to `target`. Anything there but a directory is replaced at one stroke.
pub fn symlink(_permit: &Permit, target: &Path, path: &Path, owner: Attributes) -> Result<()> {
    let link = || {
        let place = Place::of(path, Links::Keep)?;
        place.swap_in(|name| {
            sys::symlinkat(target, &place.dir, name)?;
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            set_owner(sys::openat(&place.dir, name, flags, Mode::empty())?, owner)
        })
    };
    link().context(|| format!("cannot create the link {}", path.display()))
}

/// Makes `path` another name of `target`. Anything there but a directory is replaced at one stroke.
pub fn hard_link(_permit: &Permit, target: &Path, path: &Path) -> Result<()> {
    let link = || {
        let (from, place) = (Place::of(target, Links::Follow)?, Place::of(path, Links::Keep)?);
        let identity = |place: &Place| place.stat().map(|stat| stat.map(|stat| (stat.st_dev, stat.st_ino)));
        // Renaming one name of a file over another does nothing, and would leave the passing name behind.
        if identity(&place)?.is_some() && identity(&place)? == identity(&from)? {
            return Ok(());
        }
        place.swap_in(|name| Ok(sys::linkat(&from.dir, &from.name, &place.dir, name, AtFlags::empty())?))
    };
    link().context(|| format!("cannot link {} to {}", path.display(), target.display()))
}

pub fn make_node(_permit: &Permit, path: &Path, node: Node, attributes: Attributes) -> Result<()> {
    let (kind, device) = match node {
        Node::Fifo => (FileType::Fifo, 0),
        Node::Character(major, minor) => (FileType::CharacterDevice, sys::makedev(major, minor)),
        Node::Block(major, minor) => (FileType::BlockDevice, sys::makedev(major, minor)),
    };
    let make = || {
        let place = Place::of(path, Links::Keep)?;
        sys::mknodat(&place.dir, &place.name, kind, Mode::from_raw_mode(0o600), device)?;
        apply(&place, attributes, OFlags::empty())
    };
    make().context(|| format!("cannot create {}", path.display()))
}

/// Opens the very file, creating it if need be: for logs that others have open.
pub fn open_to_append(_permit: &Permit, path: &Path) -> Result<File> {
    open_in_place(path, OFlags::APPEND | OFlags::CREATE)
}

/// Opens the very file for writing: for devices, and for changing a part of a large file.
pub fn open_to_update(_permit: &Permit, path: &Path) -> Result<File> {
    open_in_place(path, OFlags::empty())
}

fn open_in_place(path: &Path, flags: OFlags) -> Result<File> {
    Place::of(path, Links::Follow)
        .and_then(|place| Ok(place.open(flags | OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY)?.into()))
        .context(|| format!("cannot write {}", path.display()))
}
