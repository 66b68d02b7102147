//! `stateconf`: the states that hold the settings and the goal of a file under the renderer of that name.

use brine_data::{Map, Result, Value};

use crate::{Module, Plan, state};

pub(crate) const MODULES: &[Module] = &[Module { name: "stateconf", functions: &[], states: &[SET, CONTEXT] }];

/// Does nothing when it runs. Its arguments are variables for the rest of a `#!stateconf` file.
#[state]
fn set(_name: Value, #[arg(extra)] _kwargs: Map) -> Result<Plan> {
    Ok(Plan::unchanged("Nothing to do"))
}

/// Does nothing and succeeds, whatever its arguments.
#[state]
fn context(_name: Value, #[arg(extra)] _kwargs: Map) -> Result<Plan> {
    Ok(Plan::unchanged("Nothing to do"))
}
