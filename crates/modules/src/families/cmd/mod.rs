//! `cmd`: running command lines and scripts.

mod functions;
mod launch;
mod powershell;
mod script;
mod stateful;
mod states;
mod tool;
mod windows;
mod words;

pub(crate) use launch::{Variables, as_user};
pub(crate) use tool::{cannot_look, encoding_named, report};
pub(crate) use words::{CommaList, split_words};

use super::order::in_order;
use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "cmd",
    functions: &[
        in_order!(
            functions::RUN,
            ".. encoded_cmd raise_err prepend_path success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            functions::SHELL,
            ".. shell env clean_env template rstrip umask output_encoding output_loglevel log_callback \
                 hide_output timeout reset_system_locale ignore_retcode saltenv use_vt bg password prepend_path \
                 success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            functions::RUN_ALL,
            ".. redirect_stderr password encoded_cmd prepend_path success_retcodes success_stdout \
                 success_stderr"
        ),
        in_order!(
            functions::RUN_STDOUT,
            ".. use_vt password prepend_path success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            functions::RUN_STDERR,
            ".. use_vt password prepend_path success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            functions::RETCODE,
            ".. template umask output_encoding output_loglevel log_callback timeout reset_system_locale \
                 ignore_retcode saltenv use_vt password success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            functions::RUN_BG,
            "cmd cwd runas group shell python_shell env clean_env template umask timeout output_encoding \
                 output_loglevel log_callback reset_system_locale ignore_retcode saltenv password prepend_path \
                 success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            functions::RUN_CHROOT,
            ".. cwd stdin runas group shell python_shell binds env clean_env template rstrip umask \
                 output_encoding output_loglevel log_callback hide_output timeout reset_system_locale \
                 ignore_retcode saltenv use_vt bg success_retcodes success_stdout success_stderr"
        ),
        functions::WHICH,
        functions::WHICH_BIN,
        functions::HAS_EXEC,
        functions::SHELLS,
        in_order!(
            script::SCRIPT,
            ".. env template umask output_encoding output_loglevel log_callback hide_output timeout \
                 reset_system_locale saltenv use_vt bg password success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            script::SCRIPT_RETCODE,
            ".. env template umask timeout reset_system_locale saltenv output_encoding output_loglevel \
                 log_callback use_vt password success_retcodes success_stdout success_stderr"
        ),
        in_order!(script::EXEC_CODE, ".. cwd args"),
        in_order!(script::EXEC_CODE_ALL, ".. cwd args"),
    ],
    states: &[states::RUN, states::WAIT, states::SCRIPT, states::WAIT_SCRIPT],
}];

pub(crate) const WINDOWS_MODULES: &[Module] = &[Module {
    name: "cmd",
    functions: &[
        in_order!(
            powershell::POWERSHELL,
            "cmd cwd stdin runas shell env clean_env template rstrip umask output_encoding output_loglevel \
                 hide_output timeout reset_system_locale ignore_retcode saltenv use_vt password depth encode_cmd \
                 success_retcodes success_stdout success_stderr"
        ),
        in_order!(
            powershell::POWERSHELL_ALL,
            "cmd cwd stdin runas shell env clean_env template rstrip umask output_encoding output_loglevel quiet \
                 timeout reset_system_locale ignore_retcode saltenv use_vt password depth encode_cmd force_list \
                 success_retcodes success_stdout success_stderr"
        ),
    ],
    states: &[],
}];
