//! One call of a `state` function: from its arguments to its return and exit status.

use brine_data::{Error, ErrorKind, Map, Result, Value};
use brine_render::Table;
use brine_state::{High, Program, Report, RunOptions, Selection};

use super::JobTree;
use super::dispatch::Dispatcher;
use super::lock::{self, Turn};
use super::options::Order;
use crate::{Reader, Writer};

pub(super) const COMPILE_FAILURE: i32 = 1;
pub(super) const STATE_FAILURE: i32 = 2;
const PILLAR_FAILURE: i32 = 5;

/// Why no state was run.
pub(super) enum Halt {
    /// Returned as a list of messages.
    Mistakes(Vec<Error>),
    /// Raised as the error of the function.
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Error(error)
    }
}

impl From<Vec<Error>> for Halt {
    fn from(errors: Vec<Error>) -> Halt {
        Halt::Mistakes(errors)
    }
}

/// Gives what `work` does, or its mistakes in the way that Salt returns them.
pub(super) fn answer(caller: &Reader, work: impl FnOnce() -> Result<Value, Halt>) -> Result<Value> {
    let mistakes = match work() {
        Ok(value) => return Ok(value),
        Err(Halt::Error(error)) => return Err(error),
        Err(Halt::Mistakes(mistakes)) => mistakes,
    };
    let of_kind = |kind| mistakes.iter().find(|mistake| mistake.kind() == kind);
    if let Some(superseded) = of_kind(ErrorKind::Superseded) {
        return Err(superseded.clone());
    }
    caller.set_retcode(if of_kind(ErrorKind::Pillar).is_some() { PILLAR_FAILURE } else { COMPILE_FAILURE });
    Ok(mistakes.iter().map(Error::to_string).collect())
}

pub(super) fn load_sls(job: &Reader, names: Vec<String>) -> Result<High> {
    Ok(JobTree(job).loader()?.selection(&Selection::named(&job.environment(None)?, names)))
}

pub(super) fn compile(job: &Reader, high: High) -> Result<Program, Halt> {
    let program = JobTree(job).compile(high)?;
    if !program.errors().is_empty() {
        return Err(program.errors().to_vec().into());
    }
    program.warnings().iter().for_each(|warning| job.warn(warning.clone()));
    Ok(program)
}

/// A state run that has its turn.
pub(super) struct Session<'a> {
    caller: &'a Writer,
    /// In the scope of the run.
    pub job: Writer,
    order: Order,
    _turn: Turn,
}

impl<'a> Session<'a> {
    pub fn begin(caller: &'a Writer, order: Order) -> Result<Session<'a>, Halt> {
        let turn = lock::take(caller, order.queue, order.manner.concurrent)?;
        let job = caller.with_scope(order.manner.view.scope(caller, order.test.as_ref())?.scope().clone());
        Ok(Session { caller, job, order, _turn: turn })
    }

    /// No state is to run with half a pillar, even if none of them reads it.
    pub fn insist_on_pillar(&self) -> Result<(), Halt> {
        match self.job.table(Table::Pillar) {
            Err(error) if self.order.manner.view.force != Some(true) => Err(vec![error].into()),
            _ => Ok(()),
        }
    }

    pub fn run(&self, high: High) -> Result<Value, Halt> {
        let program = compile(&self.job, high)?;
        let report = brine_state::run(&program, &self.dispatcher(&program)?, self.options()?);
        Ok(self.conclude(report).into())
    }

    pub fn run_id(&self, high: High, id: &str) -> Result<Value, Halt> {
        let program = compile(&self.job, high)?;
        let report = brine_state::run_id(&program, id, &self.dispatcher(&program)?, self.options()?)?;
        Ok(self.conclude(report).into())
    }

    fn dispatcher<'p>(&'p self, program: &'p Program) -> Result<Dispatcher<'p>> {
        let progress_events = self.order.state_events.map_or_else(|| self.job.option("state_events"), Ok)?;
        Dispatcher::new(&self.job, program, self.order.manner.mock, progress_events)
    }

    fn options(&self) -> Result<RunOptions> {
        Ok(RunOptions {
            dry_run: self.job.option("test")?,
            failhard: self.job.option("failhard")?,
            max_parallel: self.job.option("state_max_parallel")?,
            mock: self.order.manner.mock,
        })
    }

    fn conclude(&self, Report { mut results, failed }: Report) -> Map {
        self.caller.set_retcode(if failed { STATE_FAILURE } else { 0 });
        if self.order.manner.terse {
            let has = |result: &Value, key| result.get(key).is_some_and(Value::is_truthy);
            results.retain(|_, result| !has(result, "result") || has(result, "changes"));
        }
        results
    }
}
