//! Where each record is, in sled. All of it can be rebuilt from the segments.

use std::collections::VecDeque;
use std::path::Path;

use brine_data::{Context, Result};
use brine_wire::{Jid, MinionId};

use crate::segments::Position;

const CACHE_BYTES: u64 = 4 << 20;
pub const BATCH: usize = 256;

/// The first byte of a key. Those of records are the same in the segments.
pub const JOB: u8 = b'j';
pub const RELEASED: u8 = b'r';
pub const ENDED: u8 = b'e';
pub const CLOSED: u8 = b'c';
pub const OPEN: u8 = b'o';
pub const GRAINS: u8 = b'g';
/// How far the segments are indexed. The digit is the index's version: under another, it is built anew.
const MARK: &[u8] = b"mark1";

/// A kind, a job id in eight bytes, and perhaps a minion's id.
pub fn key(kind: u8, jid: Jid, minion: Option<&MinionId>) -> Vec<u8> {
    [&[kind], &jid.micros().to_be_bytes()[..], minion.map_or("", MinionId::as_str).as_bytes()].concat()
}

pub fn jid_in(key: &[u8]) -> Option<Jid> {
    Some(Jid::from_micros(i64::from_be_bytes(*key.get(1..)?.first_chunk()?)))
}

pub fn minion_in(key: &[u8], offset: usize) -> Option<MinionId> {
    std::str::from_utf8(key.get(offset..)?).ok()?.parse().ok()
}

#[derive(Clone)]
pub struct Index(sled::Db);

/// Changes that take effect together.
#[derive(Default)]
pub struct Changes {
    batch: sled::Batch,
    records: usize,
}

impl Changes {
    /// sled holds many times the size of a batch in memory until all of it is applied.
    pub fn is_full(&self) -> bool {
        self.records >= BATCH
    }

    pub fn add(&mut self, key: &[u8], at: Position) {
        self.records += 1;
        match key.first() {
            Some(&CLOSED) => return self.batch.remove(as_open(key)),
            Some(&JOB) => self.batch.insert(as_open(key), &encode(at)),
            _ => {}
        }
        self.batch.insert(key, &encode(at));
    }

    pub fn forget(&mut self, key: &[u8]) {
        self.records += 1;
        if key.first() == Some(&JOB) {
            self.batch.remove(as_open(key));
        }
        self.batch.remove(key);
    }

    pub fn mark(&mut self, indexed_up_to: Position) {
        self.batch.insert(MARK, &encode(indexed_up_to));
    }
}

/// Records that are written and not yet indexed, oldest first.
#[derive(Default)]
pub struct Unindexed {
    records: VecDeque<(Vec<u8>, Position)>,
    /// Where the last of them ends, until the index is marked there.
    end: Option<Position>,
}

impl Unindexed {
    pub fn add(&mut self, records: Vec<(Vec<u8>, Position)>, end: Position) {
        self.records.extend(records);
        self.end = Some(end);
    }

    pub fn count(&self) -> usize {
        self.records.len()
    }

    /// `None` if the index is up to date.
    pub fn take_batch(&mut self) -> Option<Changes> {
        let (end, mut changes) = (self.end?, Changes::default());
        self.records.drain(..BATCH.min(self.records.len())).for_each(|(key, at)| changes.add(&key, at));
        match self.records.front() {
            Some((_, next)) => changes.mark(*next),
            None => {
                changes.mark(end);
                *self = Unindexed::default();
            }
        }
        Some(changes)
    }
}

const FAILED: fn() -> &'static str = || "the job index failed";

impl Index {
    pub fn open(folder: &Path) -> Result<Index> {
        let opened = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).open();
        opened.map(Index).context(|| format!("cannot open {}", folder.display()))
    }

    pub fn mark(&self) -> Result<Option<Position>> {
        self.find(MARK)
    }

    /// Fails if one of sled's own threads has failed to write.
    pub fn check(&self) -> Result<()> {
        self.0.flush().map(drop).context(FAILED)
    }

    pub fn apply(&self, changes: Changes) -> Result<()> {
        self.0.apply_batch(changes.batch).context(FAILED)
    }

    pub fn find(&self, key: &[u8]) -> Result<Option<Position>> {
        Ok(self.0.get(key).context(FAILED)?.and_then(|value| decode(&value)))
    }

    pub fn scan(&self, prefix: &[u8]) -> impl DoubleEndedIterator<Item = Result<(sled::IVec, sled::IVec)>> + use<> {
        self.0.scan_prefix(prefix).map(|pair| pair.context(FAILED))
    }

    pub fn remove(&self, key: &[u8]) -> Result<()> {
        self.0.remove(key).map(drop).context(FAILED)
    }
}

fn as_open(key: &[u8]) -> Vec<u8> {
    [&[OPEN], key.get(1..).unwrap_or_default()].concat()
}

fn encode(at: Position) -> [u8; 16] {
    (u128::from(at.segment) << 64 | u128::from(at.offset)).to_be_bytes()
}

pub fn decode(value: &[u8]) -> Option<Position> {
    let both = u128::from_be_bytes(value.try_into().ok()?);
    Some(Position { segment: (both >> 64) as u64, offset: both as u64 })
}
