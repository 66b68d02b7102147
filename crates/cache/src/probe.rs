//! Telling, without reading a file, that it is as it was.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// Nanoseconds since 1970 on this host's clock, as file systems stamp them.
pub(crate) type Nanos = i64;

const SECOND: Nanos = 1_000_000_000;

/// A file changed this recently may change again and keep its stamp, on a file system with a coarse clock.
const SETTLING: Nanos = 2 * SECOND;

pub(crate) fn now() -> Nanos {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_nanos() as Nanos)
}

/// Unlike the modification time, the change time cannot be set back, so an edit always shows in it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    changed: Nanos,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Stamp {
        let changed = metadata.ctime().saturating_mul(SECOND).saturating_add(metadata.ctime_nsec());
        Stamp { device: metadata.dev(), inode: metadata.ino(), size: metadata.len(), changed }
    }
}

/// Every path that was looked at for one answer, with what was there or that nothing was.
#[derive(Default)]
pub(crate) struct Probes(Vec<(PathBuf, Option<Stamp>)>);

impl Probes {
    /// Follows links.
    pub fn look(&mut self, path: &Path) -> Option<Metadata> {
        let metadata = path.metadata().ok();
        self.0.push((path.to_owned(), metadata.as_ref().map(Stamp::of)));
        metadata
    }

    pub fn still_hold(&self) -> bool {
        self.0.iter().all(|(path, stamp)| path.metadata().ok().as_ref().map(Stamp::of) == *stamp)
    }

    /// When the last of the paths changed. A time ahead of `now` comes from another clock and says nothing.
    pub fn last_change(&self, now: Nanos) -> Nanos {
        self.changes().filter(|changed| *changed <= now).max().unwrap_or(0)
    }

    /// Whether any edit after `looked` is sure to show in a stamp.
    pub fn settled_by(&self, looked: Nanos) -> bool {
        self.changes().all(|changed| changed.abs_diff(looked) > SETTLING.unsigned_abs())
    }

    fn changes(&self) -> impl Iterator<Item = Nanos> {
        self.0.iter().filter_map(|(_, stamp)| Some(stamp.as_ref()?.changed))
    }
}
