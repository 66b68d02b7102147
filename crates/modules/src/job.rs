//! What functions and states may ask of the job that runs them. The engine implements it.

use std::sync::Arc;
use std::sync::atomic::AtomicI32;

use brine_cache::FileServer;
use brine_config::Config;
use brine_data::{Error, Map, Result, Value};
use brine_render::{Rendered, Table};
use brine_system::Host;

use crate::extensions::Extensions;
use crate::grains::Grains;
use crate::{Fleet, Inspection, Reader};

pub trait Job: Send + Sync {
    fn info(&self) -> &JobInfo;
    fn scope(&self) -> &Scope;
    /// The same job, seen from another scope.
    fn with_scope(&self, scope: Scope) -> Reader;

    /// One top-level entry of the grains, the pillar or the options. A render that reads it depends on it.
    /// A broken pillar is an error of kind `Pillar`, never an absent key.
    fn entry(&self, table: Table, key: &str) -> Result<Option<Value>>;
    fn table(&self, table: Table) -> Result<Map>;
    /// The `salt://` tree. A render that reads a file depends on it.
    fn files(&self) -> &dyn FileServer;
    /// Says that a render in progress depends on something that cannot be tracked.
    fn untracked(&self, cause: &str);

    /// Renders a file, or reuses an earlier render of it if nothing that it read has changed.
    fn render(&self, request: RenderRequest<'_>) -> Result<Rendered>;

    /// For settings that steer brine itself. What a template may see goes through [`Job::entry`].
    fn config(&self) -> &Config;
    fn host(&self) -> &Arc<Host>;
    fn fleet(&self) -> &dyn Fleet;
    fn grains(&self) -> &Grains;
    fn extensions(&self) -> &Extensions;
    fn inspection(&self) -> &dyn Inspection;

    /// Compiles the pillar again when it is next read, as after a change of grains.
    fn refresh_pillar(&self);
    /// Hides the job's secrets in a value that is about to be shown or stored.
    fn redact(&self, value: &mut Value);
    /// Makes a secret of every text and number in a result.
    fn conceal(&self, result: &Value);
    /// Those of the job's secrets that came from results, for the jobs that it starts.
    fn concealed(&self) -> Vec<String>;

    /// Sets the exit status of the job's function. It does nothing unless the caller is [`Caller::User`].
    fn set_retcode(&self, retcode: i32);
    /// Reports something that is wrong but does not stop the work.
    fn warn(&self, warning: Error);
    /// The warnings since they were last taken: within a state its own, and otherwise all.
    fn take_warnings(&self) -> Vec<Error>;
}

#[derive(Clone, Debug, Default)]
pub struct JobInfo {
    pub jid: String,
    pub function: String,
    /// The target as it was typed, or the minion's id for a local call.
    pub target: Value,
}

/// The settings that change as a job descends into a state run, a state or a template.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub caller: Caller,
    /// Laid over the configuration, for `test`, `saltenv`, `pillarenv` and the like.
    pub options: Map,
    /// Merged over the pillar, from a `pillar=` argument.
    pub pillar_override: Map,
    /// The low data of the state that is running.
    pub state: Option<Map>,
    /// The user that commands run as unless they name one.
    pub runas: Option<String>,
    /// Where the last exit status is noted, while a function answers for `onlyif` or `unless`.
    pub status: Option<Arc<AtomicI32>>,
}

/// Salt's functions act differently for each: `cmd.run` uses a shell, and `pillar.get` masks, only for a user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Caller {
    /// The function is the one that the job names.
    #[default]
    User,
    /// A template, a state, or another function.
    Code,
}

#[derive(Clone, Copy)]
pub struct RenderRequest<'a> {
    /// Where imports are looked for.
    pub environment: &'a str,
    /// The file's path in the tree, or another name for messages.
    pub path: &'a str,
    pub source: &'a [u8],
    pub variables: &'a Map,
    pub purpose: Purpose<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose<'a> {
    /// A state or top file: the configured `renderer`, with `jinja_sls_env`.
    Sls,
    /// The pipe that the first line names, or else this one.
    Pipe(&'a str),
    /// A managed file: this one template engine (`jinja` or `py`) whatever the first line says. Gives text.
    Text(&'a str),
}
