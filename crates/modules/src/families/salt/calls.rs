//! The steps that call a function of the master.

use brine_data::args::{OneOrMany, Strictness, bind};
use brine_data::{Args, Arguments, Context, FromValue, Map, Result, Value, error, map};
use brine_state::{Outcome, Verdict};
use brine_system::Foreseen;

use super::{conductor, offer, secrecy};
use crate::fleet::conductor::{Called, Family, Fate};
use crate::{Plan, Reader, state};

/// As much as the master's own threads have, since a runner may render templates.
const STACK_BYTES: usize = 64 << 20;

#[derive(Arguments)]
struct Given {
    /// Positional arguments.
    #[arg(default)]
    arg: OneOrMany<Value>,
    /// Named arguments, also those that the state language has taken, such as `name` and `fun`.
    kwarg: Option<Map>,
}

#[derive(Arguments)]
struct Listed {
    name: Option<String>,
    #[arg(flatten)]
    given: Given,
}

impl Given {
    fn into_args(self, more: Map) -> Args {
        Args { positional: self.arg.0, named: self.kwarg.into_iter().flatten().chain(more).collect() }
    }
}

/// Calls the runner `name`. Further arguments are the runner's.
#[state]
fn runner(
    job: &Reader,
    name: String,
    #[arg(flatten)] given: Given,
    saltenv: Option<String>,
    #[arg(extra)] mut more: Map,
) -> Result<Plan> {
    more.extend(saltenv.map(|saltenv| ("saltenv", saltenv)));
    plan(job, Family::Runner, name, given.into_args(more))
}

/// Calls the wheel function `name`, such as `key.accept`. Further arguments are the function's.
#[state]
fn wheel(job: &Reader, name: String, #[arg(flatten)] given: Given, #[arg(extra)] more: Map) -> Result<Plan> {
    plan(job, Family::Wheel, name, given.into_args(more))
}

fn plan(job: &Reader, family: Family, name: String, args: Args) -> Result<Plan> {
    conductor(job)?;
    let kind = if family == Family::Runner { "Runner" } else { "Wheel" };
    let plan = Plan::change(format!("{kind} function '{name}' would be executed."), Map::new(), move |job| {
        let called = conductor(job)?.call(family, &name, args, secrecy(job))?;
        let mut outcome = match (has_failed(&called), called.fate) {
            (false, _) => Outcome::unchanged(format!("{kind} function '{name}' executed.")),
            (true, Fate::Raised) => Outcome::failed(format!("{kind} function '{name}' failed: {}", called.value)),
            (true, _) => Outcome::failed(format!("{kind} function '{name}' failed.")),
        };
        outcome.changes.insert("return", &called.value);
        outcome.extra.insert("__jid__", called.jid);
        offer(job, &mut outcome, || called.value);
        Ok(outcome)
    });
    Ok(plan.foreseeing(Foreseen::Anything))
}

/// Calls several runners at once, and fails if any of them does.
#[state]
fn parallel_runners(
    job: &Reader,
    _name: String,
    /// By an ID of your choice: a list with the runner's `name` (by default that ID), `arg` and `kwarg`.
    runners: Value,
) -> Result<Plan> {
    conductor(job)?;
    let runners = match runners {
        Value::Str(only) => map! { only => () },
        other => Map::from_value(other).map_err(|error| error.within("argument 'runners'"))?,
    };
    let mut calls = Vec::new();
    for (id, settings) in runners {
        let read = OneOrMany::<Map>::from_value(settings).and_then(|OneOrMany(parts)| {
            bind(Args::named(parts.into_iter().flatten().collect()), Strictness::Refuse, &drop)
        });
        let Listed { name, given } = read.map_err(|error| error.within(format_args!("the runner '{id}'")))?;
        calls.push((id.to_string(), name.unwrap_or_else(|| id.to_string()), given.into_args(Map::new())));
    }
    let ids: Vec<&str> = calls.iter().map(|(id, ..)| id.as_str()).collect();
    let comment = format!("Would call the runners {}", ids.join(", "));
    Ok(Plan::change(comment, Map::new(), move |job| call_all(job, calls)).foreseeing(Foreseen::Anything))
}

fn call_all(job: &Reader, calls: Vec<(String, String, Args)>) -> Result<Outcome> {
    let conductor = conductor(job)?;
    let ended: Vec<(String, Called)> = std::thread::scope(|threads| {
        let start = |(id, name, args): (String, String, Args)| {
            let call = move || conductor.call(Family::Runner, &name, args, secrecy(job));
            (id, std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, call))
        };
        let started: Vec<_> = calls.into_iter().map(start).collect();
        let finish = |(id, thread): (String, std::io::Result<std::thread::ScopedJoinHandle<Result<Called>>>)| {
            let joined = thread
                .context(|| "cannot start a thread")
                .and_then(|thread| thread.join().unwrap_or_else(|_| Err(error!("a bug in brine stopped this runner"))));
            let raised = |error: brine_data::Error| Called {
                jid: String::new(),
                value: error.to_string().into(),
                fate: Fate::Raised,
            };
            (id, joined.unwrap_or_else(raised))
        };
        started.into_iter().map(finish).collect()
    });
    let failed: Vec<&str> = ended.iter().filter(|(_, called)| has_failed(called)).map(|(id, _)| id.as_str()).collect();
    let (verdict, comment) = match failed.is_empty() {
        true => (Verdict::Succeeded, "All runner functions executed successfully.".to_owned()),
        false => (Verdict::Failed, format!("These runners failed: {}", failed.join(", "))),
    };
    let returns: Map = ended.iter().map(|(id, called)| (id, &called.value)).collect();
    let changes = match verdict == Verdict::Succeeded && returns.values().all(|value| steps_of(value).is_some()) {
        true => nested_changes(returns.iter().filter_map(|(id, value)| Some((id, steps_of(value)?)))),
        false => map! { "ret" => returns.clone() },
    };
    let mut outcome = Outcome::new(verdict, comment, changes);
    offer(job, &mut outcome, || returns.into());
    Ok(outcome)
}

/// `Error` is how Salt's own runners, and trees that follow them, report a failure.
fn has_failed(called: &Called) -> bool {
    called.fate != Fate::Succeeded || called.value.get("Error").is_some()
}

fn steps_of(orchestration: &Value) -> Option<&Value> {
    orchestration.get("data").filter(|_| orchestration.get("outputter").and_then(Value::as_str) == Some("highstate"))
}

/// As in Salt, orchestrations that ran side by side are cut down to what their steps changed.
fn nested_changes<'a>(entries: impl Iterator<Item = (&'a Value, &'a Value)>) -> Map {
    let changes = |value: &Value| match (value.get("changes"), value.as_map()) {
        (Some(changes), _) => changes.get("out").and(changes.get("ret")).unwrap_or(changes).clone(),
        (None, inner) => nested_changes(inner.into_iter().flatten()).into(),
    };
    entries.map(|(key, value)| (key, changes(value))).filter(|(_, changes)| changes.is_truthy()).collect()
}
