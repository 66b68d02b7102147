//! The results of a run, in the shape that Salt gives them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use brine_data::{Error, Map, Value, map};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use super::States;
use crate::{HashSet, Outcome, Verdict};

pub(super) const MASK: &str = "**********";

pub struct Report {
    /// By `module_|-ID_|-name_|-function`, in the order the states began.
    pub results: Map,
    /// Whether any state failed, other than one that a handler with `onfail_stop: False` made good.
    pub failed: bool,
}

/// A state's number in the run, and when it began.
pub(super) struct Ticket {
    pub number: usize,
    time: Timestamp,
    clock: Instant,
}

impl Ticket {
    pub fn start(number: usize) -> Ticket {
        Ticket { number, time: Timestamp::now(), clock: Instant::now() }
    }
}

pub(super) struct Ledger<'a> {
    states: &'a dyn States,
    zone: TimeZone,
    begun: AtomicUsize,
    entries: Mutex<Vec<(usize, String, Map)>>,
}

impl<'a> Ledger<'a> {
    pub fn new(states: &'a dyn States) -> Ledger<'a> {
        Ledger { states, zone: TimeZone::system(), begun: AtomicUsize::new(0), entries: Mutex::default() }
    }

    pub fn next_number(&self) -> usize {
        self.begun.fetch_add(1, Ordering::Relaxed)
    }

    pub fn record(&self, mut key: String, low: &Map, ticket: Ticket, outcome: Outcome) {
        let start = self.zone.to_datetime(ticket.time);
        let (hour, minute, second) = (start.hour(), start.minute(), start.second());
        let mut result = outcome.into_map(low.get("name").cloned().unwrap_or_default());
        result.extend([
            ("__sls__", low.get("__sls__").cloned().unwrap_or_default()),
            ("__run_num__", ticket.number.into()),
            ("start_time", format!("{hour:02}:{minute:02}:{second:02}.{:06}", start.subsec_nanosecond() / 1000).into()),
            ("duration", (ticket.clock.elapsed().as_micros() as f64 / 1000.0).into()),
            ("__id__", low.get("__id__").cloned().unwrap_or_default()),
        ]);
        if low.get("no_log").is_some_and(Value::is_truthy) {
            for part in ["name", "comment", "changes", "warnings"] {
                result.get_mut(part).into_iter().for_each(mask);
            }
            key = without_name(key, low, ticket.number);
        }
        // Other states may be waiting for this one, and must not be left waiting.
        if catch_unwind(AssertUnwindSafe(|| self.states.finished(low, &key, &mut result))).is_err() {
            let comment = "a bug in brine lost the result of this state";
            result.extend(map! { "result" => false, "changes" => Map::new(), "comment" => comment });
        }
        self.entries.lock().push((ticket.number, key, result));
    }

    /// A `listen` that names no state is reported as if it were one.
    pub fn record_dangling(&self, module: &str, target: &str, error: &Error) {
        let key = format!("Listen_Error_|-listen_{target}_|-listen_{module}_|-Listen_Error");
        let low = map! { "name" => format!("listen_{module}:{target}"), "__id__" => format!("listen_{target}") };
        self.record(key, &low, Ticket::start(self.next_number()), Outcome::failed(error));
    }

    /// `excused` holds the numbers of failures that do not count.
    pub fn into_report(self, excused: &HashSet<usize>) -> Report {
        let mut entries = self.entries.into_inner();
        entries.sort_by_key(|(number, ..)| *number);
        let failure = Value::from(Verdict::Failed);
        let failed = entries
            .iter()
            .any(|(number, _, result)| result.get("result") == Some(&failure) && !excused.contains(number));
        Report { results: entries.into_iter().map(|(_, key, result)| (key, result)).collect(), failed }
    }
}

/// The number keeps the keys of one ID's `names` apart.
fn without_name(key: String, low: &Map, number: usize) -> String {
    let part = |key: &str| low.get(key).map(Value::to_string).unwrap_or_default();
    let (module, id, name) = (part("state"), part("__id__"), part("name"));
    match key.strip_prefix(&format!("{module}_|-{id}_|-{name}_|-")) {
        Some(function) if name != id => format!("{module}_|-{id}_|-{MASK}{number}_|-{function}"),
        _ => key,
    }
}

pub(super) fn mask(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(mask),
        Value::Map(map) => map.values_mut().for_each(mask),
        other if other.is_truthy() => *other = MASK.into(),
        _ => {}
    }
}
