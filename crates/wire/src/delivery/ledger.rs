//! The master's side: where each target of each open job stands.

mod hearsay;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::batch::{Tally, Window};
use super::{Effect, History, Receipt, Session, Silence, Terms};
use crate::message::Held;
use crate::time::{Moment, in_words};
use crate::{Jid, MinionId, Outcome};

/// However short the time-out, a minion that was running a job may be away this long, as for a restart.
const GRACE: Duration = Duration::from_secs(5);
/// Longer than minions wait between attempts to reconnect.
const PAUSE_AFTER_RESTART: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Its turn in a batch has not come.
    Queued,
    /// Certainly not sent.
    Pending,
    /// Perhaps received.
    Sent,
    Running {
        pid: u32,
    },
}

struct Slot {
    phase: Phase,
    released: Moment,
    deadline: Moment,
}

struct OpenJob {
    terms: Terms,
    /// The targets that have not ended.
    slots: BTreeMap<MinionId, Slot>,
    window: Option<Window>,
    /// When pending targets next have to be looked at.
    next_expiry: Option<Moment>,
}

struct Contact {
    session: Option<u64>,
    /// The number of the newest connection that has said `Hello`.
    newest: u64,
    lost: Moment,
    jobs: BTreeSet<Jid>,
}

pub struct Ledger {
    jobs: BTreeMap<Jid, OpenJob>,
    contacts: HashMap<MinionId, Contact>,
    started: Moment,
    effects: Vec<Effect>,
}

