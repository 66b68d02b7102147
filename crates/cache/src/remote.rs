//! A master's tree as a minion's job sees it.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use brine_data::{ErrorKind, Map, Result, Value, error};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::blobs::Blobs;
use crate::download::{PIECE, download};
use crate::{Answer, FileInfo, FileServer, Folder, Query, Snapshot, Vault};

/// How many queries go into one request.
const BATCH: usize = 2000;

/// A larger file goes to its place without a copy in the cache, which would double the work and push out all else.
pub const LARGEST_KEPT: u64 = 256 << 20;

/// The master, as [`WatchedTree`](crate::WatchedTree) serves it.
pub trait Origin: Send + Sync {
    /// `held` is that of the answers that the minion has kept.
    fn edition(&self, held: Option<&Edition>) -> Result<Edition>;
    /// One result for each query.
    fn answer(&self, snapshot: Snapshot, queries: Vec<Query>) -> Result<Vec<Result<Answer>>>;
    fn read_piece(&self, environment: &str, path: &str, offset: u64, length: u64) -> Result<Vec<u8>>;
}

/// The tree at one snapshot, with the master's settings for reading it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Edition {
    pub snapshot: Snapshot,
    pub options: Map,
}

/// Which kept answers a job uses. Those of state runs are apart, since an offline run needs the last revision that
/// was applied: another job would move them on to files that nothing has fetched.
#[derive(Clone, Copy)]
pub enum Shelf {
    StateRuns,
    OtherJobs,
    /// Those of state runs if there are any.
    Either,
}

impl Shelf {
    /// In order of preference.
    fn names(self) -> &'static [&'static str] {
        const BOTH: &[&str] = &["manifest of state runs", "manifest of other jobs"];
        match self {
            Shelf::StateRuns => &BOTH[..1],
            Shelf::OtherJobs => &BOTH[1..],
            Shelf::Either => BOTH,
        }
    }
}

/// Asks the master one question when nothing has changed, and fetches only contents that it lacks.
pub struct RemoteFiles {
    origin: Arc<dyn Origin>,
    blobs: Blobs,
    vault: Arc<Vault>,
    shelf: Shelf,
    /// Brought up to date when the job first reads the tree.
    manifest: Mutex<Option<Manifest>>,
}

/// The answers that jobs on this minion have had, all of which hold in `edition`.
#[derive(Serialize, Deserialize)]
struct Manifest {
    edition: Edition,
    known: HashMap<Query, Known>,
    #[serde(skip)]
    altered: bool,
}

#[derive(Serialize, Deserialize)]
struct Known {
    answer: Answer,
    /// Whether a job has needed it since the tree last changed. If not, it is dropped at the next change.
    used: bool,
}

impl RemoteFiles {
    pub fn new(origin: Arc<dyn Origin>, folder: Arc<Folder>, vault: Arc<Vault>, shelf: Shelf) -> RemoteFiles {
        RemoteFiles { origin, blobs: Blobs::new(folder), vault, shelf, manifest: Mutex::new(None) }
    }

    /// Keeps what the job has learnt for the next one.
    pub fn save(&self) {
        let name = self.shelf.names()[0].as_bytes();
        match &*self.manifest.lock() {
            Some(manifest) if manifest.altered => self.vault.put(name, manifest),
            Some(_) => self.vault.confirm(name),
            None => {}
        }
    }

    /// When a job last saved its answers.
    pub fn last_saved(&self) -> Option<SystemTime> {
        self.shelf.names().iter().find_map(|name| self.vault.confirmed(name.as_bytes()))
    }

    /// The master's setting, if it has one of its own.
    pub fn option(&self, key: &str) -> Result<Option<Value>> {
        Ok(self.manifest()?.edition.options.get(key).cloned())
    }

    pub fn was_read(&self) -> bool {
        self.manifest.lock().is_some()
    }

