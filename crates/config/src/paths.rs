//! Making the configured paths absolute.

use std::path::{Path, PathBuf};

use brine_data::{Context, FromValue, Map, Result, Value};
use brine_system::WINDOWS;

use crate::keys::{self, Kind};

/// The existing paths that a shell pattern names, sorted. A relative pattern starts in `folder`.
pub fn expand_glob(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let path = expand_home(pattern);
    if !brine_data::glob::is_pattern(pattern) {
        return Ok(Some(folder.join(path)).filter(|path| path.exists()).into_iter().collect());
    }
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(path);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(&whole.to_string_lossy(), options).context(|| format!("bad pattern '{pattern}'"))?;
    found.map(|path| path.context(|| format!("cannot expand '{pattern}'"))).collect()
}

/// Returns `root_dir`.
pub(crate) fn resolve(values: &mut Map) -> Result<PathBuf> {
    let root = absolute(values.get("root_dir").and_then(Value::as_str).unwrap_or("/"))?;
    for key in keys::all() {
        let Some(value) = values.get_mut(key.name) else { continue };
        match (key.kind, &*value) {
            (Kind::Path(_), Value::Str(path)) => *value = beneath(&root, path),
            (Kind::Roots(_), Value::Map(roots)) => *value = absolute_roots(&root, roots)?.into(),
            _ => {}
        }
    }
    values.insert("root_dir", &root);
    Ok(root)
}

/// Salt moves even an absolute path beneath `root_dir`, unless it is there already or has a drive letter.
fn beneath(root: &Path, path: &str) -> Value {
    if path.contains("://") || path.starts_with("/dev/") && !path.starts_with("/dev/shm/") {
        return path.into();
    }
    let path = expand_home(path);
    let path = if path.starts_with(root) { path } else { root.join(path.strip_prefix("/").unwrap_or(&path)) };
    if WINDOWS { path.components().collect::<PathBuf>().into() } else { path.into() }
}

/// Wildcards stay, so that a folder which appears later is found without a restart.
fn absolute_roots(root: &Path, roots: &Map) -> Result<Map> {
    // On Windows any user could make `\srv\salt` on the current drive.
    let place = |folder: &String| match Path::new(folder) {
        driveless if driveless.has_root() && !driveless.is_absolute() => Ok(beneath(root, folder)),
        _ => absolute(folder).map(Value::from),
    };
    let mut resolved = Map::new();
    for (environment, folders) in roots {
        let folders = Vec::<String>::from_value(folders.clone())?;
        resolved.insert(environment, folders.iter().map(place).collect::<Result<Vec<_>>>()?);
    }
    Ok(resolved)
}

fn absolute(path: &str) -> Result<PathBuf> {
    let whole = std::path::absolute(expand_home(path)).context(|| format!("cannot use the path '{path}'"))?;
    Ok(whole.components().collect())
}

fn expand_home(path: &str) -> PathBuf {
    let at_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    at_home.unwrap_or_else(|| path.into())
}
