//! A master's tree: what jobs have read of it, and whether any of that has changed.
//!
//! Before the first job of a new [`Revision`] reads anything, the master sweeps: it looks again at the stamp of
//! every path behind an answer it has given. That costs one `stat` for each file in use, however large the tree
//! and however many minions ask, and unlike file notifications it also sees edits over NFS or through a hard link.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_data::{Context, ErrorKind, Result, error};
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

use crate::files::superseded;
use crate::probe::{self, Nanos, Probes};
use crate::roots::{Located, Pinned};
use crate::{Answer, FileServer, Query, Roots};

/// Past this many answers all are forgotten, so that minions cannot fill the master by asking.
const MOST_ANSWERS: usize = 250_000;

/// No file system takes a longer path. It bounds what an answer costs to keep.
const LONGEST_QUERY: usize = 4096;

/// How many earlier sets of roots are kept for jobs that began under them.
const MOST_RETIRED: usize = 8;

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

    pub fn is_of_same_master(&self, other: &Snapshot) -> bool {
        self.epoch == other.epoch
    }
}

pub struct WatchedTree {
    configured: Roots,
    /// Tells this run of the master from earlier ones.
    epoch: u64,
    started: Instant,
    /// Other masters serve the same minions, perhaps from other files.
    has_company: bool,
    /// When the last sweep began. It is held during a sweep, which may fetch: running jobs do not wait for that.
    sweep_began: Mutex<Option<Instant>>,
    state: Mutex<State>,
    /// The queries that are being looked into. A fleet that asks for one large file must not hash it once each.
    observing: Mutex<HashSet<Query>>,
    observed: Condvar,
}

/// The right to look into one query.
struct Turn<'a>(&'a WatchedTree, &'a Query);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.observing.lock().remove(self.1);
        self.0.observed.notify_all();
    }
}

