//! What a state's requisites make of it.

use brine_data::{Map, Value};

use crate::compile::Node;
use crate::keywords::Requisite;
use crate::{Outcome, Program, Verdict};

/// What later states need to know of one that is over.
#[derive(Clone, Debug)]
pub(super) struct Done {
    pub verdict: Verdict,
    pub changed: bool,
    /// False if its requisites held it back.
    pub ran: bool,
    /// It returned `skip_req`: nothing is to react to its changes.
    pub quiet: bool,
    /// Why a probe failed.
    pub complaint: Option<String>,
}

pub(super) enum Gate {
    Run,
    /// Run, and react if that changes nothing. It holds further low data for the reaction.
    RunAndReact(Map),
    Hold(Outcome),
}

struct Seen<'a> {
    kind: Requisite,
    chunk: usize,
    done: &'a Done,
}

impl Done {
    pub fn of(outcome: &Outcome, ran: bool) -> Done {
        let quiet = outcome.extra.get("skip_req").is_some_and(Value::is_truthy);
        Done { verdict: outcome.verdict, changed: !outcome.changes.is_empty(), ran, quiet, complaint: None }
    }

    fn failed(&self) -> bool {
        self.verdict == Verdict::Failed
    }

    fn triggers(&self) -> bool {
        self.changed && !self.failed() && !self.quiet
    }
}

/// `done` waits for a node that is still at work.
pub(super) fn decide<'a>(program: &Program, node: Node, done: impl Fn(Node) -> &'a Done) -> Gate {
    use Requisite::{Onchanges, OnchangesAny, Onfail, OnfailAll, OnfailAny, Prereq, Watch, WatchAny};
    let needs = program.graph.needs(node);
    if needs.is_empty() {
        return Gate::Run;
    }
    let seen: Vec<Seen> =
        needs.iter().map(|need| Seen { kind: need.kind, chunk: need.on.chunk, done: done(need.on) }).collect();
    let of =
        |kinds: &'static [Requisite]| seen.iter().filter(move |seen| kinds.contains(&seen.kind)).map(|seen| seen.done);
    let none_of = |kinds, test: fn(&Done) -> bool| of(kinds).next().is_some() && !of(kinds).any(test);
    let no_failure_in = |kinds| {
        of(kinds).any(|done| done.verdict == Verdict::Succeeded)
            && !of(kinds).any(|done| done.verdict != Verdict::Succeeded && done.ran)
    };
    let skip = |why: &str| Gate::Hold(Outcome::unchanged(format!("Not run: {why}")));

    if let Some(failed) = failures(program, &seen) {
        Gate::Hold(Outcome::failed(format!("Not run, because a requisite failed: {failed}")))
    } else if none_of(&[Prereq], |done| done.verdict == Verdict::WouldChange && !done.quiet) {
        skip("no state in prereq is about to change")
    } else if no_failure_in(&[Onfail]) || no_failure_in(&[OnfailAny]) {
        skip("no state in onfail has failed")
    } else if of(&[OnfailAll]).any(|done| done.verdict == Verdict::Succeeded) {
        skip("not every state in onfail_all has failed")
    } else if none_of(&[Onchanges, OnchangesAny], Done::triggers) {
        skip("no state in onchanges has changed")
    } else if of(&[Watch, WatchAny]).any(Done::triggers) {
        Gate::RunAndReact(reaction_data(program, &seen))
    } else {
        Gate::Run
    }
}

/// The requisites whose failure holds the state back, if any do.
fn failures(program: &Program, seen: &[Seen]) -> Option<String> {
    let one_is_good = |kind| seen.iter().any(|seen| seen.kind == kind && seen.done.ran && !seen.done.failed());
    let (any_required, any_watched) = (one_is_good(Requisite::RequireAny), one_is_good(Requisite::WatchAny));
    let blocks = |kind| match kind {
        Requisite::Require | Requisite::Watch | Requisite::Prereq => true,
        Requisite::RequireAny => !any_required,
        Requisite::WatchAny => !any_watched,
        _ => false,
    };
    let failed = seen.iter().filter(|seen| seen.done.failed() && blocks(seen.kind));
    let mut names: Vec<String> = failed
        .map(|seen| &program.chunks[seen.chunk])
        .map(|chunk| chunk.sls().map_or_else(|| chunk.id.clone(), |sls| format!("{sls}.{}", chunk.id)))
        .collect();
    names.dedup();
    (!names.is_empty()).then(|| names.join(", "))
}

fn reaction_data(program: &Program, seen: &[Seen]) -> Map {
    let mut by_kind = Map::new();
    let mut changed = Vec::new();
    for seen in seen {
        let chunk = &program.chunks[seen.chunk];
        if let Value::List(lows) = by_kind.entry(seen.kind.keyword()).or_insert(Value::List(Vec::new())) {
            lows.push(chunk.low.clone().into());
        }
        if matches!(seen.kind, Requisite::Watch | Requisite::WatchAny) && seen.done.triggers() {
            changed.push(format!("{}: {}", chunk.module, chunk.id));
        }
    }
    brine_data::map! { "__reqs__" => by_kind, "__changed__" => changed }
}
