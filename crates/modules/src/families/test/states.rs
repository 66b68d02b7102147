//! States with a chosen outcome, for trying out requisites and checking pillar.

use brine_data::args::OneOrMany;
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, map, path};
use brine_render::Table;
use brine_state::{Outcome, Verdict};

use crate::{Plan, Reader, StateFunction, state};

pub(super) const ALL: &[StateFunction] = &[
    watching(NOP),
    watching(SUCCEED_WITHOUT_CHANGES),
    watching(FAIL_WITHOUT_CHANGES),
    watching(SUCCEED_WITH_CHANGES),
    watching(FAIL_WITH_CHANGES),
    watching(CONFIGURABLE_TEST_STATE),
    watching(SHOW_NOTIFICATION),
    watching(CHECK_PILLAR),
];

const fn watching(state: StateFunction) -> StateFunction {
    StateFunction { on_watch: Some(|job, args| react(job, &args.named)), ..state }
}

/// Reports the watched states that changed, unless the state's arguments dictate the outcome.
fn react(job: &Reader, arguments: &Map) -> Result<Plan> {
    let watched = job.scope().state.as_ref().and_then(|low| low.get("__changed__")).cloned();
    let changes = match arguments.get("changes") {
        Some(Value::Map(changes)) => changes.clone(),
        _ => map! { "Requisites with changes" => watched.unwrap_or(Value::List(Vec::new())) },
    };
    let comment = arguments.get("comment").map_or("A watched state changed".into(), Value::to_string);
    let succeeds = arguments.get("result") != Some(&Value::Bool(false));
    Ok(Plan::Settled(Outcome::new(verdict(succeeds), comment, changes)))
}

fn verdict(succeeds: bool) -> Verdict {
    if succeeds { Verdict::Succeeded } else { Verdict::Failed }
}

fn pretended_changes() -> Map {
    map! { "testing" => map! { "old" => "before", "new" => "after a pretended change" } }
}

/// A comment is often a list or a mapping that a template wants to show.
fn text_or(comment: Option<Value>, default: &str) -> String {
    comment.map_or(default.into(), |comment| comment.to_string())
}

/// Does nothing and succeeds: a place to hang requisites, or arguments for `use`.
#[state]
fn nop(_name: Value, #[arg(extra)] _kwargs: Map) -> Result<Plan> {
    Ok(Plan::unchanged("Nothing to do"))
}

/// Succeeds and reports no changes.
#[state(lenient)]
fn succeed_without_changes(_name: Value, comment: Option<Value>) -> Result<Plan> {
    Ok(Plan::unchanged(text_or(comment, "Succeeded as asked")))
}

/// Fails and reports no changes, in a dry run too.
#[state(lenient)]
fn fail_without_changes(_name: Value, comment: Option<Value>) -> Result<Plan> {
    Ok(Plan::Settled(Outcome::failed(text_or(comment, "Failed as asked"))))
}

/// Succeeds and reports a pretended change.
#[state(lenient)]
fn succeed_with_changes(_name: Value, comment: Option<Value>) -> Result<Plan> {
    let outcome = Outcome::changed(text_or(comment, "Succeeded as asked"), pretended_changes());
    Ok(Plan::change("Would succeed with changes", pretended_changes(), |_| Ok(outcome)))
}

/// Fails and reports a pretended change.
#[state(lenient)]
fn fail_with_changes(_name: Value, comment: Option<Value>) -> Result<Plan> {
    let outcome = Outcome::failed(text_or(comment, "Failed as asked")).with_changes(pretended_changes());
    Ok(Plan::change("Would fail with changes", pretended_changes(), |_| Ok(outcome)))
}

/// `True`, `False` or `Random`.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Fixed(bool),
    Random,
}

impl Choice {
    fn draw(self) -> bool {
        if let Choice::Fixed(choice) = self { choice } else { fastrand::bool() }
    }
}

