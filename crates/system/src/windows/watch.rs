//! Noticing that a file has changed, by looking.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::portable;
use crate::Stamp;
use crate::watch::{Change, Changes};

const INTERVAL: Duration = Duration::from_secs(2);

/// For a few small folders.
pub struct FolderWatch(BTreeMap<PathBuf, BTreeMap<OsString, Stamp>>);

impl FolderWatch {
    pub fn new() -> io::Result<FolderWatch> {
        Ok(FolderWatch(BTreeMap::new()))
    }

    /// Adding a folder twice does no harm.
    pub fn add(&mut self, folder: &Path) -> io::Result<()> {
        if !self.0.contains_key(folder) {
            self.0.insert(folder.to_owned(), stamps(folder)?);
        }
        Ok(())
    }

    /// Waits for news: the names of files that were saved or deleted, and of new folders.
    pub async fn changed(&mut self) -> io::Result<Vec<OsString>> {
        let mut names = BTreeSet::new();
        while names.is_empty() {
            tokio::time::sleep(INTERVAL).await;
            for (folder, known) in &mut self.0 {
                let now = stamps(folder).unwrap_or_default();
                names.extend(known.keys().chain(now.keys()).filter(|name| known.get(*name) != now.get(*name)).cloned());
                *known = now;
            }
        }
        Ok(names.into_iter().collect())
    }
}

fn stamps(folder: &Path) -> io::Result<BTreeMap<OsString, Stamp>> {
    let stamped = |entry: std::fs::DirEntry| Some((entry.file_name(), portable::look(&entry.path()).ok()?.1));
    Ok(folder.read_dir()?.flatten().filter_map(stamped).collect())
}

/// There is no inotify, so none of these three can be made.
pub struct PathWatch(Infallible);
pub struct News(Infallible);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatchId(());

impl PathWatch {
    pub fn new() -> io::Result<PathWatch> {
        Err(io::Error::new(io::ErrorKind::Unsupported, crate::not_on_windows("inotify").to_string()))
    }

    pub fn news(&self) -> io::Result<News> {
        match self.0 {}
    }

    pub fn add(&self, _path: &Path, _changes: Changes) -> io::Result<WatchId> {
        match self.0 {}
    }

    pub fn remove(&self, _watch: WatchId) {}

    pub fn read(&self) -> io::Result<Vec<Change>> {
        match self.0 {}
    }
}

impl News {
    pub async fn arrived(&self) -> io::Result<()> {
        match self.0 {}
    }
}
