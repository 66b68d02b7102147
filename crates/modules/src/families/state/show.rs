//! The functions that compile without applying. They take no lock, so they also work during a run.

use brine_data::args::NoEffect;
use brine_data::{Arguments, ErrorKind, Map, Result, Value, map};
use brine_render::Table;
use brine_state::{High, Program, Selection, Tree, sls_names};

use super::JobTree;
use super::options::{Items, View};
use super::session::{self, Halt, answer};
use crate::{Reader, function};

#[derive(Arguments)]
struct Named {
    /// SLS names or patterns, as a list or with commas between them.
    mods: Items,
    /// What templates see as `opts['test']`.
    test: Option<Value>,
    #[arg(flatten)]
    look: Look,
}

#[derive(Arguments)]
struct Look {
    _queue: NoEffect,
    #[arg(flatten)]
    view: View,
    _concurrent: NoEffect,
}

impl Named {
    fn high(self, job: &Reader) -> Result<(Reader, High)> {
        let job = self.look.scope(job, self.test.as_ref())?;
        let high = session::load_sls(&job, self.mods.names()?)?;
        Ok((job, high))
    }

    fn program(self, job: &Reader) -> Result<Program, Halt> {
        let (job, high) = self.high(job)?;
        session::compile(&job, high)
    }
}

impl Look {
    fn scope(&self, job: &Reader, test: Option<&Value>) -> Result<Reader> {
        let job = self.view.scope(job, test)?;
        match job.table(Table::Pillar) {
            Err(error) if error.kind() == ErrorKind::Superseded => Err(error),
            // Salt keeps the status 5 for runs.
            Err(error) if self.view.force != Some(true) => Err(error.of_kind(ErrorKind::Failed)),
            _ => Ok(job),
        }
    }

    fn selection(&self, job: &Reader) -> Result<(Reader, Selection), Halt> {
        let job = self.scope(job, None)?;
        let tree = JobTree(&job);
        let selection = tree.top(None).map_err(|error| vec![error])?.select(&tree)?;
        Ok((job, selection))
    }

    fn high(&self, job: &Reader) -> Result<(Reader, High), Halt> {
        let (job, selection) = self.selection(job)?;
        let high = JobTree(&job).loader()?.selection(&selection);
        Ok((job, high))
    }

    fn program(&self, job: &Reader) -> Result<Program, Halt> {
        let (job, high) = self.high(job)?;
        session::compile(&job, high)
    }
}

/// What the named SLS files render to, with all that they include.
#[function(lenient)]
fn show_sls(job: &Reader, #[arg(flatten)] named: Named) -> Result<Value> {
    answer(job, || Ok(named.high(job)?.1.show()?.into()))
}

/// The states of the named SLS files, in the order in which they would run.
#[function(lenient)]
fn show_low_sls(job: &Reader, #[arg(flatten)] named: Named) -> Result<Value> {
    answer(job, || Ok(named.program(job)?.low_states().into()))
}

/// What the SLS files that the top file assigns to this minion render to.
#[function(lenient)]
fn show_highstate(job: &Reader, #[arg(flatten)] look: Look) -> Result<Value> {
    answer(job, || Ok(look.high(job)?.1.show()?.into()))
}

/// The states of a highstate, in the order in which they would run.
#[function(lenient)]
fn show_lowstate(job: &Reader, #[arg(flatten)] look: Look) -> Result<Value> {
    answer(job, || Ok(look.program(job)?.low_states().into()))
}

/// The SLS names that the top file assigns to this minion, by environment.
#[function(lenient)]
fn show_top(job: &Reader, #[arg(flatten)] look: Look) -> Result<Value> {
    answer(job, || Ok(look.selection(job)?.1.to_map().into()))
}

/// The SLS files that a highstate takes states from, in the order in which they first run.
#[function(lenient)]
fn show_states(job: &Reader, #[arg(flatten)] look: Look) -> Result<Value> {
    answer(job, || {
        let lows = look.program(job)?.low_states();
        let files: Map = lows.iter().filter_map(|low| Some((low.get("__sls__")?, true))).collect();
        Ok(files.keys().collect())
    })
}

/// For each environment, the SLS files that the top file names for this minion, and the others.
#[function(lenient)]
fn show_state_usage(job: &Reader, #[arg(flatten)] look: Look) -> Result<Value> {
    answer(job, || {
        let (job, selection) = look.selection(job)?;
        let (tree, assigned) = (JobTree(&job), selection.to_map());
        let mut usage = Map::new();
        for environment in tree.environments()? {
            let named = assigned.get(environment.as_str()).and_then(Value::as_list).unwrap_or_default();
            let is_named = |sls: &String| named.iter().any(|name| name.as_str() == Some(sls));
            let (used, unused): (Vec<_>, Vec<_>) =
                sls_names(&tree.files(&environment)?).into_iter().partition(is_named);
            let mut counts = map! {
                "count_all" => used.len() + unused.len(), "count_used" => used.len(), "count_unused" => unused.len(),
            };
            counts.extend([("used", used), ("unused", unused)]);
            usage.insert(environment, counts);
        }
        Ok(usage.into())
    })
}

/// Whether the named SLS files exist and render.
#[function(lenient)]
fn sls_exists(job: &Reader, #[arg(flatten)] named: Named) -> Result<bool> {
    Ok(show_sls(job, named)?.as_map().is_some())
}

/// Whether the named SLS files declare every one of `ids`.
#[function(lenient)]
fn id_exists(job: &Reader, ids: Items, #[arg(flatten)] named: Named) -> Result<bool> {
    let ids = ids.names()?;
    match named.program(job) {
        Ok(program) => Ok(ids.iter().all(|id| program.chunks().iter().any(|chunk| chunk.id == *id))),
        Err(Halt::Mistakes(mistakes)) => mistakes.into_iter().next().map_or(Ok(false), Err),
        Err(Halt::Error(error)) => Err(error),
    }
}

/// The states of the named SLS files and their requisites, for Graphviz.
#[function(lenient)]
fn graph(job: &Reader, #[arg(flatten)] named: Named) -> Result<Value> {
    answer(job, || Ok(named.program(job)?.to_dot().into()))
}

/// The states of a highstate and their requisites, for Graphviz.
#[function(lenient)]
fn graph_highstate(job: &Reader, #[arg(flatten)] look: Look) -> Result<Value> {
    answer(job, || Ok(look.program(job)?.to_dot().into()))
}

/// Lists the compiled highstates that it removed, which is none: brine keeps nothing that can go stale.
#[function]
fn clear_cache() -> Result<Vec<String>> {
    Ok(Vec::new())
}
