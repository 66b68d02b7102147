//! What a daemon does by itself.

use super::Kind::*;
use super::{Key, both, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("schedule", Any, "Jobs to run at set times, by name: functions on a minion, runners on the master. Those of all files count."),
    minion("beacons", Any, "What to watch on the host and report as events, by name. Those of all files count."),
    minion("startup_states", Any, "What to apply when the daemon starts: `highstate`, `sls` or `top`."),
    minion("sls_list", List, "The files for `startup_states: sls`."),
    minion("top_file", OptionalText, "The top file for `startup_states: top`."),
    minion("start_event_grains", List, "The grains that the minion's start event carries."),
];
