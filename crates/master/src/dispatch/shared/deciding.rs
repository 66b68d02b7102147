//! This master's own turn. Nothing leaves it before the commit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use brine_data::{Result, msgpack};
use brine_engine::JobSpec;
use brine_store::events::Entry;
use brine_store::postgres::{Link, Note, Presence, Turn};
use brine_store::{Record, Release, StoredJob};
use brine_wire::delivery::{Effect, Receipt, Session, Tally};
use brine_wire::message::{self, Held, ToMinion};
use brine_wire::time::{Moment, calendar_micros};
use brine_wire::{Jid, MinionId, Outbox, Packet};
use bytes::Bytes;
use serde_bytes::ByteBuf;
use tokio::sync::oneshot;

use super::hearing::Secret;
use super::{Orders, SharedDesk, changes_anything};
use crate::bus::{Audience, Unnumbered};
use crate::dispatch::announce::Herald;
use crate::dispatch::open::{Open, acknowledgement, is_ping, minions_own, place_for_own};
use crate::dispatch::{Ending, Order};

/// A longer outcome is left out of the notes, and a follower on another master reads it from the store.
const SHORT_OUTCOME: usize = 1 << 10;

#[derive(Default)]
pub struct Draft {
    turn: Turn,
    /// Those that were fired elsewhere in this master. Unlike the turn's own, they outlast its failure.
    pub fired: Unnumbered,
    announced: RefCell<Vec<Entry>>,
    /// The jobs that minions have started themselves.
    called: HashMap<Jid, Arc<StoredJob>>,
    pub then: Vec<Then>,
    /// The commit has been asked for, so a failure leaves it open whether the turn counts.
    pub is_handed_in: bool,
}

/// What waits for the commit.
pub enum Then {
    Welcome(Arc<Outbox>),
    Send(Arc<Outbox>, Packet),
    Published { jid: Jid, stored: oneshot::Sender<Result<()>> },
    Withdrawn { started: Option<Vec<MinionId>>, reply: oneshot::Sender<Result<Option<Vec<MinionId>>>> },
    Ended { jid: Jid, minion: MinionId, outcome: Option<Bytes> },
    Called { jid: Jid, minion: MinionId, outbox: Arc<Outbox> },
    Closed { jid: Jid },
}

impl Audience for Draft {
    fn relay(&self, tag: &str, data: Bytes) {
        self.announced.borrow_mut().push(Entry { number: 0, cause: 0, tag: tag.to_owned(), data });
    }
}

impl SharedDesk {
    /// Leaves in `orders` those that change nothing.
    pub(super) fn take_turn(
        &mut self,
        link: &mut Link,
        departed: &[i32],
        orders: &mut Orders,
        draft: &mut Draft,
        is_tick: bool,
    ) -> Result<()> {
        if link.begin()? {
            self.catch_up(link)?;
        }
        // First, since what was fired before an order was given must come before what follows from it.
        draft.fired = self.bus.outgoing.as_ref().map(|outgoing| outgoing.take()).unwrap_or_default();
        let now = Moment::now();
        for run in departed {
            let sessions = link.sessions_of(*run)?;
            self.strand(&sessions, now);
            draft.turn.notes.push(Note::Stranded { sessions });
            draft.turn.departed.push(*run);
        }
        for jid in self.unfinished.without_secrets.clone() {
            self.withdraw(jid, "the database has lost its secret arguments", draft, now);
            self.record_effects(draft, now);
        }
        for _ in 0..orders.len() {
            match orders.pop_front() {
                Some(order) if changes_anything(&order) => self.obey(link, order, draft, now)?,
                question => orders.extend(question),
            }
            self.record_effects(draft, now);
        }
        if is_tick {
            self.ledger.tick(now);
            self.record_effects(draft, now);
        }
        self.commit(link, draft)
    }

    fn commit(&mut self, link: &mut Link, draft: &mut Draft) -> Result<()> {
        let mut events = draft.fired.entries.clone();
        events.append(draft.announced.get_mut());
        if draft.fired.missed > 0 || !(events.is_empty() && draft.turn.notes.is_empty()) {
            link.write(&draft.turn, &mut events, draft.fired.missed)?;
            draft.is_handed_in = true;
        }
        link.commit()?;
        let Draft { fired, then, .. } = std::mem::take(draft);
        self.unfinished = Default::default();
        self.bus.advance(link.last_event(), events);
        self.bus.outgoing.iter().for_each(|outgoing| outgoing.stored(&fired));
        for then in then {
            match then {
                Then::Welcome(outbox) => drop(outbox.push(message::pack(&ToMinion::Welcome, Bytes::new()))),
                Then::Send(outbox, packet) => drop(outbox.push(packet)),
                Then::Published { stored, .. } => drop(stored.send(Ok(()))),
                Then::Withdrawn { started, reply } => drop(reply.send(Ok(started))),
                Then::Ended { jid, minion, outcome } => self.pass_on(jid, &minion, outcome),
                Then::Called { jid, outbox, .. } => drop(outbox.push(acknowledgement(jid))),
                Then::Closed { jid } => self.close(jid),
            }
        }
        Ok(())
    }

