//! A tree of files as a job sees it.

use std::io::Write;
use std::path::PathBuf;

use brine_data::{Context, Error, ErrorKind, Result, error};
use serde::{Deserialize, Serialize};

use crate::Digest;

/// The `salt://` tree, on this host or on the master. Paths are relative and use `/`; one that would leave the
/// roots is simply not found. Within a job, the answer to a query does not change.
pub trait FileServer: Send + Sync {
    fn answer(&self, query: &Query) -> Result<Answer>;

    /// A file on this host with the contents that `find` described, fetched if need be. It is only for reading.
    fn fetch(&self, environment: &str, path: &str) -> Result<Option<PathBuf>>;

    /// Writes a file that is better not kept on this host to `sink`, and checks it on the way. False, with nothing
    /// written, for one that is to be fetched.
    fn stream(&self, _environment: &str, _path: &str, _sink: &mut dyn Write) -> Result<bool> {
        Ok(false)
    }

    /// In the order they are configured.
    fn environments(&self) -> Result<Vec<String>> {
        match self.answer(&Query::Environments)? {
            Answer::Environments(names) => Ok(names),
            _ => Err(mismatched()),
        }
    }

    fn find(&self, environment: &str, path: &str) -> Result<Option<FileInfo>> {
        match self.answer(&Query::file(environment, path))? {
            Answer::File(info) => Ok(info),
            _ => Err(mismatched()),
        }
    }

    /// Everything at any depth below `folder`, which is empty for the whole environment.
    fn list(&self, environment: &str, folder: &str) -> Result<Listing> {
        match self.answer(&Query::Folder { environment: environment.to_owned(), path: folder.to_owned() })? {
            Answer::Folder(listing) => Ok(listing),
            _ => Err(mismatched()),
        }
    }

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(info) = self.find(environment, path)? else { return Ok(None) };
        let local = self.fetch(environment, path)?.ok_or_else(|| superseded(path))?;
        let contents = std::fs::read(&local).context(|| format!("cannot read {}", local.display()))?;
        if Digest::of(&contents) == info.digest { Ok(Some(contents)) } else { Err(superseded(path)) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Query {
    Environments,
    File { environment: String, path: String },
    Folder { environment: String, path: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Environments(Vec<String>),
    File(Option<FileInfo>),
    Folder(Listing),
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

impl Query {
    pub fn file(environment: &str, path: &str) -> Query {
        Query::File { environment: environment.to_owned(), path: path.to_owned() }
    }
}

impl std::fmt::Display for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Query::Environments => f.write_str("the list of environments"),
            Query::File { environment, path } => write!(f, "{environment}:{path}"),
            Query::Folder { environment, path } => write!(f, "the list of files in {environment}:{path}/"),
        }
    }
}

pub(crate) fn superseded(what: impl std::fmt::Display) -> Error {
    error!("{what} changed while the job was running")
        .of_kind(ErrorKind::Superseded)
        .with_hint("run the job again: it never mixes two versions of a tree")
}

fn mismatched() -> Error {
    error!("the file server answered another question than it was asked")
}
