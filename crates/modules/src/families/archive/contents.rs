//! Where the entries of an archive would land, and the refusal of those that would land outside the target.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use brine_data::{Context, Error, Map, Result, Value, error, map};
use brine_system::portable;

use super::members::{Format, Kind, Member};
use crate::families::file::encoding::{Encoding, Unencodable};

/// The entries that are left once `strip` leading parts are taken off each name.
pub(super) struct Contents {
    pub format: Format,
    pub strip: usize,
    pub members: Vec<Member>,
}

/// The names by kind, as Salt lists them. Those of directories end in a slash.
#[derive(Default)]
pub(super) struct Summary {
    pub dirs: BTreeSet<String>,
    pub files: BTreeSet<String>,
    pub links: BTreeSet<String>,
}

/// `name` without its first `count` parts, or `None` if nothing is left.
pub(super) fn stripped(name: &str, count: usize) -> Option<&str> {
    name.splitn(count.saturating_add(1), '/').nth(count).filter(|rest| !rest.is_empty())
}

/// The path below the target, which is empty for the target itself.
pub(super) fn relative(name: &str) -> Result<PathBuf> {
    if name.starts_with('/') || name.split('/').any(|part| part == "..") {
        return Err(escape(name));
    }
    let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if !parts.iter().all(|part| portable::is_plain_name(part)) {
        return Err(escape(name));
    }
    Ok(portable::path_from_bytes(Encoding::Utf8.encode(&parts.join("/"), Unencodable::Strict)?))
}

fn escape(name: &str) -> Error {
    error!("refusing the archive: its entry '{name}' would land outside the target")
}

/// An error if the links that exist now would lead `path` out of `root`. The last part of `path` does not count.
pub(super) fn confine(root: &Path, path: &Path) -> Result<()> {
    let real = |path: &Path| path.canonicalize().context(|| format!("cannot follow {}", path.display()));
    let mut above = path.ancestors().skip(1).take_while(|above| above.starts_with(root));
    match above.find(|above| above.symlink_metadata().is_ok()) {
        Some(existing) if !real(existing)?.starts_with(real(root)?) => {
            Err(escape(&path.strip_prefix(root).unwrap_or(path).to_string_lossy()))
        }
        _ => Ok(()),
    }
}

impl Contents {
    /// Each entry with its path below the target. It is an error if one leads out, by its name or through a link.
    pub fn placed(&self) -> Result<Vec<(PathBuf, &Member)>> {
        let (mut placed, mut files) = (Vec::new(), HashSet::new());
        for member in &self.members {
            let Some(name) = stripped(&member.name, self.strip) else { continue };
            let path = relative(name)?;
            match &member.kind {
                Kind::Directory => {}
                _ if path.as_os_str().is_empty() => return Err(escape(name)),
                Kind::HardLink(original) if !files.contains(&self.original(original)?) => {
                    return Err(error!(
                        "refusing the archive: '{name}' is a hard link to a file that it does not hold"
                    ));
                }
                Kind::File | Kind::HardLink(_) => drop(files.insert(path.clone())),
                _ => {}
            }
            placed.push((path, member));
        }
        let links: HashSet<&Path> =
            placed.iter().filter(|(_, member)| member.kind == Kind::Link).map(|(path, _)| &**path).collect();
        let through_link = |(path, member): &&(PathBuf, &Member)| {
            path.ancestors().skip(usize::from(member.kind == Kind::Link)).any(|above| links.contains(above))
        };
        if let Some((_, member)) = placed.iter().find(through_link) {
            return Err(error!("refusing the archive: its entry '{}' would be written through a link", member.name));
        }
        Ok(placed)
    }

    /// The path of the file that a hard link names.
    pub fn original(&self, name: &str) -> Result<PathBuf> {
        relative(stripped(name, self.strip).unwrap_or_default())
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        for member in &self.members {
            let Some(name) = stripped(&member.name, self.strip) else { continue };
            let names = match member.kind {
                Kind::Directory => &mut summary.dirs,
                Kind::Link => &mut summary.links,
                _ => &mut summary.files,
            };
            names.insert(name.to_owned());
            // Zip files often have no entries for their directories.
            if let (Format::Zip, Some((folder, _))) = (self.format, name.rsplit_once('/')) {
                summary.dirs.insert(format!("{folder}/"));
            }
        }
        summary
    }
}

impl Summary {
    pub fn all(&self) -> BTreeSet<&String> {
        self.dirs.iter().chain(&self.files).chain(&self.links).collect()
    }

    /// Those that have entries, and the one that holds everything even if it has none.
    pub fn top_dirs(&self) -> BTreeSet<String> {
        let mut tops: BTreeSet<String> =
            self.dirs.iter().filter(|name| name.matches('/').count() == 1).cloned().collect();
        let all = self.all();
        let first = all.first().and_then(|name| name.split_inclusive('/').next()).filter(|top| top.ends_with('/'));
        tops.extend(first.filter(|top| all.iter().all(|name| name.starts_with(top))).map(String::from));
        tops
    }

    pub fn top_files(&self) -> impl Iterator<Item = &String> {
        self.files.iter().filter(|name| !name.contains('/'))
    }

    pub fn top_links(&self) -> impl Iterator<Item = &String> {
        self.links.iter().filter(|name| !name.contains('/'))
    }

    pub fn to_map(&self) -> Map {
        map! {
            "dirs" => Value::from_iter(&self.dirs), "files" => Value::from_iter(&self.files),
            "links" => Value::from_iter(&self.links), "top_level_dirs" => Value::from_iter(self.top_dirs()),
            "top_level_files" => Value::from_iter(self.top_files()), "top_level_links" => Value::from_iter(self.top_links()),
        }
    }
}
