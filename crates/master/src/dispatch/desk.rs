//! The thread that drives the ledger. Nothing is sent to a minion before its record is on disk, and nothing is
//! announced before its record has been appended.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use brine_data::Result;
use brine_engine::JobSpec;
use brine_store::{Record, Release, Store, StoredJob};
use brine_wire::delivery::{Effect, Ledger, Receipt, Tally};
use brine_wire::message::{self, ToMinion};
use brine_wire::time::{Moment, calendar_micros};
use brine_wire::{Jid, MinionId, Outbox, Packet};
use bytes::Bytes;
use tokio::sync::oneshot;

use super::announce::Herald;
use super::follow::Feed;
use super::open::{self, Open, acknowledgement, is_ping, minions_own, place_for_own};
use super::scribe::Scribe;
use super::{Ending, Letter, Order, pack_spec, restore};
use crate::bus::Bus;

const TICK: Duration = Duration::from_millis(100);
/// The orders whose records go in one write.
const ROUND: usize = 512;

pub struct Desk {
    ledger: Ledger,
    open: HashMap<Jid, Open>,
    outboxes: HashMap<MinionId, Arc<Outbox>>,
    scribe: Scribe<Then>,
    announcements: Vec<Announcement>,
    store: Arc<dyn Store>,
    bus: Arc<Bus>,
    max_event_size: usize,
}

/// What waits for the disk.
enum Then {
    Nothing,
    Open { open: Box<Open>, stored: oneshot::Sender<Result<()>> },
    Release { jid: Jid, minions: Vec<MinionId> },
    Acknowledge { jid: Jid, outbox: Arc<Outbox> },
    Withdrawn { started: Vec<MinionId>, reply: oneshot::Sender<Result<Option<Vec<MinionId>>>> },
}

enum Announcement {
    Ended { jid: Jid, minion: MinionId, ending: Box<Ending> },
    Closed { jid: Jid, tally: Option<Tally> },
}

impl Desk {
    pub fn new(store: Arc<dyn Store>, bus: Arc<Bus>, own: mpsc::Sender<Letter>, max_event_size: usize) -> Result<Desk> {
        let (open, outboxes, announcements) = Default::default();
        let (ledger, scribe) = (Ledger::new(Moment::now()), Scribe::new(store.clone(), own)?);
        Ok(Desk { ledger, open, outboxes, scribe, announcements, store, bus, max_event_size })
    }

    pub fn restore(&mut self) -> Result<()> {
        for jid in self.store.open_jobs()? {
            self.restore_job(jid).unwrap_or_else(|error| tracing::error!("cannot take up job {jid}: {error}"));
        }
        Ok(())
    }

    /// Fails if the disk cannot be synced: after that, nobody knows what it holds.
    pub fn work(&mut self, letters: &mpsc::Receiver<Letter>) -> Result<()> {
        let mut next_tick = Moment(0);
        loop {
            self.commit();
            let first = if self.open.is_empty() && !self.scribe.is_behind() {
                letters.recv().ok()
            } else {
                letters.recv_timeout(TICK).ok()
            };
            for (order, permit) in first.into_iter().chain(letters.try_iter().take(ROUND)) {
                if matches!(order, Order::Stop) {
                    self.commit();
                    return self.store.sync();
                }
                self.obey(order, Moment::now())?;
                self.carry_out_effects();
                self.scribe.hold(permit);
            }
            let now = Moment::now();
            if now >= next_tick {
                next_tick = now + TICK;
                self.tick(now);
            }
        }
    }

