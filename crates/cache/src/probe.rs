//! Telling, without reading a file, that it is as it was.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use brine_system::{Stamp, portable};

/// Nanoseconds since 1970 on this host's clock, as file systems stamp them.
pub(crate) type Nanos = i64;

const SECOND: Nanos = 1_000_000_000;

/// A file changed this recently may change again and keep its stamp, on a file system with a coarse clock.
const SETTLING: Nanos = 2 * SECOND;

pub(crate) fn now() -> Nanos {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_nanos() as Nanos)
}

/// Every path that was looked at for one answer, with what was there or that nothing was.
#[derive(Default)]
pub(crate) struct Probes(Vec<(PathBuf, Option<Stamp>)>);

impl Probes {
    /// Follows links.
    pub fn look(&mut self, path: &Path) -> Option<(Metadata, Stamp)> {
        let found = portable::look(path).ok();
        self.0.push((path.to_owned(), found.as_ref().map(|(_, stamp)| *stamp)));
        found
    }

    pub fn still_hold(&self) -> bool {
        self.0.iter().all(|(path, stamp)| portable::look(path).ok().map(|(_, found)| found) == *stamp)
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
