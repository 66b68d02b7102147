//! `test`: functions and states that touch nothing, for trying out a fleet or a tree.

mod functions;
mod states;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module { name: "test", functions: functions::ALL, states: states::ALL }];
