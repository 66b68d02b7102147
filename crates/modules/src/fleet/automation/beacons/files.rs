//! What the `inotify` beacon is to watch.

use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Error, FromValue, Map, Result, Value, bail, error, glob};
use brine_system::watch::Changes;

use super::{Sensor, options, settings_of};

pub struct WatchedPath {
    pub path: PathBuf,
    pub changes: Changes,
    /// The folders below it are watched too.
    pub recurse: bool,
    /// So are folders that appear later.
    pub auto_add: bool,
    exclude: Vec<Exclusion>,
}

enum Exclusion {
    Start(String),
    Glob(String),
    Regex(Regex),
}

#[derive(Arguments)]
struct Settings {
    files: Map,
    #[arg(default)]
    coalesce: bool,
}

#[derive(Arguments)]
struct PathSettings {
    mask: OneOrMany<String>,
    #[arg(default)]
    recurse: bool,
    #[arg(default)]
    auto_add: bool,
    exclude: OneOrMany<Exclusion>,
}

pub(super) fn read(settings: Map, warn: &dyn Fn(Error)) -> Result<Sensor> {
    let Settings { files, coalesce } = options(settings, warn)?;
    let mut paths = Vec::new();
    for (name, settings) in files {
        let PathSettings { mask, recurse, auto_add, exclude } = settings_of(&name, settings, warn)?;
        let mut changes = if mask.0.is_empty() { Changes::USUAL } else { Changes::NONE };
        for word in &mask.0 {
            let unknown = || error!("{name}: there is no mask '{word}'").suggesting(word, Changes::names());
            changes = changes.and(Changes::named(word).ok_or_else(unknown)?);
        }
        let path: PathBuf = Path::new(&name.to_string()).components().collect();
        if !path.is_absolute() {
            bail!("'{name}' is not an absolute path");
        }
        paths.push(WatchedPath { path, changes, recurse, auto_add, exclude: exclude.0 });
    }
    Ok(Sensor::Files { paths, coalesce })
}

impl WatchedPath {
    pub fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.exclude.iter().any(|exclusion| match exclusion {
            Exclusion::Start(start) => path.starts_with(start.as_str()),
            Exclusion::Glob(pattern) => glob::matches(pattern, &path),
            Exclusion::Regex(regex) => regex.is_found(&path).unwrap_or(false),
        })
    }
}

impl FromValue for Exclusion {
    fn from_value(value: Value) -> Result<Exclusion> {
        let (text, is_regex) = match value.as_map().and_then(|item| item.iter().next()) {
            Some((text, how)) => (text.to_string(), how.get("regex").is_some_and(Value::is_truthy)),
            None => (String::from_value(value.clone())?, false),
        };
        Ok(match text {
            text if is_regex => Exclusion::Regex(Regex::new(&text, Flags::default())?),
            text if text.contains('*') => Exclusion::Glob(text),
            text => Exclusion::Start(text),
        })
    }
}
