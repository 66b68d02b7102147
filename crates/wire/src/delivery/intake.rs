//! The minion's side: which jobs to start, and which to remember.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Jid;
use crate::message::Held;
use crate::time::Moment;

/// A slower round trip says little about the master's clock.
const TRUSTED_ROUND_TRIP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Intake {
    /// What the journal holds, with the process id while the job runs.
    jobs: BTreeMap<Jid, Option<u32>>,
    /// A moment of ours, and one of the master's that came no earlier.
    clocks: Option<(Moment, Moment)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Journal it, then run it.
    Start,
    /// It is known already.
    Repeat,
    /// It is too late: tell the master.
    Expired,
}

impl Intake {
    /// A new connection has been made. Returns the list for its `Hello`, which must follow a ping.
    pub fn connected(&mut self) -> Vec<Held> {
        self.clocks = None;
        let masters = self.jobs.iter().filter(|(jid, _)| !jid.is_from_minion());
        masters.map(|(jid, pid)| Held { jid: *jid, pid: pid.unwrap_or(0) }).collect()
    }

    /// The master read the time `master` after our ping left at `sent`, so reckoning from `sent` never makes its
    /// clock seem earlier than it is.
    pub fn pong(&mut self, sent: Moment, master: Moment, now: Moment) {
        if now.since(sent) <= TRUSTED_ROUND_TRIP || self.masters_time(sent).is_none_or(|reckoned| master < reckoned) {
            self.clocks = Some((sent, master));
        }
    }

    pub fn offer(&self, jid: Jid, deadline: Moment, now: Moment) -> Offer {
        if self.jobs.contains_key(&jid) {
            Offer::Repeat
        } else if self.masters_time(now).is_some_and(|time| time <= deadline) {
            Offer::Start
        } else {
            Offer::Expired
        }
    }

    /// The job is in the journal and its worker is alive.
    pub fn started(&mut self, jid: Jid, pid: u32) {
        self.jobs.insert(jid, Some(pid));
    }

    /// The job is in the journal and its worker is gone.
    pub fn finished(&mut self, jid: Jid) {
        self.jobs.insert(jid, None);
    }

    /// The master has acknowledged the job. True if it may now leave the journal.
    pub fn stored(&mut self, jid: Jid) -> bool {
        let finished = self.jobs.get(&jid) == Some(&None);
        finished && self.jobs.remove(&jid).is_some()
    }

    /// The jobs whose outcomes have to be sent on each new connection.
    pub fn unacknowledged(&self) -> impl Iterator<Item = Jid> {
        self.jobs.iter().filter(|(_, pid)| pid.is_none()).map(|(jid, _)| *jid)
    }

    /// The jobs that are running or unacknowledged.
    pub fn journalled(&self) -> impl Iterator<Item = Jid> {
        self.jobs.keys().copied()
    }

    fn masters_time(&self, now: Moment) -> Option<Moment> {
        self.clocks.map(|(ours, masters)| masters + now.since(ours))
    }
}
