//! The watches of one `inotify` beacon. Its methods may block.

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_config::Config;
use brine_data::{Context, Result, map};
use brine_engine::fleet::automation::beacons::{Sighting, WatchedPath};
use brine_system::daemon::last_change;
use brine_system::private;
use brine_system::watch::{Change, Changes, News, PathWatch, WatchId};

const MOST_AT_ONCE: usize = 2048;
const LOOK_FOR_MISSING: Duration = Duration::from_secs(1);

/// The file that a state run locks. The run writes to it when it begins, and empties and closes it when it ends.
pub struct StateLock(PathBuf);

impl StateLock {
    pub fn of(config: &Config) -> StateLock {
        StateLock(config.state_dir().join("state.lock"))
    }

    pub fn is_held(&self) -> bool {
        let is_locked = |file: &File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(&self.0).is_ok_and(|file| is_locked(&file) && file.metadata().is_ok_and(|found| found.len() > 0))
    }
}

pub struct Files {
    watch: PathWatch,
    roots: Vec<Root>,
    /// Each with the root that it is at or below. Two roots can share a watch.
    watched: HashMap<WatchId, Vec<(usize, PathBuf)>>,
    /// It is watched with the files, because only the order of changes can tell which ones a state run made.
    lock: Option<(StateLock, WatchId)>,
    in_state_run: bool,
    has_more: bool,
    complaints: HashSet<ErrorKind>,
}

struct Root {
    wanted: WatchedPath,
    watch: Option<WatchId>,
    replaced_by_state: bool,
}

impl Files {
    pub fn new(paths: Vec<WatchedPath>, lock: Option<StateLock>) -> Result<Files> {
        let watch = PathWatch::new().context(|| "cannot watch files")?;
        let watch_lock = |lock: StateLock| {
            if !lock.0.exists() {
                private::open(&lock.0)?;
            }
            let added = watch.add(&lock.0, Changes::WRITTEN.and(Changes::CLOSED_BY_WRITER));
            added.map(|id| (lock, id)).context(|| "cannot watch for state runs")
        };
        let lock = lock.map(watch_lock).transpose()?;
        Ok(Files {
            roots: paths.into_iter().map(|wanted| Root { wanted, watch: None, replaced_by_state: false }).collect(),
            watched: HashMap::new(),
            in_state_run: lock.as_ref().is_some_and(|(lock, _)| lock.is_held()),
            has_more: false,
            complaints: HashSet::new(),
            lock,
            watch,
        })
    }

    pub fn news(&self) -> std::io::Result<News> {
        self.watch.news()
    }

    /// How soon to collect again even if there is no news.
    pub fn pause(&self) -> Option<Duration> {
        let is_missing = self.roots.iter().any(|root| root.watch.is_none());
        if self.has_more { Some(Duration::ZERO) } else { is_missing.then_some(LOOK_FOR_MISSING) }
    }

    /// What has changed since the last time. It also starts to watch the paths that have appeared.
    pub fn collect(&mut self) -> Result<Vec<Sighting>> {
        let was_held = self.in_state_run && self.is_lock_held();
        let mut changes = Vec::new();
        while changes.len() < MOST_AT_ONCE {
            match self.watch.read() {
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                read => changes.extend(read.context(|| "cannot read the changes")?),
            }
        }
        self.has_more = changes.len() >= MOST_AT_ONCE;
        let lock = self.lock.as_ref().map(|(_, id)| *id);
        let last_of_lock = changes.iter().rposition(|change| Some(change.watch) == lock);
        if last_of_lock.is_none() && !self.has_more {
            self.in_state_run = was_held;
        }
        let mut sightings = Vec::new();
        for (index, change) in changes.into_iter().enumerate() {
            if change.kind.meets(Changes::OVERFLOW) {
                tracing::warn!("files change faster than the inotify beacon can follow, and it has missed some");
            } else if Some(change.watch) == lock {
                // A run that is refused closes the file too.
                self.in_state_run =
                    change.kind.meets(Changes::WRITTEN) || Some(index) == last_of_lock && self.is_lock_held();
            } else {
                sightings.extend(self.describe(&change).filter(|_| !self.in_state_run));
                self.follow(&change);
            }
        }
        for root in 0..self.roots.len() {
            sightings.extend(self.arm(root));
        }
        Ok(sightings)
    }

