//! The tree's own code: `_modules`, `_states`, `_grains`, `_runners`, `_pillar` and `#!py` files.

use brine_data::{Args, Error, Map, Result, Value, bail};
use brine_state::Outcome;

use crate::{Reader, Writer};

/// One job's extensions, and the helper process that runs them once one is needed.
#[derive(Default)]
pub struct Extensions {}

impl Extensions {
    /// Costs next to nothing for a tree without extensions.
    pub fn has_function(&self, _job: &Reader, _name: &str) -> bool {
        false
    }

    /// `name` may be a module's `mod_watch`.
    pub fn has_state(&self, _job: &Reader, _name: &str) -> bool {
        false
    }

    /// Why the tree's module of that name did not load, if there is one.
    pub fn why_missing(&self, _job: &Reader, _name: &str) -> Option<Error> {
        None
    }

    pub fn call_function(&self, _job: &Writer, name: &str, _args: Args) -> Result<Value> {
        bail!("TODO {name}")
    }

    /// Runs a state of the tree's own. It is given the low data and, as in Salt, sees to `test` itself.
    pub fn call_state(&self, _job: &Writer, name: &str, _low: &Map) -> Result<Outcome> {
        bail!("TODO {name}")
    }

    /// Runs a `#!py` file.
    pub fn render(&self, _job: &Writer, path: &str, _source: &str, _variables: &Map) -> Result<Value> {
        bail!("TODO {path}")
    }

    /// Runs `ext_pillar` of the module `name` in `_pillar`, with the configured arguments.
    pub fn external_pillar(&self, _job: &Writer, name: &str, _minion: &str, _pillar: &Map, _args: Args) -> Result<Map> {
        bail!("TODO {name}")
    }

    /// Runs a function in `_runners`, if the tree has it.
    pub fn call_runner(&self, _job: &Writer, _name: &str, _args: Args) -> Option<Result<Value>> {
        None
    }

    /// What the modules in `_grains` give.
    pub(crate) fn grains(&self, _job: &Reader) -> Result<Map> {
        Ok(Map::new())
    }

    /// Brings the tree's extensions into use, as a highstate does before it renders.
    pub fn sync_all(&self, _job: &Reader) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn salt_path(job: &Reader) -> std::path::PathBuf {
    job.config().cache_dir().join("python/salt")
}

pub(crate) fn interpreter(_job: &Reader) -> Result<std::path::PathBuf> {
    brine_system::process::which("python3").ok_or_else(|| Error::new("python3 is not installed"))
}
