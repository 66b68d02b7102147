//! The event log and reactors.

use super::Kind::*;
use super::{Key, both, master};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    master("keep_events_seconds", Seconds(86_400), "How long the event log keeps an event. 0 keeps it until the log is full."),
    master("event_log_size_limit", Count(268_435_456), "The bytes of events beyond which the oldest are dropped."),
    both("reactor", Any, "A list of tag globs, each with the reaction files to render for it; or the path of a YAML file with that list."),
    master("reactor_worker_threads", Count(10), "How many `runner`, `wheel` and `caller` reactions run at once."),
    master("reactor_worker_hwm", Count(10_000), "How many such reactions may wait for a worker. Beyond that, events wait in the log."),
    both("reactor_loop_limit", Count(10), "How often reactions may follow from themselves, for each original event."),
    both("reactor_rate_limit", Count(120), "How many times a minute a reaction and a host may answer each other. 0 sets no limit."),
];
