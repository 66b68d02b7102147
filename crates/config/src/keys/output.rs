//! What commands print and daemons log.

use super::Kind::*;
use super::{Key, both, master};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("output", OptionalText, "The outputter to use when `--out` is not given."),
    both("output_indent", Any, "The default of `--out-indent`."),
    both("color", Flag(true), "Use colour on a terminal."),
    both("state_output", Choice(&["full", "terse", "mixed", "changes", "filter", "full_id", "terse_id", "mixed_id", "changes_id", "filter_id"]), "Which states are shown in full, and which on one line."),
    both("state_output_terse", List, "Under `filter`, the results (`True`, `False`, `None`) that get one line."),
    both("state_output_exclude", List, "Under `filter`, the results that are left out."),
    both("state_verbose", Flag(true), "Also show the states that succeeded without changes."),
    both("state_output_diff", Flag(false), "Show only the states that changed something or failed."),
    both("state_output_profile", Flag(true), "Show when each state started and how long it took."),
    both("state_output_pct", Flag(false), "Show success and failure as percentages in the summary."),
    master("cli_summary", Flag(false), "The default of `--summary`."),
    master("show_jid", Flag(false), "The default of `--show-jid`."),
    master("show_timeout", Flag(true), "List the minions that did not return among the results."),
    both("log_level", Choice(super::LOG_LEVELS), "The least severe messages to print on standard error."),
    both("log_file", Path("/var/log/<name>/<role>"), "The daemon's log."),
    both("log_level_logfile", OptionalChoice(super::LOG_LEVELS), "The least severe messages to write to `log_file`. Unset, it follows `log_level`."),
];
