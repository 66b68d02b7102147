//! The local copy of one repository.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_data::{Context, Error, ErrorKind, Result, error};
use brine_system::private::{self, Durability};
use brine_system::process::Command;
use parking_lot::Mutex;

use super::Access;
use super::commit::Entries;
use super::objects::Objects;
use crate::blobs::Blobs;
use crate::{Digest, Folder};

/// Written after each fetch that succeeds. A mirror without it has never been whole.
const FETCHED: &str = "brine-fetched";

/// A fetch that took this long to fail is not tried again for [`REST`], so that not every job waits for it.
const SLOW_FAILURE: Duration = Duration::from_secs(5);
const REST: Duration = Duration::from_secs(60);

const MOST_COMMITS: usize = 32;
const MOST_DIGESTS: usize = 200_000;

/// Commits by full name, such as `refs/heads/main`.
pub(crate) type Refs = BTreeMap<String, String>;

/// The mirrors that one master or one masterless job uses.
pub struct Mirrors {
    parent: PathBuf,
    folder: Arc<Folder>,
    open: Mutex<HashMap<Access, Arc<Mirror>>>,
}

pub struct Mirror {
    access: Access,
    path: PathBuf,
    pub(super) blobs: Blobs,
    /// Held during a fetch.
    last: Mutex<Option<Attempt>>,
    /// Why the last fetch failed, and up to which moment it stands for the jobs typed.
    failure: Mutex<Option<(String, Instant)>>,
    commits: Mutex<HashMap<String, Arc<Entries>>>,
    digests: Mutex<HashMap<String, (Digest, u64)>>,
    objects: Mutex<Option<Objects>>,
}

struct Attempt {
    /// Jobs typed up to this moment need no other.
    serves_until: Instant,
    refs: Result<Arc<Refs>>,
}

impl Mirrors {
    /// The mirrors lie beside `folder`, not in it: they are the last good copy while a repository is away.
    pub fn within(cache_dir: &Path, folder: Arc<Folder>) -> Mirrors {
        Mirrors { parent: cache_dir.join("brine-git-1"), folder, open: Mutex::default() }
    }

    pub fn get(&self, access: Access) -> Arc<Mirror> {
        let new = |access: &Access| Mirror {
            path: self.parent.join(Digest::of(access.shown_url().as_bytes()).to_string()),
            access: access.clone(),
            blobs: Blobs::new(self.folder.clone()),
            last: Mutex::default(),
            failure: Mutex::default(),
            commits: Mutex::default(),
            digests: Mutex::default(),
            objects: Mutex::default(),
        };
        self.open.lock().entry(access).or_insert_with_key(|access| Arc::new(new(access))).clone()
    }

    /// A line for each repository that could not be fetched for a job typed at `typed`.
    pub fn notices(&self, typed: Instant) -> Vec<String> {
        self.open.lock().values().filter_map(|mirror| mirror.notice(typed)).collect()
    }
}

impl Mirror {
    pub fn url(&self) -> String {
        self.access.shown_url()
    }

    pub fn failure(&self) -> Option<String> {
        self.failure.lock().as_ref().map(|(failure, _)| failure.clone())
    }

    pub fn since_last_fetch(&self) -> Option<Duration> {
        let fetched = self.path.join(FETCHED).metadata().and_then(|marker| marker.modified());
        fetched.ok().map(|time| time.elapsed().unwrap_or_default())
    }

    /// Fetches now, whatever the interval. Says whether a branch or tag has moved.
    pub fn update(&self) -> Result<bool> {
        let mut last = self.last.lock();
        let before = self.read_refs().ok();
        let after = last.insert(self.attempt()).refs.clone()?;
        match self.failure() {
            Some(failure) => Err(error!("cannot fetch {}: {failure}", self.url())),
            None => Ok(before != Some(after)),
        }
    }

    /// The branches and tags for a job typed at `typed`: fetched since, or else the last good ones.
    pub(crate) fn refs(&self, typed: Instant) -> Result<Arc<Refs>> {
        let mut last = self.last.lock();
        let age = self.since_last_fetch();
        match &*last {
            Some(Attempt { serves_until, refs }) if typed <= *serves_until && (age.is_some() || refs.is_err()) => {
                refs.clone()
            }
            _ if age.is_some_and(|age| age < self.access.interval)
                && let Ok(refs) = self.read_refs() =>
            {
                Ok(refs)
            }
            _ => last.insert(self.attempt()).refs.clone(),
        }
    }

    /// The commit that a whole or shortened id names.
    pub(super) fn commit_named(&self, id: &str) -> Option<String> {
        if !(7..=64).contains(&id.len()) || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        let found = self.git().args(["rev-parse", "--verify", "--quiet"]).arg(format!("{id}^{{commit}}")).query();
        // git would also take the name for that of a branch, which the environment's filters may have hidden.
        Some(found.ok()?.success().ok()?.trim().to_owned()).filter(|commit| commit.starts_with(id))
    }

