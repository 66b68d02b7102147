//! Compiling and running states.

use super::Kind::*;
use super::{Key, both, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("state_top", Text("top.sls"), "The name of the top file."),
    both("state_top_saltenv", OptionalText, "The only environment whose top file is read."),
    both("top_file_merging_strategy", Choice(&["merge", "same", "merge_all"]), "How the top files of several environments are combined."),
    both("env_order", List, "The environments whose top files are read, in order."),
    both("default_top", Text("base"), "With the strategy `same`, the environment whose top file serves those that have none."),
    minion("lock_saltenv", Flag(false), "Refuse a state run in any environment but `saltenv`."),
    both("state_auto_order", Flag(true), "Run states in the order in which they are written."),
    both("failhard", Flag(false), "Stop a run at the first state that fails."),
    minion("test", Flag(false), "Make every state run a dry run unless it is given `test=False`."),
    minion("state_queue", Any, "The default of a state run's `queue`: `True` to wait for earlier runs, or how many to wait for at most."),
    both("state_events", Flag(false), "Send an event as each state finishes."),
    both("state_max_parallel", Count(0), "How many `parallel` states may work at once; 0 for any number."),
    minion("disabled_requisites", List, "Requisites, such as `require_in`, that are ignored."),
    minion("global_state_conditions", Mapping, "Compound targets by state, module or `*`. A state runs only where one of its targets matches."),
];
