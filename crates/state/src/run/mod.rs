//! Carrying a program out, or only planning it.

mod attempt;
mod gate;
mod guards;
mod report;
mod results;
mod schedule;
mod slots;

use std::time::Duration;

use brine_data::{Args, Map, Result, Value, error};

pub use report::Report;
pub use results::{REGISTERED, registered_view};

use crate::compile::Node;
use crate::keywords::Requisite;
use crate::{HashSet, Outcome, Program};
use results::Results;
use schedule::Run;

/// The states themselves, and the little else that a run needs from the world.
pub trait States: Sync {
    /// Asked before each state, and may wait. False ends the run there.
    fn may_begin(&self, low: &Map) -> bool;

    /// The outcome of a state that this minion is not to run at all.
    fn barred(&self, function: &str) -> Result<Option<Outcome>>;

    /// Looks at the host, and says what the state would do.
    fn plan<'a>(&'a self, step: Step<'_>) -> Result<Planned<'a>>;

    /// Whether `function` has a reaction to `watch` and `listen`.
    fn reacts(&self, function: &str) -> bool;

    /// Whether `function` takes a global argument such as `check_cmd` itself.
    fn declares(&self, function: &str, argument: &str) -> bool;

    /// Calls an execution function for a guard or a slot of the state of `step`.
    fn call(&self, step: Step<'_>, function: &str, args: Args) -> Result<Value>;

    /// As [`States::call`], but `None` if the function ended with a failing exit status.
    fn ask(&self, step: Step<'_>, function: &str, args: Args) -> Result<Option<Value>>;

    fn path_exists(&self, path: &str) -> bool;

    /// Whether an earlier state of a dry run would have made the user or the folder that a command is to run with.
    fn foresees_setting(&self, _command_options: &Map) -> bool {
        false
    }

    /// A dry run has passed over a state that might do anything.
    fn foresee_anything(&self);

    /// From now on, what is in `secret` is to be hidden wherever it turns up.
    fn conceal(&self, secret: &Value);

    fn pause(&self, duration: Duration);

    /// A state is over. `result` is about to be kept under `key`, and may still be amended.
    fn finished(&self, low: &Map, key: &str, result: &mut Map);
}

/// One request to plan a state.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// With its module: `file.managed`.
    pub function: &'a str,
    /// Slots and references are filled in. For a reaction, `fun` is `mod_watch`, `sfun` the state's own function, `__reqs__` the
    /// low data of its requisites by kind, and `__changed__` lists the watched states that changed as `module: ID`.
    pub low: &'a Map,
    /// Plan the reaction to `watch` or `listen`, not the state.
    pub reaction: bool,
    /// The plan will not be carried out. Only the user's own code, which plans and acts in one, needs to know.
    pub dry_run: bool,
    program: &'a Program,
    results: &'a Results<'a>,
    /// `None` for a listener, which has no requisites.
    node: Option<Node>,
}

impl Step<'_> {
    /// The low data of the states that this one names in `require` or `watch`.
    pub fn required(&self) -> impl Iterator<Item = &Map> {
        let targets = self.node.into_iter().flat_map(|node| self.program.graph.targets(node));
        let required = targets.filter(|(kind, _)| matches!(kind, Requisite::Require | Requisite::Watch));
        required.map(|(_, target)| &self.program.chunks[target.chunk].low)
    }
}

pub enum Planned<'a> {
    Settled(Outcome),
    Change {
        /// What a dry run reports.
        comment: String,
        changes: Map,
        /// Called in a dry run instead of `apply`, so that later plans can count on the change.
        foresee: Box<dyn FnOnce() + 'a>,
        apply: Box<dyn FnOnce() -> Result<Outcome> + 'a>,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RunOptions {
    /// `test=True`.
    pub dry_run: bool,
    /// Stop at the first failure, except of a state that says otherwise.
    pub failhard: bool,
    /// How many `parallel` states may work at once; 0 for any number.
    pub max_parallel: usize,
    /// No state is called, so there are no results to refer to.
    pub mock: bool,
}

/// Runs every state, then the listeners.
pub fn run(program: &Program, states: &dyn States, options: RunOptions) -> Report {
    let run = Run::new(program, states, options);
    run.walk(&program.sequence);
    run.notify_listeners();
    run.into_report()
}

/// Runs the states of one ID, after all that they need.
pub fn run_id(program: &Program, id: &str, states: &dyn States, options: RunOptions) -> Result<Report> {
    let wanted = program.sequence.iter().rev().filter(|node| !node.probe && program.chunks[node.chunk].id == id);
    let mut stack: Vec<(Node, bool)> = wanted.map(|node| (*node, false)).collect();
    if stack.is_empty() {
        let known = program.chunks.iter().map(|chunk| chunk.id.as_str());
        return Err(error!("there is no state with the ID '{id}'").suggesting(id, known));
    }
    let (mut sequence, mut seen) = (Vec::new(), HashSet::default());
    while let Some((node, needs_placed)) = stack.pop() {
        if needs_placed {
            sequence.push(node);
        } else if seen.insert(node) {
            stack.push((node, true));
            stack.extend(
                program.graph.targets(node).rev().filter(|(_, on)| !seen.contains(on)).map(|(_, on)| (on, false)),
            );
        }
    }
    let run = Run::new(program, states, options);
    run.walk(&sequence);
    Ok(run.into_report())
}
