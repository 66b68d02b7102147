//! What the master's dispatcher does around its ledger, with a list for a store.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Safeguard, World};
use crate::delivery::{Effect, History, Ledger, Receipt, Session, Terms};
use crate::message::{ToMaster, ToMinion};
use crate::time::Moment;
use crate::{Jid, MinionId, Outcome};

/// Times are by the calendar.
#[derive(Clone)]
pub enum Record {
    Job { jid: Jid, terms: Terms, targets: Vec<MinionId>, at: i64 },
    Released { jid: Jid, minions: Vec<MinionId>, at: i64 },
    Ended { jid: Jid, minion: MinionId, outcome: Outcome },
    Closed { jid: Jid },
}

enum Then {
    Open { jid: Jid, terms: Terms, targets: Vec<MinionId> },
    Release { jid: Jid, minions: Vec<MinionId> },
    Acknowledge { jid: Jid, connection: usize },
}

pub struct Master {
    pub ledger: Ledger,
    pub records: Vec<Record>,
    pub calendar_error: i64,
    /// The last true time at which each target was allowed to start.
    pub deadlines: BTreeMap<(Jid, MinionId), u64>,
    synced: usize,
    after_sync: Vec<Then>,
    clock_offset: u64,
    sessions: BTreeMap<usize, Session>,
    current: BTreeMap<MinionId, usize>,
    greetings: u64,
}

impl Master {
    pub fn new(world: &mut World) -> Master {
        let clock_offset = world.random.u64(..1_000_000);
        Master {
            ledger: Ledger::new(Moment(clock_offset)),
            records: Vec::new(),
            calendar_error: 0,
            deadlines: BTreeMap::new(),
            synced: 0,
            after_sync: Vec::new(),
            clock_offset,
            sessions: BTreeMap::new(),
            current: BTreeMap::new(),
            greetings: 0,
        }
    }

    pub fn outcomes(&self, of: Jid, on: &MinionId) -> Vec<&Outcome> {
        let outcomes = self.records.iter().filter_map(|record| match record {
            Record::Ended { jid, minion, outcome } if *jid == of && minion == on => Some(outcome),
            _ => None,
        });
        outcomes.collect()
    }

    pub fn publish(&mut self, world: &mut World, jid: Jid, terms: Terms, targets: Vec<MinionId>) {
        self.records.push(Record::Job { jid, terms, targets: targets.clone(), at: self.calendar(world) });
        self.when_durable(world, Safeguard::SendAfterSync, Then::Open { jid, terms, targets });
    }

    pub fn can_hear(&self, world: &World, index: usize) -> bool {
        let connection = &world.connections[index];
        connection.open_at_master && !connection.to_master.is_empty() && world.time >= connection.stalled_until
    }

    pub fn hear(&mut self, world: &mut World, index: usize) {
        let now = self.now(world);
        match (world.connections[index].to_master.pop_front().unwrap(), self.sessions.get(&index).cloned()) {
            ((ToMaster::Ping { sent }, _), _) => {
                world.connections[index].to_minion.push_back(ToMinion::Pong { sent, now })
            }
            ((ToMaster::Hello { held }, _), _) => {
                self.greetings += 1;
                let number =
                    if world.has(Safeguard::NumberConnectionsOnAdmission) { index as u64 + 1 } else { self.greetings };
                let session = Session { minion: super::minion::id(world.connections[index].minion), number };
                self.ledger.connected(&session, &held, now);
                if self.ledger.is_current(&session) {
                    world.connections[index].to_minion.push_back(ToMinion::Welcome);
                    // The earlier connection is closed, though what it has already handed over may yet be heard.
                    if let Some(earlier) = self.current.insert(session.minion.clone(), index) {
                        world.connections[earlier].open_at_master &= earlier < index && world.random.bool();
                    }
                    self.sessions.insert(index, session);
                } else {
                    world.connections[index].open_at_master = false;
                }
            }
            ((ToMaster::Started { jid, pid }, _), Some(session)) => self.ledger.started(&session, jid, pid),
            ((ToMaster::Finished { jid }, Some(outcome)), Some(session)) => {
                let receipt = self.ledger.finished(&session, jid, outcome.succeeded(), now);
                if receipt == Receipt::New {
                    self.records.push(Record::Ended { jid, minion: session.minion, outcome });
                }
                if receipt != Receipt::Stale {
                    self.when_durable(
                        world,
                        Safeguard::AcknowledgeAfterSync,
                        Then::Acknowledge { jid, connection: index },
                    );
                }
            }
            (message, _) => panic!("a minion said {message:?} out of turn"),
        }
        self.carry_out_effects(world);
    }

