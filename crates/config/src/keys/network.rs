//! The link between master and minions, keys and targeting.

use super::Kind::*;
use super::{Key, both, master, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    minion("master", Text("salt"), "The master's name or address."),
    minion("master_port", Port(4506), "The master's port."),
    minion("master_finger", OptionalText, "The fingerprint that the master's key must have. Unset, the first key seen is pinned."),
    minion("acceptance_wait_time", Seconds(10), "The longest wait before asking again whether the key has been accepted."),
    master("interface", Text("0.0.0.0"), "The address to listen on."),
    master("ret_port", Port(4506), "The one port to listen on."),
    both("publish_port", Port(4505), "Accepted and unused: jobs travel on the same connection as returns."),
    master("auto_accept", Flag(false), "Accept the key of every new minion."),
    master("timeout", Seconds(5), "How long a command waits for a minion that is out of contact."),
    both("nodegroups", Mapping, "Named compound targets."),
];
