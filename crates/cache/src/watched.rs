//! A master's tree: what jobs have read of it, and whether any of that has changed.
//!
//! Before the first job of a new [`Revision`] reads anything, the master sweeps: it looks again at the stamp of
//! every path behind an answer it has given. That costs one `stat` for each file in use, however large the tree
//! and however many minions ask, and unlike file notifications it also sees edits over NFS or through a hard link.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use brine_data::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::files::superseded;
use crate::probe::{self, Nanos, Probes};
use crate::{Answer, FileServer, Query, Roots};

/// Past this many answers all are forgotten, so that minions cannot fill the master by asking.
const MOST_ANSWERS: usize = 250_000;

/// No file system takes a longer path. It bounds what an answer costs to keep.
const LONGEST_QUERY: usize = 4096;

/// The most of a file that one read returns.
const PIECE: u64 = 1 << 20;

/// The moment at which a job was published. The job sees every edit saved before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    epoch: u64,
    /// Nanoseconds since the master started.
    elapsed: u64,
}

/// A tree as one sweep found it. All that a job reads belongs to one snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    epoch: u64,
    generation: u64,
    swept: Nanos,
}

impl Snapshot {
    /// Whether every answer given under `earlier` still holds.
    pub fn continues(&self, earlier: &Snapshot) -> bool {
        (self.epoch, self.generation) == (earlier.epoch, earlier.generation)
    }
}

pub struct WatchedTree {
    configured: Roots,
    /// Tells this run of the master from earlier ones.
    epoch: u64,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    roots: Arc<Roots>,
    entries: HashMap<Query, Entry>,
    generation: u64,
    /// When the last sweep began, on the clock of revisions and on that of files.
    sweep_began: Option<u64>,
    swept: Nanos,
    /// Snapshots from before this were of other roots.
    roots_moved: Nanos,
}

struct Entry {
    answer: Answer,
    /// Jobs whose snapshot is older than this must not be given `answer`.
    since: Nanos,
    standing: Standing,
}

enum Standing {
    /// Unless it is `settled`, the next sweep cannot trust the stamps.
    Current { probes: Probes, settled: bool },
    /// A sweep at this time could not confirm the answer.
    Doubted(Nanos),
}

impl WatchedTree {
    pub fn new(roots: Roots, epoch: u64, started: Instant) -> WatchedTree {
        WatchedTree { configured: roots, epoch, started, state: Mutex::default() }
    }

    pub fn revision(&self) -> Revision {
        Revision { epoch: self.epoch, elapsed: self.started.elapsed().as_nanos() as u64 }
    }

    /// A snapshot no older than `revision`, or than now.
    pub fn snapshot(&self, revision: Option<Revision>) -> Snapshot {
        let wanted = revision.filter(|revision| revision.epoch == self.epoch).unwrap_or_else(|| self.revision());
        let mut state = self.state.lock();
        if state.sweep_began.is_none_or(|began| began < wanted.elapsed) {
            state.sweep_began = Some(self.revision().elapsed);
            state.sweep(self.configured.pinned());
        }
        Snapshot { epoch: self.epoch, generation: state.generation, swept: state.swept }
    }

    /// Fails as superseded if the answer is not what it was at `snapshot`.
    pub fn answer(&self, snapshot: &Snapshot, query: &Query) -> Result<Answer> {
        let (answer, since) = self.current(query)?;
        if since > snapshot.swept { Err(superseded(query)) } else { Ok(answer) }
    }

    /// A piece of a file, empty at its end. The reader checks the whole against the digest that it was told.
    pub fn read_piece(&self, environment: &str, path: &str, offset: u64) -> Result<Vec<u8>> {
        let file = self.locate(environment, path).ok_or_else(|| superseded(path))?;
        let read = || -> std::io::Result<Vec<u8>> {
            let (mut file, mut piece) = (File::open(&file)?, Vec::new());
            file.seek(SeekFrom::Start(offset))?;
            file.take(PIECE).read_to_end(&mut piece)?;
            Ok(piece)
        };
        read().context(|| format!("the master cannot read {environment}:{path}"))
    }