    pub fn disconnect(&mut self, world: &mut World, index: usize) {
        world.connections[index].open_at_master = false;
        if let Some(session) = self.sessions.remove(&index) {
            self.ledger.disconnected(&session, self.now(world));
        }
    }

    pub fn sync(&mut self, world: &mut World) {
        self.synced = self.records.len();
        std::mem::take(&mut self.after_sync).into_iter().for_each(|then| self.proceed(world, then));
    }

    pub fn tick(&mut self, world: &mut World) {
        self.ledger.tick(self.now(world));
        self.carry_out_effects(world);
    }

    pub fn lose_power(&mut self, world: &mut World) {
        self.records.truncate(world.random.usize(self.synced..=self.records.len()));
        self.clock_offset = world.random.u64(..1_000_000);
        self.crash(world);
    }

    pub fn crash(&mut self, world: &mut World) {
        world.connections.iter_mut().for_each(|connection| connection.open_at_master = false);
        (self.sessions, self.current, self.after_sync) = Default::default();
        (self.ledger, self.synced) = (Ledger::new(self.now(world)), self.records.len());
        for record in self.records.clone() {
            let closes =
                |of: Jid| self.records.iter().any(|record| matches!(record, Record::Closed { jid } if *jid == of));
            if let Record::Job { jid, terms, targets, at } = record
                && !closes(jid)
            {
                let history = |minion: MinionId| (minion.clone(), self.history(world, jid, &minion, terms, at));
                let histories = targets.into_iter().map(history).collect();
                self.ledger.restore(jid, terms, histories, self.now(world));
            }
        }
        self.carry_out_effects(world);
    }

    fn history(&self, world: &World, of: Jid, minion: &MinionId, terms: Terms, published: i64) -> History {
        let turn = self.records.iter().find_map(|record| match record {
            Record::Released { jid, minions, at } if *jid == of && minions.contains(minion) => Some(*at),
            _ => None,
        });
        match (self.outcomes(of, minion).first(), turn.or(terms.batch.is_none().then_some(published))) {
            (Some(outcome), _) => History::Ended { succeeded: outcome.succeeded() },
            (None, None) => History::Queued,
            (None, Some(at)) => {
                let passed = Duration::from_millis((self.calendar(world) - at).max(0) as u64);
                History::Released { deadline: self.now(world) + terms.ttl.saturating_sub(passed) }
            }
        }
    }

    fn when_durable(&mut self, world: &mut World, safeguard: Safeguard, then: Then) {
        if world.has(safeguard) { self.after_sync.push(then) } else { self.proceed(world, then) }
    }

    fn proceed(&mut self, world: &mut World, then: Then) {
        match then {
            Then::Open { jid, terms, targets } => self.ledger.open(jid, terms, &targets, self.now(world)),
            Then::Release { jid, minions } => self.ledger.released(jid, &minions, self.now(world)),
            Then::Acknowledge { jid, connection } => {
                world.connections[connection].to_minion.push_back(ToMinion::Stored { jid })
            }
        }
        self.carry_out_effects(world);
    }

    fn carry_out_effects(&mut self, world: &mut World) {
        for effect in self.ledger.take_effects() {
            match effect {
                Effect::Send { jid, minion, deadline } => {
                    let job = ToMinion::Job { jid, deadline, progress: false };
                    world.connections[self.current[&minion]].to_minion.push_back(job);
                    let latest = self.deadlines.entry((jid, minion)).or_default();
                    *latest = (deadline.0 - self.clock_offset).max(*latest);
                }
                Effect::Release { jid, minions } => {
                    self.records.push(Record::Released { jid, minions: minions.clone(), at: self.calendar(world) });
                    self.after_sync.push(Then::Release { jid, minions });
                }
                Effect::PassOver { .. } => {}
                Effect::Conclude { jid, minion, outcome } => self.records.push(Record::Ended { jid, minion, outcome }),
                Effect::Close { jid, .. } => self.records.push(Record::Closed { jid }),
            }
        }
    }

    fn now(&self, world: &World) -> Moment {
        Moment(world.time + self.clock_offset)
    }

    fn calendar(&self, world: &World) -> i64 {
        world.time as i64 + self.calendar_error
    }
}
