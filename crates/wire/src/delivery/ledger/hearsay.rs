//! Several masters keep a ledger each, and take turns at deciding. These methods enter what another has decided.
//! They decide nothing themselves: their only effect is [`Effect::Send`](crate::delivery::Effect::Send), which
//! counts on the master that the minion is connected to.

use super::{Ledger, OpenJob, PAUSE_AFTER_RESTART, Phase};
use crate::delivery::{History, Session, Terms};
use crate::time::Moment;
use crate::{Jid, MinionId};

impl Ledger {
    /// A job that was open when this master joined the others. Call it after all connections have been entered.
    pub fn heard_of_open(&mut self, jid: Jid, terms: Terms, targets: Vec<(MinionId, History)>, now: Moment) {
        let is_away = |minion: &&MinionId| self.contacts.get(*minion).is_none_or(|contact| contact.session.is_none());
        let away: Vec<MinionId> = targets.iter().map(|(minion, _)| minion).filter(is_away).cloned().collect();
        self.enter(jid, terms, targets.into_iter(), now);
        self.jobs.get_mut(&jid).into_iter().flat_map(|job| &mut job.window).for_each(|window| window.rest(now));
        away.iter().for_each(|minion| self.pause_for(jid, minion, now));
    }

    pub fn heard_of_job(&mut self, jid: Jid, terms: Terms, targets: &[MinionId], now: Moment) {
        self.enter(jid, terms, targets.iter().map(|minion| (minion.clone(), History::Queued)), now);
        if terms.batch.is_none() {
            self.released(jid, targets, now);
        }
    }

    pub fn heard_of_release(&mut self, jid: Jid, minions: &[MinionId], now: Moment) {
        if let Some(OpenJob { window: Some(window), slots, .. }) = self.jobs.get_mut(&jid) {
            minions.iter().filter(|minion| slots.contains_key(*minion)).for_each(|minion| window.seat(minion));
        }
        self.released(jid, minions, now);
    }

    pub fn heard_of_passing_over(&mut self, jid: Jid, minions: &[MinionId], now: Moment) {
        if let Some(window) = self.jobs.get_mut(&jid).and_then(|job| job.window.as_mut()) {
            minions.iter().for_each(|minion| window.vacate(minion, false, now));
        }
    }

    pub fn heard_of_stop(&mut self, jid: Jid, now: Moment) {
        let Some(job) = self.jobs.get_mut(&jid) else { return };
        job.window.iter_mut().for_each(|window| window.queue.clear());
        job.slots.values_mut().for_each(|slot| slot.deadline = slot.deadline.min(now));
    }

    /// Its master has sent it all that was pending.
    pub fn heard_of_hello(&mut self, Session { minion, number }: &Session, now: Moment) {
        let contact = self.contact(minion);
        (contact.session, contact.newest) = (Some(*number), *number);
        for jid in contact.jobs.clone() {
            self.came_back(jid, minion, now);
            if let Some(slot) = self.slot_mut(jid, minion).filter(|slot| slot.phase == Phase::Pending) {
                slot.phase = Phase::Sent;
            }
        }
    }

    pub fn heard_of_start(&mut self, jid: Jid, minion: &MinionId, pid: u32) {
        self.slot_mut(jid, minion).into_iter().for_each(|slot| slot.phase = Phase::Running { pid });
    }

    pub fn heard_of_end(&mut self, jid: Jid, minion: &MinionId, succeeded: bool, now: Moment) {
        self.strike(jid, minion);
        if let Some(window) = self.jobs.get_mut(&jid).and_then(|job| job.window.as_mut()) {
            window.vacate(minion, succeeded, now);
        }
    }

    pub fn heard_of_close(&mut self, jid: Jid) {
        for minion in self.jobs.remove(&jid).into_iter().flat_map(|job| job.slots.into_keys()) {
            self.strike(jid, &minion);
        }
    }

    pub fn heard_of_dismissal(&mut self, minion: &MinionId) {
        self.contacts.remove(minion);
    }

    /// The connection's master has gone. Batches wait a while for the minion to find another.
    pub fn stranded(&mut self, session: &Session, now: Moment) -> bool {
        let was_current = self.disconnected(session, now);
        if was_current {
            self.contact(&session.minion)
                .jobs
                .clone()
                .into_iter()
                .for_each(|jid| self.pause_for(jid, &session.minion, now));
        }
        was_current
    }

    /// Whether [`Ledger::tick`] may decide anything.
    pub fn is_due(&self, now: Moment) -> bool {
        self.jobs.iter().any(|(jid, job)| {
            let would_move = job.window.as_ref().is_some_and(|window| window.would_move(now));
            job.slots.is_empty()
                || job.next_expiry.is_some_and(|expiry| expiry <= now)
                || would_move
                || !self.silent_in_batch(*jid, now).is_empty()
        })
    }

    /// Whether the minion has said that it runs any job that has not ended.
    pub fn is_busy(&self, minion: &MinionId) -> bool {
        self.contacts.get(minion).is_some_and(|contact| contact.jobs.iter().any(|jid| self.is_journalled(*jid, minion)))
    }

    fn pause_for(&mut self, jid: Jid, minion: &MinionId, now: Moment) {
        if let Some(OpenJob { window: Some(window), slots, .. }) = self.jobs.get_mut(&jid)
            && slots.contains_key(minion)
        {
            window.paused_until = now + PAUSE_AFTER_RESTART;
            window.paused_for.insert(minion.clone());
        }
    }

    pub(super) fn came_back(&mut self, jid: Jid, minion: &MinionId, now: Moment) {
        if let Some(window) = self.jobs.get_mut(&jid).and_then(|job| job.window.as_mut())
            && window.paused_for.remove(minion)
            && window.paused_for.is_empty()
        {
            window.paused_until = now;
        }
    }
}