impl FromValue for Choice {
    fn from_value(value: Value) -> Result<Choice> {
        match value {
            Value::Bool(choice) => Ok(Choice::Fixed(choice)),
            Value::Str(text) if text.eq_ignore_ascii_case("random") => Ok(Choice::Random),
            _ => bail!("expected True, False or Random"),
        }
    }
}

/// Gives the result, changes, comment and warnings that it is told to.
#[state]
fn configurable_test_state(
    job: &Reader,
    _name: Value,
    /// `True` (the default), `False` or `Random`.
    #[arg(default = Choice::Fixed(true))]
    changes: Choice,
    /// `True` (the default), `False` or `Random`.
    #[arg(default = Choice::Fixed(true))]
    result: Choice,
    comment: Option<Value>,
    warnings: OneOrMany<Value>,
    /// With `result: False`, fail in a dry run too.
    #[arg(default)]
    allow_test_mode_failure: bool,
) -> Result<Plan> {
    // What it reports in a dry run is this state's subject, so it alone asks whether this is one.
    let verdict = match (job.option("test")?, result) {
        (false, _) => verdict(result.draw()),
        (true, Choice::Fixed(false)) if allow_test_mode_failure => Verdict::Failed,
        (true, _) if changes == Choice::Fixed(false) => Verdict::Succeeded,
        (true, _) => Verdict::WouldChange,
    };
    let changes = if changes.draw() { pretended_changes() } else { Map::new() };
    let mut outcome = Outcome::new(verdict, text_or(comment, ""), changes);
    outcome.extra.extend((!warnings.0.is_empty()).then_some(("warnings", warnings.0)));
    Ok(Plan::Settled(outcome))
}

/// Succeeds with `text` as its comment.
#[state(lenient)]
fn show_notification(_name: Value, text: Value) -> Result<Plan> {
    if !text.is_truthy() {
        bail!("the argument 'text' is empty");
    }
    Ok(Plan::unchanged(text.to_string()))
}

#[derive(Arguments)]
struct Expectations {
    /// Keys that must have a value of any type.
    present: OneOrMany<String>,
    boolean: OneOrMany<String>,
    integer: OneOrMany<String>,
    string: OneOrMany<String>,
    listing: OneOrMany<String>,
    dictionary: OneOrMany<String>,
}

/// Fails unless each of the given pillar keys has a value, of the type that it is listed under.
#[state]
fn check_pillar(
    job: &Reader,
    _name: Value,
    #[arg(flatten)] expected: Expectations,
    /// Also list the keys that pass.
    #[arg(default)]
    verbose: bool,
) -> Result<Plan> {
    type Fits = fn(&Value) -> bool;
    let checks: [(OneOrMany<String>, &str, Fits); 6] = [
        (expected.present, "present", |_| true),
        (expected.boolean, "a boolean", |value| matches!(value, Value::Bool(_))),
        (expected.integer, "a whole number", |value| matches!(value, Value::Int(_) | Value::Bool(_))),
        (expected.string, "text", |value| matches!(value, Value::Str(_))),
        (expected.listing, "a list", |value| matches!(value, Value::List(_))),
        (expected.dictionary, "a mapping", |value| matches!(value, Value::Map(_))),
    ];
    let (mut faults, mut passes) = (Vec::new(), Vec::new());
    for (keys, wanted, fits) in checks {
        for key in keys.0 {
            match job.lookup(Table::Pillar, &key, path::DELIMITER)?.unwrap_or_default() {
                Value::Null => faults.push(format!("Pillar key '{key}' is missing")),
                value if fits(&value) => passes.push(format!("Pillar key '{key}' is {wanted}")),
                value => faults.push(format!("Pillar key '{key}' is {}, not {wanted}", value.kind())),
            }
        }
    }
    if faults.is_empty() && passes.is_empty() {
        bail!("no pillar keys to check: give present, boolean, integer, string, listing or dictionary");
    }
    let verdict = verdict(faults.is_empty());
    faults.extend(passes.into_iter().filter(|_| verbose));
    Ok(Plan::Settled(Outcome::new(verdict, faults.join("\n"), Map::new())))
}
