//! The files of one commit, as a root of an environment.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use brine_data::Result;

use super::Mirror;
use crate::FileInfo;
use crate::listing::{Found, beneath, joined};

/// As many as the kernel follows in one path.
const MOST_LINKS: usize = 40;

/// By path from the top of the repository.
pub(super) struct Entries(BTreeMap<String, Entry>);

enum Entry {
    Folder,
    File { id: String, mode: u32 },
    Link { id: String },
}

/// The folder `root` of a commit, shown at `mountpoint`. Both are plain relative paths.
pub(crate) struct Mount {
    pub(super) mirror: Arc<Mirror>,
    pub(super) commit: String,
    pub(super) root: String,
    pub(super) mountpoint: String,
}

pub(crate) struct Blob {
    mirror: Arc<Mirror>,
    id: String,
    mode: u32,
}

impl Entries {
    /// From `git ls-tree -r -t -z`. Submodules and names that are not UTF-8 are left out.
    pub fn parse(listing: &[u8]) -> Entries {
        let entry = |record: &[u8]| {
            let (facts, path) = str::from_utf8(record).ok()?.split_once('\t')?;
            let id = facts.rsplit(' ').next()?.to_owned();
            let entry = match facts.split(' ').next()? {
                "040000" => Entry::Folder,
                "120000" => Entry::Link { id },
                "100755" => Entry::File { id, mode: 0o755 },
                "160000" => return None,
                _ => Entry::File { id, mode: 0o644 },
            };
            Some((path.to_owned(), entry))
        };
        Entries(listing.split(|byte| *byte == 0).filter_map(entry).collect())
    }

    /// What is directly in `folder`, by name.
    fn children<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let below =
            self.0.range(prefix.clone()..).map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)));
        below.filter(|(name, _)| !name.contains('/'))
    }
}

impl Mount {
    pub fn locate(&self, path: &str) -> Result<Option<Blob>> {
        let Some(inner) = below(path, &self.mountpoint) else { return Ok(None) };
        let entries = self.mirror.entries(&self.commit)?;
        let real = self.resolve(&entries, &joined(&self.root, inner))?;
        Ok(match real.and_then(|real| entries.0.get(&real)) {
            Some(Entry::File { id, mode }) => Some(Blob { mirror: self.mirror.clone(), id: id.clone(), mode: *mode }),
            _ => None,
        })
    }

    pub fn list(&self, folder: &str, found: &mut Found<'_>) -> Result<()> {
        let start = match (below(folder, &self.mountpoint), below(&self.mountpoint, folder)) {
            (Some(_), _) => folder,
            (None, Some(_)) => {
                let above = self.mountpoint.match_indices('/').map(|(end, _)| &self.mountpoint[..end]);
                above.filter(|parent| parent.len() >= folder.len()).for_each(|parent| found.add_folder(parent));
                &self.mountpoint
            }
            (None, None) => return Ok(()),
        };
        let inner = joined(&self.root, below(start, &self.mountpoint).unwrap_or_default());
        let entries = self.mirror.entries(&self.commit)?;
        match self.resolve(&entries, &inner)? {
            Some(real) if real.is_empty() || matches!(entries.0.get(&real), Some(Entry::Folder)) => {
                self.walk(&entries, &mut vec![real], start, found)
            }
            _ => Ok(()),
        }
    }

    /// Lists the last of `ancestors`. The others end a loop of links.
    fn walk(&self, entries: &Entries, ancestors: &mut Vec<String>, shown: &str, found: &mut Found<'_>) -> Result<()> {
        found.add_folder(shown);
        let folder = ancestors.last().cloned().unwrap_or_default();
        for (name, entry) in entries.children(&folder) {
            let (mut real, shown) = (Some(joined(&folder, name)), joined(shown, name));
            if found.ignores(&shown) {
                continue;
            }
            if let Entry::Link { id } = entry {
                found.add_link(&shown, self.link_target(id)?);
                real = self.resolve(entries, &joined(&folder, name))?;
            }
            match real.and_then(|real| entries.0.get_key_value(&real)) {
                Some((_, Entry::File { .. })) => found.add_file(shown),
                Some((real, Entry::Folder)) if !ancestors.contains(real) => {
                    ancestors.push(real.clone());
                    self.walk(entries, ancestors, &shown, found)?;
                    ancestors.pop();
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `path` with its links followed, or `None` if they lead out of the repository or in a circle.
    fn resolve(&self, entries: &Entries, path: &str) -> Result<Option<String>> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let mut ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
            let first_link = ends.find_map(|end| match entries.0.get(&path[..end]) {
                Some(Entry::Link { id }) => Some((end, id)),
                _ => None,
            });
            let Some((end, id)) = first_link else { return Ok(Some(path)) };
            let (link, rest) = path.split_at(end);
            let (parent, target) = (link.rsplit_once('/').map_or("", |(parent, _)| parent), self.link_target(id)?);
            match beneath(&(joined(parent, &target) + rest)) {
                Some(followed) if !target.starts_with('/') => path = followed,
                _ => break,
            }
        }
        Ok(None)
    }

    fn link_target(&self, id: &str) -> Result<String> {
        let mut target = Vec::new();
        self.mirror.copy(id, &mut target)?;
        Ok(String::from_utf8_lossy(&target).into_owned())
    }
}

impl Blob {
    pub fn describe(&self) -> Result<FileInfo> {
        let (digest, size) = self.mirror.describe(&self.id)?;
        Ok(FileInfo { digest, size, mode: self.mode })
    }

    /// A file in the cache with the blob's contents.
    pub fn path(&self) -> Result<PathBuf> {
        let (blobs, digest) = (&self.mirror.blobs, self.describe()?.digest);
        match blobs.verified_path(digest) {
            Some(path) => Ok(path),
            None => blobs.store_with(digest, |file| self.mirror.copy(&self.id, file).map(drop)),
        }
    }

    /// For a reader that checks the contents itself.
    pub fn unverified_path(&self) -> Result<PathBuf> {
        self.mirror.blobs.unverified_path(self.describe()?.digest).map_or_else(|| self.path(), Ok)
    }
}

/// What `path` adds to `folder`, if it is that folder or in it.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}
