//! The store of a single master: segments on disk, indexed by sled.

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_data::{Context, Result, bail, error, msgpack};
use brine_system::portable::FileExt;
use brine_system::private;
use brine_wire::{Jid, MinionId};
use bytes::Bytes;
use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;

use crate::grain_files::GrainFiles;
use crate::index::{self, BATCH, CLOSED, Changes, ENDED, GRAINS, Index, JOB, OPEN, RELEASED, Unindexed, key};
use crate::large::Large;
use crate::mine::Mine;
use crate::mine_files::MineFiles;
use crate::segments::{FIRST_OFFSET, Position, Segments, write_entry};
use crate::{Record, Release, Retention, Staged, Store, StoredJob};

/// Records are dropped a segment at a time, so a segment is closed at this size or this age.
const SEGMENT_BYTES: u64 = 64 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(3600);
/// Indexing a return costs more than storing it, so it waits for the next look-up or pruning, up to this many.
const MOST_UNINDEXED: usize = 128 << 10;

pub struct Embedded {
    segments: Segments,
    large: Large,
    mine: MineFiles,
    grains: GrainFiles,
    /// `None` after a failure, until it has been rebuilt. sled takes no more work once its disk has been full.
    index: RwLock<Option<Index>>,
    index_folder: PathBuf,
    unindexed: Mutex<Unindexed>,
    tail: Mutex<Tail>,
    _lock: File,
}

struct Tail {
    file: Arc<File>,
    end: Position,
    opened: Instant,
}

impl Embedded {
    /// Waits while another process has the store open.
    pub fn open(folder: &Path) -> Result<Embedded> {
        let lock = private::open(&folder.join("lock"))?;
        lock.lock().context(|| format!("cannot lock {}", folder.display()))?;
        let segments = Segments::open(&folder.join("jobs"))?;
        let index_folder = folder.join("index");
        let (index, end) = load_index(&index_folder, &segments).or_else(|error| {
            tracing::warn!("rebuilding the job index: {error}");
            rebuild_index(&index_folder, &segments)
        })?;
        let tail = match end {
            Some(end) if end.offset == segments.metadata(end.segment)?.len() => {
                Tail { file: private::open(&segments.path(end.segment))?.into(), end, opened: Instant::now() }
            }
            // A torn entry stays where it is: cutting it off could take more than was torn.
            _ => Tail::create(&segments, end.map_or(1, |end| end.segment + 1))?,
        };
        let grains = GrainFiles::open(&folder.join("grains"))?;
        move_grains(&index, &grains)
            .unwrap_or_else(|error| tracing::warn!("cannot move grains out of the index: {error}"));
        let (large, index) = (Large::within(folder), RwLock::new(Some(index)));
        let mine = MineFiles::open(&folder.join("mine"))?;
        let (unindexed, tail) = (Mutex::default(), Mutex::new(tail));
        let store = Embedded { segments, large, mine, grains, index, index_folder, unindexed, tail, _lock: lock };
        // What the last master wrote and never synced may now be acknowledged.
        end.map_or(Ok(()), |end| store.sync_file(&private::open(&store.segments.path(end.segment))?))?;
        Ok(store)
    }

    /// With every record that has been appended.
    fn index(&self) -> Result<Index> {
        let waiting = self.unindexed.lock().count();
        self.index_oldest(waiting)?;
        self.index_as_it_is()
    }

    /// The lock is let go between batches, so that appending carries on.
    fn index_oldest(&self, at_least: usize) -> Result<()> {
        for _ in 0..=at_least / BATCH {
            let mut unindexed = self.unindexed.lock();
            let Some(changes) = unindexed.take_batch() else { break };
            self.update_index(changes)?;
        }
        Ok(())
    }

    fn index_later(&self, records: Vec<(Vec<u8>, Position)>, end: Position) -> Result<()> {
        self.index_as_it_is()?;
        let mut unindexed = self.unindexed.lock();
        unindexed.add(records, end);
        let excess = unindexed.count().checked_sub(MOST_UNINDEXED);
        drop(unindexed);
        excess.map_or(Ok(()), |excess| self.index_oldest(excess))
    }

    fn index_as_it_is(&self) -> Result<Index> {
        self.index
            .read()
            .clone()
            .ok_or_else(|| error!("the job index has failed, and is rebuilt once it can be written"))
    }

    fn update_index(&self, changes: Changes) -> Result<()> {
        self.index_as_it_is()?.apply(changes).inspect_err(|_| *self.index.write() = None)
    }

    /// Holding the tail keeps records from being added meanwhile.
    fn heal_index(&self, _: &Tail) -> Result<()> {
        if let Err(error) = self.index_as_it_is().and_then(|index| index.check()) {
            tracing::warn!("rebuilding the job index: {error}");
            let mut unindexed = self.unindexed.lock();
            (*unindexed, *self.index.write()) = Default::default();
            let (index, _) = rebuild_index(&self.index_folder, &self.segments)?;
            *self.index.write() = Some(index);
        }
        Ok(())
    }

