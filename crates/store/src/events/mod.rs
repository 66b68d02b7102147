//! The numbered log of events. Every method may block.

mod files;
pub(crate) mod packing;
#[cfg(test)]
mod tests;

use brine_data::Result;
use bytes::Bytes;
pub use files::EventFiles;

use crate::Retention;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub number: u64,
    /// Names the reaction that fired it, or is 0.
    pub cause: u64,
    pub tag: String,
    /// One mapping in MessagePack.
    pub data: Bytes,
}

/// Numbers only rise. Wherever events may have been lost some numbers are left out, and nowhere else.
pub trait EventLog: Send + Sync {
    /// This run of the master numbers its events from the next one on.
    fn opened_after(&self) -> u64;

    /// No event up to this number is kept any more.
    fn floor(&self) -> u64;

    /// The entries can then be read, and survive the death of this process.
    fn append(&self, entries: &[Entry], retention: Retention) -> Result<()>;

    /// Some of the earliest entries above a number, in order. None only if there are none.
    fn read(&self, after: u64) -> Result<Vec<Entry>>;

    /// It touches nothing unless there is something to drop.
    fn prune(&self, retention: Retention) -> Result<()>;

    /// Says that `last` was the last number given out, so that the next run leaves none out.
    fn close(&self, last: u64) -> Result<()>;

    /// The number up to which the reactor has taken events, if there is a reactor.
    fn bookmark(&self) -> Option<u64>;

    fn set_bookmark(&self, number: Option<u64>) -> Result<()>;
}