/// What happens.
impl Ledger {
    pub fn new(now: Moment) -> Ledger {
        Ledger { jobs: BTreeMap::new(), contacts: HashMap::new(), started: now, effects: Vec::new() }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// A new job has been stored.
    pub fn open(&mut self, jid: Jid, terms: Terms, targets: &[MinionId], now: Moment) {
        self.enter(jid, terms, targets.iter().map(|minion| (minion.clone(), History::Queued)), now);
        if terms.batch.is_none() {
            self.released(jid, targets, now);
        }
        self.advance(jid, now);
    }

    /// A job that was open when the master last stopped. Any released target may have been sent it.
    pub fn restore(&mut self, jid: Jid, terms: Terms, targets: Vec<(MinionId, History)>, now: Moment) {
        self.enter(jid, terms, targets.into_iter(), now);
        if let Some(window) = self.jobs.get_mut(&jid).and_then(|job| job.window.as_mut()) {
            window.paused_until = now + PAUSE_AFTER_RESTART;
        }
        self.advance(jid, now);
    }

    pub fn released(&mut self, jid: Jid, minions: &[MinionId], now: Moment) {
        let Some(job) = self.jobs.get_mut(&jid) else { return };
        let deadline = now + job.terms.ttl;
        for minion in minions {
            let Some(slot) = job.slots.get_mut(minion).filter(|slot| slot.phase == Phase::Queued) else { continue };
            *slot = Slot { phase: Phase::Pending, released: now, deadline };
            if self.contacts.get(minion).is_some_and(|contact| contact.session.is_some()) {
                slot.phase = Phase::Sent;
                self.effects.push(Effect::Send { jid, minion: minion.clone(), deadline });
            } else {
                job.next_expiry.get_or_insert(deadline);
            }
        }
    }

    /// A minion has said `Hello`. A job that it does not hold is one that it has never started, unless a later
    /// connection has overtaken this one: then the list is out of date, and counts for nothing.
    pub fn connected(&mut self, session: &Session, held: &[Held], now: Moment) {
        let Session { minion, number } = session;
        let contact = self.contact(minion);
        if *number <= contact.newest {
            return;
        }
        (contact.session, contact.newest) = (Some(*number), *number);
        let held: HashMap<Jid, u32> = held.iter().map(|held| (held.jid, held.pid)).collect();
        for jid in contact.jobs.clone() {
            self.came_back(jid, minion, now);
            let Some(slot) = self.slot_mut(jid, minion) else { continue };
            let deadline = slot.deadline;
            match (slot.phase, held.get(&jid)) {
                (Phase::Queued, _) => {}
                (_, Some(pid)) => slot.phase = Phase::Running { pid: *pid },
                (Phase::Running { .. }, None) => {
                    self.conclude(jid, minion, interrupted("the minion has lost its record of it"), now);
                }
                (_, None) if now < deadline => {
                    slot.phase = Phase::Sent;
                    self.effects.push(Effect::Send { jid, minion: minion.clone(), deadline });
                }
                (_, None) => self.conclude(jid, minion, expired("the minion came back too late"), now),
            }
        }
    }

    /// False if a later connection has taken its place already.
    pub fn disconnected(&mut self, session: &Session, now: Moment) -> bool {
        let current = self.is_current(session);
        if current {
            let contact = self.contact(&session.minion);
            (contact.session, contact.lost) = (None, now);
        }
        current
    }

    pub fn started(&mut self, session: &Session, jid: Jid, pid: u32) {
        if self.awaits(session, jid)
            && let Some(slot) = self.slot_mut(jid, &session.minion)
        {
            slot.phase = Phase::Running { pid };
        }
    }

    pub fn finished(&mut self, session: &Session, jid: Jid, succeeded: bool, now: Moment) -> Receipt {
        if !self.is_current(session) {
            Receipt::Stale
        } else if self.awaits(session, jid) {
            self.end(jid, &session.minion, succeeded, now);
            Receipt::New
        } else {
            Receipt::Surplus
        }
    }

    /// Ends all of a minion's jobs, because it will not be heard from again.
    pub fn dismiss(&mut self, minion: &MinionId, reason: &str, now: Moment) {
        let Some(contact) = self.contacts.remove(minion) else { return };
        for jid in contact.jobs {
            let outcome = match self.slot_mut(jid, minion).map(|slot| slot.phase) {
                Some(Phase::Queued | Phase::Pending) => expired(reason),
                Some(_) => interrupted(reason),
                None => continue,
            };
            self.conclude(jid, minion, outcome, now);
        }
    }

    /// Lets no further target start the job. Returns those that may have started it already.
    pub fn stop(&mut self, jid: Jid, reason: &str, now: Moment) -> Vec<MinionId> {
        let Some(job) = self.jobs.get_mut(&jid) else { return Vec::new() };
        job.window.iter_mut().for_each(|window| window.queue.clear());
        let (mut unsent, mut sent) = (Vec::new(), Vec::new());
        for (minion, slot) in &mut job.slots {
            slot.deadline = slot.deadline.min(now);
            let list = if matches!(slot.phase, Phase::Queued | Phase::Pending) { &mut unsent } else { &mut sent };
            list.push(minion.clone());
        }
        unsent.iter().for_each(|minion| self.conclude(jid, minion, expired(reason), now));
        sent
    }

    /// Gives up on targets that may have started a job and have been away for longer than `patience`.
    pub fn write_off(&mut self, patience: Duration, now: Moment) {
        let gone = |contact: &Contact| contact.session.is_none() && now.since(contact.lost) > patience;
        let owed = self.contacts.iter().filter(|(_, contact)| gone(contact));
        let owed: Vec<_> = owed.flat_map(|(id, contact)| contact.jobs.iter().map(|jid| (*jid, id.clone()))).collect();
        for (jid, minion) in owed {
            let sent = |slot: &Slot| matches!(slot.phase, Phase::Sent | Phase::Running { .. });
            if self.slot_mut(jid, &minion).is_some_and(|slot| sent(slot) && now > slot.deadline) {
                self.conclude(jid, &minion, interrupted("the minion was never heard from again"), now);
            }
        }
    }

    pub fn tick(&mut self, now: Moment) {
        let due = |job: &OpenJob| {
            job.window.is_some() || job.slots.is_empty() || job.next_expiry.is_some_and(|expiry| expiry <= now)
        };
        let due: Vec<Jid> = self.jobs.iter().filter(|(_, job)| due(job)).map(|(jid, _)| *jid).collect();
        for jid in due {
            self.expire_pending(jid, now);
            self.pass_over_silent(jid, now);
            self.advance(jid, now);
        }
    }
}

/// What can be asked.
impl Ledger {
    pub fn open_jobs(&self) -> impl Iterator<Item = Jid> {
        self.jobs.keys().copied()
    }

