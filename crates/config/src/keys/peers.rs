//! What minions may learn of each other, and ask of each other.

use super::Kind::*;
use super::{Key, master, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    minion("mine_functions", Any, "The functions whose returns `mine.update` stores in the [mine](mine.md). Those in the pillar are added."),
    minion("mine_interval", Count(60), "Minutes between the daemon's runs of `mine.update`."),
    minion("mine_enabled", Flag(true), "Let the daemon run `mine.update` by itself."),
    master("mine_get", Any, "Which mine functions each minion may read, both as regular expressions. Unset, all may read all."),
    master("max_mine_size", Count(4 << 20), "The most bytes that one minion may keep in the mine."),
    master("peer", Any, "Which functions each minion may run on others with `publish.publish`."),
    master("peer_run", Any, "Which runners each minion may call with `publish.runner`."),
];

/// Even a null in the options would hide the pillar's key of that name from `config.get`.
pub(crate) const ABSENT_UNLESS_SET: [&str; 5] = ["mine_functions", "mine_get", "peer", "peer_run", "store"];
