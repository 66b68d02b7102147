//! Hearing at once that a file has changed.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;
use std::sync::Arc;

use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify, WatchDescriptor};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::watch::{Change, Changes};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatchId(WatchDescriptor);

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
        Ok(WatchId(self.0.0.add_watch(path, Flags::from_bits_retain(changes.0 | libc::IN_MASK_ADD))?))
    }

    pub fn remove(&self, watch: WatchId) {
        // It may have ended by itself.
        let _ = self.0.0.rm_watch(watch.0);
    }

    /// Some of the news. It fails with `WouldBlock` if there is none.
    pub fn read(&self) -> io::Result<Vec<Change>> {
        let events = self.0.0.read_events()?.into_iter();
        Ok(events
            .map(|event| Change { watch: WatchId(event.wd), kind: Changes(event.mask.bits()), name: event.name })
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
