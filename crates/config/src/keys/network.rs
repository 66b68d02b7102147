//! The link between master and minions, keys and targeting.

use super::Kind::*;
use super::{Key, both, master, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    minion("master", Texts(Some("salt")), "The master's name or address, perhaps with `:PORT`, or a list of masters."),
    minion("master_port", Port(4506), "The master's port."),
    minion("master_finger", Texts(None), "The fingerprint that the master's key must have, or a list of which it must have one. Unset, the first key seen is pinned."),
    minion("acceptance_wait_time", Seconds(10), "The longest wait before asking again whether the key has been accepted."),
    minion("enrolment_token", OptionalText, "A token from `key --gen-token`, which has this minion's key accepted."),
    minion("auth_timeout", Seconds(5), "How long `call` waits for the master to be reached."),
    minion("request_channel_timeout", Seconds(60), "How long a running job waits for a master that has gone away."),
    master("interface", Text("0.0.0.0"), "The address to listen on."),
    master("ret_port", Port(4506), "The one port to listen on."),
    both("publish_port", Port(4505), "Accepted and unused: jobs travel on the same connection as returns."),
    master("auto_accept", Flag(false), "Accept the key of every new minion."),
    master("timeout", Seconds(5), "How long a command waits for a minion that is out of contact."),
    master("max_pending_keys", Count(1000), "How many keys may wait to be accepted."),
    master("max_return_size", Count(268_435_456), "The bytes in the largest job or return."),
    master("max_event_size", Count(1_048_576), "The bytes in the largest event. A larger return is left out of its event, and stored whole."),
    master("keep_jobs_seconds", Seconds(86_400), "How long jobs and returns are kept. 0 keeps them until the store is full."),
    master("keep_jobs", Any, "The older form of `keep_jobs_seconds`, in hours. If it is set, it wins."),
    master("store", Any, "Where keys, jobs and events are kept: `embedded`, which is the default, or a `postgres://` URL that [several masters](high-availability.md) share."),
    master("job_store_size_limit", Count(10_000_000_000), "The bytes of jobs and returns beyond which the oldest are dropped."),
    master("publisher_acl", Mapping, "What other users of the master's host may run, and where."),
    master("publisher_acl_blacklist", Mapping, "The `users` who may run nothing, and the `modules` that nobody may run."),
    master("audit_log", Path("/var/log/<name>/audit"), "The record of who ran what."),
    both("nodegroups", Mapping, "Named compound targets."),
];
