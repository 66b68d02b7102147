//! `module`: execution functions as states.

mod call;

use brine_data::{Map, Result, Value, bail, map};
use brine_state::{Outcome, Verdict};
use brine_system::Foreseen;

use crate::{Module, Plan, Reader, Writer, registry, state};
use call::Call;

pub(crate) const MODULES: &[Module] = &[Module { name: "module", functions: &[], states: &[RUN, WAIT] }];

/// Calls execution functions, and fails if one reports a failure.
///
/// Each argument whose name has a dot is a function, followed by a list of its arguments. In the older form, `name`
/// is the one function and the other arguments are its own, with `m_name`, `m_names`, `m_fun`, `m_state` and
/// `m_saltenv` for those that the state language has taken.
#[state(on_watch = run)]
fn run(job: &Reader, name: String, #[arg(extra)] arguments: Map) -> Result<Plan> {
    if arguments.get("returner").is_some_and(Value::is_truthy) {
        bail!("brine does not support 'returner'");
    }
    let is_function = |key: &Value| key.as_str().is_some_and(|key| key.contains('.'));
    if arguments.is_empty() || !arguments.keys().all(is_function) {
        return run_named(job, name, arguments);
    }
    let calls: Vec<Call> =
        arguments.into_iter().map(|(key, listed)| Call::listed(&key, listed)).collect::<Result<_>>()?;
    calls.iter().try_for_each(|call| require(job, &call.function))?;
    let functions: Vec<&str> = calls.iter().map(|call| call.function.as_str()).collect();
    let comment = format!("Would call {}", functions.join(", "));
    Ok(Plan::change(comment, Map::new(), move |job| Ok(call_each(job, calls))).foreseeing(Foreseen::Anything))
}

/// Like `module.run`, but calls the functions only when a watched state has changed.
#[state(alias = "watch", on_watch = run)]
fn wait(_job: &Reader, _name: String, #[arg(extra)] _arguments: Map) -> Result<Plan> {
    Ok(Plan::unchanged(""))
}

fn run_named(job: &Reader, function: String, arguments: Map) -> Result<Plan> {
    require(job, &function)?;
    let plan = Plan::change(format!("Would call {function}"), Map::new(), move |job| {
        let returned = job.call(&function, call::spread(job, &function, arguments)?)?;
        let (verdict, comment) = match reports_failure(&function, &returned) {
            true => (Verdict::Failed, format!("{function} reported a failure")),
            false => (Verdict::Succeeded, format!("Called {function}")),
        };
        Ok(Outcome::new(verdict, comment, map! { "ret" => returned }))
    });
    Ok(plan.foreseeing(Foreseen::Anything))
}

/// As in Salt, a function that fails does not keep the next from being called.
fn call_each(job: &Writer, calls: Vec<Call>) -> Outcome {
    let mut outcome = Outcome::unchanged("");
    outcome.extra.insert("name", calls.iter().map(|call| &call.key).collect::<Value>());
    let mut remarks = Vec::new();
    for Call { key, function, args } in calls {
        match job.call(&function, args) {
            Ok(returned) if !reports_failure(&function, &returned) => {
                remarks.push(format!("Called {key}"));
                outcome.changes.insert(key, returned);
                continue;
            }
            Ok(returned) => remarks.push(format!("{key} failed: {}", complaint(&returned))),
            Err(error) => remarks.push(format!("{key} failed: {error}")),
        }
        outcome.verdict = Verdict::Failed;
    }
    Outcome { comment: remarks.join("\n"), ..outcome }
}

/// A nested state run is told by its failed states. Printed whole, its quotes would double at each level.
fn complaint(returned: &Value) -> String {
    if let Some(comment) = returned.get("comment") {
        return comment.to_string();
    }
    let results = returned.as_map().into_iter().flat_map(|results| results.values());
    let failed = results.filter(|result| result.get("result") == Some(&Value::Bool(false)));
    let lines: Vec<String> =
        failed.filter_map(|result| Some(format!("{}: {}", result.get("__id__")?, result.get("comment")?))).collect();
    if lines.is_empty() { returned.to_string() } else { lines.join("\n") }
}

fn require(job: &Reader, function: &str) -> Result<()> {
    if job.has_function(function) {
        return Ok(());
    }
    Err(job.extensions().why_missing(job, function).unwrap_or_else(|| registry::no_such_function(function)))
}

fn reports_failure(function: &str, returned: &Value) -> bool {
    match returned {
        Value::Bool(succeeded) => !succeeded,
        Value::Map(fields) => holds_failure(fields),
        // A state run that did not compile.
        Value::List(_) => registry::function(function).is_some_and(|known| known.outputter == Some("highstate")),
        _ => false,
    }
}

fn holds_failure(fields: &Map) -> bool {
    fields.iter().any(|(key, value)| match (key.as_str(), value) {
        (Some("result"), Value::Bool(false)) => true,
        (_, Value::Map(inner)) => holds_failure(inner),
        (Some("retcode"), status) => status.is_truthy(),
        _ => false,
    })
}
