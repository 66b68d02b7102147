//! `reactor`: the rules of the running master.

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Arguments, Result, Value, map};
use brine_engine::Return;
use brine_engine::reactor::Rule;

use super::{Run, Runner, runner};
use crate::reactor;

pub(super) const RUNNERS: &[Runner] = &[
    runner!("reactor.list", list, "The tags that the reactor answers, each with its files."),
    runner!("reactor.add", add, "Adds a rule, until the master stops."),
    runner!("reactor.delete", delete, "Takes the rules for a tag away, until the master stops."),
];

#[derive(Arguments)]
struct Listing {
    _saltenv: NoEffect,
    _test: NoEffect,
}

#[derive(Arguments)]
struct Addition {
    /// A glob for tags.
    event: String,
    /// Reaction files.
    reactors: OneOrMany<String>,
    _saltenv: NoEffect,
    _test: Unsupported,
}

#[derive(Arguments)]
struct Deletion {
    /// The glob, as it is listed.
    event: String,
    _saltenv: NoEffect,
    _test: Unsupported,
}

fn list(run: &Run, _: Listing) -> Result<Value> {
    Ok(run.master.reactor.rules(run.master).into_iter().map(|rule| map! { rule.tag => rule.files }).collect())
}

fn add(run: &Run, Addition { event, reactors, .. }: Addition) -> Result<Return> {
    let added = run.master.reactor.add(run.master, Rule { tag: event, files: reactors.0 })?;
    reactor::wake(&run.master.surroundings.master()?)?;
    Ok(outcome(added, if added { "Reactor added." } else { "Reactor already exists." }))
}

fn delete(run: &Run, Deletion { event, .. }: Deletion) -> Result<Return> {
    let deleted = run.master.reactor.delete(run.master, event)?;
    Ok(outcome(deleted, if deleted { "Reactor deleted." } else { "Reactor does not exist." }))
}

fn outcome(status: bool, comment: &str) -> Return {
    Return { retcode: i32::from(!status), ..Value::from(map! { "status" => status, "comment" => comment }).into() }
}