    #[cfg(test)]
    pub(crate) fn break_index(&self) {
        *self.index.write() = None;
    }

    fn rotate(&self, tail: &mut Tail) -> Result<()> {
        self.sync_file(&tail.file)?;
        *tail = Tail::create(&self.segments, tail.end.segment + 1)?;
        self.index_later(Vec::new(), tail.end)
    }

    fn sync_file(&self, file: &File) -> Result<()> {
        file.sync_data().context(|| "cannot write the job store to disk")
    }

    fn read<T: DeserializeOwned>(&self, at: Option<Position>) -> Result<Option<T>> {
        let entry = at.map(|at| self.segments.read(at)).transpose()?.flatten();
        entry.map(|entry| msgpack::decode(entry.value())).transpose()
    }

    fn drop_segment(&self, segment: u64) -> Result<()> {
        let mut batches: Vec<Changes> = Vec::new();
        let mut changes = Changes::default();
        self.segments.scan(Position { segment, offset: FIRST_OFFSET }, |at, entry| {
            if self.index()?.find(entry.key())? == Some(at) {
                changes.forget(entry.key());
            }
            if changes.is_full() {
                batches.push(std::mem::take(&mut changes));
            }
            Ok(())
        })?;
        // The files go first, because a full disk may refuse the index.
        self.large.drop_up_to(segment);
        let path = self.segments.path(segment);
        fs::remove_file(&path).context(|| format!("cannot remove {}", path.display()))?;
        batches.into_iter().chain([changes]).try_for_each(|changes| self.update_index(changes))
    }
}

impl Tail {
    fn create(segments: &Segments, segment: u64) -> Result<Tail> {
        let end = Position { segment, offset: FIRST_OFFSET };
        Ok(Tail { file: segments.create(segment)?.into(), end, opened: Instant::now() })
    }
}

/// The first release kept them in the index.
fn move_grains(index: &Index, files: &GrainFiles) -> Result<()> {
    for pair in index.scan(&[GRAINS]) {
        let (key, grains) = pair?;
        index::minion_in(&key, 1).map_or(Ok(()), |minion| files.set(&minion, Some(&grains)))?;
        index.remove(&key)?;
    }
    Ok(())
}

fn rebuild_index(folder: &Path, segments: &Segments) -> Result<(Index, Option<Position>)> {
    if folder.exists() {
        fs::remove_dir_all(folder).context(|| format!("cannot remove {}", folder.display()))?;
    }
    load_index(folder, segments)
}

/// Opens the index and brings it up to date. Also returns the end of the last intact entry, if there are segments.
fn load_index(folder: &Path, segments: &Segments) -> Result<(Index, Option<Position>)> {
    let index = Index::open(folder)?;
    let mark = index.mark()?;
    match mark {
        Some(mark) if segments.metadata(mark.segment)?.len() < mark.offset => bail!("it is ahead of the records"),
        None if index.scan(&[JOB]).next().is_some() => bail!("it is of another version"),
        _ => {}
    }
    let mut end = None;
    for segment in segments.list()?.into_iter().filter(|segment| mark.is_none_or(|mark| *segment >= mark.segment)) {
        let from = mark.filter(|mark| mark.segment == segment).unwrap_or(Position { segment, offset: FIRST_OFFSET });
        let mut changes = Changes::default();
        let reached = segments.scan(from, |at, entry| {
            if changes.is_full() {
                changes.mark(at);
                index.apply(std::mem::take(&mut changes))?;
            }
            changes.add(entry.key(), at);
            Ok(())
        })?;
        let unread = segments.metadata(segment)?.len().saturating_sub(reached.offset);
        if unread > 0 {
            tracing::warn!(
                "skipping {unread} torn or damaged bytes at the end of {}",
                segments.path(segment).display()
            );
        }
        changes.mark(reached);
        index.apply(changes)?;
        end = Some(reached);
    }
    Ok((index, end))
}

fn encode(record: &Record) -> Result<(Vec<u8>, Bytes)> {
    Ok(match record {
        Record::Job(job) => (key(JOB, job.jid, None), msgpack::encode(job)?.into()),
        Record::Released { jid, release } => {
            (key(RELEASED, *jid, release.minions.first()), msgpack::encode(release)?.into())
        }
        Record::Ended { jid, minion, outcome } => (key(ENDED, *jid, Some(minion)), outcome.0.clone()),
        Record::Closed { jid } => (key(CLOSED, *jid, None), Bytes::new()),
    })
}

impl Store for Embedded {
    fn stage(&self, outcome: Bytes) -> Staged {
        Staged(self.large.put_aside(outcome, || self.tail.lock().end.segment))
    }

