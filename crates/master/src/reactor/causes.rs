//! Following a reaction through the jobs, returns and events that come of it.

use std::time::Instant;

use brine_data::{Map, Value};
use brine_engine::reactor::{Cause, Origin, Trigger, USER};
use brine_store::StoredJob;
use brine_store::events::Entry;
use brine_wire::{Jid, MinionId};

use super::Reactor;
use crate::bus::CAUSE;

impl Reactor {
    /// The events that `work` fires and the jobs that it publishes count as coming from `cause`.
    pub(super) fn because_of<T>(&self, cause: Cause, work: impl FnOnce() -> T) -> T {
        struct Restore(u64);
        impl Drop for Restore {
            fn drop(&mut self) {
                CAUSE.set(self.0);
            }
        }
        let name = key(Jid::for_master());
        self.loops.lock().remember(name, Some(cause));
        let _restore = Restore(CAUSE.replace(name));
        work()
    }

    /// For each job, on the thread that is about to publish it.
    pub fn note_job(&self, job: &StoredJob) {
        if CAUSE.get() != 0 || job.user == USER {
            let mut loops = self.loops.lock();
            let cause = loops.recall(CAUSE.get()).flatten();
            loops.remember(key(job.jid), cause);
            loops.reach(job.minions.iter().map(MinionId::as_str), Instant::now());
        }
    }

    pub(super) fn trace<'a>(&self, event: &'a Entry, data: &'a Map) -> Trigger<'a> {
        let (loops, jid) = (self.loops.lock(), job_of(&event.tag, data));
        let (origin, cause) = match loops.recall(event.cause).or_else(|| loops.recall(key(jid?))) {
            Some(Some(cause)) => (Origin::Traced, cause),
            // A job that the master published for somebody else.
            None if jid.is_some_and(|jid| !jid.is_from_minion()) => (Origin::Traced, Cause::default()),
            _ => (Origin::Unknown, Cause::default()),
        };
        let host = data.get("id").and_then(Value::as_str);
        Trigger { number: event.number, tag: &event.tag, data, host, origin, cause }
    }
}

/// The job that an event is about, or that sent it.
fn job_of(tag: &str, data: &Map) -> Option<Jid> {
    let in_tag = ["salt/job/", "salt/batch/", "salt/state_result/"].into_iter().find_map(|area| tag.strip_prefix(area));
    let in_tag = in_tag.and_then(|rest| rest.split('/').next()?.parse().ok());
    in_tag.or_else(|| data.get("data")?.get("__pub_jid")?.as_str()?.parse().ok())
}

fn key(jid: Jid) -> u64 {
    jid.micros().unsigned_abs()
}
