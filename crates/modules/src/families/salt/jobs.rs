//! The steps that run a job on minions.

use brine_data::args::{parse_list, split_named};
use brine_data::{Args, Arguments, ErrorKind, FromValue, Map, Result, Value, error, map};
use brine_state::{AS_WRITTEN, Outcome, RESULT_MARK, Verdict, registered_view};
use brine_system::Foreseen;

use super::tally::{Entry, Ruling, Tally, Targets};
use super::{conductor, offer};
use crate::fleet::conductor::{Answer, Fate};
use crate::{Plan, Reader, Writer, registry, state};

#[derive(Arguments)]
struct Application {
    /// Applies what the top file assigns.
    #[arg(default)]
    highstate: bool,
    /// Applies what this top file assigns.
    top: Option<String>,
    /// SLS names, as a list or with commas between them.
    sls: Option<Value>,
    saltenv: Option<String>,
    pillarenv: Option<String>,
    /// Values to merge over each minion's pillar.
    pillar: Option<Map>,
    /// SLS names or IDs to leave out.
    exclude: Option<Value>,
    /// `True` makes this step a dry run. `False` overrides a minion's own `test`, but not the orchestration's.
    test: Option<bool>,
    /// Waits for a state run that is at work on a minion, instead of failing there.
    queue: Option<Value>,
    /// Runs beside such a state run.
    #[arg(default)]
    concurrent: bool,
}

impl Application {
    fn into_call(self) -> Result<(&'static str, Args)> {
        let (function, mut args) = match (self.highstate, self.top, self.sls.filter(Value::is_truthy)) {
            (true, ..) => ("state.highstate", Args::default()),
            (_, Some(top), _) => ("state.top", Args::positional([top])),
            (_, _, Some(Value::List(names))) => {
                ("state.sls", Args::positional([names.iter().map(Value::to_string).collect::<Vec<_>>().join(",")]))
            }
            (_, _, Some(names)) => ("state.sls", Args::positional([names])),
            _ => return Err(error!("it needs 'sls', 'top' or 'highstate: True'").of_kind(ErrorKind::Usage)),
        };
        let given = map! {
            "test" => self.test,
            "pillar" => self.pillar.filter(|pillar| !pillar.is_empty()),
            "pillarenv" => self.pillarenv,
            "saltenv" => self.saltenv,
            "exclude" => self.exclude,
            "queue" => self.queue.unwrap_or(false.into()),
            "concurrent" => self.concurrent,
        };
        args.named.extend(given.into_iter().filter(|(_, value)| !value.is_null()));
        Ok((function, args))
    }
}

/// Applies states on minions. In a dry run they do a dry run. A host that has no master applies them itself.
#[state(name = "state", lenient)]
fn state_step(
    job: &Reader,
    _name: String,
    #[arg(flatten)] targets: Targets,
    #[arg(flatten)] mut application: Application,
) -> Result<Plan> {
    let dry_run = job.option("test")?;
    if dry_run && application.test.replace(true) == Some(false) {
        job.warn(error!("'test: False' does not lift the dry run of the orchestration"));
    }
    let (function, args) = application.into_call()?;
    if dry_run {
        // The states that it runs are held to a dry run themselves.
        return apply_states(&Writer::grant(job.clone()), &targets, function, args).map(Plan::Settled);
    }
    Ok(Plan::change("", Map::new(), move |job| apply_states(job, &targets, function, args)))
}

