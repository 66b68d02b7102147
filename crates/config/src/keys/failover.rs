//! How a minion chooses among several masters.

use super::Kind::*;
use super::{Key, minion};

#[rustfmt::skip]
pub(crate) const KEYS: &[Key] = &[
    minion("master_type", Choice(&["str", "failover", "distributed"]), "With the first two, masters are tried in the order of the list. `distributed` gives each minion id an order of its own. One master is used at a time."),
    minion("random_master", Flag(false), "Try the masters in a random order. With `master_failback`, the first stays the first."),
    minion("master_shuffle", Flag(false), "The older name of `random_master`."),
    minion("master_failback", Flag(false), "Go back to the first master once it answers and no job is running."),
    minion("master_failback_interval", Seconds(0), "The longest wait between two tries of the first master. 0 stands for `master_alive_interval`, or else 30."),
    minion("master_alive_interval", Seconds(0), "The time between heartbeats, kept between 1 and 10; 0 stands for 10. A master that misses three is left."),
];
