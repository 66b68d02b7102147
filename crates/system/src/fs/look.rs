//! Looking at files without changing them.

use std::io::{self, Read};
use std::path::{Path, PathBuf, is_separator};

use brine_data::{Context, Result};

use super::native::look::status_of_entry;
use super::{Attributes, if_exists, open, own_attributes};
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
            if let Some(status) = if_exists(status_of_entry(&entry))? {
                entries.push(Entry { path: entry.path(), status });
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
    let (user, below) = rest.split_once(is_separator).unwrap_or((rest, ""));
    let home = match (user, std::env::var_os("HOME")) {
        ("", Some(home)) => Some(PathBuf::from(home)),
        ("", None) => accounts::user_with_id(host, own_attributes().uid.unwrap_or(0))?.map(|user| user.home),
        (name, _) => accounts::user_named(host, name)?.map(|user| user.home),
    };
    Ok(match home {
        Some(home) if below.is_empty() => home,
        Some(home) => home.join(below.trim_start_matches(is_separator)),
        None => path.into(),
    })
}

#[derive(Clone, Copy, Debug)]
pub enum Access {
    Read,
    Write,
    Execute,
}

/// The fields of `statvfs`, by their names.
pub type Space = [(&'static str, u64); 10];
