//! Hearing at once that a file has changed.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;

use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify, WatchDescriptor};

/// Its descriptor is readable when there is news.
pub struct FolderWatch(Inotify);

impl FolderWatch {
    pub fn new() -> io::Result<FolderWatch> {
        Ok(FolderWatch(Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?))
    }

    /// Adding a folder twice does no harm.
    pub fn add(&self, folder: &Path) -> io::Result<()> {
        self.0.add_watch(folder, Flags::IN_CLOSE_WRITE | Flags::IN_MOVED_TO | Flags::IN_DELETE | Flags::IN_CREATE)?;
        Ok(())
    }

    /// The names of files that were saved or deleted, and of new folders. It fails with `WouldBlock` if there is no news.
    pub fn changed(&self) -> io::Result<Vec<OsString>> {
        // A file that has only been created is still empty.
        let events = self.0.read_events()?.into_iter().filter(|event| event.mask != Flags::IN_CREATE);
        Ok(events.filter_map(|event| event.name).collect())
    }
}

impl AsRawFd for FolderWatch {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }
}

/// Kinds of change to a file, under the names that Salt's `inotify` beacon has for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Changes(Flags);

const NAMED_CHANGES: [(&str, Flags); 17] = [
    ("access", Flags::IN_ACCESS),
    ("attrib", Flags::IN_ATTRIB),
    ("close_nowrite", Flags::IN_CLOSE_NOWRITE),
    ("close_write", Flags::IN_CLOSE_WRITE),
    ("create", Flags::IN_CREATE),
    ("delete", Flags::IN_DELETE),
    ("delete_self", Flags::IN_DELETE_SELF),
    ("excl_unlink", Flags::from_bits_retain(libc::IN_EXCL_UNLINK)),
    ("ignored", Flags::IN_IGNORED),
    ("modify", Flags::IN_MODIFY),
    ("moved_from", Flags::IN_MOVED_FROM),
    ("moved_to", Flags::IN_MOVED_TO),
    ("move_self", Flags::IN_MOVE_SELF),
    ("oneshot", Flags::IN_ONESHOT),
    ("onlydir", Flags::IN_ONLYDIR),
    ("open", Flags::IN_OPEN),
    ("unmount", Flags::IN_UNMOUNT),
];

impl Changes {
    pub const NONE: Changes = Changes(Flags::empty());
    pub const USUAL: Changes = Changes(Flags::IN_CREATE.union(Flags::IN_DELETE).union(Flags::IN_MODIFY));
    pub const WRITTEN: Changes = Changes(Flags::IN_MODIFY);
    pub const CLOSED_BY_WRITER: Changes = Changes(Flags::IN_CLOSE_WRITE);
    /// Something is new in a watched folder.
    pub const ARRIVED: Changes = Changes(Flags::IN_CREATE.union(Flags::IN_MOVED_TO));
    /// What is watched no longer has its path.
    pub const MOVED_AWAY: Changes = Changes(Flags::IN_MOVE_SELF);
    /// The watch is over. This is told whether or not it was asked for.
    pub const ENDED: Changes = Changes(Flags::IN_IGNORED.union(Flags::IN_UNMOUNT));
    pub const OF_FOLDER: Changes = Changes(Flags::IN_ISDIR);
    /// Changes came faster than they were read, and some are lost.
    pub const OVERFLOW: Changes = Changes(Flags::IN_Q_OVERFLOW);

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
        self.0.intersects(other.0)
    }

    /// Such as `IN_CREATE|IN_ISDIR`.
    pub fn describe(self) -> String {
        let known = NAMED_CHANGES.iter().chain(&[("isdir", Flags::IN_ISDIR)]);
        let names =
            known.filter(|(_, flags)| self.0.contains(*flags)).map(|(name, _)| format!("IN_{}", name.to_uppercase()));
        names.collect::<Vec<_>>().join("|")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatchId(WatchDescriptor);

pub struct Change {
    pub watch: WatchId,
    pub kind: Changes,
    /// The file within a watched folder.
    pub name: Option<OsString>,
}

/// Tells of chosen changes to files and folders, in the order in which they happened. Its descriptor is readable
/// when there is news.
pub struct PathWatch(Inotify);

impl PathWatch {
    pub fn new() -> io::Result<PathWatch> {
        Ok(PathWatch(Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?))
    }

    /// A file that is watched already keeps its id, and is watched for these changes as well.
    pub fn add(&self, path: &Path, changes: Changes) -> io::Result<WatchId> {
        Ok(WatchId(self.0.add_watch(path, changes.0 | Flags::from_bits_retain(libc::IN_MASK_ADD))?))
    }

    pub fn remove(&self, watch: WatchId) {
        // It may have ended by itself.
        let _ = self.0.rm_watch(watch.0);
    }

    /// Some of the news. It fails with `WouldBlock` if there is none.
    pub fn read(&self) -> io::Result<Vec<Change>> {
        let events = self.0.read_events()?.into_iter();
        Ok(events
            .map(|event| Change { watch: WatchId(event.wd), kind: Changes(event.mask), name: event.name })
            .collect())
    }
}

impl AsRawFd for PathWatch {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }
}
