//! What the minion daemon does around its intake, with a map for a journal.

use std::collections::BTreeMap;

use brine_data::Value;

use super::{Connection, Safeguard, World};
use crate::delivery::{Intake, Offer};
use crate::message::{ToMaster, ToMinion};
use crate::time::Moment;
use crate::{Jid, MinionId, Outcome, Return};

pub struct Minion {
    pub id: MinionId,
    /// Without an outcome while the worker runs.
    pub journal: BTreeMap<Jid, Option<Outcome>>,
    pub connection: Option<usize>,
    /// What really happened: when each job was started, and what its worker gave.
    pub starts: BTreeMap<Jid, Vec<u64>>,
    pub returns: BTreeMap<Jid, Outcome>,
    index: usize,
    intake: Intake,
    welcomed: bool,
    clock_offset: u64,
}

pub fn id(index: usize) -> MinionId {
    format!("m{index}").parse().unwrap()
}

impl Minion {
    pub fn new(index: usize, world: &mut World) -> Minion {
        let (journal, connection, starts, returns, intake, welcomed) = Default::default();
        let clock_offset = world.random.u64(..1_000_000);
        Minion { id: id(index), journal, connection, starts, returns, index, intake, welcomed, clock_offset }
    }

    pub fn stay_connected(&mut self, world: &mut World) {
        if self.connection.is_some_and(|index| world.connections[index].open_at_master) {
            return self.send(world, ToMaster::Ping { sent: self.now(world) }, None);
        }
        let (to_master, to_minion) = Default::default();
        (self.connection, self.welcomed) = (Some(world.connections.len()), false);
        world.connections.push(Connection {
            minion: self.index,
            to_master,
            to_minion,
            open_at_master: true,
            stalled_until: 0,
        });
        let mut held = self.intake.connected();
        held.retain(|_| world.has(Safeguard::HelloListsTheJournal));
        self.send(world, ToMaster::Ping { sent: self.now(world) }, None);
        self.send(world, ToMaster::Hello { held }, None);
    }

    pub fn has_mail(&self, world: &World) -> bool {
        self.connection.is_some_and(|index| !world.connections[index].to_minion.is_empty())
    }

    pub fn hear(&mut self, world: &mut World) {
        match self.connection.and_then(|index| world.connections[index].to_minion.pop_front()) {
            Some(ToMinion::Pong { sent, now }) => self.intake.pong(sent, now, self.now(world)),
            Some(ToMinion::Welcome) => {
                self.welcomed = true;
                self.intake.unacknowledged().for_each(|jid| self.deliver(world, jid));
            }
            Some(ToMinion::Job { jid, deadline, .. }) => self.offered(world, jid, deadline),
            Some(ToMinion::Stored { jid }) if self.intake.stored(jid) => drop(self.journal.remove(&jid)),
            _ => {}
        }
    }

    pub fn finish_a_job(&mut self, world: &mut World) {
        let running: Vec<Jid> =
            self.journal.iter().filter(|(_, outcome)| outcome.is_none()).map(|(jid, _)| *jid).collect();
        let Some(jid) = world.random.choice(running) else { return };
        let retcode = i32::from(world.random.usize(..5) == 0);
        let outcome = Outcome::Returned(Return { retcode, ..Value::from(world.random.u32(..)).into() });
        self.returns.insert(jid, outcome.clone());
        self.journal.insert(jid, Some(outcome));
        self.intake.finished(jid);
        self.deliver(world, jid);
    }

    /// The daemon starts again, and finds its workers still running.
    pub fn crash(&mut self) {
        (self.intake, self.connection) = Default::default();
        for (jid, outcome) in &self.journal {
            if outcome.is_some() { self.intake.finished(*jid) } else { self.intake.started(*jid, 2) }
        }
    }

    pub fn lose_power(&mut self, world: &mut World) {
        self.clock_offset = world.random.u64(..1_000_000);
        for outcome in self.journal.values_mut() {
            outcome.get_or_insert(Outcome::Interrupted { reason: "power cut".to_owned() });
        }
        self.crash();
    }

    fn offered(&mut self, world: &mut World, jid: Jid, deadline: Moment) {
        let deadline = if world.has(Safeguard::CheckDeadline) { deadline } else { Moment(u64::MAX) };
        match self.intake.offer(jid, deadline, self.now(world)) {
            Offer::Repeat => {}
            Offer::Expired => {
                self.send(world, ToMaster::Finished { jid }, Some(Outcome::Expired { reason: "late".to_owned() }))
            }
            Offer::Start => {
                self.journal.insert(jid, None);
                self.starts.entry(jid).or_default().push(world.time);
                self.intake.started(jid, 2);
                self.send(world, ToMaster::Started { jid, pid: 2 }, None);
            }
        }
    }

    fn deliver(&self, world: &mut World, jid: Jid) {
        if self.welcomed {
            self.send(world, ToMaster::Finished { jid }, self.journal[&jid].clone());
        }
    }

    fn send(&self, world: &mut World, message: ToMaster, outcome: Option<Outcome>) {
        if let Some(index) = self.connection {
            world.connections[index].to_master.push_back((message, outcome));
        }
    }

    fn now(&self, world: &World) -> Moment {
        Moment(world.time + self.clock_offset)
    }
}