fn apply_states(job: &Writer, targets: &Targets, function: &str, args: Args) -> Result<Outcome> {
    let tally = if job.fleet().conductor().is_none() && job.is_masterless()? {
        let (minion, value) = (job.config().id().to_owned(), job.call(function, args)?);
        let fate = if states_of(&value).any(has_failed) { Fate::Failed } else { Fate::Succeeded };
        targets.tally_of(Answer { minion, value, fate }, &judge_states)
    } else {
        targets.run(job, function, args, &judge_states)?
    };
    if tally.entries.is_empty() && targets.expect_minions {
        return Ok(nobody(targets, &tally));
    }
    let is_shown = |entry: &Entry| entry.ruling.changed || entry.ruling.verdict != Verdict::Succeeded;
    let shown = tally.entries.iter().filter(|(_, entry)| is_shown(entry));
    let shown: Map = shown.map(|(minion, entry)| (minion, &entry.answer.value)).collect();
    let changes = if shown.is_empty() {
        shown
    } else {
        map! { "out" => "highstate", "ret" => shown }
    };
    let mut outcome = match tally.culprits() {
        Some(culprits) => Outcome::failed(format!("Run failed on minions: {culprits}")).with_changes(changes),
        None => {
            let with = |verdict| move |entry: &Entry| entry.ruling.verdict == verdict;
            let sentences = [
                ("Changed", tally.minions(|entry| with(Verdict::Succeeded)(entry) && entry.ruling.changed)),
                ("Would change", tally.minions(with(Verdict::WouldChange))),
                ("Unchanged", tally.minions(|entry| !is_shown(entry))),
                ("Failed, as allowed", tally.minions(with(Verdict::Failed))),
            ];
            let sentences = sentences.iter().filter(|(_, minions)| !minions.is_empty());
            let details: String = sentences.map(|(label, minions)| format!(" {label}: {minions}.")).collect();
            let is_pending = tally.entries.values().any(with(Verdict::WouldChange));
            let verdict = if is_pending { Verdict::WouldChange } else { Verdict::Succeeded };
            Outcome::new(verdict, format!("States ran successfully.{details}"), changes)
        }
    };
    offer(job, &mut outcome, || tally.returns(by_id));
    Ok(tally.complete(outcome))
}

fn judge_states(Answer { value, fate, .. }: &Answer) -> Ruling {
    let changed = states_of(value).any(|state| state.get("changes").is_some_and(Value::is_truthy));
    let reason = match value {
        Value::List(errors) => {
            Some(format!("returned errors: {}", errors.iter().map(Value::to_string).collect::<Vec<_>>().join("; ")))
        }
        _ if *fate == Fate::Succeeded && value.as_map().is_some() => None,
        _ => {
            let failed = states_of(value).filter(|state| has_failed(state)).filter_map(|state| state.get("__id__"));
            let failed: Vec<String> = failed.map(Value::to_string).collect();
            Some(if failed.is_empty() {
                "ran no states".to_owned()
            } else {
                format!("failed in: {}", failed.join(", "))
            })
        }
    };
    let verdict = match reason {
        Some(_) => Verdict::Failed,
        None if states_of(value).any(|state| state.get("result") == Some(&Value::Null)) => Verdict::WouldChange,
        None => Verdict::Succeeded,
    };
    Ruling { verdict, changed, reason }
}

fn states_of(returned: &Value) -> impl Iterator<Item = &Value> {
    returned.as_map().into_iter().flat_map(Map::values)
}

fn has_failed(state: &Value) -> bool {
    state.get("result") == Some(&Value::Bool(false))
}

/// A state run by ID. The states of an ID that has several are told apart by name, or else by module.
fn by_id(returned: &Value) -> Value {
    let mut groups: Vec<(&Value, Vec<(&str, &Map)>)> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for (key, state) in returned.as_map().into_iter().flatten() {
        let (Some(key), Some(state), Some(id)) = (key.as_str(), state.as_map(), state.get("__id__")) else { continue };
        let place = *places.entry(id).or_insert(groups.len());
        if place == groups.len() {
            groups.push((id, Vec::new()));
        }
        groups[place].1.push((key.split("_|-").next().unwrap_or(key), state));
    }
    if groups.is_empty() {
        return returned.clone();
    }
    let view = |states: &[(&str, &Map)]| match states {
        [(_, only)] => registered_view(only),
        _ if states.iter().all(|(module, _)| *module == states[0].0) => {
            states.iter().map(|(_, state)| (state.get("name").cloned(), registered_view(state))).collect()
        }
        _ => states.iter().map(|(module, state)| (*module, registered_view(state))).collect(),
    };
    groups.iter().map(|(id, states)| (*id, view(states))).collect::<Map>().into()
}

