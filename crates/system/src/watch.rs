//! Hearing that a file has changed.

use std::ffi::OsString;

pub use crate::native::watch::{FolderWatch, News, PathWatch, WatchId};

// The bits of inotify, which are the same on every Linux.
const ACCESS: u32 = 1 << 0;
const MODIFY: u32 = 1 << 1;
const ATTRIB: u32 = 1 << 2;
const CLOSE_WRITE: u32 = 1 << 3;
const CLOSE_NOWRITE: u32 = 1 << 4;
const OPEN: u32 = 1 << 5;
const MOVED_FROM: u32 = 1 << 6;
const MOVED_TO: u32 = 1 << 7;
const CREATE: u32 = 1 << 8;
const DELETE: u32 = 1 << 9;
const DELETE_SELF: u32 = 1 << 10;
const MOVE_SELF: u32 = 1 << 11;
const UNMOUNT: u32 = 1 << 13;
const Q_OVERFLOW: u32 = 1 << 14;
const IGNORED: u32 = 1 << 15;
const ONLYDIR: u32 = 1 << 24;
const EXCL_UNLINK: u32 = 1 << 26;
const ISDIR: u32 = 1 << 30;
const ONESHOT: u32 = 1 << 31;

/// Kinds of change to a file, under the names that Salt's `inotify` beacon has for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Changes(pub(crate) u32);

const NAMED_CHANGES: [(&str, u32); 17] = [
    ("access", ACCESS),
    ("attrib", ATTRIB),
    ("close_nowrite", CLOSE_NOWRITE),
    ("close_write", CLOSE_WRITE),
    ("create", CREATE),
    ("delete", DELETE),
    ("delete_self", DELETE_SELF),
    ("excl_unlink", EXCL_UNLINK),
    ("ignored", IGNORED),
    ("modify", MODIFY),
    ("moved_from", MOVED_FROM),
    ("moved_to", MOVED_TO),
    ("move_self", MOVE_SELF),
    ("oneshot", ONESHOT),
    ("onlydir", ONLYDIR),
    ("open", OPEN),
    ("unmount", UNMOUNT),
];

impl Changes {
    pub const NONE: Changes = Changes(0);
    pub const USUAL: Changes = Changes(CREATE | DELETE | MODIFY);
    pub const WRITTEN: Changes = Changes(MODIFY);
    pub const CLOSED_BY_WRITER: Changes = Changes(CLOSE_WRITE);
    /// Something is new in a watched folder.
    pub const ARRIVED: Changes = Changes(CREATE | MOVED_TO);
    /// What is watched no longer has its path.
    pub const MOVED_AWAY: Changes = Changes(MOVE_SELF);
    /// The watch is over. This is told whether or not it was asked for.
    pub const ENDED: Changes = Changes(IGNORED | UNMOUNT);
    pub const OF_FOLDER: Changes = Changes(ISDIR);
    /// Changes came faster than they were read, and some are lost.
    pub const OVERFLOW: Changes = Changes(Q_OVERFLOW);

    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMED_CHANGES.iter().map(|(name, _)| *name)
    }

    pub fn named(wanted: &str) -> Option<Changes> {
        NAMED_CHANGES.iter().find(|(name, _)| *name == wanted).map(|(_, flags)| Changes(*flags))
    }

    pub fn and(self, other: Changes) -> Changes {
        Changes(self.0 | other.0)
    }

    pub fn meets(self, other: Changes) -> bool {
        self.0 & other.0 != 0
    }

    /// Such as `IN_CREATE|IN_ISDIR`.
    pub fn describe(self) -> String {
        let known = NAMED_CHANGES.iter().chain(&[("isdir", ISDIR)]);
        let names =
            known.filter(|(_, flags)| self.0 & flags != 0).map(|(name, _)| format!("IN_{}", name.to_uppercase()));
        names.collect::<Vec<_>>().join("|")
    }
}

pub struct Change {
    pub watch: WatchId,
    pub kind: Changes,
    /// The file within a watched folder.
    pub name: Option<OsString>,
}
