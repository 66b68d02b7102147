//! What stands behind the name of a state, and which of a state's arguments are its own.

use std::collections::HashMap;

use brine_data::args::{Param, ParamKind, Strictness};
use brine_data::{Args, Error, ErrorKind, Map, Value, error};
use brine_state::{global_arguments, is_global_argument};
use foldhash::fast::RandomState;

use crate::{Reader, StateFunction, registry};

/// A built-in state, with its signature at hand.
pub struct StateKind {
    pub function: &'static StateFunction,
    pub params: Vec<Param>,
    /// For each name that it or the runner knows, whether it is one of its own.
    known: HashMap<&'static str, bool, RandomState>,
}

impl StateKind {
    pub fn named(name: &str) -> Option<StateKind> {
        registry::state(name).map(StateKind::of)
    }

    /// For checking a tree, which may be meant for other hosts than this one.
    pub fn on_any_system(name: &str) -> Option<StateKind> {
        registry::state_on_any_system(name).map(StateKind::of)
    }

    fn of(function: &'static StateFunction) -> StateKind {
        let params = (function.declared.params)();
        let own = params.iter().map(|param| (param.name, true));
        let runners = global_arguments().filter(|name| is_global_argument(name)).map(|name| (name, false));
        StateKind { function, known: runners.chain(own).collect(), params }
    }

    pub fn declares(&self, argument: &str) -> bool {
        self.known.get(argument) == Some(&true)
    }

    /// Leaves out what is the runner's business.
    pub fn arguments(&self, low: &Map) -> Args {
        let is_own = |key: &str| self.known.get(key).copied().unwrap_or_else(|| !is_global_argument(key));
        let mut own = Map::with_capacity(low.len());
        own.extend(low.iter().filter(|(key, _)| key.as_str().is_none_or(is_own)));
        Args::named(own)
    }

    /// The arguments that it has no use for. One that takes any has none such.
    pub fn unknown_arguments(&self, args: &Args) -> Vec<(String, Error)> {
        if self.params.iter().any(|param| param.kind == ParamKind::Extra) {
            return Vec::new();
        }
        let unknown = args.named.keys().filter(|key| !key.as_str().is_some_and(|name| self.declares(name)));
        let complaint = |name: String| {
            let known = self.params.iter().map(|param| param.name).chain(global_arguments());
            let error = error!("unknown argument '{name}'").suggesting(&name, known).of_kind(ErrorKind::Usage);
            (name, error)
        };
        unknown.map(Value::to_string).map(complaint).collect()
    }

    pub fn refuses_unknown_arguments(&self) -> bool {
        self.function.declared.strictness == Strictness::Refuse
    }

    pub fn missing_arguments(&self, low: &Map) -> impl Iterator<Item = &'static str> {
        let required = self.params.iter().filter(|param| param.kind == ParamKind::Required);
        required.map(|param| param.name).filter(|name| !low.contains_key(*name))
    }

    pub(super) fn module_reacts(job: &Reader, module: &str) -> bool {
        let mut states = registry::modules().filter(|known| known.name == module).flat_map(|known| known.states);
        states.any(|state| state.on_watch.is_some()) || job.extensions().has_state(job, &format!("{module}.mod_watch"))
    }

    /// For a name that neither brine nor the tree provides.
    pub(super) fn unknown(job: &Reader, name: &str) -> Error {
        job.extensions().why_state_missing(job, name).unwrap_or_else(|| registry::no_such_state(name))
    }
}