/// Calls the function `name` on minions. It fails on one that ends with a failing status or returns `False`.
#[state(name = "function", lenient)]
fn function_step(
    job: &Reader,
    name: String,
    #[arg(flatten)] targets: Targets,
    /// Positional arguments. One written as `name=value` is a named one.
    arg: Option<Value>,
    /// Named arguments.
    kwarg: Option<Map>,
    /// A function that the master calls with each return. Its false answer fails that minion.
    fail_function: Option<String>,
) -> Result<Plan> {
    conductor(job)?;
    let mut args = positional(job, arg.unwrap_or_default())?;
    args.named.extend(kwarg.unwrap_or_default());
    if let Some(check) = fail_function.as_ref().filter(|check| !job.has_function(check)) {
        return Err(registry::no_such_function(check).within("fail_function"));
    }
    let comment = format!("Would call {name} on {}", targets.tgt);
    let call = move |job: &Writer| {
        let tally = targets.run(job, &name, args, &|answer| judge_return(job, answer, fail_function.as_deref()))?;
        if tally.entries.is_empty() {
            return Ok(nobody(&targets, &tally));
        }
        let returns: Map = tally.entries.iter().map(|(minion, entry)| (minion, &entry.answer.value)).collect();
        let mut outcome = match tally.culprits() {
            Some(culprits) => Outcome::failed(format!("Running function {name} failed on minions: {culprits}")),
            None => Outcome::unchanged(format!("Function {name} ran on {}.", tally.minions(|_| true))),
        };
        outcome.changes.insert("ret", returns);
        offer(job, &mut outcome, || tally.returns(Value::clone));
        Ok(tally.complete(outcome))
    };
    Ok(Plan::change(comment, Map::new(), call).foreseeing(Foreseen::Anything))
}

/// Text that a reference has put in never becomes a named argument, and is not read as YAML.
fn positional(job: &Reader, arg: Value) -> Result<Args> {
    let written = job.scope().state.as_ref().and_then(|low| low.get(AS_WRITTEN)?.get("arg"));
    let items = match arg {
        Value::Null => Vec::new(),
        Value::List(items) => items,
        Value::Str(_) if written.is_some() => vec![arg],
        Value::Str(words) => {
            job.warn(error!("'arg' is text, so it is split at blanks").with_hint("write it as a list"));
            words.split_whitespace().map(Value::from).collect()
        }
        other => Vec::from_value(other).map_err(|error| error.within("argument 'arg'"))?,
    };
    let mut args = Args::default();
    for (index, item) in items.into_iter().enumerate() {
        let source = written.map(|written| written.as_list().and_then(|items| items.get(index)).unwrap_or(written));
        let reference = source.and_then(Value::as_str).filter(|text| text.contains(RESULT_MARK));
        let pair = item.as_str().and_then(|text| text.split_once('='));
        match (reference.map(split_named), pair) {
            (Some(Some(_)), Some((name, value))) => drop(args.named.insert(name, value)),
            (Some(_), _) => args.positional.push(item),
            (None, _) if item.as_str().is_some_and(|text| split_named(text).is_none()) => args.positional.push(item),
            (None, _) => {
                let Args { positional, named } = parse_list([item]);
                args.positional.extend(positional);
                args.named.extend(named);
            }
        }
    }
    Ok(args)
}

fn judge_return(job: &Writer, Answer { value, fate, .. }: &Answer, check: Option<&str>) -> Ruling {
    let reason = match check {
        _ if *fate == Fate::Failed => Some("ended with a failing status".to_owned()),
        _ if *value == Value::Bool(false) => Some("returned False".to_owned()),
        None => None,
        Some(check) => match job.call(check, Args::positional([value])) {
            Ok(answer) => (!answer.is_truthy()).then(|| format!("did not pass {check}")),
            Err(error) => Some(format!("could not be put to {check}: {error}")),
        },
    };
    Ruling { verdict: if reason.is_some() { Verdict::Failed } else { Verdict::Succeeded }, changed: true, reason }
}

fn nobody(targets: &Targets, tally: &Tally) -> Outcome {
    tally.complete(Outcome::failed(format!("No minions returned for the target '{}'", targets.tgt)))
}