    /// Whether the target has yet to end.
    pub fn is_open(&self, jid: Jid, minion: &MinionId) -> bool {
        self.jobs.get(&jid).is_some_and(|job| job.slots.contains_key(minion))
    }

    pub fn is_current(&self, session: &Session) -> bool {
        self.contacts.get(&session.minion).is_some_and(|contact| contact.session == Some(session.number))
    }

    /// Whether this connection's minion was sent the job and has not yet ended it.
    pub fn awaits(&self, session: &Session, jid: Jid) -> bool {
        let slot = self.jobs.get(&jid).and_then(|job| job.slots.get(&session.minion));
        self.is_current(session) && slot.is_some_and(|slot| matches!(slot.phase, Phase::Sent | Phase::Running { .. }))
    }

    /// Whether the minion has said that the job is in its journal.
    pub fn is_journalled(&self, jid: Jid, minion: &MinionId) -> bool {
        let slot = self.jobs.get(&jid).and_then(|job| job.slots.get(minion));
        slot.is_some_and(|slot| matches!(slot.phase, Phase::Running { .. }))
    }

    /// The connected minions that are running the job, with their workers' process ids.
    pub fn running(&self, jid: Jid) -> Vec<(MinionId, u32)> {
        let slots = self.jobs.get(&jid).into_iter().flat_map(|job| &job.slots);
        let connected = |minion| self.contacts.get(minion).is_some_and(|contact: &Contact| contact.session.is_some());
        let running = slots.filter_map(|(minion, slot)| match slot.phase {
            Phase::Running { pid } if connected(minion) => Some((minion.clone(), pid)),
            _ => None,
        });
        running.collect()
    }

    /// How long a minion that is not connected has been away, in words.
    pub fn absence(&self, minion: &MinionId, now: Moment) -> String {
        match self.contacts.get(minion).filter(|contact| contact.newest > 0) {
            Some(contact) => format!("out of contact for {}", in_words(now.since(contact.lost))),
            None => format!("out of contact since the master started, {} ago", in_words(now.since(self.started))),
        }
    }

    pub fn tally(&self, jid: Jid) -> Option<Tally> {
        Some(self.jobs.get(&jid)?.window.as_ref()?.tally())
    }

    /// Why someone with this much patience should stop waiting for a target, if they should.
    pub fn silence(&self, jid: Jid, minion: &MinionId, timeout: Duration, now: Moment) -> Option<Silence> {
        let (slot, contact) = (self.jobs.get(&jid)?.slots.get(minion)?, self.contacts.get(minion)?);
        if now.since(slot.released) < timeout {
            return None;
        }
        let left = slot.deadline.since(now);
        match slot.phase {
            Phase::Pending if !left.is_zero() => Some(Silence::Away { left }),
            Phase::Sent => Some(Silence::Unconfirmed),
            Phase::Running { .. } if contact.session.is_none() && now.since(contact.lost) >= timeout.max(GRACE) => {
                Some(Silence::Lost)
            }
            _ => None,
        }
    }
}

impl Ledger {
    fn enter(&mut self, jid: Jid, terms: Terms, targets: impl Iterator<Item = (MinionId, History)>, now: Moment) {
        let mut window = terms.batch.map(Window::new);
        let mut slots = BTreeMap::new();
        for (minion, history) in targets {
            match (history, &mut window) {
                (History::Queued, Some(window)) => window.queue.push_back(minion.clone()),
                (History::Released { .. }, Some(window)) => drop(window.active.insert(minion.clone())),
                (History::Ended { succeeded }, Some(window)) => window.failures += usize::from(!succeeded),
                (_, None) => {}
            }
            let (phase, deadline) = match history {
                History::Queued => (Phase::Queued, now),
                History::Released { deadline } => (Phase::Sent, deadline),
                History::Ended { .. } => continue,
            };
            self.contact(&minion).jobs.insert(jid);
            slots.insert(minion, Slot { phase, released: now, deadline });
        }
        self.jobs.insert(jid, OpenJob { terms, slots, window, next_expiry: None });
    }

