//! Between brine's outcomes and the dictionaries that a tree's own states deal in.

use brine_data::{Args, Map, Result, Value, bail};
use brine_state::{Outcome, Verdict, is_global_argument};

use crate::families::state::StateKind;
use crate::{Plan, Scope, Writer, registry};

/// The keys that a state is given only if it names them as parameters.
pub(super) fn runners_keys(low: &Map) -> Value {
    low.keys().filter(|key| is_the_runners(key)).collect()
}

pub(super) fn own_arguments(low: &Map) -> Map {
    low.iter().filter(|(key, _)| !is_the_runners(key)).collect()
}

/// A `mod_watch` is told which function it stands in for, and what the state's requisites are. A state of the tree's
/// own may have a use of its own for `register`.
fn is_the_runners(key: &Value) -> bool {
    key.as_str().is_some_and(|key| is_global_argument(key) && !matches!(key, "sfun" | "__reqs__" | "register"))
}

pub(super) fn to_outcome(returned: Value) -> Result<Outcome> {
    let Value::Map(mut rest) = returned else { bail!("a state must return a mapping, not {}", returned.kind()) };
    rest.remove("name");
    let [Some(result), Some(changes), Some(comment)] = ["result", "changes", "comment"].map(|key| rest.remove(key))
    else {
        bail!("a state must return 'result', 'changes' and 'comment'");
    };
    let verdict = match result {
        Value::Bool(true) => Verdict::Succeeded,
        Value::Bool(false) => Verdict::Failed,
        Value::Null => Verdict::WouldChange,
        other => bail!("a state's 'result' must be True, False or None, not {}", other.kind()),
    };
    let Value::Map(changes) = changes else { bail!("a state's 'changes' must be a mapping, not {}", changes.kind()) };
    let comment = match comment {
        Value::List(lines) => lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"),
        text => text.to_string(),
    };
    Ok(Outcome { verdict, comment, changes, extra: rest })
}

/// `__states__[name](..)`: plans a built-in state, and outside a dry run applies it.
pub(super) fn run_built_in(job: &Writer, name: &str, args: Args) -> Result<Map> {
    let kind = StateKind::named(name).ok_or_else(|| registry::no_such_state(name))?;
    let subject = args.named.get("name").or(args.positional.first()).cloned().unwrap_or_default();
    // The inner state must not take the outer one's arguments for its own.
    let mut low = job.scope().state.clone().unwrap_or_default();
    low.retain(|key, _| key.as_str().is_some_and(|key| key.starts_with("__")));
    low.extend(&args.named);
    let mut scope = Scope { state: Some(low), ..job.scope().clone() };
    scope.options.extend(args.named.get("saltenv").filter(|name| name.is_truthy()).map(|name| ("saltenv", name)));
    scope.runas = args.named.get("runas").filter(|user| user.is_truthy()).map(Value::to_string).or(scope.runas);
    // The runner applies guards, and a state that is called directly would act in spite of them.
    let is_guard = |key: &&str| !kind.declares(key) && args.named.get(*key).is_some_and(Value::is_truthy);
    if let Some(guard) = ["onlyif", "unless", "creates", "check_cmd"].into_iter().find(is_guard) {
        bail!("{name} cannot honour '{guard}' when another state calls it");
    }
    let job = job.with_scope(scope);
    let outcome = match (kind.function.plan)(&job, Args { named: kind.arguments(&args.named).named, ..args }) {
        Ok(Plan::Settled(outcome)) => Ok(outcome),
        Ok(Plan::Change(change)) if change.provisional && job.option("test")? => Ok(Outcome::unchanged(change.comment)),
        Ok(Plan::Change(change)) if job.option("test")? => {
            change.foreseen.into_iter().for_each(|effect| job.host().foresee(effect));
            Ok(Outcome::new(Verdict::WouldChange, change.comment, change.changes))
        }
        Ok(Plan::Change(change)) => (change.apply)(&job),
        Err(error) => Err(error),
    };
    Ok(outcome.unwrap_or_else(Outcome::failed).into_map(subject))
}
