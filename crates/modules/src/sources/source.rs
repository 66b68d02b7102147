//! Where a file comes from.

use std::fmt;
use std::path::{Path, PathBuf, is_separator};

use brine_cache::FileInfo;
use brine_data::{Context, Error, Result, bail, error};
use brine_system::fs::{self, Links};
use brine_system::{WINDOWS, portable};
use percent_encoding::percent_decode_str;

use super::{Download, Fetching, http};
use crate::Reader;

/// Prints without any password or token in the address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Tree { environment: String, path: String },
    Local(PathBuf),
    Remote(String),
}

impl Source {
    /// A `?saltenv=` in the address comes before `saltenv`, and that before the running state's environment.
    pub fn parse(job: &Reader, text: &str, saltenv: Option<String>) -> Result<Source> {
        let address = text.split_once("://").filter(|(scheme, _)| !scheme.contains('/') && !is_drive(scheme));
        let Some((scheme, rest)) = address else { return Ok(Source::Local(fs::expand_home(job.host(), text)?)) };
        match scheme.to_ascii_lowercase().as_str() {
            "salt" => {
                let (path, named) = split_environment(rest);
                Ok(Source::Tree { environment: job.environment(named.or(saltenv))?, path })
            }
            "file" => {
                let path = rest.strip_prefix("localhost/").map_or_else(|| rest.to_owned(), |path| format!("/{path}"));
                // `file:///C:/a` has a slash before the drive.
                let on_drive = path.strip_prefix('/').filter(|rest| WINDOWS && Path::new(rest).is_absolute());
                Ok(Source::Local(on_drive.unwrap_or(&path).into()))
            }
            "http" | "https" => Ok(Source::Remote(text.to_owned())),
            _ => bail!("brine cannot fetch from {scheme}://; use salt://, file://, http://, https:// or a path"),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Source::Remote(_))
    }

    /// The last part of the path, without any query.
    pub fn file_name(&self) -> String {
        let last =
            |path: &str| path.trim_end_matches(is_separator).rsplit(is_separator).next().unwrap_or("").to_owned();
        let name: String = match self {
            Source::Tree { path, .. } => last(path),
            Source::Local(path) => last(&path.to_string_lossy()),
            Source::Remote(url) => {
                let shown = http::shown(url);
                percent_decode_str(&last(shown.split(['?', '#']).next().unwrap_or(&shown))).decode_utf8_lossy().into()
            }
        };
        // It becomes the name of a copy, which must not lead to another folder, a stream or a device.
        if portable::is_plain_name(&name) {
            return name;
        }
        format!("_{}", name.trim_end_matches(['.', ' ']).replace(['\\', ':', '*', '?', '"', '<', '>', '|'], "_"))
    }

    /// What the tree says of this file. Other sources have no such record.
    pub fn info(&self, job: &Reader) -> Result<Option<FileInfo>> {
        let Source::Tree { environment, path } = self else { return Ok(None) };
        job.files().find(environment, path)
    }

    /// Whether there is a file, or in the tree or on this host a directory.
    pub fn exists(&self, job: &Reader, fetching: &Fetching) -> Result<bool> {
        match self {
            Source::Tree { environment, path } => {
                Ok(self.info(job)?.is_some() || job.files().list(environment, path)?.folders.contains(path))
            }
            Source::Local(path) => {
                job.untracked("a local file");
                Ok(fs::status(path, Links::Follow)?.is_some())
            }
            Source::Remote(url) => Download::of(job, url).is_offered(job, fetching),
        }
    }

    /// A file on this host with the contents, only for reading. It has passed the checksum, if there is one.
    pub fn fetch(&self, job: &Reader, fetching: &Fetching) -> Result<PathBuf> {
        self.fetch_if_exists(job, fetching)?.ok_or_else(|| self.not_found())
    }

    /// A server's refusal is an error, also for "not found": it has more to say.
    pub fn fetch_if_exists(&self, job: &Reader, fetching: &Fetching) -> Result<Option<PathBuf>> {
        match self {
            Source::Tree { environment, path } => job.files().fetch(environment, path),
            Source::Local(path) if self.exists(job, fetching)? => {
                if path.is_dir() {
                    bail!("the source {self} is a directory");
                }
                if let Some(checksum) = &fetching.checksum {
                    checksum.verify(path, self)?;
                }
                Ok(Some(path.clone()))
            }
            Source::Local(_) => Ok(None),
            Source::Remote(url) => Download::of(job, url).fetch(job, fetching).map(Some),
        }
    }

    pub fn read(&self, job: &Reader, fetching: &Fetching) -> Result<Vec<u8>> {
        self.read_if_exists(job, fetching)?.ok_or_else(|| self.not_found())
    }

    pub fn read_if_exists(&self, job: &Reader, fetching: &Fetching) -> Result<Option<Vec<u8>>> {
        match self {
            Source::Tree { environment, path } => job.files().read(environment, path),
            _ => self.fetch_if_exists(job, fetching)?.map_or(Ok(None), |local| fs::read_if_exists(&local)),
        }
    }

    /// Opens what [`Source::fetch`] gave. Links in the tree are its author's business; others must be safe to follow.
    pub fn open(&self, fetched: &Path) -> Result<std::fs::File> {
        match self {
            Source::Local(_) => fs::open(fetched)?.ok_or_else(|| self.not_found()),
            _ => std::fs::File::open(fetched).context(|| format!("cannot read {self}")),
        }
    }

    pub fn not_found(&self) -> Error {
        match self {
            Source::Tree { environment, .. } => error!("the source {self} is not in the environment '{environment}'"),
            _ => error!("the source {self} does not exist"),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Tree { path, .. } => write!(f, "salt://{path}"),
            Source::Local(path) => path.display().fmt(f),
            Source::Remote(url) => f.write_str(&http::shown(url)),
        }
    }
}

fn is_drive(scheme: &str) -> bool {
    WINDOWS && scheme.len() == 1
}

/// The path, without the doubled and trailing slashes that templates leave, and the environment that it names.
fn split_environment(address: &str) -> (String, Option<String>) {
    let (path, environment) = match address.split_once("?saltenv=") {
        Some((path, environment)) => (path, Some(environment.to_owned())),
        // Salt dropped `?env=` long ago, and ignores it.
        None => (address.split_once("?env=").map_or(address, |(path, _)| path), None),
    };
    let parts: Vec<&str> = path.trim_start_matches('|').split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    (parts.join("/"), environment.filter(|name| !name.is_empty()))
}
