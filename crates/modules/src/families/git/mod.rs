//! `git`: repositories and checkouts.

mod config;
mod functions;
mod history;
mod latest;
mod remote;
mod states;
mod tool;
mod worktrees;

use super::order::in_order;
use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "git",
    functions: &[
        functions::VERSION,
        in_order!(functions::INIT, ".. password ignore_retcode output_encoding"),
        in_order!(
            functions::CLONE,
            ".. password identity https_user https_pass ignore_retcode saltenv output_encoding"
        ),
        in_order!(functions::FETCH, ".. password identity ignore_retcode saltenv output_encoding"),
        in_order!(functions::PULL, ".. password identity ignore_retcode saltenv output_encoding"),
        in_order!(functions::PUSH, ".. password identity ignore_retcode saltenv output_encoding"),
        in_order!(functions::CHECKOUT, ".. password ignore_retcode output_encoding"),
        in_order!(functions::RESET, ".. password identity ignore_retcode output_encoding"),
        in_order!(functions::MERGE, ".. password identity ignore_retcode output_encoding"),
        in_order!(functions::ADD, ".. password ignore_retcode output_encoding"),
        in_order!(functions::RM, ".. password ignore_retcode output_encoding"),
        in_order!(functions::COMMIT, ".. password filename ignore_retcode output_encoding"),
        in_order!(functions::BRANCH, ".. password ignore_retcode output_encoding"),
        in_order!(functions::TAG, ".. password ignore_retcode output_encoding"),
        in_order!(functions::STASH, ".. password ignore_retcode output_encoding"),
        in_order!(functions::SUBMODULE, ".. password identity ignore_retcode saltenv output_encoding"),
        in_order!(functions::STATUS, ".. password ignore_retcode output_encoding"),
        in_order!(functions::DIFF, ".. password no_index cached paths output_encoding"),
        in_order!(functions::DESCRIBE, ".. password ignore_retcode output_encoding"),
        in_order!(functions::REVISION, ".. password ignore_retcode output_encoding"),
        in_order!(functions::REV_PARSE, ".. password ignore_retcode output_encoding"),
        in_order!(functions::CURRENT_BRANCH, ".. password ignore_retcode output_encoding"),
        in_order!(functions::LIST_BRANCHES, ".. password ignore_retcode output_encoding"),
        in_order!(functions::LIST_TAGS, ".. password ignore_retcode output_encoding"),
        in_order!(functions::IS_WORKTREE, ".. password output_encoding"),
        in_order!(history::ARCHIVE, ".. password ignore_retcode output_encoding"),
        in_order!(history::DISCARD_LOCAL_CHANGES, ".. password ignore_retcode output_encoding"),
        in_order!(history::MERGE_BASE, ".. password ignore_retcode output_encoding"),
        in_order!(history::MERGE_TREE, ".. password ignore_retcode output_encoding"),
        in_order!(history::REBASE, ".. password ignore_retcode output_encoding"),
        in_order!(history::SYMBOLIC_REF, ".. password ignore_retcode output_encoding"),
        in_order!(worktrees::LIST_WORKTREES, ".. password output_encoding"),
        in_order!(worktrees::WORKTREE_ADD, ".. password ignore_retcode output_encoding"),
        in_order!(worktrees::WORKTREE_PRUNE, ".. password ignore_retcode output_encoding"),
        in_order!(worktrees::WORKTREE_RM, "cwd user output_encoding"),
        in_order!(
            remote::LS_REMOTE,
            ".. password identity https_user https_pass ignore_retcode output_encoding saltenv"
        ),
        in_order!(remote::REMOTES, ".. password redact_auth ignore_retcode output_encoding"),
        in_order!(remote::REMOTE_GET, ".. password redact_auth ignore_retcode output_encoding"),
        in_order!(
            remote::REMOTE_SET,
            ".. password https_user https_pass push_url push_https_user push_https_pass ignore_retcode \
                 output_encoding"
        ),
        in_order!(
            remote::REMOTE_REFS,
            ".. password identity https_user https_pass ignore_retcode output_encoding saltenv"
        ),
        in_order!(config::CONFIG_GET, ".. password ignore_retcode output_encoding"),
        in_order!(config::CONFIG_GET_REGEXP, ".. password ignore_retcode output_encoding"),
        in_order!(config::CONFIG_SET, ".. password ignore_retcode output_encoding"),
        in_order!(config::CONFIG_UNSET, ".. password ignore_retcode output_encoding"),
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