    fn contact(&mut self, minion: &MinionId) -> &mut Contact {
        let lost = self.started;
        self.contacts.entry(minion.clone()).or_insert(Contact { session: None, newest: 0, lost, jobs: BTreeSet::new() })
    }

    fn slot_mut(&mut self, jid: Jid, minion: &MinionId) -> Option<&mut Slot> {
        self.jobs.get_mut(&jid)?.slots.get_mut(minion)
    }

    fn conclude(&mut self, jid: Jid, minion: &MinionId, outcome: Outcome, now: Moment) {
        if self.slot_mut(jid, minion).is_some() {
            self.effects.push(Effect::Conclude { jid, minion: minion.clone(), outcome });
            self.end(jid, minion, false, now);
        }
    }

    fn end(&mut self, jid: Jid, minion: &MinionId, succeeded: bool, now: Moment) {
        self.strike(jid, minion);
        if let Some(window) = self.jobs.get_mut(&jid).and_then(|job| job.window.as_mut()) {
            window.vacate(minion, succeeded, now);
        }
        self.advance(jid, now);
    }

    fn strike(&mut self, jid: Jid, minion: &MinionId) {
        self.jobs.get_mut(&jid).map(|job| job.slots.remove(minion));
        self.contacts.get_mut(minion).map(|contact| contact.jobs.remove(&jid));
    }

    fn expire_pending(&mut self, jid: Jid, now: Moment) {
        let Some(job) = self.jobs.get_mut(&jid).filter(|job| job.next_expiry.is_some_and(|at| at <= now)) else {
            return;
        };
        let pending = job.slots.iter().filter(|(_, slot)| slot.phase == Phase::Pending);
        let (late, waiting): (Vec<_>, Vec<_>) = pending.partition(|(_, slot)| slot.deadline <= now);
        let late: Vec<MinionId> = late.into_iter().map(|(minion, _)| minion.clone()).collect();
        job.next_expiry = waiting.iter().map(|(_, slot)| slot.deadline).min();
        for minion in late {
            let reason = format!("the minion has been {}", self.absence(&minion, now));
            self.conclude(jid, &minion, expired(&reason), now);
        }
    }

    /// A silent target gives up its place in a batch and counts as a failure, though it stays open.
    fn pass_over_silent(&mut self, jid: Jid, now: Moment) {
        let minions = self.silent_in_batch(jid, now);
        if !minions.is_empty() {
            self.heard_of_passing_over(jid, &minions, now);
            self.effects.push(Effect::PassOver { jid, minions });
        }
    }

    fn silent_in_batch(&self, jid: Jid, now: Moment) -> Vec<MinionId> {
        match self.jobs.get(&jid) {
            Some(OpenJob { terms, window: Some(window), .. }) if now >= window.paused_until => {
                let patience = terms.timeout.max(terms.ttl);
                window
                    .active
                    .iter()
                    .filter(|minion| self.silence(jid, minion, patience, now).is_some())
                    .cloned()
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Moves a batch on, and closes a job that has no target left.
    fn advance(&mut self, jid: Jid, now: Moment) {
        match self.jobs.get_mut(&jid).and_then(|job| job.window.as_mut()) {
            Some(window) if window.halted() => {
                for minion in std::mem::take(&mut window.queue) {
                    self.strike(jid, &minion);
                    let outcome = expired("the batch was stopped after too many failures");
                    self.effects.push(Effect::Conclude { jid, minion, outcome });
                }
            }
            Some(window) if now >= window.paused_until => {
                let minions = window.admit(now);
                if !minions.is_empty() {
                    self.effects.push(Effect::Release { jid, minions });
                }
            }
            _ => {}
        }
        if self.jobs.get(&jid).is_some_and(|job| job.slots.is_empty()) {
            self.effects.push(Effect::Close { jid, tally: self.tally(jid) });
            self.jobs.remove(&jid);
        }
    }
}

fn expired(reason: &str) -> Outcome {
    Outcome::Expired { reason: reason.to_owned() }
}

fn interrupted(reason: &str) -> Outcome {
    Outcome::Interrupted { reason: reason.to_owned() }
}
