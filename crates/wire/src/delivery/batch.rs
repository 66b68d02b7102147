//! A sliding window over a job's targets.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::MinionId;
use crate::time::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BatchPlan {
    pub size: usize,
    /// Between one target's end and the start of the one that takes its place.
    pub wait: Duration,
    pub max_failures: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub active: usize,
    pub queued: usize,
    pub failed: usize,
    pub halted: bool,
}

pub struct Window {
    plan: BatchPlan,
    pub queue: VecDeque<MinionId>,
    pub active: BTreeSet<MinionId>,
    pub failures: usize,
    /// When each place that was given up lately may be taken again.
    cooling: VecDeque<Moment>,
    /// After a restart nothing moves until minions have had time to come back.
    pub paused_until: Moment,
}

impl Window {
    pub fn new(plan: BatchPlan) -> Window {
        let (queue, active, cooling) = Default::default();
        Window { plan, queue, active, failures: 0, cooling, paused_until: Moment(0) }
    }

    pub fn vacate(&mut self, minion: &MinionId, succeeded: bool, now: Moment) {
        if self.active.remove(minion) {
            self.failures += usize::from(!succeeded);
            self.cooling.push_back(now + self.plan.wait);
        } else {
            self.queue.retain(|queued| queued != minion);
        }
    }

    pub fn halted(&self) -> bool {
        self.plan.max_failures.is_some_and(|most| self.failures > most)
    }

    /// The targets whose turn has come.
    pub fn admit(&mut self, now: Moment) -> Vec<MinionId> {
        self.cooling.retain(|until| *until > now);
        let free = self.plan.size.saturating_sub(self.active.len() + self.cooling.len());
        let admitted: Vec<_> = self.queue.drain(..free.min(self.queue.len())).collect();
        self.active.extend(admitted.iter().cloned());
        admitted
    }

    pub fn tally(&self) -> Tally {
        Tally { active: self.active.len(), queued: self.queue.len(), failed: self.failures, halted: self.halted() }
    }
}
