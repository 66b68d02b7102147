//! Gathering what is below a folder, from one root after another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use brine_data::regex::{Flags, Regex};
use brine_data::{Context, Result, glob};
use brine_system::portable;

use crate::Listing;
use crate::probe::Probes;

/// What `file_ignore_glob` and `file_ignore_regex` hide.
#[derive(Default)]
pub struct Ignored {
    globs: Vec<String>,
    patterns: Vec<Regex>,
}

impl Ignored {
    pub fn new(globs: Vec<String>, patterns: &[String]) -> Result<Ignored> {
        let compile = |pattern: &String| Regex::new(pattern, Flags::default());
        Ok(Ignored { globs, patterns: patterns.iter().map(compile).collect::<Result<_>>()? })
    }

    pub(crate) fn covers(&self, relative: &str) -> bool {
        if self.globs.is_empty() && self.patterns.is_empty() {
            return false;
        }
        // Patterns such as `/\.git($|/)` are meant for the top of the tree too.
        [relative.to_owned(), format!("/{relative}")].iter().any(|path| {
            self.globs.iter().any(|pattern| glob::matches(pattern, path))
                || self.patterns.iter().any(|pattern| !matches!(pattern.search(path), Ok(None)))
        })
    }
}

pub(crate) struct Found<'a> {
    ignored: &'a Ignored,
    files: BTreeSet<String>,
    folders: BTreeSet<String>,
    links: BTreeMap<String, String>,
}

impl Found<'_> {
    pub fn new(ignored: &Ignored) -> Found<'_> {
        Found { ignored, files: BTreeSet::new(), folders: BTreeSet::new(), links: BTreeMap::new() }
    }

    pub fn ignores(&self, relative: &str) -> bool {
        self.ignored.covers(relative)
    }

    pub fn add_file(&mut self, relative: String) {
        self.files.insert(relative);
    }

    pub fn add_folder(&mut self, relative: &str) {
        if !relative.is_empty() {
            self.folders.insert(relative.to_owned());
        }
    }

    pub fn add_link(&mut self, relative: &str, target: String) {
        self.links.entry(relative.to_owned()).or_insert(target);
    }

    /// Adds all that is below `relative` in a folder on this host.
    pub fn add_from(&mut self, root: &Path, relative: &str, probes: &mut Probes) -> Result<()> {
        self.enter(&root.join(relative), relative, probes, &mut Vec::new())
    }

    pub fn into_listing(self) -> Listing {
        let Found { files, folders, links, .. } = self;
        Listing { files: Vec::from_iter(files), folders: Vec::from_iter(folders), links: Vec::from_iter(links) }
    }

    /// `above` holds device and inode of the folders above, to end a loop of links.
    fn enter(&mut self, folder: &Path, relative: &str, probes: &mut Probes, above: &mut Vec<(u64, u64)>) -> Result<()> {
        let Some((_, stamp)) = probes.look(folder).filter(|(found, _)| found.is_dir()) else { return Ok(()) };
        let identity = (stamp.device, stamp.inode);
        if above.contains(&identity) {
            return Ok(());
        }
        self.add_folder(relative);
        above.push(identity);
        let listing = || format!("cannot list {}", folder.display());
        for entry in folder.read_dir().context(listing)? {
            let entry = entry.context(listing)?;
            // A name that is not UTF-8 cannot be asked for, so it is not offered.
            let Ok(name) = entry.file_name().into_string() else { continue };
            let (path, child) = (entry.path(), joined(relative, &name));
            if self.ignores(&child) {
                continue;
            }
            let mut kind = entry.file_type().context(listing)?;
            if kind.is_symlink() {
                let target = path.read_link().context(|| format!("cannot read the link {}", path.display()))?;
                self.add_link(&child, target.to_string_lossy().into_owned());
                kind = probes.look(&path).map_or(kind, |(found, _)| found.file_type());
            }
            if kind.is_dir() {
                self.enter(&path, &child, probes, above)?;
            } else if kind.is_file() {
                self.add_file(child);
            }
        }
        above.pop();
        Ok(())
    }
}

/// `path` in its plain form, or `None` if it could lead out of a root.
pub(crate) fn beneath(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains('\0') {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name if !portable::is_plain_name(name) => return None,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// Either may be empty.
pub(crate) fn joined(folder: &str, rest: &str) -> String {
    if folder.is_empty() || rest.is_empty() { [folder, rest].concat() } else { format!("{folder}/{rest}") }
}
