//! Looking at files without changing them.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_data::{Context, Result};
use rustix::fs::{self as sys, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::place::{Place, if_exists};
use super::{Attributes, Links};
use crate::{Host, accounts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Link,
    Block,
    Character,
    Fifo,
    Socket,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Status {
    pub kind: Kind,
    pub uid: u32,
    pub gid: u32,
    /// The permission bits, with setuid, setgid and sticky.
    pub mode: u32,
    /// The bits that say the kind, as `stat` reports them.
    pub kind_bits: u32,
    pub size: u64,
    pub links: u64,
    pub device: u64,
    pub inode: u64,
    /// The major and minor number of a device.
    pub numbers: (u32, u32),
    /// In seconds since 1970.
    pub accessed: f64,
    pub modified: f64,
    pub changed: f64,
}

impl Status {
    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub fn is_dir(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub fn is_link(&self) -> bool {
        self.kind == Kind::Link
    }

    pub fn is_same_file(&self, other: &Status) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }

    pub fn attributes(&self) -> Attributes {
        Attributes { uid: Some(self.uid), gid: Some(self.gid), mode: Some(self.mode) }
    }
}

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

/// The contents of `path`, or `None` if it does not exist.
pub fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(mut file) = open(path)? else { return Ok(None) };
    let mut contents = Vec::new();
    file.read_to_end(&mut contents).context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(contents))
}

pub fn read_link(path: &Path) -> Result<PathBuf> {
    path.read_link().context(|| format!("cannot read the link {}", path.display()))
}

/// Where the link at `path` leads in the end, which need not exist. Any other path is returned as it is.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    Ok(Place::of(path, Links::Follow).context(|| format!("cannot follow {}", path.display()))?.path)
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// Of the entry itself, also if it is a link.
    pub status: Status,
}

/// What is in a directory, sorted by name.
pub fn list(dir: &Path) -> Result<Vec<Entry>> {
    let read = || -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in dir.read_dir()? {
            let entry = entry?;
            if let Some(metadata) = if_exists(entry.metadata())? {
                entries.push(Entry { path: entry.path(), status: metadata.into() });
            }
        }
        entries.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(entries)
    };
    read().context(|| format!("cannot list {}", dir.display()))
}

/// Everything below `root`, parents first, without following links. With a `depth` of 1, only what is right in it.
pub fn walk(root: &Path, depth: Option<usize>) -> Result<Vec<Entry>> {
    let mut found = Vec::new();
    if depth == Some(0) {
        return Ok(found);
    }
    let mut pending: Vec<(Entry, usize)> = list(root)?.into_iter().rev().map(|entry| (entry, 1)).collect();
    while let Some((entry, level)) = pending.pop() {
        if entry.status.is_dir() && depth.is_none_or(|depth| level < depth) {
            match list(&entry.path) {
                Ok(below) => pending.extend(below.into_iter().rev().map(|entry| (entry, level + 1))),
                // Trees such as /tmp change while they are read.
                Err(_) if !entry.path.exists() => continue,
                Err(error) => return Err(error),
            }
        }
        found.push(entry);
    }
    Ok(found)
}

/// `path` with a leading `~` or `~user` replaced by that home directory, if there is one.
pub fn expand_home(host: &Host, path: &str) -> Result<PathBuf> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.into()) };
    let (user, below) = rest.split_once('/').unwrap_or((rest, ""));
    let home = match (user, std::env::var_os("HOME")) {
        ("", Some(home)) => Some(PathBuf::from(home)),
        ("", None) => accounts::user_with_id(host, rustix::process::geteuid().as_raw())?.map(|user| user.home),
        (name, _) => accounts::user_named(host, name)?.map(|user| user.home),
    };
    Ok(match home {
        Some(home) if below.is_empty() => home,
        Some(home) => home.join(below.trim_start_matches('/')),
        None => path.into(),
    })
}

#[derive(Clone, Copy, Debug)]
pub enum Access {
    Read,
    Write,
    Execute,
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

/// The fields of `statvfs`, by their names.
pub type Space = [(&'static str, u64); 10];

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
