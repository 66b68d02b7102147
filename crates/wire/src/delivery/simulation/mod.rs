//! Drives the real [`Ledger`](super::Ledger) and [`Intake`](super::Intake) through seeded drops, repeats, delays,
//! crashes, power cuts and clock jumps. `BRINE_SEEDS` sets the number of seeds.

mod master;
mod minion;

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

use self::master::{Master, Record};
use self::minion::Minion;
use super::{BatchPlan, Terms};
use crate::message::{ToMaster, ToMinion};
use crate::{Jid, Outcome};

const MINIONS: usize = 3;
const STEPS: usize = 600;

/// Each can be taken out, to show that the invariants would notice.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Safeguard {
    HelloListsTheJournal,
    AcknowledgeAfterSync,
    SendAfterSync,
    NumberConnectionsOnAdmission,
    CheckDeadline,
}

/// Each end finds out by itself that a connection is broken, and until then may still get what was on its way.
struct Connection {
    minion: usize,
    to_master: VecDeque<(ToMaster, Option<Outcome>)>,
    to_minion: VecDeque<ToMinion>,
    open_at_master: bool,
    /// Nothing moves towards the master for a while.
    stalled_until: u64,
}

/// What all parties share.
struct World {
    /// The true time in milliseconds, which no party can read.
    time: u64,
    random: Rng,
    connections: Vec<Connection>,
    removed: Option<Safeguard>,
}

impl World {
    fn has(&self, safeguard: Safeguard) -> bool {
        self.removed != Some(safeguard)
    }
}

struct Simulation {
    world: World,
    master: Master,
    minions: Vec<Minion>,
    jobs: i64,
}

impl Simulation {
    fn run(seed: u64, removed: Option<Safeguard>) -> Result<Simulation, String> {
        let mut world = World { time: 0, random: Rng::with_seed(seed), connections: Vec::new(), removed };
        let minions = (0..MINIONS).map(|index| Minion::new(index, &mut world)).collect();
        let mut simulation = Simulation { master: Master::new(&mut world), world, minions, jobs: 0 };
        let fault_rate = [0, 2, 5, 15][seed as usize % 4];
        for _ in 0..STEPS {
            if simulation.world.random.usize(..100) < fault_rate {
                simulation.fault()
            } else {
                simulation.step()
            }
            if fault_rate == 0 {
                simulation.check_batches()?;
            }
        }
        simulation.calm_down();
        simulation.check().map(|()| simulation)
    }

    fn step(&mut self) {
        let Simulation { world, master, minions, .. } = self;
        let minion = &mut minions[world.random.usize(..MINIONS)];
        world.time += world.random.u64(..10);
        match world.random.usize(..100) {
            0..2 => self.publish(),
            2..40 => {
                let busy = |index: &usize| master.can_hear(world, *index);
                let busy: Vec<usize> = (0..world.connections.len()).filter(busy).collect();
                if let Some(index) = world.random.choice(busy) {
                    master.hear(world, index);
                }
            }
            40..70 => minion.hear(world),
            70..78 => master.sync(world),
            78..82 => master.tick(world),
            82..90 => minion.finish_a_job(world),
            _ => minion.stay_connected(world),
        }
    }

    fn fault(&mut self) {
        let Simulation { world, master, minions, .. } = self;
        let minion = &mut minions[world.random.usize(..MINIONS)];
        let index = world.connections.len().checked_sub(1 + world.random.usize(..4));
        match (world.random.usize(..11), index) {
            (0, _) => master.crash(world),
            (1, _) => master.lose_power(world),
            (2, _) => minion.crash(),
            (3, _) => minion.lose_power(world),
            (4, _) => world.time += world.random.u64(..20_000),
            (5, _) => master.calendar_error += world.random.i64(-30_000..30_000),
            (6, _) => minion.connection = None,
            (7, Some(index)) => master.disconnect(world, index),
            (8, Some(index)) => {
                world.connections[index].stalled_until = world.time + world.random.u64(..3000);
                minions[world.connections[index].minion].connection.take_if(|_| world.random.bool());
            }
            (9, Some(index)) => {
                let queue = &mut world.connections[index].to_minion;
                queue.extend(queue.back().cloned());
            }
            (10, Some(index)) => {
                // A return is sent twice, and a large one is overtaken by what comes after it.
                let queue = &mut world.connections[index].to_master;
                if let Some(finished) = queue.pop_front_if(|(_, outcome)| outcome.is_some()) {
                    queue.extend([finished.clone(), finished]);
                }
            }
            _ => {}
        }
    }

