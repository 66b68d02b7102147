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
    /// If they are known, the pause ends as soon as these are back.
    pub paused_for: BTreeSet<MinionId>,
}

impl Window {
    pub fn new(plan: BatchPlan) -> Window {
        let (queue, active, cooling, paused_for) = Default::default();
        Window { plan, queue, active, failures: 0, cooling, paused_until: Moment(0), paused_for }
    }

    pub fn vacate(&mut self, minion: &MinionId, succeeded: bool, now: Moment) {
        if self.active.remove(minion) {
            self.failures += usize::from(!succeeded);
            self.cooling.push_back(now + self.plan.wait);
        } else {
            self.dequeue(minion);
        }
    }

    /// Another master has admitted it.
    pub fn seat(&mut self, minion: &MinionId) {
        self.dequeue(minion);
        self.active.insert(minion.clone());
    }

    /// Any free place may have been given up just now.
    pub fn rest(&mut self, now: Moment) {
        self.cooling.extend(std::iter::repeat_n(now + self.plan.wait, self.free(now).min(self.queue.len())));
    }

    pub fn would_move(&self, now: Moment) -> bool {
        !self.queue.is_empty() && (self.halted() || now >= self.paused_until && self.free(now) > 0)
    }

    pub fn halted(&self) -> bool {
        self.plan.max_failures.is_some_and(|most| self.failures > most)
    }

    /// The targets whose turn has come.
    pub fn admit(&mut self, now: Moment) -> Vec<MinionId> {
        self.cooling.retain(|until| *until > now);
        let admitted: Vec<_> = self.queue.drain(..self.free(now).min(self.queue.len())).collect();
        self.active.extend(admitted.iter().cloned());
        admitted
    }

    pub fn tally(&self) -> Tally {
        Tally { active: self.active.len(), queued: self.queue.len(), failed: self.failures, halted: self.halted() }
    }

    fn free(&self, now: Moment) -> usize {
        self.plan.size.saturating_sub(self.active.len() + self.cooling.iter().filter(|until| **until > now).count())
    }

    fn dequeue(&mut self, minion: &MinionId) {
        if self.queue.pop_front_if(|first| first == minion).is_none() {
            self.queue.retain(|queued| queued != minion);
        }
    }
}