    fn obey(&mut self, link: &Link, order: Order, draft: &mut Draft, now: Moment) -> Result<()> {
        match order {
            Order::Publish { job, spec, progress, feed, stored } => {
                draft.then.push(Then::Published { jid: job.jid, stored });
                let herald = Herald::new(&job, self.max_event_size);
                self.publish(Open { job, spec, herald, progress, feeds: Vec::from_iter(feed) }, draft, now)?;
            }
            Order::Withdraw { jid, reason, reply } => {
                let started = self.withdraw(jid, &reason, draft, now);
                draft.then.push(Then::Withdrawn { started, reply });
            }
            Order::Hello { session, held, outbox } => self.hello(session, &held, outbox, draft, now),
            Order::Gone { session } if self.ledger.is_current(&session) => {
                self.ledger.disconnected(&session, now);
                self.outboxes.remove(&session.minion);
                draft.turn.notes.push(Note::Left { minion: session.minion, session: session.number });
            }
            Order::Started { session, jid, pid } if self.ledger.awaits(&session, jid) => {
                self.ledger.started(&session, jid, pid);
                draft.turn.notes.push(Note::Started { jid, minion: session.minion, pid });
            }
            Order::Progress { session, jid, update, weight } if self.ledger.awaits(&session, jid) => {
                let Some(open) = self.open.get(&jid).filter(|open| open.progress) else { return Ok(()) };
                open.feeds.iter().for_each(|feed| feed.progress(&update, weight));
                let packed = msgpack::encode(&update).map(ByteBuf::from);
                draft.turn.notes.extend(packed.map(|update| Note::Progress { jid, update }));
            }
            Order::Finished { session, jid, ending, outbox } => {
                let is_forgotten = self.open.get(&jid).is_some_and(|open| is_ping(&open.job))
                    && !self.ledger.is_journalled(jid, &session.minion);
                let receipt = self.ledger.finished(&session, jid, ending.succeeded, now);
                if receipt == Receipt::New {
                    self.ended(jid, session.minion, ending, draft);
                }
                if receipt == Receipt::Surplus || receipt == Receipt::New && !is_forgotten {
                    draft.then.push(Then::Send(outbox, acknowledgement(jid)));
                }
            }
            Order::Called { minion, jid, spec, ending, outbox } => {
                draft.then.push(Then::Called { jid, minion: minion.clone(), outbox });
                self.called(link, &minion, (jid, *spec), ending, draft)?;
            }
            Order::Dismiss { minion } => {
                self.ledger.dismiss(&minion, "the minion's key is no longer accepted", now);
                self.let_go(&minion, "its key has changed");
                draft.turn.notes.push(Note::Dismissed { minion });
            }
            Order::WriteOff { patience } => self.ledger.write_off(patience, now),
            Order::Tell(note) => draft.turn.notes.push(*note),
            _ => {}
        }
        Ok(())
    }

    fn publish(&mut self, open: Open, draft: &mut Draft, now: Moment) -> Result<()> {
        let (job, secrecy) = (open.job.clone(), self.surroundings.veils.secrecy(open.job.jid));
        let jid = job.jid;
        draft.turn.records.push(Record::Job(job.clone()));
        draft.turn.notes.push(Note::Published { jid, progress: open.progress, is_veiled: secrecy.is_some() });
        if let Some(secrecy) = secrecy {
            let secret = Secret { spec: open.spec.to_vec().into(), secrecy };
            draft.turn.secrets.push((jid, None, msgpack::encode(&secret)?));
        }
        open.herald.published(draft, &job);
        self.open.insert(jid, open);
        self.ledger.open(jid, job.terms, &job.minions, now);
        self.announce_batch(jid, "new", self.ledger.tally(jid), draft);
        Ok(())
    }

    /// `None` if the job is not open.
    fn withdraw(&mut self, jid: Jid, reason: &str, draft: &mut Draft, now: Moment) -> Option<Vec<MinionId>> {
        self.ledger.open_jobs().find(|open| *open == jid)?;
        let started = self.ledger.stop(jid, reason, now);
        draft.turn.notes.push(Note::Stopped { jid });
        if !started.is_empty() {
            // Their turn is put in the distant past, so that no master that starts later sends them the job again.
            draft.turn.records.push(Record::Released { jid, release: Release { minions: started.clone(), at: 0 } });
        }
        Some(started)
    }

