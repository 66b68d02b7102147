//! Hearing at once that a file has been saved.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;

use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify};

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
