//! Looking at one file.

use std::fs::{DirEntry, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use brine_data::{Context, Result, bail};
use windows_sys::Win32::Foundation::{ERROR_CANT_RESOLVE_FILENAME, ERROR_INVALID_NAME};
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OPEN_REPARSE_POINT;

use crate::fs::{Access, Attributes, Kind, Links, Space, Status, if_exists, read_link};
use crate::windows::{ffi, portable};
use crate::{not_on_windows, process};

/// The system's own limit.
const MOST_LINKS: u32 = 63;

/// `None` if there is nothing at `path`, or a link that is to be followed leads nowhere.
pub fn status(path: &Path, links: Links) -> Result<Option<Status>> {
    let metadata = match if links == Links::Follow { path.metadata() } else { path.symlink_metadata() } {
        Err(error) if ffi::is(&error, ERROR_CANT_RESOLVE_FILENAME) || ffi::is(&error, ERROR_INVALID_NAME) => Ok(None),
        other => if_exists(other),
    };
    Ok(metadata.context(|| format!("cannot look at {}", path.display()))?.map(|found| describe(path, &found)))
}

pub fn status_of_entry(entry: &DirEntry) -> io::Result<Status> {
    // What a listing holds can be out of date.
    entry.path().symlink_metadata().or_else(|_| entry.metadata()).map(|found| describe(&entry.path(), &found))
}

pub(super) fn describe(path: &Path, metadata: &Metadata) -> Status {
    let (kind, kind_bits, flags) = match metadata.file_type() {
        kind if kind.is_symlink() => (Kind::Link, 0o120000, FILE_FLAG_OPEN_REPARSE_POINT),
        kind if kind.is_dir() => (Kind::Directory, 0o040000, 0),
        _ => (Kind::File, 0o100000, 0),
    };
    // A few files, such as the page file, cannot be opened at all.
    let identity = portable::open_to_look(path, flags).and_then(|file| portable::stamp_and_links(&file)).ok();
    let seconds = |time: io::Result<SystemTime>| {
        time.ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default().as_secs_f64()
    };
    Status {
        kind,
        uid: 0,
        gid: 0,
        mode: portable::mode(metadata),
        kind_bits,
        size: metadata.len(),
        links: identity.map_or(1, |(_, links)| links.into()),
        device: identity.map_or(0, |(stamp, _)| stamp.device),
        inode: identity.map_or_else(|| fastrand::u64(..), |(stamp, _)| stamp.inode),
        numbers: (0, 0),
        accessed: seconds(metadata.accessed()),
        modified: seconds(metadata.modified()),
        // As in Python, and so in Salt.
        changed: seconds(metadata.created()),
    }
}

/// Opens `path` for reading, or gives `None` if it does not exist.
pub fn open(path: &Path) -> Result<Option<File>> {
    match if_exists(File::open(path)) {
        Err(_) if path.is_dir() => bail!("cannot read {}: it is a directory", path.display()),
        opened => opened.context(|| format!("cannot read {}", path.display())),
    }
}

/// Where the link at `path` leads in the end, which need not exist. Any other path is returned as it is.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let mut end = path.to_owned();
    for _ in 0..MOST_LINKS {
        if !end.is_symlink() {
            return Ok(end);
        }
        end = end.with_file_name(read_link(&end)?);
    }
    bail!("cannot follow {}: the links go round in a circle", path.display())
}

/// Whether `path` may be used in that way, by its attributes and its name. Access lists are not asked.
pub fn may(path: &Path, access: Access) -> bool {
    path.metadata().is_ok_and(|found| match access {
        Access::Read => true,
        Access::Write => found.is_dir() || !found.permissions().readonly(),
        Access::Execute => found.is_dir() || process::is_executable(path),
    })
}

pub fn space(_path: &Path) -> Result<Space> {
    Err(not_on_windows("statvfs"))
}

pub fn own_attributes() -> Attributes {
    Attributes::default()
}