    fn append(&self, records: &[Record]) -> Result<()> {
        let mut tail = self.tail.lock();
        if tail.end.offset > SEGMENT_BYTES {
            self.rotate(&mut tail)?;
        }
        let (mut bytes, mut places, start) = (Vec::new(), Vec::new(), tail.end);
        let after = |bytes: &[u8]| Position { offset: start.offset + bytes.len() as u64, ..start };
        for record in records {
            let (key, value) = encode(record)?;
            let at = after(&bytes);
            write_entry(&mut bytes, &key, &value)?;
            places.push((key, at));
        }
        let written = tail.file.write_all_at(&bytes, start.offset);
        let written = written.context(|| format!("cannot write {}", self.segments.path(start.segment).display()));
        match written.and_then(|()| self.index_later(places, after(&bytes)).or_else(|_| self.heal_index(&tail))) {
            Ok(()) => tail.end = after(&bytes),
            Err(error) => {
                let _ = tail.file.set_len(start.offset);
                return Err(error);
            }
        }
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        let file = self.tail.lock().file.clone();
        self.sync_file(&file)
    }

    fn job(&self, jid: Jid) -> Result<Option<StoredJob>> {
        self.read(self.index()?.find(&key(JOB, jid, None))?)
    }

    fn each_job(&self, visit: &mut dyn FnMut(StoredJob) -> ControlFlow<()>) -> Result<()> {
        for pair in self.index()?.scan(&[JOB]).rev() {
            match self.read(index::decode(&pair?.1)).map(|job| job.map(&mut *visit)) {
                Ok(Some(ControlFlow::Break(()))) => break,
                Ok(_) => {}
                Err(error) => tracing::warn!("skipping a job: {error}"),
            }
        }
        Ok(())
    }

    fn open_jobs(&self) -> Result<Vec<Jid>> {
        self.index()?.scan(&[OPEN]).filter_map(|pair| pair.map(|(key, _)| index::jid_in(&key)).transpose()).collect()
    }

    fn releases(&self, jid: Jid) -> Result<Vec<Release>> {
        let pairs = self.index()?.scan(&key(RELEASED, jid, None));
        pairs.filter_map(|pair| pair.and_then(|(_, at)| self.read(index::decode(&at))).transpose()).collect()
    }

    fn ended(&self, jid: Jid) -> Result<Vec<MinionId>> {
        let prefix = key(ENDED, jid, None);
        let pairs = self.index()?.scan(&prefix);
        pairs.filter_map(|pair| pair.map(|(key, _)| index::minion_in(&key, prefix.len())).transpose()).collect()
    }

    fn packed_outcome(&self, jid: Jid, minion: &MinionId) -> Result<Option<Bytes>> {
        let Some(at) = self.index()?.find(&key(ENDED, jid, Some(minion)))? else { return Ok(None) };
        self.segments.read(at)?.map_or(Ok(None), |entry| self.large.resolve(entry.value()))
    }

    fn mine(&self) -> &dyn Mine {
        &self.mine
    }

    fn prune(&self, retention: Retention) -> Result<()> {
        let aside = self.large.sizes();
        let with_aside = |segment: u64, length: u64| length + aside.get(&segment).copied().unwrap_or(0);
        // If this fails, the index is rebuilt below.
        let _ = self.index();
        let current = {
            let mut tail = self.tail.lock();
            self.heal_index(&tail)?;
            let old = tail.opened.elapsed() >= retention.age.unwrap_or(SEGMENT_AGE).min(SEGMENT_AGE);
            let size = with_aside(tail.end.segment, tail.end.offset);
            if size > FIRST_OFFSET && (old || size > retention.bytes / 8) {
                self.rotate(&mut tail).unwrap_or_else(|error| tracing::warn!("cannot start a new segment: {error}"));
            }
            tail.end.segment
        };
        let open = self.index()?.scan(&[OPEN]).flatten().filter_map(|(_, at)| index::decode(&at));
        let first_needed = open.map(|at| at.segment).min().unwrap_or(current);
        let segments = self.segments.list()?;
        let size_of = |segment: &u64| Ok(with_aside(*segment, self.segments.metadata(*segment)?.len()));
        let mut total = segments.iter().map(size_of).sum::<Result<u64>>()?;
        for segment in segments.into_iter().filter(|segment| *segment < current) {
            let metadata = self.segments.metadata(segment)?;
            let age = metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            let outdated = segment < first_needed && retention.age.is_some_and(|kept| age >= kept);
            if !outdated && total <= retention.bytes {
                break;
            } else if segment >= first_needed {
                tracing::warn!("the job store is over its size, and drops records of jobs that are still open");
            }
            self.drop_segment(segment)?;
            total = total.saturating_sub(with_aside(segment, metadata.len()));
        }
        Ok(())
    }

    fn set_grains(&self, minion: &MinionId, grains: Option<&[u8]>) -> Result<()> {
        self.grains.set(minion, grains)
    }

    fn all_grains(&self) -> Result<Vec<(MinionId, Vec<u8>)>> {
        self.grains.all()
    }
}
