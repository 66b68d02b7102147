//! `backup: minion`: copies of replaced files, kept where and as Salt keeps them.

use std::path::{Path, PathBuf};

use brine_data::{Map, Result, Value, error, map};
use brine_system::fs::{self, Attributes, Entry, Links, Replacing};
use brine_system::{WINDOWS, private};

use super::paths;
use crate::{Reader, Writer, function};

/// On Windows a name cannot hold a colon.
const CLOCK: &str = if WINDOWS { "%H-%M-%S" } else { "%H:%M:%S" };

/// Keeps a copy of `path` if the state's `backup`, or else `backup_mode`, asks for one.
pub(super) fn keep(job: &Writer, path: &Path, asked: Option<&str>) -> Result<()> {
    if is_wanted(job, asked)? { copy(job, path) } else { Ok(()) }
}

/// [`keep`] for what a program holds at `path`, and gave as `contents`.
pub(crate) fn keep_contents(job: &Writer, path: &Path, contents: &[u8], asked: Option<&str>) -> Result<()> {
    if !is_wanted(job, asked)? {
        return Ok(());
    }
    fs::replace(
        job.permit(),
        &next_copy(job, path)?,
        contents,
        Attributes { mode: Some(0o600), ..Attributes::default() },
    )
}

fn is_wanted(job: &Reader, asked: Option<&str>) -> Result<bool> {
    let configured = job.option::<Option<String>>("backup_mode")?;
    match asked.or(configured.as_deref()) {
        Some("minion" | "both") => Ok(true),
        None | Some("" | "False") => Ok(false),
        Some(other) => {
            job.warn(error!("'backup: {other}' keeps no copy").with_hint("the value that does is 'minion'"));
            Ok(false)
        }
    }
}

fn next_copy(job: &Writer, path: &Path) -> Result<PathBuf> {
    let stamp = jiff::ZonedDateTime::now().strftime(&format!("%a_%b_%d_{CLOCK}_%6f_%Y")).to_string();
    let mut copy = stem(job, path).into_os_string();
    copy.push(format!("_{stamp}"));
    // The copies keep their modes, but not the directories that may have guarded them.
    private::create_dir(&root(job))?;
    paths::provide_parent(job, Path::new(&copy), true, Attributes::default())?;
    Ok(copy.into())
}

fn copy(job: &Writer, path: &Path) -> Result<()> {
    let attributes = paths::existing(path, Links::Follow)?.attributes();
    fs::copy_file(job.permit(), path, &next_copy(job, path)?, Replacing { attributes, ..Replacing::default() })
        .map(drop)
}

fn root(job: &Reader) -> PathBuf {
    job.config().cache_dir().join("file_backup")
}

fn stem(job: &Reader, path: &Path) -> PathBuf {
    paths::mirrored(&root(job), path)
}

/// The copies of `path`, newest first, each with the time it was made.
fn copies(job: &Reader, path: &Path) -> Result<Vec<(jiff::civil::DateTime, Entry)>> {
    let stem = stem(job, path);
    let Some(folder) = stem.parent().filter(|folder| folder.is_dir()) else { return Ok(Vec::new()) };
    let prefix = format!("{}_", stem.display());
    let dated = |entry: Entry| {
        let stamp = entry.path.to_str()?.strip_prefix(&prefix)?;
        Some((jiff::civil::DateTime::strptime(format!("%a_%b_%d_{CLOCK}_%f_%Y"), stamp).ok()?, entry))
    };
    let mut found: Vec<_> = fs::list(folder)?.into_iter().filter_map(dated).collect();
    found.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    Ok(found)
}

fn numbered(job: &Reader, path: &Path, id: usize) -> Result<Entry> {
    let found = copies(job, path)?.into_iter().nth(id);
    found.map(|(_, entry)| entry).ok_or_else(|| error!("{} has no backup number {id}", path.display()))
}

/// Lists the copies that `backup: minion` has kept of a file, numbered from the newest.
#[function(alias = "list_backup")]
fn list_backups(job: &Reader, path: String, limit: Option<usize>) -> Result<Map> {
    let found = copies(job, &paths::absolute(job, &path)?)?.into_iter().take(limit.unwrap_or(usize::MAX));
    let describe = |(time, entry): (jiff::civil::DateTime, Entry)| {
        let time = time.strftime("%a %b %d %Y %H:%M:%S.%6f").to_string();
        Value::from(map! { "Backup Time" => time, "Location" => entry.path, "Size" => entry.status.size })
    };
    Ok(found.map(describe).enumerate().collect())
}

/// Puts a numbered copy back, after keeping one of the file as it is now.
#[function]
fn restore_backup(job: &Writer, path: String, backup_id: usize) -> Result<Map> {
    let path = paths::absolute(job, &path)?;
    let kept = numbered(job, &path, backup_id)?;
    if path.exists() {
        copy(job, &path)?;
    }
    let attributes = if path.exists() { Attributes::default() } else { kept.status.attributes() };
    fs::copy_file(job.permit(), &kept.path, &path, Replacing { attributes, ..Replacing::default() })?;
    Ok(map! { "result" => true, "comment" => format!("Restored {} from {}", path.display(), kept.path.display()) })
}

/// Deletes a numbered copy.
#[function(alias = "remove_backup")]
fn delete_backup(job: &Writer, path: String, backup_id: usize) -> Result<Map> {
    let kept = numbered(job, &paths::absolute(job, &path)?, backup_id)?;
    fs::remove(job.permit(), &kept.path)?;
    Ok(map! { "result" => true, "comment" => format!("Removed {}", kept.path.display()) })
}
