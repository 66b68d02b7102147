//! `file_roots` or `pillar_roots`: from environments and paths to files on this host.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::regex::{Flags, Regex};
use brine_data::{Context, FromValue, Map, Result, glob};

use crate::probe::Probes;
use crate::{Answer, Digest, FileInfo, Listing, Query};

/// The environment that stands for any other, and the part of its roots that the name replaces.
const ANY_ENVIRONMENT: &str = "__env__";

#[derive(Clone, Default)]
pub struct Roots {
    /// Within an environment, the first root that has a file wins.
    environments: Vec<(String, Vec<PathBuf>)>,
    ignored_globs: Vec<String>,
    ignored_patterns: Vec<Regex>,
}

impl Roots {
    pub fn new(setting: &Map) -> Result<Roots> {
        let mut environments = Vec::new();
        for (name, roots) in setting {
            environments.push((name.to_string(), OneOrMany::from_value(roots.clone())?.0));
        }
        Ok(Roots { environments, ..Roots::default() })
    }

    /// Hides what `file_ignore_glob` and `file_ignore_regex` match.
    pub fn ignoring(self, globs: Vec<String>, patterns: &[String]) -> Result<Roots> {
        let compile = |pattern: &String| Regex::new(pattern, Flags::default());
        Ok(Roots {
            ignored_globs: globs,
            ignored_patterns: patterns.iter().map(compile).collect::<Result<_>>()?,
            ..self
        })
    }

    /// The roots as they are now, with globs expanded and links followed, so that a root which is switched later
    /// cannot change under a job.
    pub(crate) fn pinned(&self) -> Roots {
        let pin = |roots: &Vec<PathBuf>| {
            roots.iter().flat_map(|root| expand(root)).map(|root| root.canonicalize().unwrap_or(root)).collect()
        };
        let environments = self.environments.iter().map(|(name, roots)| (name.clone(), pin(roots))).collect();
        Roots { environments, ..self.clone() }
    }

    pub(crate) fn same_places(&self, other: &Roots) -> bool {
        self.environments == other.environments
    }

    pub(crate) fn observe(&self, query: &Query, probes: &mut Probes) -> Result<Answer> {
        Ok(match query {
            Query::Environments => {
                let names = self.environments.iter().map(|(name, _)| name.clone());
                Answer::Environments(names.filter(|name| name != ANY_ENVIRONMENT).collect())
            }
            Query::File { environment, path } => {
                Answer::File(self.locate(environment, path, probes).map(|file| describe(&file)).transpose()?)
            }
            Query::Folder { environment, path } => Answer::Folder(self.list(environment, path, probes)?),
        })
    }

    pub(crate) fn locate(&self, environment: &str, path: &str, probes: &mut Probes) -> Option<PathBuf> {
        let relative = beneath(path).filter(|relative| !relative.is_empty() && !self.ignores(relative))?;
        let mut candidates = self.roots_of(environment).into_iter().map(|root| root.join(&relative));
        candidates.find(|file| probes.look(file).is_some_and(|metadata| metadata.is_file()))
    }

    fn roots_of(&self, environment: &str) -> Vec<PathBuf> {
        let named = |wanted: &str| self.environments.iter().find(|(name, _)| name == wanted).map(|(_, roots)| roots);
        if let Some(roots) = named(environment) {
            return roots.clone();
        }
        // The name becomes part of a path, so it has to be a single plain component.
        let plain =
            beneath(environment).is_some_and(|name| name == environment && !name.is_empty() && !name.contains('/'));
        let templates = named(ANY_ENVIRONMENT).filter(|_| plain).into_iter().flatten();
        templates.map(|root| root.to_string_lossy().replace(ANY_ENVIRONMENT, environment).into()).collect()
    }

    fn ignores(&self, relative: &str) -> bool {
        if self.ignored_globs.is_empty() && self.ignored_patterns.is_empty() {
            return false;
        }
        // Patterns such as `/\.git($|/)` are meant for the top of the tree too.
        [relative.to_owned(), format!("/{relative}")].iter().any(|path| {
            self.ignored_globs.iter().any(|pattern| glob::matches(pattern, path))
                || self.ignored_patterns.iter().any(|pattern| !matches!(pattern.search(path), Ok(None)))
        })
    }

    fn list(&self, environment: &str, folder: &str, probes: &mut Probes) -> Result<Listing> {
        let Some(folder) = beneath(folder) else { return Ok(Listing::default()) };
        let mut walk = Walk { roots: self, probes, found: Found::default(), ancestors: Vec::new() };
        for root in self.roots_of(environment) {
            walk.enter(&root.join(&folder), &folder)?;
        }
        let Found { files, folders, links } = walk.found;
        Ok(Listing { files: Vec::from_iter(files), folders: Vec::from_iter(folders), links: Vec::from_iter(links) })
    }
}

#[derive(Default)]
struct Found {
    files: BTreeSet<String>,
    folders: BTreeSet<String>,
    links: BTreeMap<String, String>,
}

struct Walk<'a> {
    roots: &'a Roots,
    probes: &'a mut Probes,
    found: Found,
    /// Device and inode of the folders above, to end a loop of links.
    ancestors: Vec<(u64, u64)>,
}

impl Walk<'_> {
    fn enter(&mut self, folder: &Path, relative: &str) -> Result<()> {
        let Some(metadata) = self.probes.look(folder).filter(|metadata| metadata.is_dir()) else { return Ok(()) };
        let identity = (metadata.dev(), metadata.ino());
        if self.ancestors.contains(&identity) {
            return Ok(());
        }
        if !relative.is_empty() {
            self.found.folders.insert(relative.to_owned());
        }
        self.ancestors.push(identity);
        let listing = || format!("cannot list {}", folder.display());
        for entry in folder.read_dir().context(listing)? {
            let entry = entry.context(listing)?;
            // A name that is not UTF-8 cannot be asked for, so it is not offered.
            let Ok(name) = entry.file_name().into_string() else { continue };
            let child = if relative.is_empty() { name } else { format!("{relative}/{name}") };
            if !self.roots.ignores(&child) {
                self.visit(&entry.path(), entry.file_type().context(listing)?, child)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    fn visit(&mut self, path: &Path, mut kind: std::fs::FileType, relative: String) -> Result<()> {
        if kind.is_symlink() {
            let target = path.read_link().context(|| format!("cannot read the link {}", path.display()))?;
            self.found.links.entry(relative.clone()).or_insert_with(|| target.to_string_lossy().into_owned());
            kind = self.probes.look(path).map_or(kind, |metadata| metadata.file_type());
        }
        if kind.is_dir() {
            self.enter(path, &relative)?;
        } else if kind.is_file() {
            self.found.files.insert(relative);
        }
        Ok(())
    }
}

/// `path` in its plain form, or `None` if it could lead out of a root.
fn beneath(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains('\0') {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// The folders that a root with wildcards stands for, in order of name.
fn expand(root: &Path) -> Vec<PathBuf> {
    let Some(pattern) = root.to_str().filter(|pattern| glob::is_pattern(pattern) && !root.exists()) else {
        return vec![root.to_owned()];
    };
    let options = ::glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
    ::glob::glob_with(pattern, options).into_iter().flatten().flatten().collect()
}

fn describe(path: &Path) -> Result<FileInfo> {
    let read = || -> std::io::Result<FileInfo> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(FileInfo { digest: Digest::of_reader(file)?, size: metadata.len(), mode: metadata.mode() & 0o7777 })
    };
    read().context(|| format!("cannot read {}", path.display()))
}
