//! What a state's requisites make of it.

use brine_data::{Map, Value, map};

use crate::compile::{Link, Node};
use crate::keywords::Requisite;
use crate::{HashSet, Outcome, Program, Verdict};

/// How many failed requisites a comment names.
const MOST_NAMED: usize = 20;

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
    /// Its number in the run, if it has a result.
    pub number: Option<usize>,
}

pub(super) enum Gate {
    Run,
    /// Run, and react if that changes nothing. It holds further low data for the reaction.
    RunAndReact(Map),
    Hold(Outcome),
}

/// What became of the targets of one link.
#[derive(Clone, Default)]
pub(super) struct Summary {
    failed: Vec<usize>,
    /// Those with changes to react to.
    changed: Vec<usize>,
    any_succeeded: bool,
    any_ran_well: bool,
    /// In a dry run, one that would change might also fail.
    any_ran_without_success: bool,
    any_would_change: bool,
}

impl Done {
    pub fn of(outcome: &Outcome, ran: bool) -> Done {
        let quiet = outcome.extra.get("skip_req").is_some_and(Value::is_truthy);
        Done {
            verdict: outcome.verdict,
            changed: !outcome.changes.is_empty(),
            ran,
            quiet,
            complaint: None,
            number: None,
        }
    }
}

impl Summary {
    /// `done` waits for a node that is still at work.
    pub fn of<'a>(link: &Link, done: impl Fn(Node) -> &'a Done) -> Summary {
        let mut summary = Summary::default();
        for &target in &link.targets {
            let &Done { verdict, changed, ran, quiet, .. } = done(target);
            if verdict == Verdict::Failed {
                summary.failed.push(target.chunk);
            } else if changed && !quiet {
                summary.changed.push(target.chunk);
            }
            summary.any_succeeded |= verdict == Verdict::Succeeded;
            summary.any_ran_well |= ran && verdict != Verdict::Failed;
            summary.any_ran_without_success |= ran && verdict != Verdict::Succeeded;
            summary.any_would_change |= verdict == Verdict::WouldChange && !quiet;
        }
        summary
    }
}

/// The summaries of one state's links.
pub(super) struct Seen<'a>(pub Vec<(Requisite, &'a Summary)>);

impl Seen<'_> {
    pub fn decide(&self, program: &Program, node: Node) -> Gate {
        use Requisite::{Onchanges, OnchangesAny, Onfail, OnfailAll, OnfailAny, Prereq, Watch, WatchAny};
        let any = |kinds: &[Requisite], test: fn(&Summary) -> bool| self.of(kinds).any(test);
        let none = |kinds: &[Requisite], test| any(kinds, |_| true) && !any(kinds, test);
        let no_failure_in =
            |kind| any(&[kind], |link| link.any_succeeded) && !any(&[kind], |link| link.any_ran_without_success);
        let skip = |why: &str| Gate::Hold(Outcome::unchanged(format!("Not run: {why}")));

        if let Some(failed) = self.failures(program) {
            Gate::Hold(Outcome::failed(format!("Not run, because a requisite failed: {failed}")))
        } else if none(&[Prereq], |link| link.any_would_change) {
            skip("no state in prereq is about to change")
        } else if no_failure_in(Onfail) || no_failure_in(OnfailAny) {
            skip("no state in onfail has failed")
        } else if any(&[OnfailAll], |link| link.any_succeeded) {
            skip("not every state in onfail_all has failed")
        } else if none(&[Onchanges, OnchangesAny], |link| !link.changed.is_empty()) {
            skip("no state in onchanges has changed")
        } else if any(&[Watch, WatchAny], |link| !link.changed.is_empty()) {
            Gate::RunAndReact(self.reaction_data(program, node))
        } else {
            Gate::Run
        }
    }

    fn of(&self, kinds: &[Requisite]) -> impl Iterator<Item = &Summary> {
        self.0.iter().filter(|(kind, _)| kinds.contains(kind)).map(|(_, summary)| *summary)
    }

    /// The requisites whose failure holds the state back, if any do.
    fn failures(&self, program: &Program) -> Option<String> {
        use Requisite::{Prereq, Require, RequireAny, Watch, WatchAny};
        if self.0.iter().all(|(_, link)| link.failed.is_empty()) {
            return None;
        }
        let mut blocking = vec![Require, Watch, Prereq];
        blocking
            .extend([RequireAny, WatchAny].into_iter().filter(|kind| !self.of(&[*kind]).any(|link| link.any_ran_well)));
        let mut names = Vec::new();
        for chunk in self.of(&blocking).flat_map(|link| link.failed.iter().take(MOST_NAMED + 1)) {
            let chunk = &program.chunks[*chunk];
            let name = chunk.sls().map_or_else(|| chunk.id.clone(), |sls| format!("{sls}.{}", chunk.id));
            if names.len() == MOST_NAMED {
                return Some(names.join(", ") + " and others");
            } else if !names.contains(&name) {
                names.push(name);
            }
        }
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn reaction_data(&self, program: &Program, node: Node) -> Map {
        let (mut by_kind, mut listed) = (Map::new(), HashSet::default());
        for (kind, target) in program.graph.targets(node).filter(|entry| listed.insert(*entry)) {
            if let Value::List(lows) = by_kind.entry(kind.keyword()).or_insert(Value::List(Vec::new())) {
                lows.push(program.chunks[target.chunk].low.clone().into());
            }
        }
        let mut listed = HashSet::default();
        let changed = self.of(&[Requisite::Watch, Requisite::WatchAny]).flat_map(|link| &link.changed);
        let changed = changed.filter(|chunk| listed.insert(**chunk)).map(|chunk| &program.chunks[*chunk]);
        let changed: Value = changed.map(|chunk| format!("{}: {}", chunk.module, chunk.id)).collect();
        map! { "__reqs__" => by_kind, "__changed__" => changed }
    }
}
