//! Finding the file that provides a function, while loading as few as possible.

use std::collections::HashMap;
use std::sync::Arc;

use brine_data::{Error, ErrorKind, FromValue, Map, Result, Value, error};
use parking_lot::Mutex;

use super::catalogue::{Catalogue, Kind, Source};
use super::sync::Record;
use super::{Extensions, executable, may_run};
use crate::{Reader, registry};

pub(super) struct Provider {
    pub source: Arc<Source>,
    /// Without the module's name.
    pub function: String,
}

pub(super) struct Loaded {
    /// The module names that it answers to.
    pub names: Vec<String>,
    /// Each with its documentation.
    pub functions: Map,
}

/// Stands for the host as it is. It is replaced whenever something may have changed the host.
struct Moment;

enum Load {
    Done(Arc<Loaded>),
    /// It holds only for that moment: an earlier state may install what the module needs.
    Refused(Error, Arc<Moment>),
}

#[derive(Default)]
pub(super) struct Loads(Mutex<HashMap<(Kind, String), Load>>);

impl Loads {
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Extensions {
    /// A tree that cannot be read has something, so that the call fails and says why. A built-in function must
    /// not stand in for one that may have replaced it; where none is known to, it goes on working.
    pub(super) fn provides(&self, job: &Reader, kind: Kind, name: &str) -> bool {
        match self.find(job, kind, name) {
            Ok(found) => found.is_some(),
            Err(_) => self.record(job).is_some_and(|record| record.lists(kind)),
        }
    }

    pub(super) fn require(&self, job: &Reader, kind: Kind, name: &str) -> Result<Provider> {
        let missing = || error!("the tree's _{} has no '{name}'", kind.name()).of_kind(ErrorKind::Unavailable);
        self.find(job, kind, name)?.ok_or_else(|| self.explain(job, kind, name).unwrap_or_else(missing))
    }

    pub(super) fn find(&self, job: &Reader, kind: Kind, name: &str) -> Result<Option<Provider>> {
        let Some((module, function)) = name.split_once('.').filter(|_| self.in_use(job, kind)) else { return Ok(None) };
        for source in self.candidates(job, kind, module)? {
            let provides = match self.load(job, &source) {
                // What an executable offers is known only by running it.
                _ if !may_run(job) && !source.is_python() => true,
                Ok(loaded) => loaded.names.iter().any(|own| own == module) && loaded.functions.contains_key(function),
                Err(error) if error.kind() == ErrorKind::Superseded => return Err(error),
                Err(_) => false,
            };
            if provides {
                return Ok(Some(Provider { source, function: function.to_owned() }));
            }
        }
        Ok(None)
    }

    pub(super) fn explain(&self, job: &Reader, kind: Kind, name: &str) -> Option<Error> {
        let (module, function) = name.split_once('.')?;
        let unavailable =
            |error: Error| Some(error.within(format!("'{name}' is not available")).of_kind(ErrorKind::Unavailable));
        let mut candidates = self.candidates(job, kind, module).ok()?;
        candidates.retain(|source| source.stem == module || spells_out(job, source, module).unwrap_or(false));
        let source = candidates.first()?;
        if !self.in_use(job, kind) {
            let error = error!("{} is not in use yet", source.url());
            return unavailable(error.with_hint("run saltutil.sync_all or a highstate once"));
        }
        unavailable(match self.load(job, source) {
            Err(error) => error.within(format_args!("{} did not load", source.url())),
            Ok(loaded) if loaded.names.iter().any(|own| own == module) => {
                let known = loaded.functions.keys().filter_map(Value::as_str);
                error!("{} has no such function", source.url()).suggesting(function, known)
            }
            Ok(loaded) => error!("{} goes by the name '{}'", source.url(), loaded.names.join("' or '")),
        })
    }

    pub(super) fn documented(&self, job: &Reader, kind: Kind) -> Result<Map> {
        let mut documented = Map::new();
        if self.in_use(job, kind) {
            for loaded in self.catalogue(job, kind)?.modules().filter_map(|source| self.load(job, source).ok()) {
                for module in &loaded.names {
                    documented.extend(loaded.functions.iter().map(|(name, doc)| (format!("{module}.{name}"), doc)));
                }
            }
        }
        Ok(documented)
    }

    pub(super) fn catalogue(&self, job: &Reader, kind: Kind) -> Result<Arc<Catalogue>> {
        if let Some(known) = self.catalogues.lock().get(&kind) {
            return known.clone();
        }
        let selection = Record::selection(self.record(job).as_deref(), job, kind);
        let catalogue = selection.and_then(|selection| Catalogue::read(job, kind, &selection)).map(Arc::new);
        self.catalogues.lock().insert(kind, catalogue.clone());
        catalogue
    }

    pub(super) fn record(&self, job: &Reader) -> Option<Arc<Record>> {
        self.record.lock().get_or_insert_with(|| Record::read(job).map(Arc::new)).clone()
    }

    fn in_use(&self, job: &Reader, kind: Kind) -> bool {
        let needs_no_sync = !kind.is_for_minions() || job.is_on_master();
        needs_no_sync || !may_run(job) || job.scope().options.contains_key("__pillar") || self.record(job).is_some()
    }

    /// A file whose `__virtual__` computes its name could be any module, but is never taken for a built-in one.
    fn candidates(&self, job: &Reader, kind: Kind, module: &str) -> Result<Vec<Arc<Source>>> {
        let (mut likely, mut possible) = (Vec::new(), Vec::new());
        for source in self.catalogue(job, kind)?.modules() {
            if source.stem == module || spells_out(job, source, module)? {
                likely.push(source.clone());
            } else if source.is_python() && source.scan(job).map(|scan| scan.has_virtual && scan.names.is_empty())? {
                possible.push(source.clone());
            }
        }
        let is_built_in = || registry::modules().any(|built_in| built_in.name == module);
        Ok(if likely.is_empty() && !possible.is_empty() && !is_built_in() { possible } else { likely })
    }

    fn load(&self, job: &Reader, source: &Source) -> Result<Arc<Loaded>> {
        let key = (source.kind, source.stem.clone());
        let now = || job.host().observed(|| Ok(Moment));
        match self.loads.0.lock().get(&key) {
            Some(Load::Done(loaded)) => return Ok(loaded.clone()),
            Some(Load::Refused(error, moment)) if Arc::ptr_eq(moment, &now()?) => return Err(error.clone()),
            _ => {}
        }
        let loaded = self.load_afresh(job, source).map(Arc::new);
        let load = match &loaded {
            Ok(loaded) => Load::Done(loaded.clone()),
            Err(error) => Load::Refused(error.clone(), now()?),
        };
        self.loads.0.lock().insert(key, load);
        loaded
    }

    fn load_afresh(&self, job: &Reader, source: &Source) -> Result<Loaded> {
        if !source.is_python() {
            return executable::describe(job, source);
        }
        if !may_run(job) {
            let scan = source.scan(job)?;
            let names = scan.names.iter().chain([&source.stem]).cloned().collect();
            return Ok(Loaded { names, functions: scan.functions.iter().map(|name| (name, ())).collect() });
        }
        let answer = self.ask(job, "load", vec![source.kind.name().into(), source.stem.as_str().into()])?;
        let field = |name: &str| answer.get(name).cloned().unwrap_or_default();
        match answer.get("refusal") {
            Some(reason) => Err(error!("{reason}")),
            None => {
                Ok(Loaded { names: Vec::from_value(field("names"))?, functions: Map::from_value(field("functions"))? })
            }
        }
    }
}

fn spells_out(job: &Reader, source: &Source, module: &str) -> Result<bool> {
    Ok(source.is_python() && source.scan(job)?.names.iter().any(|name| name == module))
}