    /// It is read after all turns that came before it was said. Whatever the minion has been let to forget, by any
    /// master, has therefore ended in this ledger, and is not sent again.
    fn hello(&mut self, session: Session, held: &[Held], outbox: Arc<Outbox>, draft: &mut Draft, now: Moment) {
        let presence = self.master().and_then(|master| master.roster.presence(&session));
        let Some(Presence { address, version }) = presence.filter(|_| outbox.closed().is_none()) else { return };
        self.ledger.connected(&session, held, now);
        if !self.ledger.is_current(&session) {
            return outbox.close("a newer connection has taken its place");
        }
        let Session { minion, number } = session;
        draft.turn.notes.push(Note::Arrived { minion: minion.clone(), session: number, address, version });
        let running = held.iter().filter(|held| self.ledger.is_journalled(held.jid, &minion));
        draft.turn.notes.extend(running.map(|Held { jid, pid }| Note::Started {
            jid: *jid,
            minion: minion.clone(),
            pid: *pid,
        }));
        draft.then.push(Then::Welcome(outbox.clone()));
        self.outboxes.insert(minion, outbox);
    }

    fn called(
        &self,
        link: &Link,
        minion: &MinionId,
        (jid, spec): (Jid, JobSpec),
        ending: Ending,
        draft: &mut Draft,
    ) -> Result<()> {
        let stored = |jid| draft.called.get(&jid).map_or_else(|| link.job(jid), |job| Ok(Some(StoredJob::clone(job))));
        let Some(jid) = place_for_own(minion, jid, &spec, stored)? else { return Ok(()) };
        let job = Arc::new(minions_own(minion, jid, spec));
        let ended = Record::Ended { jid, minion: minion.clone(), outcome: ending.staged.clone() };
        draft.turn.records.extend([Record::Job(job.clone()), ended, Record::Closed { jid }]);
        Herald::new(&job, self.max_event_size).ended(draft, minion, ending);
        draft.called.insert(jid, job);
        Ok(())
    }

    fn record_effects(&mut self, draft: &mut Draft, now: Moment) {
        while let effects = self.ledger.take_effects()
            && !effects.is_empty()
        {
            effects.into_iter().for_each(|effect| self.record(effect, draft, now));
        }
    }

    fn record(&mut self, effect: Effect, draft: &mut Draft, now: Moment) {
        match effect {
            Effect::Send { jid, minion, deadline } => {
                draft
                    .then
                    .extend(self.job_message(jid, &minion, deadline).map(|(outbox, job)| Then::Send(outbox, job)));
            }
            Effect::Release { jid, minions } => {
                self.ledger.released(jid, &minions, now);
                let release = Release { minions: minions.clone(), at: calendar_micros() };
                draft.turn.records.push(Record::Released { jid, release });
                draft.turn.notes.push(Note::Released { jid, minions });
            }
            Effect::PassOver { jid, minions } => draft.turn.notes.push(Note::PassedOver { jid, minions }),
            Effect::Conclude { jid, minion, outcome } => {
                self.ended(jid, minion, Ending::new(outcome, &self.cluster.database, self.max_event_size), draft);
            }
            Effect::Close { jid, tally } => {
                self.announce_batch(jid, "complete", tally, draft);
                draft.turn.records.push(Record::Closed { jid });
                draft.turn.notes.push(Note::Closed { jid });
                draft.then.push(Then::Closed { jid });
            }
        }
    }

    fn ended(&mut self, jid: Jid, minion: MinionId, ending: Ending, draft: &mut Draft) {
        let short = ending.packed.as_ref().filter(|packed| packed.len() <= SHORT_OUTCOME);
        let (succeeded, outcome) = (ending.succeeded, short.map(|short| short.to_vec().into()));
        draft.turn.notes.push(Note::Ended { jid, minion: minion.clone(), succeeded, outcome });
        draft.turn.records.push(Record::Ended { jid, minion: minion.clone(), outcome: ending.staged.clone() });
        let truth = self.surroundings.veils.hand_over(jid, &minion).and_then(|truth| msgpack::encode(&truth).ok());
        draft.turn.secrets.extend(truth.map(|truth| (jid, Some(minion.clone()), truth)));
        draft.then.push(Then::Ended { jid, minion: minion.clone(), outcome: ending.packed.clone() });
        if let Some(open) = self.open.get(&jid) {
            open.herald.ended(draft, &minion, ending);
        }
        self.announce_batch(jid, "progress", self.ledger.tally(jid), draft);
    }

    fn announce_batch(&self, jid: Jid, step: &str, tally: Option<Tally>, draft: &Draft) {
        if let (Some(open), Some(tally)) = (self.open.get(&jid), tally) {
            open.herald.batch(draft, step, tally);
        }
    }
}
