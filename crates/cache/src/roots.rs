//! From environments and paths to files: in folders on this host, or in git.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use brine_data::args::OneOrMany;
use brine_data::{Context, FromValue, Map, Result, glob};
use brine_system::portable;

use crate::git::{Blob, Mount, Refs, Remote};
use crate::listing::{Found, Ignored, beneath};
use crate::probe::Probes;
use crate::{Answer, Digest, FileInfo, Listing, Query};

/// The environment that stands for any other, and the part of its roots that the name replaces.
const ANY_ENVIRONMENT: &str = "__env__";

/// The first backend that has a file wins, and within it the first root.
#[derive(Clone, Default)]
pub struct Roots {
    backends: Vec<Backend>,
    ignored: Arc<Ignored>,
}

#[derive(Clone)]
pub enum Backend {
    Folders(Folders),
    Git(Arc<Remote>),
}

#[derive(Clone, PartialEq)]
pub struct Folders(Vec<(String, Vec<PathBuf>)>);

/// The roots at one moment: globs expanded, links followed and branches resolved, so that a root which is switched
/// later cannot change under a job.
#[derive(Default)]
pub(crate) struct Pinned {
    places: Vec<Place>,
    ignored: Arc<Ignored>,
}

enum Place {
    Folders(Folders),
    Git(Arc<Remote>, Result<Arc<Refs>>),
}

enum Root {
    Folder(PathBuf),
    Git(Mount),
}

pub(crate) enum Located {
    File(PathBuf),
    Blob(Blob),
}

impl Roots {
    pub fn new(backends: Vec<Backend>, ignored: Ignored) -> Roots {
        Roots { backends, ignored: Arc::new(ignored) }
    }

    pub(crate) fn without_git(&self) -> Roots {
        let folders = self.backends.iter().filter(|backend| matches!(backend, Backend::Folders(_)));
        Roots { backends: folders.cloned().collect(), ignored: self.ignored.clone() }
    }

    pub fn remotes(&self) -> impl Iterator<Item = &Arc<Remote>> {
        self.backends.iter().filter_map(|backend| match backend {
            Backend::Git(remote) => Some(remote),
            Backend::Folders(_) => None,
        })
    }

    /// For a job typed at `typed`. It may fetch, from all remotes at once.
    pub(crate) fn pinned(&self, typed: Instant) -> Pinned {
        if self.remotes().nth(1).is_some() {
            std::thread::scope(|scope| {
                for remote in self.remotes() {
                    // If no thread can be had, the remote is fetched below in its turn.
                    let _ = std::thread::Builder::new().spawn_scoped(scope, || remote.mirror.refs(typed));
                }
            });
        }
        let pin = |backend: &Backend| match backend {
            Backend::Folders(folders) => Place::Folders(folders.pinned()),
            Backend::Git(remote) => Place::Git(remote.clone(), remote.mirror.refs(typed)),
        };
        Pinned { places: self.backends.iter().map(pin).collect(), ignored: self.ignored.clone() }
    }
}

impl Folders {
    /// From `file_roots` or `pillar_roots`.
    pub fn new(setting: &Map) -> Result<Folders> {
        let environment = |(name, roots): (&_, &brine_data::Value)| {
            Ok((ToString::to_string(name), OneOrMany::from_value(roots.clone())?.0))
        };
        setting.iter().map(environment).collect::<Result<_>>().map(Folders)
    }

    fn pinned(&self) -> Folders {
        let pin = |roots: &Vec<PathBuf>| {
            roots.iter().flat_map(|root| expand(root)).map(|root| root.canonicalize().unwrap_or(root)).collect()
        };
        Folders(self.0.iter().map(|(name, roots)| (name.clone(), pin(roots))).collect())
    }

    pub fn of(&self, environment: &str) -> Vec<PathBuf> {
        let named = |wanted: &str| self.0.iter().find(|(name, _)| name == wanted).map(|(_, roots)| roots);
        if let Some(roots) = named(environment) {
            return roots.clone();
        }
        // The name becomes part of a path, so it has to be a single plain component.
        let plain =
            beneath(environment).is_some_and(|name| name == environment && !name.is_empty() && !name.contains('/'));
        let templates = named(ANY_ENVIRONMENT).filter(|_| plain).into_iter().flatten();
        templates.map(|root| root.to_string_lossy().replace(ANY_ENVIRONMENT, environment).into()).collect()
    }
}

