//! The tree's own code: `_modules`, `_states`, `_grains`, `_utils`, `_runners`, `_pillar` and `#!py` files.

mod catalogue;
mod embedded;
mod executable;
mod helper;
mod providers;
mod scan;
mod services;
mod states;
pub(crate) mod sync;
mod wire;

use std::collections::HashMap;
use std::sync::Arc;

use brine_data::{Args, Error, ErrorKind, Map, Result, Value, bail, error};
use brine_state::Outcome;
use parking_lot::Mutex;

use crate::{Caller, Reader, Writer, grains};
use catalogue::{Catalogue, Kind, Source};
use helper::Helpers;
pub(crate) use helper::interpreter;
use providers::{Loads, Provider};

/// One job's extensions, and the helper processes that run them once one is needed.
#[derive(Default)]
pub struct Extensions {
    record: Mutex<Option<Option<Arc<sync::Record>>>>,
    catalogues: Mutex<HashMap<Kind, Result<Arc<Catalogue>>>>,
    loads: Loads,
    helpers: Helpers,
}

impl Extensions {
    /// Costs next to nothing for a tree without extensions.
    pub fn has_function(&self, job: &Reader, name: &str) -> bool {
        self.provides(job, Kind::Modules, name)
    }

    /// `name` may be a module's `mod_watch`.
    pub fn has_state(&self, job: &Reader, name: &str) -> bool {
        self.provides(job, Kind::States, name)
    }

    /// Why the tree's module of that name did not load, if there is one.
    pub fn why_missing(&self, job: &Reader, name: &str) -> Option<Error> {
        self.explain(job, Kind::Modules, name)
    }

    pub fn why_state_missing(&self, job: &Reader, name: &str) -> Option<Error> {
        self.explain(job, Kind::States, name)
    }

    /// The tree's execution functions by name, each with its documentation. It loads every module.
    pub fn functions(&self, job: &Reader) -> Result<Map> {
        self.documented(job, Kind::Modules)
    }

    /// The same for its states.
    pub fn states(&self, job: &Reader) -> Result<Map> {
        self.documented(job, Kind::States)
    }

    pub fn call_function(&self, job: &Writer, name: &str, args: Args) -> Result<Value> {
        self.call(job, &self.require(job, Kind::Modules, name)?, args).map_err(|error| match error.kind() {
            // The executor would start the job over, and the function may have changed the host by now.
            ErrorKind::Superseded if job.scope().caller == Caller::User => error.of_kind(ErrorKind::Failed),
            _ => error,
        })
    }

    /// The parameters of a function as Python writes them, such as `name` or `*args`. An executable declares none.
    pub(crate) fn signature(&self, job: &Reader, name: &str) -> Result<Option<Vec<String>>> {
        let Provider { source, function } = self.require(job, Kind::Modules, name)?;
        if !source.is_python() {
            return Ok(None);
        }
        brine_data::FromValue::from_value(self.ask(
            job,
            "signature",
            vec![source.stem.as_str().into(), function.into()],
        )?)
    }

    /// Runs a state of the tree's own. It is given the low data and, as in Salt, sees to `test` itself.
    pub fn call_state(&self, job: &Writer, name: &str, low: &Map) -> Result<Outcome> {
        let Provider { source, function } = self.require(job, Kind::States, name)?;
        let returned = if source.is_python() {
            let keywords = states::runners_keys(low);
            self.ask(
                job,
                "call_state",
                vec![source.stem.as_str().into(), function.into(), low.clone().into(), keywords],
            )
        } else {
            executable::call(job, &source, &function, Args::named(states::own_arguments(low)))
        };
        returned.and_then(states::to_outcome).map_err(|error| error.within(name))
    }

    /// Runs a `#!py` file.
    pub fn render(&self, job: &Writer, path: &str, source: &str, variables: &Map) -> Result<Value> {
        self.ask(job, "render", vec![path.into(), source.into(), variables.clone().into()])
            .map_err(|error| error.at(brine_data::Location::file(path)))
    }