#[derive(Default)]
struct State {
    roots: Arc<Pinned>,
    /// Earlier roots, oldest first, with the sweeps at which they began and ceased to be served.
    retired: VecDeque<(Range<Nanos>, Arc<Pinned>)>,
    entries: HashMap<Query, Entry>,
    /// 0 until the first sweep.
    generation: u64,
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
        let (sweep_began, state, observing, observed) = Default::default();
        WatchedTree { configured: roots, epoch, started, has_company: false, sweep_began, state, observing, observed }
    }

    /// Times of change then say nothing about a snapshot that this tree has not given, so such a one is superseded.
    pub fn with_company(self, has_company: bool) -> WatchedTree {
        WatchedTree { has_company, ..self }
    }

    pub fn configured(&self) -> &Roots {
        &self.configured
    }

    pub fn revision(&self) -> Revision {
        Revision { epoch: self.epoch, elapsed: self.started.elapsed().as_nanos() as u64 }
    }

    /// The moment of `revision`. One from another run of the master, or from the future, counts as now.
    pub fn typed(&self, revision: Option<Revision>) -> Instant {
        let own = revision.filter(|revision| revision.epoch == self.epoch);
        self.started + own.map_or(Duration::MAX, |own| Duration::from_nanos(own.elapsed)).min(self.started.elapsed())
    }

    /// A snapshot no older than `revision`, or than now.
    pub fn snapshot(&self, revision: Option<Revision>) -> Snapshot {
        let typed = self.typed(revision);
        let mut sweep_began = self.sweep_began.lock();
        if sweep_began.is_none_or(|began| began < typed) {
            let roots = self.configured.pinned(*sweep_began.insert(Instant::now()));
            self.state.lock().sweep(roots);
        }
        self.last_snapshot()
    }

    /// That of the last sweep, however old it is.
    pub fn last_snapshot(&self) -> Snapshot {
        let state = self.state.lock();
        Snapshot { epoch: self.epoch, generation: state.generation, swept: state.swept }
    }

    /// What [`WatchedTree::answer`] would give, if that is short and takes neither the disk nor a wait.
    pub fn ready_answer(&self, snapshot: &Snapshot, query: &Query) -> Option<Answer> {
        const SHORT: usize = 64;
        let state = self.state.try_lock().filter(|_| !self.is_foreign(snapshot))?;
        let (answer, since) = state.known(query)?;
        let is_long = matches!(answer, Answer::Folder(list) if list.files.len() + list.folders.len() > SHORT);
        (since <= snapshot.swept && !is_long).then(|| answer.clone())
    }

    /// Fails as superseded if the answer is not what it was at `snapshot`.
    pub fn answer(&self, snapshot: &Snapshot, query: &Query) -> Result<Answer> {
        if self.is_foreign(snapshot) {
            return Err(error!("the job began on another master, whose tree may differ")
                .of_kind(ErrorKind::Superseded)
                .with_hint("run the job again; manage.masters compares the masters' trees"));
        }
        let (answer, since) = self.current(query)?;
        let unchanged =
            since <= snapshot.swept || self.answer_of_retired_roots(snapshot, query).as_ref() == Some(&answer);
        if unchanged { Ok(answer) } else { Err(superseded(query)) }
    }

    fn is_foreign(&self, snapshot: &Snapshot) -> bool {
        self.has_company && snapshot.epoch != self.epoch
    }

    /// A new commit or release folder must not fail the running jobs over files that are the same in both.
    fn answer_of_retired_roots(&self, snapshot: &Snapshot, query: &Query) -> Option<Answer> {
        let roots = self.state.lock().retired.iter().find(|(served, _)| served.contains(&snapshot.swept))?.1.clone();
        let mut probes = Probes::default();
        let answer = roots.observe(query, &mut probes).ok()?;
        (snapshot.epoch == self.epoch && probes.last_change(probe::now()) <= snapshot.swept).then_some(answer)
    }

    /// A piece of a file, empty at its end. The reader checks the whole against the digest that it was told.
    pub fn read_piece(&self, environment: &str, path: &str, offset: u64, length: Option<u64>) -> Result<Vec<u8>> {
        let file = match self.locate(environment, path)?.ok_or_else(|| superseded(path))? {
            Located::Blob(blob) if offset > 0 => blob.unverified_path()?,
            located => located.path()?,
        };
        let read = || -> std::io::Result<Vec<u8>> {
            let (mut file, length) = (File::open(&file)?, length.unwrap_or(PIECE).min(PIECE));
            let mut piece = Vec::with_capacity(file.metadata()?.len().saturating_sub(offset).min(length) as usize);
            file.seek(SeekFrom::Start(offset))?;
            file.take(length).read_to_end(&mut piece)?;
            Ok(piece)
        };
        read().context(|| format!("the master cannot read {environment}:{path}"))
    }

    fn locate(&self, environment: &str, path: &str) -> Result<Option<Located>> {
        self.roots().locate(environment, path, &mut Probes::default())
    }

    fn roots(&self) -> Arc<Pinned> {
        // A job that outlived the last master asks without having taken a snapshot from this one.
        if self.state.lock().generation == 0 {
            self.snapshot(None);
        }
        self.state.lock().roots.clone()
    }

    fn current(&self, query: &Query) -> Result<(Answer, Nanos)> {
        let known = || self.state.lock().known(query).map(|(answer, since)| (answer.clone(), since));
        if let Some(known) = known() {
            return Ok(known);
        }
        if let Query::File { environment, path } | Query::Folder { environment, path } = query
            && environment.len() + path.len() > LONGEST_QUERY
        {
            brine_data::bail!("a path in the tree may be at most {LONGEST_QUERY} bytes long");
        }
        let _turn = self.turn(query);
        if let Some(known) = known() {
            return Ok(known);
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

    fn turn<'a>(&'a self, query: &'a Query) -> Turn<'a> {
        let mut observing = self.observing.lock();
        while !observing.insert(query.clone()) {
            self.observed.wait(&mut observing);
        }
        Turn(self, query)
    }
}

impl State {
    /// The answer, and since when it holds.
    fn known(&self, query: &Query) -> Option<(&Answer, Nanos)> {
        let entry = self.entries.get(query).filter(|entry| matches!(entry.standing, Standing::Current { .. }))?;
        Some((&entry.answer, entry.since))
    }

    fn sweep(&mut self, roots: Pinned) {
        // Never backwards, even if the clock is set back.
        self.swept = probe::now().max(self.swept + 1);
        let (first, moved) = (self.generation == 0, !roots.same_places(&self.roots));
        if moved {
            let earlier = std::mem::replace(&mut self.roots, Arc::new(roots));
            if !first {
                self.retire(earlier);
            }
        }
        let mut changed = first || moved;
        for entry in self.entries.values_mut() {
            if let Standing::Current { probes, settled } = &entry.standing
                && (moved || !settled || !probes.still_hold())
            {
                entry.standing = Standing::Doubted(self.swept);
                changed = true;
            }
        }
        self.generation += u64::from(changed);
    }

    fn retire(&mut self, roots: Arc<Pinned>) {
        if self.retired.len() == MOST_RETIRED {
            self.retired.pop_front();
        }
        self.retired.push_back((self.roots_moved..self.swept, roots));
        self.roots_moved = self.swept;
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
        if self.find(environment, path)?.is_none() {
            return Ok(None);
        }
        self.tree.locate(environment, path)?.map(Located::path).transpose()
    }
}
