//! One state from its guards to its outcome. This is the one place that decides whether a plan is carried out.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use brine_data::args::{Strictness, bind};
use brine_data::{Args, Arguments, Error, ErrorKind, Map, Result, Value, bail, error};

use super::guards::Guards;
use super::results::Results;
use super::{Planned, States, Step, slots};
use crate::compile::Node;
use crate::{Chunk, Outcome, Program, Verdict};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Apply,
    DryRun,
    /// Planning ahead for a `prereq`: it leaves no trace, not even for the rest of a dry run.
    Probe,
}

pub(super) struct Attempt<'a> {
    pub program: &'a Program,
    pub states: &'a dyn States,
    pub results: &'a Results<'a>,
    pub chunk: &'a Chunk,
    pub node: Option<Node>,
    pub mode: Mode,
}

#[derive(Arguments)]
struct Retry {
    #[arg(default = 2)]
    attempts: u32,
    #[arg(default = true)]
    until: bool,
    #[arg(default = 30.0)]
    interval: f64,
    #[arg(default = 0.0)]
    splay: f64,
}

impl Attempt<'_> {
    /// With `reaction`, the state also reacts to a watched change, unless it has made a change of its own.
    pub fn state(&self, reaction: Option<Map>) -> Outcome {
        self.with_retries(|low| {
            let outcome = self.carry_out(low, false)?;
            let idle = outcome.changes.is_empty()
                && outcome.verdict != Verdict::Failed
                && !outcome.extra.get("skip_watch").is_some_and(Value::is_truthy);
            match &reaction {
                Some(data) if idle && self.states.reacts(&self.chunk.function) => self.react(low, data.clone()),
                _ => Ok(outcome),
            }
        })
    }

    /// The reaction alone, for a listener.
    pub fn reaction(&self) -> Outcome {
        self.with_retries(|low| self.react(low, Map::new()))
    }

    fn react(&self, low: &Map, data: Map) -> Result<Outcome> {
        let mut low = low.clone();
        low.extend(data);
        low.extend([("sfun", self.chunk.short_function()), ("fun", "mod_watch")]);
        self.carry_out(&low, true)
    }

    fn carry_out(&self, low: &Map, reaction: bool) -> Result<Outcome> {
        match self.states.plan(Step { reaction, ..self.step(low) })? {
            Planned::Settled(outcome) => Ok(outcome),
            Planned::Change { apply, .. } if self.mode == Mode::Apply => apply(),
            Planned::Change { comment, changes, foresee, .. } => {
                if self.mode == Mode::DryRun {
                    foresee();
                }
                Ok(Outcome::new(Verdict::WouldChange, comment, changes))
            }
        }
    }

    fn with_retries(&self, work: impl Fn(&Map) -> Result<Outcome>) -> Outcome {
        let mut warnings = Vec::new();
        let retry = match self.retry(&mut warnings) {
            Ok(retry) => retry.filter(|_| self.mode == Mode::Apply),
            Err(error) => return Outcome::failed(self.program.locate(error, self.chunk, Some("retry"))),
        };
        let mut outcome = self.once(&work, &mut warnings);
        if let Some(Retry { attempts, until, interval, splay }) = retry {
            let wanted = if until { Verdict::Succeeded } else { Verdict::Failed };
            let mut history = String::new();
            for attempt in 1..attempts {
                if outcome.verdict == wanted {
                    break;
                }
                history += &format!("Attempt {attempt} of {attempts}: {}\n", outcome.comment);
                self.states.pause(Duration::try_from_secs_f64(interval + splay * fastrand::f64()).unwrap_or_default());
                outcome = self.once(&work, &mut Vec::new());
            }
            outcome.comment.insert_str(0, &history);
        }
        warnings.iter().for_each(|warning| outcome.warn(warning));
        outcome
    }

    fn retry(&self, warnings: &mut Vec<Error>) -> Result<Option<Retry>> {
        let Some(mut given) = self.chunk.low.get("retry").cloned() else { return Ok(None) };
        if self.results.awaited(self.chunk).is_some() {
            return Ok(None);
        }
        self.results.fill(&mut given)?;
        let settings = match given {
            Value::Bool(false) => return Ok(None),
            Value::Bool(true) | Value::Null => Map::new(),
            Value::Map(settings) => settings,
            other => {
                let warning = error!("'retry' is {}, so its defaults are used", other.kind());
                warnings.push(warning.with_hint("write 'attempts:' and 'interval:' below it, without dashes"));
                Map::new()
            }
        };
        let unknown = std::cell::RefCell::new(warnings);
        let warn = |warning: Error| unknown.borrow_mut().push(warning.within("retry"));
        bind(Args::named(settings), Strictness::Warn, &warn).map(Some).map_err(|error| error.within("retry"))
    }

    /// A panic fails this state alone.
    fn once(&self, work: &dyn Fn(&Map) -> Result<Outcome>, warnings: &mut Vec<Error>) -> Outcome {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.guarded(work, warnings))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(error!("a bug in brine stopped this state: {}", text.unwrap_or("it panicked")))
        });
        outcome.unwrap_or_else(|error| match is_mistake(&error) && error.location().is_none() {
            true => Outcome::failed(self.program.locate(error, self.chunk, None)),
            false => Outcome::failed(error),
        })
    }

    fn guarded(&self, work: &dyn Fn(&Map) -> Result<Outcome>, warnings: &mut Vec<Error>) -> Result<Outcome> {
        if let Some(name) = self.chunk.low.get("name").filter(|name| name.as_str().is_none()) {
            bail!("the name {name} is {}, not text: put it in quotes", name.kind());
        }
        if let Some(outcome) = self.states.barred(&self.chunk.function)? {
            return Ok(outcome);
        }
        let mut guards = Guards { states: self.states, step: self.step(&self.chunk.low), warnings };
        let awaited = self.results.awaited(self.chunk).filter(|_| self.mode != Mode::Apply);
        match (guards.reason_to_skip(), awaited) {
            (Ok(Some(reason)), _) => {
                let mut outcome = Outcome::unchanged(reason);
                outcome.extra.insert("skip_watch", true);
                return if awaited.is_some() { Ok(outcome) } else { guards.check_afterwards(outcome) };
            }
            (_, Some(name)) => return Ok(self.unplanned(name)),
            (answer, None) => answer?,
        };
        let low = slots::fill_arguments(self.states, guards.step)?;
        let mut outcome = match work(&low) {
            Err(error) if !is_mistake(&error) => Outcome::failed(error),
            other => other?,
        };
        if let Some(name) = low.get("name").filter(|name| name.as_str() != Some(&self.chunk.name)) {
            outcome.extra.entry("name").or_insert_with(|| name.clone());
        }
        guards.check_afterwards(outcome)
    }

    fn unplanned(&self, awaited: &str) -> Outcome {
        if self.mode == Mode::DryRun {
            self.states.foresee_anything();
        }
        let comment = format!("Would run with the result '{awaited}', which is not known before a real run");
        Outcome::new(Verdict::WouldChange, comment, Map::new())
    }

    fn step<'b>(&'b self, low: &'b Map) -> Step<'b> {
        let Attempt { program, results, chunk, node, mode, .. } = *self;
        Step { function: &chunk.function, low, reaction: false, dry_run: mode != Mode::Apply, program, results, node }
    }
}

/// Whether the fault is in how the state is written, and not on the host.
fn is_mistake(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Usage | ErrorKind::Unavailable)
}