    fn manifest(&self) -> Result<MappedMutexGuard<'_, Manifest>> {
        let mut slot = self.manifest.lock();
        let manifest = match slot.take() {
            Some(manifest) => manifest,
            None => self.synchronise()?,
        };
        Ok(MutexGuard::map(slot, |slot| slot.insert(manifest)))
    }

    fn synchronise(&self) -> Result<Manifest> {
        let stored = self.shelf.names().iter().find_map(|name| self.vault.get::<Manifest>(name.as_bytes()));
        let edition = self.origin.edition(stored.as_ref().map(|stored| &stored.edition))?;
        let snapshot = edition.snapshot;
        let earlier = match stored {
            Some(stored) if snapshot.continues(&stored.edition.snapshot) => return Ok(Manifest { edition, ..stored }),
            Some(stored) => stored.known,
            None => HashMap::new(),
        };
        // The job will most likely read what the last ones did: ask for all that at once.
        let expected: Vec<Query> =
            earlier.into_iter().filter(|(_, known)| known.used).map(|(query, _)| query).collect();
        let mut known = HashMap::new();
        for queries in expected.chunks(BATCH) {
            let answers = queries.iter().zip(self.origin.answer(snapshot, queries.to_vec())?);
            known.extend(
                answers
                    .filter_map(|(query, answer)| Some((query.clone(), Known { answer: answer.ok()?, used: false }))),
            );
        }
        Ok(Manifest { edition, known, altered: true })
    }

    fn ask(&self, manifest: &Manifest, query: &Query) -> Result<Answer> {
        let answer = self.origin.answer(manifest.edition.snapshot, vec![query.clone()])?.pop();
        answer.ok_or_else(|| error!("the master did not answer for {query}"))?
    }

    /// If another master now answers, the job goes on with its tree, provided that all it has read is the same there.
    fn change_master(&self, manifest: &mut Manifest) -> Result<bool> {
        let edition = self.origin.edition(Some(&manifest.edition))?;
        if edition.snapshot.is_of_same_master(&manifest.edition.snapshot) || edition.options != manifest.edition.options
        {
            return Ok(false);
        }
        let read: Vec<(&Query, &Known)> = manifest.known.iter().filter(|(_, known)| known.used).collect();
        for some in read.chunks(BATCH) {
            let answers =
                self.origin.answer(edition.snapshot, some.iter().map(|(query, _)| (*query).clone()).collect())?;
            if !answers.iter().map(|answer| answer.as_ref().ok()).eq(some.iter().map(|(_, known)| Some(&known.answer)))
            {
                return Ok(false);
            }
        }
        manifest.known.retain(|_, known| known.used);
        (manifest.edition, manifest.altered) = (edition, true);
        Ok(true)
    }

    fn pieces(&self, environment: &str, path: &str) -> impl Fn(u64) -> Result<Vec<u8>> + Sync {
        move |offset| self.origin.read_piece(environment, path, offset, PIECE)
    }

    fn download(&self, environment: &str, path: &str, info: FileInfo) -> Result<PathBuf> {
        let store = || self.blobs.store(path, info, &self.pieces(environment, path));
        match store() {
            // The cache may have been deleted under the download.
            Err(error) if error.kind() != ErrorKind::Superseded && !self.blobs.has_folder() => store(),
            stored => stored,
        }
    }
}

impl FileServer for RemoteFiles {
    fn answer(&self, query: &Query) -> Result<Answer> {
        let manifest = &mut *self.manifest()?;
        if let Some(known) = manifest.known.get_mut(query) {
            manifest.altered |= !std::mem::replace(&mut known.used, true);
            return Ok(known.answer.clone());
        }
        let answer = match self.ask(manifest, query) {
            Err(error) if error.kind() == ErrorKind::Superseded && self.change_master(manifest)? => {
                self.ask(manifest, query)
            }
            answer => answer,
        }?;
        manifest.known.insert(query.clone(), Known { answer: answer.clone(), used: true });
        manifest.altered = true;
        Ok(answer)
    }

    fn fetch(&self, environment: &str, path: &str) -> Result<Option<PathBuf>> {
        let Some(info) = self.find(environment, path)? else { return Ok(None) };
        self.blobs.verified_path(info.digest).map_or_else(|| self.download(environment, path, info), Ok).map(Some)
    }

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(info) = self.find(environment, path)? else { return Ok(None) };
        self.blobs.read_or_store(path, info, &self.pieces(environment, path)).map(Some)
    }

    fn stream(&self, environment: &str, path: &str, sink: &mut dyn Write) -> Result<bool> {
        let is_worth_it =
            |info: &FileInfo| info.size > LARGEST_KEPT && self.blobs.unverified_path(info.digest).is_none();
        let Some(info) = self.find(environment, path)?.filter(is_worth_it) else { return Ok(false) };
        download(path, info, &self.pieces(environment, path), sink).map(|()| true)
    }
}