    /// Runs `ext_pillar` of the module `name` in `_pillar`, with the configured arguments.
    pub fn external_pillar(&self, job: &Writer, name: &str, minion: &str, pillar: &Map, mut args: Args) -> Result<Map> {
        let provider = self.require(job, Kind::Pillar, &format!("{name}.ext_pillar"))?;
        args.positional.splice(0..0, [minion.into(), pillar.clone().into()]);
        match self.call(job, &provider, args)? {
            Value::Map(values) => Ok(values),
            nothing if !nothing.is_truthy() => Ok(Map::new()),
            other => bail!("{} returned {}, not a mapping", provider.source.url(), other.kind()),
        }
    }

    /// Runs a function in `_runners`, if the tree has it.
    pub fn call_runner(&self, job: &Writer, name: &str, args: Args) -> Option<Result<Value>> {
        match self.find(job, Kind::Runners, name).transpose() {
            Some(found) => Some(found.and_then(|provider| self.call(job, &provider, args))),
            None => self.explain(job, Kind::Runners, name).map(Err),
        }
    }

    /// As [`Extensions::call_runner`], short of the call.
    pub fn check_runner(&self, job: &Reader, name: &str) -> Option<Result<()>> {
        let found = self.find(job, Kind::Runners, name).transpose().map(|found| found.map(drop));
        found.or_else(|| self.explain(job, Kind::Runners, name).map(Err))
    }

    /// Brings the tree's extensions into use, as a highstate does before it renders.
    pub fn sync_all(&self, job: &Reader) -> Result<()> {
        if may_run(job) && job.config().get("autoload_dynamic_modules")? {
            sync::Sync::prepare(job, &Kind::ALL.map(Kind::name), &sync::Choice::default())?.record(job)?;
        }
        Ok(())
    }

    /// Loads each module afresh when it is next used, as after a library was installed.
    pub fn reload(&self) {
        *self.record.lock() = None;
        self.catalogues.lock().clear();
        self.loads.clear();
        self.helpers.dismiss_idle();
    }

    /// What the modules in `_grains` give. As in Salt, one that fails is reported and left out.
    pub(crate) fn grains(&self, job: &Reader) -> Result<Map> {
        let mut gathered = Map::new();
        if !may_run(job) || self.record(job).is_none() {
            return Ok(gathered);
        }
        let catalogue = match self.catalogue(job, Kind::Grains) {
            Err(_) if !self.record(job).is_some_and(|record| record.lists(Kind::Grains)) => return Ok(gathered),
            catalogue => catalogue?,
        };
        for source in catalogue.modules() {
            for result in self.grains_of(job, source, &gathered)? {
                match result {
                    Ok(given) => grains::overlay(job, &mut gathered, given)?,
                    Err(error) => job.warn(error.within(source.url())),
                }
            }
        }
        Ok(gathered)
    }

    fn grains_of(&self, job: &Reader, source: &Source, earlier: &Map) -> Result<Vec<Result<Map>>> {
        let args = vec![source.stem.as_str().into(), earlier.clone().into()];
        let results = match self.ask(job, "gather_grains", args) {
            Err(error) if error.kind() == ErrorKind::Superseded => return Err(error),
            Err(error) => return Ok(vec![Err(error)]),
            Ok(results) => results,
        };
        let read = |result: &Value| match result.get("grains").and_then(Value::as_map) {
            Some(given) => Ok(given.clone()),
            None => Err(wire::error_in(result)),
        };
        Ok(results.as_list().unwrap_or_default().iter().map(read).collect())
    }

    fn call(&self, job: &Reader, provider: &Provider, args: Args) -> Result<Value> {
        let Provider { source, function } = provider;
        if !source.is_python() {
            return executable::call(job, source, function, args);
        }
        let place = [source.kind.name(), &source.stem, function].map(Value::from);
        self.ask(job, "call", place.into_iter().chain([args.positional.into(), args.named.into()]).collect())
    }

    fn ask(&self, job: &Reader, request: &str, args: Vec<Value>) -> Result<Value> {
        self.helpers.ask(&permit_to_run(job)?, request, args)
    }
}

/// False under `brine check`.
fn may_run(job: &Reader) -> bool {
    job.scope().options.get("run_extensions").is_none_or(Value::is_truthy)
}

/// The tree's code is the user's own, which a dry run does not hold back.
fn permit_to_run(job: &Reader) -> Result<Writer> {
    job.untracked("the tree's own code");
    if may_run(job) { Ok(Writer::grant(job.clone())) } else { Err(error!("a check does not run the tree's own code")) }
}
