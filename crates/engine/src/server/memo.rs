//! What came of each minion's last pillar, kept in memory with all that it read. Nothing is compiled again, and
//! no cached render is opened, for as long as that is unchanged.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_cache::{Digest, Revision, Snapshot, WatchedTree};
use brine_data::{Result, msgpack};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::{Input, Traced, TreeKind};
use crate::pillar::PillarTree;

const MOST_BYTES: usize = 128 << 20;
/// A full memo takes no newcomers, since a pass over a fleet that does not fit would otherwise push out each entry
/// before its next use. It starts afresh this often, which drops the entries of minions that have gone.
const FRESH_START: Duration = Duration::from_secs(3600);

pub(super) struct Memo {
    pillar: Arc<WatchedTree>,
    states: Arc<WatchedTree>,
    shelf: Mutex<Shelf>,
}

struct Shelf {
    by_minion: HashMap<Box<str>, Arc<Record>>,
    bytes: usize,
    started: Instant,
}

struct Record {
    occasion: Digest,
    /// Those that can change while the occasion stays the same, in MessagePack, and one digest of them all.
    inputs: Box<[u8]>,
    fingerprint: Digest,
    reads_states: bool,
    reads_only_trees: bool,
    /// The trees as they were before the inputs were last found to be as recorded.
    confirmed: Mutex<Snapshots>,
    result: Box<[u8]>,
}

#[derive(Clone, Copy)]
pub(super) struct Snapshots {
    pillar: Snapshot,
    states: Snapshot,
}

/// One compilation of one minion's pillar.
pub(super) struct Attempt<'a> {
    memo: &'a Memo,
    minion: &'a str,
    /// Stands for the grains and the environment. Options are those of the server, which never change.
    occasion: Digest,
    revision: Revision,
    before: Snapshots,
}

impl Memo {
    pub fn new(pillar: Arc<WatchedTree>, states: Arc<WatchedTree>) -> Memo {
        Memo { pillar, states, shelf: Mutex::new(Shelf::new()) }
    }

    /// Call it before anything is read.
    pub fn attempt<'a>(
        &'a self,
        minion: &'a str,
        grains: Digest,
        environment: Option<&str>,
        revision: Revision,
    ) -> Result<Attempt<'a>> {
        let occasion = Digest::of(&msgpack::encode(&(grains, environment))?);
        // Sweeping the state tree may fetch from git, so it is left to the pillars that read it.
        let before = Snapshots { pillar: self.pillar.snapshot(Some(revision)), states: self.states.last_snapshot() };
        Ok(Attempt { memo: self, minion, occasion, revision, before })
    }
}

impl Attempt<'_> {
    /// The result that was kept, if it still holds. `fingerprint` is asked only if something in a tree has changed.
    pub fn recall<T: DeserializeOwned>(&self, fingerprint: impl FnOnce(&[Input]) -> Result<Digest>) -> Option<T> {
        let record = self.memo.shelf.lock().by_minion.get(self.minion).cloned();
        let record = record.filter(|record| record.occasion == self.occasion)?;
        let states =
            if record.reads_states { self.memo.states.snapshot(Some(self.revision)) } else { self.before.states };
        let confirmed = *record.confirmed.lock();
        let is_untouched = record.reads_only_trees
            && self.before.pillar.continues(&confirmed.pillar)
            && (!record.reads_states || states.continues(&confirmed.states));
        if !is_untouched {
            if fingerprint(&msgpack::decode::<Vec<Input>>(&record.inputs).ok()?).ok()? != record.fingerprint {
                return None;
            }
            *record.confirmed.lock() = Snapshots { states, ..self.before };
        }
        msgpack::decode(&record.result).ok()
    }

    /// `tree` is the one that was compiled. Nothing is kept if that used what cannot be tracked, or has changed.
    pub fn keep(&self, tree: &PillarTree, traced: &Traced, result: &impl Serialize) {
        let record = || {
            let can_change = |input: &&Input| !matches!(input, Input::Entry(..) | Input::Table(_));
            let inputs: Vec<Input> = traced.inputs.iter().filter(can_change).cloned().collect();
            let reads_states = |input: &Input| matches!(input, Input::Tree(TreeKind::States, _) | Input::Function(_));
            Some(Record {
                occasion: self.occasion,
                fingerprint: tree.fingerprint(&inputs).ok()?,
                reads_states: inputs.iter().any(reads_states),
                reads_only_trees: inputs.iter().all(|input| matches!(input, Input::Tree(..) | Input::Function(_))),
                inputs: msgpack::encode(&inputs).ok()?[..].into(),
                confirmed: Mutex::new(self.before),
                result: msgpack::encode(result).ok()?[..].into(),
            })
        };
        let record = if traced.untracked.is_none() { record() } else { None };
        self.memo.shelf.lock().replace(self.minion, record);
    }
}

impl Shelf {
    fn new() -> Shelf {
        Shelf { by_minion: HashMap::new(), bytes: 0, started: Instant::now() }
    }

    fn replace(&mut self, minion: &str, record: Option<Record>) {
        let weight = |record: &Record| minion.len() + size_of::<Record>() + record.inputs.len() + record.result.len();
        self.bytes -= self.by_minion.remove(minion).map_or(0, |earlier| weight(&earlier));
        let Some(record) = record else { return };
        if self.bytes + weight(&record) > MOST_BYTES && self.started.elapsed() > FRESH_START {
            *self = Shelf::new();
        }
        if self.bytes + weight(&record) <= MOST_BYTES {
            self.bytes += weight(&record);
            self.by_minion.insert(minion.into(), Arc::new(record));
        }
    }
}
