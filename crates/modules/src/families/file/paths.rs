//! The paths that states and functions are given.

use std::path::{Component, Path, PathBuf, is_separator};

use brine_data::args::OneOrMany;
use brine_data::regex::{Flags, Regex};
use brine_data::{Error, Map, Result, bail, error, glob};
use brine_state::Outcome;
use brine_system::fs::{self, Attributes, Links, Status};
use brine_system::{Foreseen, WINDOWS};

use crate::{Plan, Reader, Writer};

/// `path` with `~` expanded.
pub(crate) fn expand(job: &Reader, path: &str) -> Result<PathBuf> {
    fs::expand_home(job.host(), path)
}

/// [`expand`] for what must not depend on the working directory.
pub(crate) fn absolute(job: &Reader, path: &str) -> Result<PathBuf> {
    let expanded = expand(job, path)?;
    if !expanded.is_absolute() {
        bail!("'{path}' is not an absolute path");
    }
    Ok(expanded)
}

/// [`absolute`] without a trailing slash, which would make a link count as what it leads to.
pub(crate) fn entry(job: &Reader, path: &str) -> Result<PathBuf> {
    absolute(job, without_final_slashes(path))
}

/// A root keeps its own.
pub(crate) fn without_final_slashes(path: &str) -> &str {
    let trimmed = path.trim_end_matches(is_separator);
    if trimmed.is_empty() || WINDOWS && trimmed.ends_with(':') { path } else { trimmed }
}

/// The place for `path` in a folder that mirrors the host. A drive or a share becomes a folder there.
pub(crate) fn mirrored(folder: &Path, path: &Path) -> PathBuf {
    let mut place = folder.to_owned();
    for part in normalize(&Path::new("/").join(path)).components() {
        match part {
            Component::Prefix(drive) => {
                place.push(drive.as_os_str().to_string_lossy().replace([':', '?', '\\', '/'], "_"))
            }
            Component::Normal(name) => place.push(name),
            _ => {}
        }
    }
    place
}

/// [`normalize`] for telling whether two paths are one. Windows takes no notice of case.
pub(crate) fn comparable(path: &Path) -> PathBuf {
    if WINDOWS { normalize(path.to_string_lossy().to_uppercase().as_ref()) } else { normalize(path) }
}

/// The paths that exist and match a glob.
pub(crate) fn matching(job: &Reader, pattern: &str) -> Result<Vec<PathBuf>> {
    let literal = expand(job, pattern)?;
    if !glob::is_pattern(pattern) {
        return Ok(Some(literal).filter(|path| path.symlink_metadata().is_ok()).into_iter().collect());
    }
    brine_config::expand_glob(Path::new(""), &literal.to_string_lossy())
}

/// For a copy or move that clears its way first, and so could destroy its own source.
pub(crate) fn refuse_nesting(source: &Path, target: &Path) -> Result<()> {
    let real = |path: &Path| {
        let folder = path.parent().and_then(|parent| parent.canonicalize().ok());
        folder.zip(path.file_name()).map_or_else(|| normalize(path), |(folder, name)| folder.join(name))
    };
    if comparable(&real(source)).starts_with(comparable(&real(target))) {
        bail!("replacing {} would destroy the source {}", target.display(), source.display());
    }
    Ok(())
}

pub(crate) fn existing(path: &Path, links: Links) -> Result<Status> {
    fs::status(path, links)?.ok_or_else(|| error!("{} does not exist", path.display()))
}

/// `path` without `.`, `..` and doubled slashes, by its text alone.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match (part, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}

/// Sees to it that the directory for `path` exists, if `makedirs` allows.
pub(crate) fn provide_parent(job: &Writer, path: &Path, makedirs: bool, attributes: Attributes) -> Result<()> {
    match path.parent().filter(|parent| !parent.as_os_str().is_empty() && !parent.is_dir()) {
        None => Ok(()),
        Some(parent) if makedirs => fs::create_dirs(job.permit(), parent, attributes),
        Some(parent) => {
            Err(error!("the directory {} does not exist", parent.display())
                .with_hint("set makedirs: True to create it"))
        }
    }
}

/// The plan for a state that needs a file which is not there: a failure, unless a dry run expects the file by now.
pub(crate) fn awaiting(job: &Reader, path: &Path) -> Result<Plan> {
    let arrivals = [Foreseen::File(path.to_owned()), Foreseen::Directory(path.to_owned())];
    unless_foreseen(job, arrivals, error!("{} does not exist", path.display()))
}

/// `obstacle`, unless an earlier state of a dry run would have removed what is at `path`.
pub(crate) fn unless_removed(job: &Reader, path: &Path, obstacle: Error) -> Result<Plan> {
    unless_foreseen(job, path.ancestors().map(|above| Foreseen::Removal(above.to_owned())), obstacle)
}

fn unless_foreseen(job: &Reader, remedies: impl IntoIterator<Item = Foreseen>, obstacle: Error) -> Result<Plan> {
    if !remedies.into_iter().any(|remedy| job.host().foresees(&remedy)) {
        return Err(obstacle);
    }
    let comment = format!("This depends on an earlier state. As things are, {}", obstacle.message());
    Ok(Plan::change(comment, Map::new(), |_| Err(obstacle)))
}

/// For a state that is made of others.
pub(crate) fn carry_out(job: &Writer, plan: Plan) -> Result<Outcome> {
    match plan {
        Plan::Settled(outcome) => Ok(outcome),
        Plan::Change(change) => (change.apply)(job),
    }
}

/// `include_pat` or `exclude_pat`: globs, or regular expressions after `E@`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    globs: Vec<String>,
    regexes: Vec<Regex>,
}

impl Patterns {
    pub fn new(given: &OneOrMany<String>) -> Result<Patterns> {
        let mut patterns = Patterns::default();
        for pattern in given.0.iter().filter(|pattern| !pattern.is_empty()) {
            match pattern.strip_prefix("E@") {
                Some(regex) => patterns.regexes.push(Regex::new(regex, Flags::default())?),
                None => patterns.globs.push(pattern.clone()),
            }
        }
        Ok(patterns)
    }

    /// On Windows a pattern may be written with either slash, and a glob takes no notice of case.
    pub fn matches(&self, path: &str) -> Result<bool> {
        for regex in &self.regexes {
            if regex.is_found(path)? || WINDOWS && regex.is_found(&path.replace('\\', "/"))? {
                return Ok(true);
            }
        }
        if WINDOWS {
            let folded = |text: &str| text.to_lowercase().replace('\\', "/");
            return Ok(self.globs.iter().any(|pattern| glob::matches(&folded(pattern), &folded(path))));
        }
        Ok(self.globs.iter().any(|pattern| glob::matches(pattern, path)))
    }

    /// Whether `path` is among these, or there are none, and is not among `excluded`.
    pub fn admits(&self, path: &str, excluded: &Patterns) -> Result<bool> {
        let included = self.globs.is_empty() && self.regexes.is_empty() || self.matches(path)?;
        Ok(included && !excluded.matches(path)?)
    }
}
