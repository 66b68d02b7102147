//! `publish`: running functions on other minions, and runners on the master, as far as the master's rules allow.

use std::time::Duration;

use brine_data::args::{OneOrMany, Unsupported, parse_list, parse_value, parse_words};
use brine_data::{Args, FromValue, Map, Result, Value, bail, error};

use crate::fleet::peers::{Publication, Selection};
use crate::{Module, Writer, function};

pub(crate) const MODULES: &[Module] =
    &[Module { name: "publish", functions: &[PUBLISH, FULL_DATA, RUNNER], states: &[] }];

/// Runs `fun` on the minions that fit `tgt`, if the master's `peer` rules allow it, and gives the returns by minion.
#[function]
fn publish(
    job: &Writer,
    tgt: Value,
    /// A function, or several with commas between them.
    fun: String,
    /// An argument or a list of them. `key=value` is a named one.
    arg: Option<Value>,
    #[arg(default = "glob")] tgt_type: String,
    _returner: Unsupported,
    /// Seconds to wait, 5 by default. A minion that has not returned by then is left out.
    #[arg(default = Duration::from_secs(5))]
    timeout: Duration,
    _via_master: Unsupported,
) -> Result<Map> {
    let full = full_data(job, tgt, fun, arg, tgt_type, Unsupported, timeout)?;
    Ok(full.into_iter().map(|(minion, data)| (minion, data.get("ret").cloned())).collect())
}

/// Like `publish.publish`, but each return is under `ret`, with the outputter that suits it under `out`.
#[function]
fn full_data(
    job: &Writer,
    tgt: Value,
    fun: String,
    arg: Option<Value>,
    #[arg(default = "glob")] tgt_type: String,
    _returner: Unsupported,
    #[arg(default = Duration::from_secs(5))] timeout: Duration,
) -> Result<Map> {
    let minions = Selection { tgt, tgt_type: tgt_type.to_lowercase() };
    Map::from_value(send(job, Publication::Job { minions, calls: calls(&fun, listed(job, arg)?)?, timeout })?)
}

/// Calls a runner on the master, if its `peer_run` rules allow it, and gives what the runner returns.
#[function]
fn runner(
    job: &Writer,
    fun: String,
    /// An argument or a list of them. `key=value` is a named one.
    arg: Option<Value>,
    /// Seconds to wait, 180 by default. The runner is not stopped when they are over.
    #[arg(default = Duration::from_secs(180))]
    timeout: Duration,
) -> Result<Value> {
    send(job, Publication::Runner { function: fun, args: parse_list(listed(job, arg)?), timeout })
}

fn send(job: &Writer, publication: Publication) -> Result<Value> {
    job.fleet().peers().ok_or_else(|| error!("publishing needs a master, and this run has none"))?.publish(publication)
}

/// Text may spell a list.
fn listed(job: &Writer, arg: Option<Value>) -> Result<Vec<Value>> {
    let arg = arg.unwrap_or_default();
    if job.concealed().iter().any(|secret| holds(&arg, secret)) {
        return Err(error!("a secret result cannot be published, since the master would store and announce it")
            .with_hint("pass it on in a step of the orchestration"));
    }
    let spelt = arg.as_str().map(parse_value).filter(|read| read.as_list().is_some());
    Ok(OneOrMany::<Value>::from_value(spelt.unwrap_or(arg))?.0)
}

fn holds(value: &Value, secret: &str) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| holds(item, secret)),
        Value::Map(map) => map.keys().chain(map.values()).any(|item| holds(item, secret)),
        scalar => scalar.to_string().contains(secret),
    }
}

/// With several functions, each item holds the arguments of one: as a list, or as words with blanks between them.
fn calls(fun: &str, items: Vec<Value>) -> Result<Vec<(String, Args)>> {
    let functions: Vec<String> = fun.split(',').map(String::from).collect();
    if functions.len() == 1 {
        return Ok(vec![(fun.to_owned(), parse_list(items))]);
    } else if items.len() > functions.len() {
        bail!("{} functions cannot take {} sets of arguments", functions.len(), items.len());
    }
    let args = items.into_iter().map(|item| match item {
        Value::Null => Args::default(),
        Value::List(own) => parse_list(own),
        Value::Str(words) => parse_words(&words.split_whitespace().map(String::from).collect::<Vec<_>>()),
        single => parse_list([single]),
    });
    Ok(functions.into_iter().zip(args.chain(std::iter::repeat_with(Args::default))).collect())
}
