//! Taking states in their order: waiting for requisites, `parallel`, `failhard` and listeners.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::ScopedJoinHandle;

use brine_data::{FromValue, Map, error};
use parking_lot::{Condvar, Mutex};

use super::attempt::{Attempt, Mode};
use super::gate::{Done, Gate, Seen, Summary};
use super::report::{Ledger, Report, Ticket};
use super::results::Results;
use super::{RunOptions, States};
use crate::compile::Node;
use crate::keywords::Requisite;
use crate::{Chunk, HashSet, Outcome, Program, Verdict};

/// As much as a main thread has, since a state may render templates or start a run of its own.
const STACK_SIZE: usize = 8 << 20;

pub(super) struct Run<'a> {
    program: &'a Program,
    states: &'a dyn States,
    options: RunOptions,
    /// By [`Node::slot`].
    done: Vec<OnceLock<Done>>,
    /// By link.
    summaries: Vec<OnceLock<Summary>>,
    halted: AtomicBool,
    at_work: Mutex<usize>,
    vacancy: Condvar,
    ledger: Ledger<'a>,
    results: Results<'a>,
}

impl<'a> Run<'a> {
    pub fn new(program: &'a Program, states: &'a dyn States, options: RunOptions) -> Run<'a> {
        Run {
            program,
            states,
            options,
            done: vec![OnceLock::new(); program.chunks.len() * 2],
            summaries: vec![OnceLock::new(); program.graph.links.len()],
            halted: AtomicBool::new(!program.errors().is_empty()),
            at_work: Mutex::new(0),
            vacancy: Condvar::new(),
            ledger: Ledger::new(states),
            results: Results::new(program, states, options.mock),
        }
    }

    /// Every node in `sequence` must come after all that it needs.
    pub fn walk(&self, sequence: &[Node]) {
        std::thread::scope(|threads| {
            let mut at_work: Vec<ScopedJoinHandle<()>> = Vec::new();
            for &node in sequence.iter().take_while(|_| !self.is_halted()) {
                let chunk = &self.program.chunks[node.chunk];
                // All threads share one umask.
                let alone = chunk.low.contains_key("umask") && !self.states.declares(&chunk.function, "umask");
                if alone {
                    at_work.drain(..).for_each(|thread| drop(thread.join()));
                }
                if !self.states.may_begin(&chunk.low) {
                    break;
                } else if node.probe {
                    self.probe(node);
                } else if self.done[node.slot()].get().is_none() {
                    let number = self.ledger.next_number();
                    let thread = || std::thread::Builder::new().stack_size(STACK_SIZE);
                    let spawn = || thread().spawn_scoped(threads, move || self.state(node, number, true)).ok();
                    match (chunk.has("parallel") && !alone).then(spawn).flatten() {
                        Some(thread) => at_work.push(thread),
                        None => self.state(node, number, false),
                    }
                }
            }
        });
    }

    /// Each listener reacts once, however many of its sources changed. As in Salt that is so even after `failhard`:
    /// the changes have been made, and the next run would not see them.
    pub fn notify_listeners(&self) {
        let mut position = vec![0; self.program.chunks.len()];
        self.program.sequence.iter().enumerate().rev().for_each(|(index, node)| position[node.chunk] = index);
        let mut listening: Vec<_> = self.program.listening.iter().collect();
        listening.sort_by_key(|item| position[item.declared_by]);
        let changed = |chunk: &usize| self.done[Node::state(*chunk).slot()].get().is_some_and(|done| done.changed);
        listening.retain(|item| item.sources.is_empty() || item.sources.iter().any(changed));

        let mut notified = HashSet::default();
        let listeners = listening.iter().filter(|item| !item.sources.is_empty()).flat_map(|item| item.listeners.iter());
        for number in listeners.filter(|number| notified.insert(**number)) {
            if !self.notify(&self.program.chunks[*number].listener()) {
                break;
            }
        }
        for dangling in listening.iter().filter_map(|item| item.dangling.as_ref()) {
            self.ledger.record_dangling(&dangling.module, &dangling.target, &dangling.error);
        }
    }

    pub fn into_report(self) -> Report {
        let verdict = |node: Node| self.done[node.slot()].get().map(|done| done.verdict);
        let excused = |chunk: usize| {
            let graph = &self.program.graph;
            let links = graph.target_of(Node::state(chunk)).iter().map(|link| &graph.links[*link]);
            let followers = links.filter(|link| link.kind == Requisite::Onfail).flat_map(|link| &link.followers);
            let mut handlers = followers.map(|(node, _)| *node).filter(|node| {
                let stops = self.program.chunks[node.chunk].low.get("onfail_stop");
                !node.probe && stops.is_some_and(|stops| !stops.is_truthy())
            });
            let recovered = |node: Node| verdict(node) == Some(Verdict::Succeeded);
            handlers.next().is_some_and(recovered) && handlers.all(recovered)
        };
        let failed =
            (0..self.program.chunks.len()).filter(|chunk| verdict(Node::state(*chunk)) == Some(Verdict::Failed));
        let excused = failed
            .filter(|chunk| excused(*chunk))
            .filter_map(|chunk| self.done[Node::state(chunk).slot()].get()?.number)
            .collect();
        self.ledger.into_report(&excused)
    }

    fn state(&self, node: Node, number: usize, parallel: bool) {
        let gate = self.gate(node);
        let _turn = parallel.then(|| self.take_turn());
        if self.is_halted() {
            // It was waiting when another state ended the run. Others may be waiting for it in turn.
            self.done[node.slot()].get_or_init(|| Done::of(&Outcome::failed(""), false));
            return;
        }
        let ticket = Ticket::start(number);
        let attempt = self.attempt(node, self.mode());
        let (mut outcome, ran) = match gate {
            Gate::Run => (attempt.state(None), true),
            Gate::RunAndReact(data) => (attempt.state(Some(data)), true),
            Gate::Hold(outcome) => {
                let complaint =
                    self.done[Node::probe(node.chunk).slot()].get().and_then(|done| done.complaint.as_ref());
                (complaint.map_or(outcome, Outcome::failed), false)
            }
        };
        if parallel {
            outcome.extra.insert("__parallel__", true);
        }
        self.finish(node.chunk, ticket, outcome, ran);
    }

    /// Plans a state ahead for those that name it in `prereq`. If its own requisites hold it back, that is final.
    fn probe(&self, node: Node) {
        let attempt = self.attempt(node, Mode::Probe);
        let (outcome, ran) = match self.gate(node) {
            Gate::Run => (attempt.state(None), true),
            Gate::RunAndReact(data) => (attempt.state(Some(data)), true),
            Gate::Hold(outcome) => (outcome, false),
        };
        let complaint = (outcome.verdict == Verdict::Failed).then(|| outcome.comment.clone());
        self.done[node.slot()].get_or_init(|| Done { complaint, ..Done::of(&outcome, ran) });
        if !ran {
            self.finish(node.chunk, Ticket::start(self.ledger.next_number()), outcome, false);
        }
    }

    /// Says whether the run goes on.
    fn notify(&self, listener: &Chunk) -> bool {
        let ticket = Ticket::start(self.ledger.next_number());
        let mut outcome = match self.states.reacts(&listener.function) {
            true => {
                let (program, states, results) = (self.program, self.states, &self.results);
                Attempt { program, states, results, chunk: listener, node: None, mode: self.mode() }.reaction()
            }
            false => {
                let error = error!("'{}' has no reaction to a change, so it cannot listen", listener.function);
                Outcome::failed(self.program.locate(error.with_hint("use 'onchanges' instead"), listener, None))
            }
        };
        self.results.keep(None, listener, &mut outcome, true);
        let goes_on = !self.stops_run(listener, &outcome);
        let key = format!("{}_|-{}_|-{}_|-mod_watch", listener.module, listener.id, listener.name);
        self.ledger.record(key, &listener.low, ticket, outcome);
        goes_on
    }

    fn finish(&self, number: usize, ticket: Ticket, mut outcome: Outcome, ran: bool) {
        let chunk = &self.program.chunks[number];
        if self.stops_run(chunk, &outcome) {
            self.halted.store(true, Ordering::SeqCst);
        }
        self.results.keep(Some(number), chunk, &mut outcome, ran);
        if !ran {
            outcome.extra = Map::from_iter([("__state_ran__", false)]);
        }
        let done = Done { number: Some(ticket.number), ..Done::of(&outcome, ran) };
        self.ledger.record(chunk.key(), &chunk.low, ticket, outcome);
        self.done[Node::state(number).slot()].get_or_init(|| done);
    }

    fn gate(&self, node: Node) -> Gate {
        let graph = &self.program.graph;
        let summary = |number: usize| {
            let link = &graph.links[number];
            (link.kind, self.summaries[number].get_or_init(|| Summary::of(link, |node| self.done[node.slot()].wait())))
        };
        Seen(graph.needs(node).iter().map(|need| summary(need.link)).collect()).decide(self.program, node)
    }

    fn attempt(&self, node: Node, mode: Mode) -> Attempt<'_> {
        let (program, states) = (self.program, self.states);
        Attempt { program, states, results: &self.results, chunk: &program.chunks[node.chunk], node: Some(node), mode }
    }

    fn mode(&self) -> Mode {
        if self.options.dry_run { Mode::DryRun } else { Mode::Apply }
    }

    fn stops_run(&self, chunk: &Chunk, outcome: &Outcome) -> bool {
        let own = || chunk.low.get("failhard").and_then(|value| bool::from_value(value.clone()).ok());
        outcome.verdict == Verdict::Failed && !self.options.dry_run && own().unwrap_or(self.options.failhard)
    }

    fn is_halted(&self) -> bool {
        self.halted.load(Ordering::SeqCst)
    }

    fn take_turn(&self) -> Turn<'_, 'a> {
        let mut at_work = self.at_work.lock();
        while self.options.max_parallel > 0 && *at_work >= self.options.max_parallel {
            self.vacancy.wait(&mut at_work);
        }
        *at_work += 1;
        Turn(self)
    }
}

/// One of the `state_max_parallel` places.
struct Turn<'r, 'a>(&'r Run<'a>);

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        *self.0.at_work.lock() -= 1;
        self.0.vacancy.notify_one();
    }
}
