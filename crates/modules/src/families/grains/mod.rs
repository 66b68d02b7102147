//! `grains`: reading the minion's grains, and setting those that are kept in its `grains` file.

mod edit;
mod read;
pub(crate) mod select;
mod states;
mod write;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[
    Module { name: "grains", functions: read::ALL, states: states::ALL },
    Module { name: "grains", functions: write::ALL, states: &[] },
];
