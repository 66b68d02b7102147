//! `clean`: finding what no state accounts for in a directory.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brine_data::{Result, Value, bail};
use brine_system::fs;

use crate::Reader;
use crate::families::file::paths::{self, Patterns};

#[derive(Default)]
pub(super) struct Keep {
    /// With all their parents.
    paths: HashSet<PathBuf>,
    /// With everything in them.
    trees: HashSet<PathBuf>,
}

impl Keep {
    /// What the file states that the running one requires manage in `root`.
    pub fn required(job: &Reader, root: &Path) -> Result<Keep> {
        let mut keep = Keep::default();
        let entry = |key: &str| job.scope().state.as_ref().and_then(|state| state.get(key));
        let Some(required) = entry("__required__").and_then(Value::as_list) else {
            // Guessing here would delete managed files.
            if entry("require").is_some_and(Value::is_truthy) {
                bail!("cannot clean {}: the states that this one requires are not known", root.display());
            }
            return Ok(keep);
        };
        for low in required.iter().filter_map(Value::as_map) {
            let text = |key: &str| low.get(key).and_then(Value::as_str).unwrap_or_default();
            let path = paths::comparable(&paths::expand(job, text("name"))?);
            if text("state") != "file" || !path.starts_with(paths::comparable(root)) {
                continue;
            }
            if text("fun") == "recurse" {
                super::recurse::paths_managed_by(job, low)?.iter().for_each(|managed| keep.add(managed));
            } else {
                keep.trees.insert(path.clone());
            }
            keep.add(&path);
        }
        Ok(keep)
    }

    pub fn add(&mut self, path: &Path) {
        for part in paths::comparable(path).ancestors() {
            if !self.paths.insert(part.to_owned()) {
                break;
            }
        }
    }

    /// What is to be removed from `root`. A directory that goes stands for all that is in it.
    pub fn strays(mut self, root: &Path, excluded: &Patterns) -> Result<Vec<PathBuf>> {
        if paths::comparable(root).parent().is_none() {
            bail!("refusing to clean the root directory");
        }
        let entries = if root.is_dir() { fs::walk(root, None)? } else { Vec::new() };
        for entry in &entries {
            let relative = entry.path.strip_prefix(root).unwrap_or(&entry.path).to_string_lossy();
            if excluded.matches(&relative)? {
                self.add(&entry.path);
            }
        }
        let mut strays: Vec<PathBuf> = Vec::new();
        for entry in entries {
            let normal = paths::comparable(&entry.path);
            let kept = self.paths.contains(&normal) || normal.ancestors().any(|above| self.trees.contains(above));
            if !kept && !strays.last().is_some_and(|stray| entry.path.starts_with(stray)) {
                strays.push(entry.path);
            }
        }
        Ok(strays)
    }
}
