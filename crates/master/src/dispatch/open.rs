//! What a master holds of an open job besides its ledger, whether it is alone or one of several.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use brine_data::Result;
use brine_engine::JobSpec;
use brine_store::StoredJob;
use brine_wire::delivery::{Ledger, Terms};
use brine_wire::local::Target;
use brine_wire::message::{self, ToMinion};
use brine_wire::time::{Moment, calendar_micros};
use brine_wire::{Jid, MinionId, Packet};
use bytes::Bytes;

use super::Active;
use super::announce::Herald;
use super::follow::Feed;

pub struct Open {
    pub job: Arc<StoredJob>,
    pub spec: Bytes,
    pub herald: Herald,
    pub progress: bool,
    pub feeds: Vec<Feed>,
}

pub fn active(open: &HashMap<Jid, Open>, ledger: &Ledger) -> Vec<Active> {
    let describe = |Open { job, .. }: &Open| Active {
        job: job.clone(),
        running: ledger.running(job.jid),
        batch: ledger.tally(job.jid),
    };
    ledger.open_jobs().filter_map(|jid| open.get(&jid)).map(describe).collect()
}

/// The outcomes of the targets that have ended must be in the store.
pub fn attach(open: &mut HashMap<Jid, Open>, ledger: &Ledger, jid: Jid, mut feed: Feed) {
    feed.catch_up(jid, ledger);
    if let Some(open) = open.get_mut(&jid).filter(|_| feed.is_wanted()) {
        open.feeds.push(feed);
    }
}

pub fn look_for_silence(open: &mut HashMap<Jid, Open>, ledger: &Ledger, now: Moment) {
    for (jid, open) in open {
        open.feeds.iter_mut().for_each(|feed| feed.look_for_silence(*jid, ledger, now));
        open.feeds.retain(Feed::is_wanted);
    }
}

/// Two minions may pick the same id, and neither may overwrite the other's record: the later one moves on. `None` if
/// the job has been stored before.
pub fn place_for_own(
    minion: &MinionId,
    mut jid: Jid,
    spec: &JobSpec,
    stored: impl Fn(Jid) -> Result<Option<StoredJob>>,
) -> Result<Option<Jid>> {
    while let Some(earlier) = stored(jid)? {
        let next = Jid::from_micros(jid.micros() + 2);
        if earlier.minions.contains(minion) && earlier.calls == spec.calls || next <= jid {
            return Ok(None);
        }
        jid = next;
    }
    Ok(Some(jid))
}

/// The record of a job that a minion has started itself.
pub fn minions_own(minion: &MinionId, jid: Jid, JobSpec { user, calls, schedule, .. }: JobSpec) -> StoredJob {
    StoredJob {
        jid,
        user,
        target: Target::glob(minion.as_str()),
        calls,
        minions: vec![minion.clone()],
        missing: Vec::new(),
        published: calendar_micros(),
        terms: Terms { ttl: Duration::ZERO, timeout: Duration::ZERO, batch: None },
        revision: None,
        secret: false,
        schedule,
    }
}

pub fn is_ping(job: &StoredJob) -> bool {
    matches!(job.calls.as_slice(), [call] if call.function == "test.ping")
}

pub fn acknowledgement(jid: Jid) -> Packet {
    message::pack(&ToMinion::Stored { jid }, Bytes::new())
}
