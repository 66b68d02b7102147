//! `ini`: options and sections of INI files.

mod document;
mod functions;
mod states;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "ini",
    functions: &[
        functions::GET_INI,
        functions::GET_OPTION,
        functions::GET_SECTION,
        functions::REMOVE_OPTION,
        functions::REMOVE_SECTION,
        functions::SET_OPTION,
    ],
    states: &[states::OPTIONS_ABSENT, states::OPTIONS_PRESENT, states::SECTIONS_ABSENT, states::SECTIONS_PRESENT],
}];