    fn publish(&mut self) {
        self.jobs += 1;
        let random = &mut self.world.random;
        let batch = BatchPlan {
            size: random.usize(1..3),
            wait: Duration::from_millis(random.u64(..100)),
            max_failures: random.bool().then(|| random.usize(..2)),
        };
        let ttl = Duration::from_millis([500, 5000, 60_000][random.usize(..3)]);
        let terms = Terms { ttl, timeout: Duration::from_secs(5), batch: (random.usize(..3) == 0).then_some(batch) };
        let first = random.usize(..MINIONS);
        let targets = self.minions[first..].iter().map(|minion| minion.id.clone()).collect();
        self.master.publish(&mut self.world, Jid::from_micros(2 * self.jobs), terms, targets);
    }

    /// No more faults, and time for everything to settle.
    fn calm_down(&mut self) {
        let Simulation { world, master, minions, .. } = self;
        for _ in 0..60 {
            world.time += 1000;
            for minion in minions.iter_mut() {
                minion.stay_connected(world);
                minion.finish_a_job(world);
            }
            for _ in 0..3 {
                for index in 0..world.connections.len() {
                    while master.can_hear(world, index) {
                        master.hear(world, index);
                    }
                }
                master.tick(world);
                master.sync(world);
                for minion in minions.iter_mut() {
                    while minion.has_mail(world) {
                        minion.hear(world);
                    }
                }
            }
        }
    }

    fn check(&self) -> Result<(), String> {
        for minion in &self.minions {
            let id = &minion.id;
            for (jid, starts) in &minion.starts {
                let deadline = self.master.deadlines.get(&(*jid, id.clone()));
                let returned = minion.returns.get(jid);
                match (&starts[..], self.master.outcomes(*jid, id).as_slice()) {
                    ([_, _, ..], _) => return Err(format!("{jid} ran twice on {id}")),
                    ([start], _) if Some(start) > deadline => return Err(format!("{jid} started late on {id}")),
                    (_, []) => return Err(format!("{jid} ran on {id}, and the store has nothing of it")),
                    (_, [Outcome::Interrupted { .. }]) if returned.is_none() => {}
                    (_, [stored]) if returned == Some(*stored) => {}
                    (_, stored) => return Err(format!("{jid} ran on {id} and gave {returned:?}, not {stored:?}")),
                }
            }
            if !minion.journal.is_empty() {
                return Err(format!("{id} still holds jobs"));
            }
        }
        for record in &self.master.records {
            let Record::Job { jid, targets, .. } = record else { continue };
            for minion in self.minions.iter().filter(|minion| targets.contains(&minion.id)) {
                match self.master.outcomes(*jid, &minion.id).as_slice() {
                    [_] if minion.starts.contains_key(jid) => {}
                    [Outcome::Expired { .. }] => {}
                    stored => return Err(format!("{jid} never ran on {}, and ended as {stored:?}", minion.id)),
                }
            }
        }
        self.master.ledger.open_jobs().next().map_or(Ok(()), |jid| Err(format!("{jid} never closed")))
    }

    fn check_batches(&self) -> Result<(), String> {
        for record in &self.master.records {
            if let Record::Job { jid, terms: Terms { batch: Some(plan), .. }, .. } = record
                && self.minions.iter().filter(|minion| minion.journal.get(jid) == Some(&None)).count() > plan.size
            {
                return Err(format!("{jid} runs on more minions than its batch allows"));
            }
        }
        Ok(())
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("BRINE_SEEDS").map_or(1000, |count| count.parse().unwrap())
}

#[test]
fn no_job_is_lost_doubled_late_or_left_open() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in seeds() {
        let simulation = Simulation::run(seed, None).unwrap_or_else(|broken| panic!("seed {seed}: {broken}"));
        seen.extend(simulation.master.records.iter().filter_map(|record| match record {
            Record::Ended { outcome, .. } => Some(outcome.name()),
            _ => None,
        }));
    }
    assert_eq!(Vec::from_iter(seen), ["expired", "interrupted", "returned"]);
}

#[test]
fn the_removal_of_any_safeguard_is_caught() {
    for (safeguard, symptom) in [
        (Safeguard::HelloListsTheJournal, "ran on"),
        (Safeguard::AcknowledgeAfterSync, "ran twice"),
        (Safeguard::SendAfterSync, "the store has nothing"),
        (Safeguard::NumberConnectionsOnAdmission, "ran on"),
        (Safeguard::CheckDeadline, "started late"),
    ] {
        let mut failures = (0..5000).filter_map(|seed| Some((seed, Simulation::run(seed, Some(safeguard)).err()?)));
        let caught = failures.find(|(_, broken)| broken.contains(symptom));
        let (seed, broken) = caught.unwrap_or_else(|| panic!("nothing shows that {safeguard:?} is missing"));
        println!("without {safeguard:?}, seed {seed}: {broken}");
    }
}
