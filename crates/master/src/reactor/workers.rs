//! The reactions that run on the master itself. Workers come with the work and end with it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use brine_data::{Result, error, msgpack};
use parking_lot::{Condvar, Mutex};

use super::act::Task;
use super::records;
use crate::Master;
use crate::bus::BACKLOG;

/// Commands and minions need some of the runtime's blocking threads too.
const MOST_WORKERS: usize = 256;

#[derive(Default)]
pub(super) struct Workers {
    queue: Mutex<Queue>,
    room: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Each with its size in bytes.
    waiting: VecDeque<(Task, usize)>,
    weight: usize,
    workers: usize,
}

impl Workers {
    /// Blocks while the queue is full.
    pub fn hand_over(&self, master: &Arc<Master>, task: Task) -> Result<()> {
        let (config, weight) = (&master.settings().config, msgpack::encode(&task.reaction)?.len());
        let most_workers = config.get::<usize>("reactor_worker_threads")?.clamp(1, MOST_WORKERS);
        let most_waiting = config.get::<usize>("reactor_worker_hwm")?.max(1);
        let mut queue = self.queue.lock();
        self.room.wait_while(&mut queue, |queue| queue.waiting.len() >= most_waiting || queue.weight > BACKLOG);
        queue.waiting.push_back((task, weight));
        queue.weight += weight;
        if master.reactor.is_stopping() {
            drop(queue);
            self.abandon(master);
        } else if queue.workers < most_workers {
            queue.workers += 1;
            let master = master.clone();
            tokio::task::spawn_blocking(move || master.reactor.workers.work(&master));
        }
        Ok(())
    }

    /// Records all that is waiting as skipped.
    pub fn abandon(&self, master: &Master) {
        let mut queue = self.queue.lock();
        let waiting = std::mem::take(&mut queue.waiting);
        queue.weight = 0;
        drop(queue);
        self.room.notify_all();
        for (task, _) in waiting {
            let why = error!("the master stopped before a worker was free");
            records::not_run(master, "skipped", &task.source, &task.reaction, why);
        }
    }

    fn work(&self, master: &Master) {
        while let Some(task) = self.next() {
            if catch_unwind(AssertUnwindSafe(|| task.run(master))).is_err() {
                records::not_run(master, "failed", &task.source, &task.reaction, error!("brine has a bug: a panic"));
            }
        }
    }

    /// With `None` the worker has been signed off.
    fn next(&self) -> Option<Task> {
        let mut queue = self.queue.lock();
        let Some((task, weight)) = queue.waiting.pop_front() else {
            queue.workers -= 1;
            queue.waiting.shrink_to_fit();
            return None;
        };
        queue.weight -= weight;
        self.room.notify_one();
        Some(task)
    }
}
