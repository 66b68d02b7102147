//! The files in the tree's extension folders.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use brine_cache::FileInfo;
use brine_data::{Result, error, text};

use super::scan::Scan;
use super::sync::Selection;
use crate::Reader;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Modules,
    States,
    Grains,
    Utils,
    Runners,
    Pillar,
}

impl Kind {
    pub const ALL: [Kind; 6] = [Kind::Modules, Kind::States, Kind::Grains, Kind::Utils, Kind::Runners, Kind::Pillar];

    /// Its folder, without the underscore.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Modules => "modules",
            Kind::States => "states",
            Kind::Grains => "grains",
            Kind::Utils => "utils",
            Kind::Runners => "runners",
            Kind::Pillar => "pillar",
        }
    }

    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// Only a master runs the others.
    pub fn is_for_minions(self) -> bool {
        !matches!(self, Kind::Runners | Kind::Pillar)
    }
}

pub(super) struct Source {
    pub kind: Kind,
    /// What Python imports it as, such as `demo` or `package.part`.
    pub stem: String,
    pub path: String,
    environment: String,
    info: OnceLock<Option<FileInfo>>,
    scan: OnceLock<Result<Scan>>,
}

impl Source {
    pub fn is_python(&self) -> bool {
        self.path.ends_with(".py")
    }

    pub fn is_package(&self) -> bool {
        self.path.ends_with("/__init__.py")
    }

    pub fn url(&self) -> String {
        format!("salt://{}", self.path)
    }

    pub fn info(&self, job: &Reader) -> Result<Option<FileInfo>> {
        if let Some(known) = self.info.get() {
            return Ok(*known);
        }
        let info = job.files().find(&self.environment, &self.path)?;
        Ok(*self.info.get_or_init(|| info))
    }

    pub fn bytes(&self, job: &Reader) -> Result<Vec<u8>> {
        job.files().read(&self.environment, &self.path)?.ok_or_else(|| error!("{} has gone", self.url()))
    }

    pub fn text(&self, job: &Reader) -> Result<String> {
        Ok(text::decode(&self.path, &self.bytes(job)?)?.into_owned())
    }

    /// A file in the wrong encoding still goes by its name, so that loading it can say what is wrong.
    pub fn scan(&self, job: &Reader) -> Result<&Scan> {
        let scan = || Ok(Scan::of(&String::from_utf8_lossy(&self.bytes(job)?)));
        self.scan.get_or_init(scan).as_ref().map_err(Clone::clone)
    }
}

/// The files of one kind, by their stems.
#[derive(Default)]
pub(super) struct Catalogue(BTreeMap<String, Arc<Source>>);

impl Catalogue {
    /// A later environment's file hides an earlier one's.
    pub fn read(job: &Reader, kind: Kind, selection: &Selection) -> Result<Catalogue> {
        let folder = format!("_{}", kind.name());
        let admits = selection.filter(job, kind)?;
        let mut sources = BTreeMap::new();
        for environment in &selection.environments {
            for path in job.files().list(environment, &folder)?.files {
                let Some(stem) = path.strip_prefix(&folder).and_then(|below| stem_of(below.trim_start_matches('/')))
                else {
                    continue;
                };
                let (info, scan) = Default::default();
                let source = Source { kind, stem, path, environment: environment.clone(), info, scan };
                if admits(&source.stem) && (source.is_python() || is_executable(job, &source)?) {
                    sources.insert(source.stem.clone(), Arc::new(source));
                }
            }
        }
        Ok(Catalogue(sources))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.0.values()
    }

    /// Those that are loaded for their functions. The others can only be imported.
    pub fn modules(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.all().filter(|source| !source.stem.contains('.') && !source.stem.starts_with('_'))
    }

    pub fn get(&self, stem: &str) -> Option<&Arc<Source>> {
        self.0.get(stem)
    }

    pub fn has_folder(&self, stem: &str) -> bool {
        self.0.keys().any(|other| other.strip_prefix(stem).is_some_and(|rest| rest.starts_with('.')))
    }
}

fn stem_of(path: &str) -> Option<String> {
    let stem = match path.strip_suffix(".py") {
        Some(stem) => stem.strip_suffix("/__init__").unwrap_or(stem),
        None if path.contains('/') || is_leftover(path) => return None,
        None => path.split_once('.').map_or(path, |(stem, _)| stem),
    };
    (!stem.is_empty() && !stem.contains('.') && stem != "__init__").then(|| stem.replace('/', "."))
}

/// What editors, patches and Python leave beside a module must not take its place.
fn is_leftover(name: &str) -> bool {
    const ENDINGS: [&str; 10] = ["~", ".bak", ".orig", ".rej", ".swp", ".old", ".pyc", ".pyx", ".so", ".zip"];
    name.matches('.').count() > 1 || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Some file systems call every file executable, so it must also begin as a program does.
fn is_executable(job: &Reader, source: &Source) -> Result<bool> {
    let allowed = matches!(source.kind, Kind::Modules | Kind::States);
    if !allowed || source.info(job)?.is_none_or(|info| info.mode & 0o111 == 0) {
        return Ok(false);
    }
    source.bytes(job).map(|bytes| bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF"))
}

#[cfg(test)]
mod tests {
    use super::stem_of;

    #[test]
    fn files_go_by_the_names_python_would_import() {
        let named = [("a.py", "a"), ("a/__init__.py", "a"), ("a/b.py", "a.b"), ("tool", "tool"), ("tool.sh", "tool")];
        for (path, stem) in named {
            assert_eq!(stem_of(path).as_deref(), Some(stem));
        }
        for path in ["__init__.py", ".hidden", "a.py.orig", "a.py~", "a.pyc", "a.b.py", "folder/tool"] {
            assert_eq!(stem_of(path), None, "{path}");
        }
    }
}
