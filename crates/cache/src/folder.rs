//! The cache's folder: private, bounded in size, and never needed.

use std::fs::{File, Metadata};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use brine_data::{Context, Result};
use brine_system::private;

use crate::Digest;

/// The number is the format of what is inside. A later format takes another folder and starts empty.
const NAME: &str = "brine-1";

/// What a file takes on disk at the least.
const BLOCK: u64 = 4096;

pub struct Folder {
    root: PathBuf,
    /// Bytes written since the last trim.
    grown: AtomicU64,
    /// Bytes that the last trim left free, so that a master does not list its whole cache for each minion.
    room: AtomicU64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub files: u64,
    pub bytes: u64,
}

impl Folder {
    pub fn within(cache_dir: &std::path::Path) -> Folder {
        Folder { root: cache_dir.join(NAME), grown: AtomicU64::new(0), room: AtomicU64::new(0) }
    }

    pub fn root(&self) -> &std::path::Path {
        &self.root
    }

    pub fn usage(&self) -> Usage {
        let files = self.files();
        Usage { files: files.len() as u64, bytes: files.iter().map(|(_, metadata)| size(metadata)).sum() }
    }

    pub fn clear(&self) -> Result<()> {
        match std::fs::remove_dir_all(&self.root) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.context(|| format!("cannot remove {}", self.root.display())),
        }
    }

    /// If what was written may not fit, removes the files used longest ago until the rest fit in `limit` bytes.
    pub fn trim(&self, limit: u64) {
        if self.grown.load(Ordering::Relaxed) <= self.room.load(Ordering::Relaxed) {
            return;
        }
        self.grown.store(0, Ordering::Relaxed);
        let mut files = self.files();
        files.sort_by_key(|(_, metadata)| std::cmp::Reverse(last_use(metadata)));
        let mut kept = 0;
        for (path, metadata) in files {
            if kept + size(&metadata) <= limit {
                kept += size(&metadata);
            } else if let Err(error) = std::fs::remove_file(&path) {
                tracing::debug!("cannot remove {}: {error}", path.display());
            }
        }
        self.room.store(limit - kept, Ordering::Relaxed);
    }

    pub(crate) fn path(&self, shelf: &str, name: Digest) -> PathBuf {
        self.root.join(shelf).join(name.to_string())
    }

    /// A failure only costs the next job some time, so it is logged and no more.
    pub(crate) fn keep(&self, shelf: &str, name: Digest, contents: &[u8]) {
        if let Err(error) = self.write_with(shelf, name, |file| file.write_all(contents).context(|| "cannot write")) {
            tracing::debug!("not cached: {error}");
        }
    }

    pub(crate) fn write_with(
        &self,
        shelf: &str,
        name: Digest,
        fill: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<PathBuf> {
        let (shelf, path) = (self.root.join(shelf), self.path(shelf, name));
        let writing = || format!("cannot write to the cache in {}", shelf.display());
        let mut draft = match tempfile::NamedTempFile::new_in(&shelf) {
            Ok(draft) => draft,
            Err(_) => {
                private::create_dir(&self.root).and_then(|()| private::create_dir(&shelf))?;
                tempfile::NamedTempFile::new_in(&shelf).context(writing)?
            }
        };
        fill(draft.as_file_mut())?;
        let written = draft.persist(&path).context(writing)?.metadata().context(writing)?;
        self.grown.fetch_add(size(&written), Ordering::Relaxed);
        Ok(path)
    }

    fn files(&self) -> Vec<(PathBuf, Metadata)> {
        let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
        let files = entries(self.root.clone()).flat_map(|shelf| entries(shelf.path()));
        files.filter_map(|file| Some((file.path(), file.metadata().ok()?))).collect()
    }
}

fn size(metadata: &Metadata) -> u64 {
    metadata.len().next_multiple_of(BLOCK)
}

fn last_use(metadata: &Metadata) -> Option<SystemTime> {
    metadata.accessed().ok().max(metadata.modified().ok())
}
