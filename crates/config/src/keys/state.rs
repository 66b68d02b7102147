//! Compiling and running states.

use super::Kind::*;
use super::{Key, both, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("state_top", Text("top.sls"), "The name of the top file."),
    both("state_auto_order", Flag(true), "Run states in the order in which they are written."),
    both("failhard", Flag(false), "Stop a run at the first state that fails."),
    minion("test", Flag(false), "Make every state run a dry run unless it is given `test=False`."),
];
