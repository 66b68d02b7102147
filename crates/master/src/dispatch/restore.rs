//! Taking up the jobs that were open when the master last stopped.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use brine_store::{Release, Store, StoredJob};
use brine_wire::MinionId;
use brine_wire::delivery::History;
use brine_wire::time::{Moment, calendar_micros};

/// Where each target stood. The steady clock does not survive a reboot, so deadlines are reckoned by the calendar.
pub fn histories(
    store: &dyn Store,
    job: &StoredJob,
    mut releases: Vec<Release>,
    ended: Vec<MinionId>,
    now: Moment,
) -> Vec<(MinionId, History)> {
    let released = |at: i64| {
        let passed = Duration::from_micros(calendar_micros().saturating_sub(at).try_into().unwrap_or(0));
        History::Released { deadline: now + job.terms.ttl.saturating_sub(passed) }
    };
    let mut known = HashMap::new();
    // The earliest counts: that is how a job that was stopped stays stopped.
    releases.sort_by_key(|release| Reverse(release.at));
    for release in releases {
        known.extend(release.minions.into_iter().map(|minion| (minion, released(release.at))));
    }
    for minion in ended {
        // Only a batch counts its failures.
        let succeeded = job.terms.batch.is_none()
            || store.outcome(job.jid, &minion).is_ok_and(|outcome| outcome.is_some_and(|outcome| outcome.succeeded()));
        known.insert(minion, History::Ended { succeeded });
    }
    let otherwise = if job.terms.batch.is_some() { History::Queued } else { released(job.published) };
    job.minions.iter().map(|minion| (minion.clone(), known.get(minion).copied().unwrap_or(otherwise))).collect()
}