    pub(super) fn entries(&self, commit: &str) -> Result<Arc<Entries>> {
        if let Some(entries) = self.commits.lock().get(commit) {
            return Ok(entries.clone());
        }
        let listing = self.git().args(["ls-tree", "-r", "-t", "-z", commit]).query()?;
        if !listing.succeeded() {
            return Err(self.discard(listing.complaint()));
        }
        let entries = Arc::new(Entries::parse(&listing.stdout));
        let mut commits = self.commits.lock();
        if commits.len() >= MOST_COMMITS {
            commits.clear();
        }
        commits.insert(commit.to_owned(), entries.clone());
        Ok(entries)
    }

    pub(super) fn describe(&self, blob: &str) -> Result<(Digest, u64)> {
        if let Some(known) = self.digests.lock().get(blob) {
            return Ok(*known);
        }
        let described = self.copy(blob, io::sink())?;
        let mut digests = self.digests.lock();
        if digests.len() >= MOST_DIGESTS {
            digests.clear();
        }
        digests.insert(blob.to_owned(), described);
        Ok(described)
    }

    pub(super) fn copy(&self, blob: &str, sink: impl Write) -> Result<(Digest, u64)> {
        let mut slot = self.objects.lock();
        let mut objects = slot.take().map_or_else(|| Objects::start(self.git()), Ok).context(|| "cannot run git")?;
        match objects.copy(blob, sink) {
            Ok(described) => {
                *slot = Some(objects);
                Ok(described)
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::BrokenPipe) => {
                Err(self.discard(error))
            }
            Err(error) => Err(error!("cannot read a file of {}: {error}", self.url())),
        }
    }

    fn notice(&self, typed: Instant) -> Option<String> {
        let (failure, _) = self.failure.lock().clone().filter(|(_, serves_until)| typed <= *serves_until)?;
        let age = self.since_last_fetch()?.as_secs();
        Some(format!("cannot fetch {}, so its files are those fetched {age} s ago: {failure}", self.url()))
    }

    fn attempt(&self) -> Attempt {
        let began = Instant::now();
        let Err(error) = self.fetch() else {
            self.failure.lock().take();
            return Attempt { serves_until: began, refs: self.read_refs() };
        };
        let failure = self.access.without_credentials(error.message().lines().next().unwrap_or_default());
        tracing::warn!("cannot fetch {}: {failure}", self.url());
        // Serving nothing in its place would look like a tree from which every file was deleted.
        let no_copy = |_| error!("cannot fetch {}, and there is no earlier copy: {failure}", self.url());
        let serves_until = if began.elapsed() > SLOW_FAILURE { Instant::now() + REST } else { began };
        *self.failure.lock() = Some((failure.clone(), serves_until));
        Attempt { serves_until, refs: self.read_refs().map_err(no_copy) }
    }

    fn fetch(&self) -> Result<()> {
        // Masterless calls may run side by side.
        let lock = private::open(&self.path.with_extension("lock"))?;
        lock.lock().context(|| "cannot lock the mirror")?;
        if self.since_last_fetch().is_some() {
            let fetched = self.fetch_once();
            if fetched.is_ok() || self.git().args(["fsck", "--connectivity-only"]).query()?.succeeded() {
                return fetched;
            }
        }
        self.objects.lock().take();
        let _ = std::fs::remove_dir_all(&self.path);
        private::create_dir(&self.path)?;
        self.git().args(["init", "--quiet", "--bare", "--template="]).query()?.success()?;
        self.fetch_once()
    }

    fn fetch_once(&self) -> Result<()> {
        // A fetch that was killed leaves locks behind, and none other can be running.
        remove_locks(&self.path.join("refs"));
        let _ = std::fs::remove_file(self.path.join("packed-refs.lock"));
        let everything = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
        let fetch = self.git().args(["fetch", "--quiet", "--prune", "origin"]).args(everything);
        self.access.configure(fetch)?.query()?.success()?;
        private::write(&self.path.join(FETCHED), b"", Durability::Cached)
    }

    fn read_refs(&self) -> Result<Arc<Refs>> {
        self.since_last_fetch().ok_or_else(|| error!("{} has not been fetched", self.url()))?;
        let format = "--format=%(refname) %(objectname) %(*objectname)";
        let listing = self.git().args(["for-each-ref", format]).query()?;
        // git only warns of a ref that it cannot read.
        if !listing.succeeded() || !listing.stderr.is_empty() {
            return Err(self.discard(listing.complaint()));
        }
        let entry = |line: &str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.to_owned(), words.last()?.to_owned()))
        };
        Ok(Arc::new(listing.text().lines().filter_map(entry).collect()))
    }

    /// Has a damaged mirror made anew by the next fetch, and the job start over.
    fn discard(&self, cause: impl std::fmt::Display) -> Error {
        let _ = std::fs::remove_file(self.path.join(FETCHED));
        error!("the copy of {} is damaged and will be fetched again: {cause}", self.url())
            .of_kind(ErrorKind::Superseded)
    }

    fn git(&self) -> Command {
        // Under a git hook, the caller's variables would point git at another repository's objects.
        let steers_git = |name: &str| name.starts_with("GIT_") && !name.starts_with("GIT_SS");
        let kept = std::env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(steers_git));
        Command { clean_env: true, ..Command::new("git") }.envs(kept).arg("--git-dir").arg(&self.path)
    }
}

fn remove_locks(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_locks(&path);
        } else if path.extension().is_some_and(|extension| extension == "lock") {
            let _ = std::fs::remove_file(path);
        }
    }
}