    fn locate(&self, environment: &str, path: &str) -> Option<PathBuf> {
        self.roots().locate(environment, path, &mut Probes::default())
    }

    fn roots(&self) -> Arc<Roots> {
        // A job that outlived the last master asks without having taken a snapshot from this one.
        if self.state.lock().sweep_began.is_none() {
            self.snapshot(None);
        }
        self.state.lock().roots.clone()
    }

    fn current(&self, query: &Query) -> Result<(Answer, Nanos)> {
        if let Some(Entry { answer, since, standing: Standing::Current { .. } }) = self.state.lock().entries.get(query)
        {
            return Ok((answer.clone(), *since));
        }
        if let Query::File { environment, path } | Query::Folder { environment, path } = query
            && environment.len() + path.len() > LONGEST_QUERY
        {
            brine_data::bail!("a path in the tree may be at most {LONGEST_QUERY} bytes long");
        }
        // Hashing a large file takes long, so it is done unlocked and the stamps are checked again afterwards.
        let (roots, looked, mut probes) = (self.roots(), probe::now(), Probes::default());
        let answer = roots.observe(query, &mut probes)?;
        let mut state = self.state.lock();
        if !Arc::ptr_eq(&roots, &state.roots) || !probes.still_hold() {
            return Err(superseded(query));
        }
        Ok(state.record(query, answer, probes, looked))
    }
}

impl State {
    fn sweep(&mut self, roots: Roots) {
        // Never backwards, even if the clock is set back.
        self.swept = probe::now().max(self.swept + 1);
        if !roots.same_places(&self.roots) {
            self.roots_moved = if self.generation == 0 { 0 } else { self.swept };
            self.roots = Arc::new(roots);
            return self.forget();
        }
        let mut changed = false;
        for entry in self.entries.values_mut() {
            if matches!(&entry.standing, Standing::Current { probes, settled } if !(*settled && probes.still_hold())) {
                entry.standing = Standing::Doubted(self.swept);
                changed = true;
            }
        }
        self.generation += u64::from(changed);
    }

    fn record(&mut self, query: &Query, answer: Answer, probes: Probes, looked: Nanos) -> (Answer, Nanos) {
        if self.entries.len() >= MOST_ANSWERS {
            self.forget();
        }
        let last_change = probes.last_change(probe::now()).max(self.roots_moved);
        let since = match self.entries.get(query) {
            // Another job got there first, and may have passed its answer on.
            Some(Entry { answer, since, standing: Standing::Current { .. } }) => return (answer.clone(), *since),
            Some(earlier) if earlier.answer == answer => earlier.since,
            Some(Entry { standing: Standing::Doubted(at), .. }) => last_change.max(*at),
            None => last_change,
        };
        let standing = Standing::Current { settled: probes.settled_by(looked), probes };
        self.entries.insert(query.clone(), Entry { answer: answer.clone(), since, standing });
        (answer, since)
    }

    fn forget(&mut self) {
        self.entries = HashMap::new();
        self.generation += 1;
    }
}

/// A watched tree at one snapshot, for what the master renders itself.
pub struct PinnedFiles {
    tree: Arc<WatchedTree>,
    revision: Option<Revision>,
    snapshot: std::sync::OnceLock<Snapshot>,
}

impl PinnedFiles {
    pub fn new(tree: Arc<WatchedTree>, revision: Option<Revision>) -> PinnedFiles {
        PinnedFiles { tree, revision, snapshot: std::sync::OnceLock::new() }
    }
}

impl FileServer for PinnedFiles {
    fn answer(&self, query: &Query) -> Result<Answer> {
        self.tree.answer(self.snapshot.get_or_init(|| self.tree.snapshot(self.revision)), query)
    }

    fn fetch(&self, environment: &str, path: &str) -> Result<Option<PathBuf>> {
        Ok(self.find(environment, path)?.and_then(|_| self.tree.locate(environment, path)))
    }
}
