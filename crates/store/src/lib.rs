//! The master's records behind one interface. Every method may block.

pub mod archive;
mod embedded;
pub mod events;
mod grain_files;
mod index;
pub mod keys;
mod large;
pub mod mine;
mod mine_files;
pub mod postgres;
mod records;
mod segments;
pub mod tokens;

use std::ops::ControlFlow;
use std::time::Duration;

use brine_data::{Result, msgpack};
use brine_wire::{Jid, MinionId, Outcome};
use bytes::Bytes;
pub use embedded::Embedded;
pub use postgres::Postgres;
pub use records::{Record, Release, Staged, StoredJob};

pub trait Store: Send + Sync {
    /// Readies an outcome, in MessagePack, for a record. This is where a large one is written, so that `append`
    /// stays quick for everyone.
    fn stage(&self, outcome: Bytes) -> Staged;

    /// Adds all of the records or none. They can then be read, and survive the death of this process.
    fn append(&self, records: &[Record]) -> Result<()>;

    /// Makes all that was appended survive a power cut too. It does not hold up `append`.
    fn sync(&self) -> Result<()>;

    fn job(&self, jid: Jid) -> Result<Option<StoredJob>>;

    /// Visits jobs from the newest to the oldest.
    fn each_job(&self, visit: &mut dyn FnMut(StoredJob) -> ControlFlow<()>) -> Result<()>;

    /// The jobs without a [`Record::Closed`].
    fn open_jobs(&self) -> Result<Vec<Jid>>;

    fn releases(&self, jid: Jid) -> Result<Vec<Release>>;

    /// The targets that have an outcome, in order of id.
    fn ended(&self, jid: Jid) -> Result<Vec<MinionId>>;

    /// An outcome in MessagePack.
    fn packed_outcome(&self, jid: Jid, minion: &MinionId) -> Result<Option<Bytes>>;

    fn outcome(&self, jid: Jid, minion: &MinionId) -> Result<Option<Outcome>> {
        self.packed_outcome(jid, minion)?.map(|packed| msgpack::decode(&packed)).transpose()
    }

    fn mine(&self) -> &dyn mine::Mine;

    fn prune(&self, retention: Retention) -> Result<()>;

    /// Keeps or forgets a minion's grains, in MessagePack. They are a cache: the minion sends them on connecting.
    fn set_grains(&self, minion: &MinionId, grains: Option<&[u8]>) -> Result<()>;

    fn all_grains(&self) -> Result<Vec<(MinionId, Vec<u8>)>>;
}

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Older records are dropped, unless an open job needs them.
    pub age: Option<Duration>,
    /// Beyond this the oldest records are dropped whatever they are.
    pub bytes: u64,
}

#[cfg(test)]
mod tests;
