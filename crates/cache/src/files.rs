//! A tree of files as a job sees it.

use std::path::PathBuf;

use brine_data::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::Digest;

/// The `salt://` tree, on this host or on the master. Paths are relative and use `/`; one that would leave the
/// roots is simply not found. Within a job, the answer for a path does not change.
pub trait FileServer: Send + Sync {
    /// In the order they are configured.
    fn environments(&self) -> Result<Vec<String>>;

    fn find(&self, environment: &str, path: &str) -> Result<Option<FileInfo>>;

    /// Everything at any depth below `folder`, which is empty for the whole environment.
    fn list(&self, environment: &str, folder: &str) -> Result<Listing>;

    /// A file on this host with the contents that `find` described, fetched if need be. It is only for reading.
    fn fetch(&self, environment: &str, path: &str) -> Result<Option<PathBuf>>;

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(local) = self.fetch(environment, path)? else { return Ok(None) };
        std::fs::read(&local).map(Some).context(|| format!("cannot read {}", local.display()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileInfo {
    pub digest: Digest,
    pub size: u64,
    /// The permission bits, for `mode: keep`.
    pub mode: u32,
}

/// Paths from the root of the environment, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Links to files are among them.
    pub files: Vec<String>,
    /// The listed folder is among them if it exists, unless it is the root.
    pub folders: Vec<String>,
    /// Each symbolic link with its target.
    pub links: Vec<(String, String)>,
}

/// A moment in the life of a master's trees. Equal revisions mean that nothing a job has read has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// Drawn at random when the master starts.
    pub epoch: u64,
    pub number: u64,
    /// When it was taken, in nanoseconds on the master's clock.
    pub taken: i64,
}
