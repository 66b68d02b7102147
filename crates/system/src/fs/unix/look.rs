//! Looking at one file.

use std::fs::{DirEntry, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_data::{Context, Result};
use rustix::fs::{self as sys, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::place::Place;
use crate::fs::{Access, Attributes, Kind, Links, Space, Status, if_exists};

impl From<Metadata> for Status {
    fn from(metadata: Metadata) -> Status {
        let seconds = |whole: i64, nanos: i64| whole as f64 + nanos as f64 * 1e-9;
        Status {
            kind: match FileType::from_raw_mode(metadata.mode()) {
                FileType::Directory => Kind::Directory,
                FileType::Symlink => Kind::Link,
                FileType::BlockDevice => Kind::Block,
                FileType::CharacterDevice => Kind::Character,
                FileType::Fifo => Kind::Fifo,
                FileType::Socket => Kind::Socket,
                FileType::RegularFile | FileType::Unknown => Kind::File,
            },
            uid: metadata.uid(),
            gid: metadata.gid(),
            mode: metadata.mode() & 0o7777,
            kind_bits: metadata.mode() & !0o7777,
            size: metadata.size(),
            links: metadata.nlink(),
            device: metadata.dev(),
            inode: metadata.ino(),
            numbers: (sys::major(metadata.rdev()), sys::minor(metadata.rdev())),
            accessed: seconds(metadata.atime(), metadata.atime_nsec()),
            modified: seconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: seconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// `None` if there is nothing at `path`, or a link that is to be followed leads nowhere.
pub fn status(path: &Path, links: Links) -> Result<Option<Status>> {
    let metadata = match if links == Links::Follow { path.metadata() } else { path.symlink_metadata() } {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::LOOP) => return Ok(None),
        other => if_exists(other),
    };
    Ok(metadata.context(|| format!("cannot look at {}", path.display()))?.map(Status::from))
}

/// Opens `path` for reading, or gives `None` if it does not exist. It never waits for a pipe's writer.
pub fn open(path: &Path) -> Result<Option<File>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    // Most paths hold no link at all, which the kernel can confirm in the one call.
    let opened = match sys::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(file) => Ok(file),
        Err(Errno::NOENT) => return Ok(None),
        Err(_) => Place::of(path, Links::Follow).and_then(|place| Ok(place.open(flags)?)),
    };
    Ok(if_exists(opened).context(|| format!("cannot read {}", path.display()))?.map(File::from))
}

pub fn status_of_entry(entry: &DirEntry) -> io::Result<Status> {
    entry.metadata().map(Status::from)
}

/// Where the link at `path` leads in the end, which need not exist. Any other path is returned as it is.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    Ok(Place::of(path, Links::Follow).context(|| format!("cannot follow {}", path.display()))?.path)
}

/// Whether this process may use `path` in that way.
pub fn may(path: &Path, access: Access) -> bool {
    let wanted = match access {
        Access::Read => sys::Access::READ_OK,
        Access::Write => sys::Access::WRITE_OK,
        Access::Execute => sys::Access::EXEC_OK,
    };
    sys::access(path, wanted).is_ok()
}

pub fn space(path: &Path) -> Result<Space> {
    let found = sys::statvfs(path).context(|| format!("cannot look at the file system of {}", path.display()))?;
    Ok([
        ("f_bavail", found.f_bavail),
        ("f_bfree", found.f_bfree),
        ("f_blocks", found.f_blocks),
        ("f_bsize", found.f_bsize),
        ("f_favail", found.f_favail),
        ("f_ffree", found.f_ffree),
        ("f_files", found.f_files),
        ("f_flag", found.f_flag.bits()),
        ("f_frsize", found.f_frsize),
        ("f_namemax", found.f_namemax),
    ])
}

/// The owner that this process's new files get.
pub fn own_attributes() -> Attributes {
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    Attributes { uid: Some(uid), gid: Some(gid), mode: None }
}