    fn obey(&mut self, order: Order, now: Moment) -> Result<()> {
        match order {
            Order::Publish { job, spec, progress, feed, stored } => {
                match self.scribe.record_now(Record::Job(job.clone())) {
                    Ok(()) => {
                        let herald = Herald::new(&job, self.max_event_size);
                        let open = Box::new(Open { job, spec, herald, progress, feeds: Vec::from_iter(feed) });
                        self.scribe.when_durable(Then::Open { open, stored });
                    }
                    Err(error) => {
                        drop(stored.send(Err(error.within("the job was not started, because it cannot be stored"))))
                    }
                }
            }
            Order::Attach { job, feed } => self.attach(&job, feed),
            Order::Active { reply } => {
                let _ = reply.send(Ok(open::active(&self.open, &self.ledger)));
            }
            Order::Withdraw { jid, reply, .. } if !self.ledger.open_jobs().any(|open| open == jid) => {
                drop(reply.send(Ok(None)))
            }
            Order::Withdraw { jid, reason, reply } => {
                let started = self.ledger.stop(jid, &reason, now);
                if !started.is_empty() {
                    // Their turn is put in the distant past, so that no restart sends them the job again.
                    self.scribe.record(Record::Released { jid, release: Release { minions: started.clone(), at: 0 } });
                }
                self.scribe.when_durable(Then::Withdrawn { started, reply });
            }
            Order::Hello { outbox, .. } if outbox.closed().is_some() => {}
            Order::Hello { session, held, outbox } => {
                self.ledger.connected(&session, &held, now);
                if self.ledger.is_current(&session) {
                    outbox.push(message::pack(&ToMinion::Welcome, Bytes::new()));
                    self.outboxes.insert(session.minion, outbox);
                } else {
                    outbox.close("a newer connection has taken its place");
                }
            }
            Order::Gone { session } => {
                if self.ledger.disconnected(&session, now) {
                    self.outboxes.remove(&session.minion);
                }
            }
            Order::Started { session, jid, pid } => self.ledger.started(&session, jid, pid),
            Order::Progress { session, jid, update, weight } => {
                let open = self.open.get(&jid).filter(|_| self.ledger.awaits(&session, jid));
                open.into_iter().flat_map(|open| &open.feeds).for_each(|feed| feed.progress(&update, weight));
            }
            Order::Finished { session, jid, ending, outbox } => {
                // A daemon keeps no record of a ping, so telling it to forget one would be a third message in vain.
                let is_forgotten = self.open.get(&jid).is_some_and(|open| is_ping(&open.job))
                    && !self.ledger.is_journalled(jid, &session.minion);
                let receipt = self.ledger.finished(&session, jid, ending.succeeded, now);
                if receipt == Receipt::New {
                    self.ended(jid, session.minion, ending);
                }
                match receipt {
                    Receipt::Stale => {}
                    Receipt::New if is_forgotten => self.scribe.when_durable(Then::Nothing),
                    Receipt::New | Receipt::Surplus => self.scribe.when_durable(Then::Acknowledge { jid, outbox }),
                }
            }
            Order::Called { minion, jid, spec, ending, outbox } => {
                self.called(&minion, jid, *spec, ending);
                self.scribe.when_durable(Then::Acknowledge { jid, outbox });
            }
            Order::Acknowledge { jid, outbox } => drop(outbox.push(acknowledgement(jid))),
            Order::Dismiss { minion } => {
                self.ledger.dismiss(&minion, "the minion's key is no longer accepted", now);
                self.outboxes.remove(&minion).iter().for_each(|outbox| outbox.close("its key has changed"));
            }
            Order::WriteOff { patience } => self.ledger.write_off(patience, now),
            Order::Synced(synced) => {
                synced?;
                self.scribe.synced().into_iter().for_each(|then| self.durable(then, now));
            }
            Order::Stop | Order::Wake | Order::Tell(_) => {}
        }
        Ok(())
    }

    fn durable(&mut self, then: Then, now: Moment) {
        match then {
            Then::Nothing => {}
            Then::Open { open, stored } => {
                let job = open.job.clone();
                open.herald.published(&*self.bus, &job);
                self.open.insert(job.jid, *open);
                self.ledger.open(job.jid, job.terms, &job.minions, now);
                self.announce_batch(job.jid, "new", self.ledger.tally(job.jid));
                self.carry_out_effects();
                let _ = stored.send(Ok(()));
            }
            Then::Withdrawn { started, reply } => drop(reply.send(Ok(Some(started)))),
            Then::Release { jid, minions } => self.ledger.released(jid, &minions, now),
            Then::Acknowledge { jid, outbox } => drop(outbox.push(acknowledgement(jid))),
        }
    }

