//! `git`: repositories and checkouts.

mod config;
mod functions;
mod latest;
mod remote;
mod states;
mod tool;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "git",
    functions: &[
        functions::VERSION,
        functions::INIT,
        functions::CLONE,
        functions::FETCH,
        functions::PULL,
        functions::PUSH,
        functions::CHECKOUT,
        functions::RESET,
        functions::MERGE,
        functions::ADD,
        functions::RM,
        functions::COMMIT,
        functions::BRANCH,
        functions::TAG,
        functions::STASH,
        functions::SUBMODULE,
        functions::STATUS,
        functions::DIFF,
        functions::DESCRIBE,
        functions::REVISION,
        functions::REV_PARSE,
        functions::CURRENT_BRANCH,
        functions::LIST_BRANCHES,
        functions::LIST_TAGS,
        functions::IS_WORKTREE,
        remote::REMOTES,
        remote::REMOTE_GET,
        remote::REMOTE_SET,
        remote::REMOTE_REFS,
        config::CONFIG_GET,
        config::CONFIG_GET_REGEXP,
        config::CONFIG_SET,
        config::CONFIG_UNSET,
    ],
    states: &[
        latest::LATEST,
        states::CLONED,
        states::DETACHED,
        states::PRESENT,
        config::SET_STATE,
        config::UNSET_STATE,
    ],
}];