    fn is_lock_held(&self) -> bool {
        self.lock.as_ref().is_some_and(|(lock, _)| lock.is_held())
    }

    fn describe(&self, change: &Change) -> Option<Sighting> {
        self.watched.get(&change.watch)?.iter().find_map(|(root, place)| {
            let (wanted, path) =
                (&self.roots[*root].wanted, change.name.as_ref().map_or(place.clone(), |name| place.join(name)));
            let is_wanted = change.kind.meets(wanted.changes.and(Changes::ENDED)) && !wanted.excludes(&path);
            is_wanted.then(|| sighting(place, &path, change.kind))
        })
    }

    /// Keeps the watches in step with the paths.
    fn follow(&mut self, change: &Change) {
        for (root, place) in self.watched.get(&change.watch).cloned().unwrap_or_default() {
            let is_root = self.roots[root].watch == Some(change.watch);
            if change.kind.meets(Changes::ENDED) && is_root {
                self.forget(|of, _| of == root);
                (self.roots[root].watch, self.roots[root].replaced_by_state) = (None, self.in_state_run);
            } else if change.kind.meets(Changes::MOVED_AWAY) && is_root {
                // The end of the watch is told like that of a file that was deleted.
                self.watch.remove(change.watch);
            } else if change.kind.meets(Changes::MOVED_AWAY) && !place.exists() {
                self.forget(|of, path| of == root && path.starts_with(&place));
            } else if let Some(name) = &change.name
                && self.roots[root].wanted.auto_add
                && change.kind.meets(Changes::ARRIVED)
                && change.kind.meets(Changes::OF_FOLDER)
            {
                self.add(root, place.join(name), true);
            }
        }
        if change.kind.meets(Changes::ENDED) {
            self.watched.remove(&change.watch);
        }
    }

    fn forget(&mut self, is_gone: impl Fn(usize, &Path) -> bool) {
        self.watched.retain(|id, places| {
            places.retain(|(root, path)| !is_gone(*root, path));
            if places.is_empty() {
                self.watch.remove(*id);
            }
            !places.is_empty()
        });
    }

    /// Watches a root that is not watched. One that a state run replaced may have been edited again unseen.
    fn arm(&mut self, index: usize) -> Option<Sighting> {
        let root = self.roots.get(index).filter(|root| root.watch.is_none())?;
        let (path, recurse) = (root.wanted.path.clone(), root.wanted.recurse);
        self.roots[index].watch = Some(self.add(index, path.clone(), recurse)?);
        let (lock, _) = self.lock.as_ref().filter(|_| std::mem::take(&mut self.roots[index].replaced_by_state))?;
        (!lock.is_held() && last_change(&path) > last_change(&lock.0)).then(|| sighting(&path, &path, Changes::WRITTEN))
    }

    /// Gives the watch of `top` itself. Links below it are not followed.
    fn add(&mut self, root: usize, top: PathBuf, recurse: bool) -> Option<WatchId> {
        let wanted = &self.roots[root].wanted;
        let changes =
            wanted.changes.and(Changes::MOVED_AWAY).and(if wanted.auto_add { Changes::ARRIVED } else { Changes::NONE });
        let (mut first, mut paths) = (None, vec![top]);
        while let Some(path) = paths.pop() {
            match self.watch.add(&path, changes) {
                Ok(id) => {
                    first.get_or_insert(id);
                    let below =
                        recurse.then(|| std::fs::read_dir(&path).ok()).flatten().into_iter().flatten().flatten();
                    let folders = below.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                    paths.extend(folders.map(|entry| entry.path()).filter(|folder| !wanted.excludes(folder)));
                    let places = self.watched.entry(id).or_default();
                    places.retain(|(other, _)| *other != root);
                    places.push((root, path));
                }
                Err(cause) if cause.kind() != ErrorKind::NotFound && self.complaints.insert(cause.kind()) => {
                    tracing::error!("the inotify beacon cannot watch {}: {cause}", path.display());
                }
                Err(_) => {}
            }
        }
        first
    }
}

fn sighting(watched: &Path, path: &Path, kind: Changes) -> Sighting {
    let data = map! { "path" => path, "change" => kind.describe() };
    Sighting { subject: watched.to_string_lossy().into_owned(), data: data.into() }
}