impl Pinned {
    pub fn same_places(&self, other: &Pinned) -> bool {
        let same = |pair: (&Place, &Place)| match pair {
            (Place::Folders(own), Place::Folders(other)) => own == other,
            (Place::Git(_, own), Place::Git(_, other)) => own == other,
            _ => false,
        };
        self.places.len() == other.places.len() && self.places.iter().zip(&other.places).all(same)
    }

    pub fn observe(&self, query: &Query, probes: &mut Probes) -> Result<Answer> {
        Ok(match query {
            Query::Environments => Answer::Environments(self.environments()?),
            Query::File { environment, path } => {
                Answer::File(self.locate(environment, path, probes)?.map(|file| file.describe()).transpose()?)
            }
            Query::Folder { environment, path } => Answer::Folder(self.list(environment, path, probes)?),
        })
    }

    pub fn locate(&self, environment: &str, path: &str, probes: &mut Probes) -> Result<Option<Located>> {
        let Some(relative) = beneath(path).filter(|path| !path.is_empty() && !self.ignored.covers(path)) else {
            return Ok(None);
        };
        for root in self.roots_of(environment)? {
            let located = match root {
                Root::Folder(folder) => {
                    let file = folder.join(&relative);
                    let is_file = probes.look(&file).is_some_and(|(found, _)| found.is_file());
                    (is_file && is_spelt_rightly(&folder, &relative, probes)).then_some(Located::File(file))
                }
                Root::Git(mount) => mount.locate(&relative)?.map(Located::Blob),
            };
            if located.is_some() {
                return Ok(located);
            }
        }
        Ok(None)
    }

    fn environments(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for place in &self.places {
            let own = match place {
                Place::Folders(folders) => folders.0.iter().map(|(name, _)| name.clone()).collect(),
                Place::Git(remote, refs) => remote.environments(&*refs.clone()?),
            };
            for name in own {
                if name != ANY_ENVIRONMENT && !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        Ok(names)
    }

    fn list(&self, environment: &str, folder: &str, probes: &mut Probes) -> Result<Listing> {
        let Some(folder) = beneath(folder) else { return Ok(Listing::default()) };
        let mut found = Found::new(&self.ignored);
        for root in self.roots_of(environment)? {
            match root {
                Root::Folder(root) if !is_spelt_rightly(&root, &folder, probes) => {}
                Root::Folder(root) => found.add_from(&root, &folder, probes)?,
                Root::Git(mount) => mount.list(&folder, &mut found)?,
            }
        }
        Ok(found.into_listing())
    }

    fn roots_of(&self, environment: &str) -> Result<Vec<Root>> {
        let mut roots = Vec::new();
        for place in &self.places {
            match place {
                Place::Folders(folders) => roots.extend(folders.of(environment).into_iter().map(Root::Folder)),
                Place::Git(remote, refs) => roots.extend(remote.mount(&*refs.clone()?, environment)?.map(Root::Git)),
            }
        }
        Ok(roots)
    }
}

impl Located {
    pub fn path(self) -> Result<PathBuf> {
        match self {
            Located::File(path) => Ok(path),
            Located::Blob(blob) => blob.path(),
        }
    }

    fn describe(&self) -> Result<FileInfo> {
        let path = match self {
            Located::File(path) => path,
            Located::Blob(blob) => return blob.describe(),
        };
        let read = || -> std::io::Result<FileInfo> {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            Ok(FileInfo { digest: Digest::of_reader(file)?, size: metadata.len(), mode: portable::mode(&metadata) })
        };
        read().context(|| format!("cannot read {}", path.display()))
    }
}

/// Windows finds a file under other spellings too, which would get past `file_ignore_glob` and the like.
fn is_spelt_rightly(root: &Path, relative: &str, probes: &mut Probes) -> bool {
    let mut steps = Path::new(relative).ancestors().filter_map(|step| Some((step, step.parent()?)));
    !brine_system::WINDOWS
        || steps.all(|(step, above)| {
            // A change of spelling shows in the stamp of the folder.
            probes.look(&root.join(above));
            !portable::is_misspelt(&root.join(step))
        })
}

/// The folders that a root with wildcards stands for, in order of name.
fn expand(root: &Path) -> Vec<PathBuf> {
    let Some(pattern) = root.to_str().filter(|pattern| glob::is_pattern(pattern) && !root.exists()) else {
        return vec![root.to_owned()];
    };
    let options = ::glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
    ::glob::glob_with(pattern, options).into_iter().flatten().flatten().collect()
}