    fn carry_out_effects(&mut self) {
        // The message is the same for all whose turn has come together.
        let mut last_sent: Option<(ToMinion, Packet)> = None;
        for effect in self.ledger.take_effects() {
            match effect {
                Effect::Send { jid, minion, deadline } => {
                    if let (Some(open), Some(outbox)) = (self.open.get(&jid), self.outboxes.get(&minion)) {
                        let job = ToMinion::Job { jid, deadline, progress: open.progress };
                        last_sent.take_if(|(message, _)| *message != job);
                        let pack = || (job.clone(), message::pack(&job, open.spec.clone()));
                        outbox.push(last_sent.get_or_insert_with(pack).1.clone());
                    }
                }
                Effect::Release { jid, minions } => {
                    let release = Release { minions: minions.clone(), at: calendar_micros() };
                    self.scribe.record(Record::Released { jid, release });
                    self.scribe.when_durable(Then::Release { jid, minions });
                }
                Effect::PassOver { .. } => {}
                Effect::Conclude { jid, minion, outcome } => {
                    self.ended(jid, minion, Ending::new(outcome, &*self.store, self.max_event_size));
                }
                Effect::Close { jid, tally } => {
                    self.scribe.record(Record::Closed { jid });
                    self.announcements.push(Announcement::Closed { jid, tally });
                }
            }
        }
    }

    fn ended(&mut self, jid: Jid, minion: MinionId, ending: Ending) {
        self.scribe.record(Record::Ended { jid, minion: minion.clone(), outcome: ending.staged.clone() });
        self.announcements.push(Announcement::Ended { jid, minion, ending: Box::new(ending) });
    }

    /// If the store is failing, those who wait are still told, while the minion keeps its copy.
    fn commit(&mut self) {
        let _ = self.scribe.write();
        for announcement in std::mem::take(&mut self.announcements) {
            match announcement {
                Announcement::Ended { jid, minion, ending } => {
                    let Some(open) = self.open.get_mut(&jid) else { continue };
                    open.feeds.iter_mut().for_each(|feed| feed.ended(&minion, ending.packed.as_ref()));
                    open.feeds.retain(Feed::is_wanted);
                    open.herald.ended(&*self.bus, &minion, *ending);
                    self.announce_batch(jid, "progress", self.ledger.tally(jid));
                }
                Announcement::Closed { jid, tally } => {
                    self.announce_batch(jid, "complete", tally);
                    self.open.remove(&jid);
                }
            }
        }
    }

    fn announce_batch(&self, jid: Jid, step: &str, tally: Option<Tally>) {
        if let (Some(open), Some(tally)) = (self.open.get(&jid), tally) {
            open.herald.batch(&*self.bus, step, tally);
        }
    }

    fn tick(&mut self, now: Moment) {
        self.ledger.tick(now);
        self.carry_out_effects();
        open::look_for_silence(&mut self.open, &self.ledger, now);
    }

    fn attach(&mut self, job: &StoredJob, feed: Feed) {
        self.commit();
        open::attach(&mut self.open, &self.ledger, job.jid, feed);
    }

    fn called(&mut self, minion: &MinionId, jid: Jid, spec: JobSpec, ending: Ending) {
        self.commit();
        let Ok(Some(jid)) = place_for_own(minion, jid, &spec, |jid| Ok(self.store.job(jid).ok().flatten())) else {
            return;
        };
        let job = Arc::new(minions_own(minion, jid, spec));
        self.scribe.record(Record::Job(job.clone()));
        self.scribe.record(Record::Ended { jid, minion: minion.clone(), outcome: ending.staged.clone() });
        self.scribe.record(Record::Closed { jid });
        self.commit();
        Herald::new(&job, self.max_event_size).ended(&*self.bus, minion, ending);
    }

    fn restore_job(&mut self, jid: Jid) -> Result<()> {
        // Only a torn write leaves a minion's own call open, and it must not be sent back as a job.
        let Some(job) = self.store.job(jid)?.filter(|_| !jid.is_from_minion()).map(Arc::new) else {
            self.scribe.record(Record::Closed { jid });
            return Ok(());
        };
        let now = Moment::now();
        let (releases, ended) = (self.store.releases(jid)?, self.store.ended(jid)?);
        let (histories, spec) =
            (restore::histories(&*self.store, &job, releases, ended, now), pack_spec(&job, Default::default())?);
        self.ledger.restore(jid, job.terms, histories, now);
        let herald = Herald::new(&job, self.max_event_size);
        self.open.insert(jid, Open { job, spec, herald, progress: false, feeds: Vec::new() });
        self.carry_out_effects();
        Ok(())
    }
}
