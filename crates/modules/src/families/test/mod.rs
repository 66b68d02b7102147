//! `test`: functions and states that touch nothing, for trying out a fleet or a tree.

use brine_data::{Result, Value};

use crate::{Module, Plan, function, state};

pub(crate) const MODULES: &[Module] = &[Module { name: "test", functions: &[PING, ECHO], states: &[NOP] }];

/// Answers `True`, to show that the minion is there.
#[function(tracked)]
fn ping() -> Result<bool> {
    Ok(true)
}

/// Returns `text` as it arrived.
#[function(tracked)]
fn echo(text: Value) -> Result<Value> {
    Ok(text)
}

/// Does nothing and succeeds: a place to hang requisites.
#[state(lenient)]
fn nop(_name: String) -> Result<Plan> {
    Ok(Plan::unchanged("Nothing to do"))
}
