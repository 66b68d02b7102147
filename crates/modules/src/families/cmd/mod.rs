//! `cmd`: running command lines and scripts.

mod functions;
mod launch;
mod script;
mod stateful;
mod states;
mod tool;
mod words;

pub(crate) use launch::{Variables, as_user};
pub(crate) use tool::{cannot_look, report};
pub(crate) use words::{CommaList, split_words};

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "cmd",
    functions: &[
        functions::RUN,
        functions::SHELL,
        functions::RUN_ALL,
        functions::RUN_STDOUT,
        functions::RUN_STDERR,
        functions::RETCODE,
        functions::RUN_BG,
        functions::WHICH,
        functions::WHICH_BIN,
        functions::HAS_EXEC,
        functions::SHELLS,
        script::SCRIPT,
        script::SCRIPT_RETCODE,
        script::EXEC_CODE,
        script::EXEC_CODE_ALL,
    ],
    states: &[states::RUN, states::WAIT, states::SCRIPT, states::WAIT_SCRIPT],
}];
