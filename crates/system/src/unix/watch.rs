//! Hearing at once that a file has changed.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;
use std::sync::Arc;

use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify, WatchDescriptor};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// An inotify descriptor that tokio can wait for.
struct Descriptor(Inotify);

impl Descriptor {
    fn new() -> io::Result<Descriptor> {
        Ok(Descriptor(Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?))
    }
}

impl AsRawFd for Descriptor {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }
}

fn awaitable<T: AsRawFd>(owner: T) -> io::Result<AsyncFd<T>> {
    // The objection to `new` is that a descriptor might be closed under it, and this one is owned.
    #[allow(deprecated)]
    AsyncFd::new(owner)
}

pub struct FolderWatch(AsyncFd<Descriptor>);

impl FolderWatch {
    pub fn new() -> io::Result<FolderWatch> {
        awaitable(Descriptor::new()?).map(FolderWatch)
    }

    /// Adding a folder twice does no harm.
    pub fn add(&mut self, folder: &Path) -> io::Result<()> {
        let changes = Flags::IN_CLOSE_WRITE | Flags::IN_MOVED_TO | Flags::IN_DELETE | Flags::IN_CREATE;
        self.0.get_ref().0.add_watch(folder, changes)?;
        Ok(())
    }

    /// Waits for news: the names of files that were saved or deleted, and of new folders.
    pub async fn changed(&mut self) -> io::Result<Vec<OsString>> {
        let events = self.0.async_io(Interest::READABLE, |watch| Ok(watch.0.read_events()?)).await?;
        // A file that has only been created is still empty.
        Ok(events.into_iter().filter(|event| event.mask != Flags::IN_CREATE).filter_map(|event| event.name).collect())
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

/// Tells of chosen changes to files and folders, in the order in which they happened.
pub struct PathWatch(Arc<Descriptor>);

impl PathWatch {
    pub fn new() -> io::Result<PathWatch> {
        Ok(PathWatch(Arc::new(Descriptor::new()?)))
    }

    pub fn news(&self) -> io::Result<News> {
        awaitable(self.0.clone()).map(News)
    }

    /// A file that is watched already keeps its id, and is watched for these changes as well.
    pub fn add(&self, path: &Path, changes: Changes) -> io::Result<WatchId> {
        Ok(WatchId(self.0.0.add_watch(path, changes.0 | Flags::from_bits_retain(libc::IN_MASK_ADD))?))
    }

    pub fn remove(&self, watch: WatchId) {
        // It may have ended by itself.
        let _ = self.0.0.rm_watch(watch.0);
    }

    /// Some of the news. It fails with `WouldBlock` if there is none.
    pub fn read(&self) -> io::Result<Vec<Change>> {
        let events = self.0.0.read_events()?.into_iter();
        Ok(events
            .map(|event| Change { watch: WatchId(event.wd), kind: Changes(event.mask), name: event.name })
            .collect())
    }
}

pub struct News(AsyncFd<Arc<Descriptor>>);

impl News {
    /// Returns when there may be something new to read.
    pub async fn arrived(&self) -> io::Result<()> {
        self.0.readable().await.map(|mut ready| ready.clear_ready())
    }
}
