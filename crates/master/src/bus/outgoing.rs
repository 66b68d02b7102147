//! The events that wait for this master's next turn at the shared log.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::OnceLock;

use brine_store::Postgres;
use brine_store::events::Entry;
use brine_system::private;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{BACKLOG, weight};

pub struct Outgoing {
    pub(super) database: Postgres,
    /// A file that exists while events are only in memory although their senders have been let go.
    token_of_debt: PathBuf,
    queue: Mutex<Queue>,
    wake: OnceLock<Box<dyn Fn() + Send + Sync>>,
    moved: Notify,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Entry>,
    weight: usize,
    /// How many have been dropped from its front.
    missed: u64,
    /// Counts of all that have been fired, and of those that nobody need wait for.
    fired: u64,
    settled: u64,
    is_stalled: bool,
    is_in_debt: bool,
}

/// The events of one turn.
#[derive(Default)]
pub struct Unnumbered {
    pub entries: Vec<Entry>,
    /// So many numbers are left out before them, from which listeners learn of the gap.
    pub missed: u64,
    fired: u64,
}

impl Outgoing {
    /// If the last run ended with events that it could not store, this one begins with a gap.
    pub(super) fn new(database: Postgres, state_dir: &Path) -> Outgoing {
        let token_of_debt = state_dir.join("unstored_events");
        let is_in_debt = token_of_debt.exists();
        if is_in_debt {
            tracing::warn!("events were lost when this master stopped while the database was away");
        }
        let queue = Mutex::new(Queue { is_in_debt, missed: is_in_debt.into(), ..Queue::default() });
        Outgoing { database, token_of_debt, queue, wake: OnceLock::new(), moved: Notify::new() }
    }

    /// It is called when the first event starts to wait.
    pub fn on_arrival(&self, wake: impl Fn() + Send + Sync + 'static) {
        self.wake.get_or_init(|| Box::new(wake));
    }

    pub(super) fn add(&self, entry: Entry) {
        let mut queue = self.queue.lock();
        while queue.weight > BACKLOG
            && let Some(oldest) = queue.waiting.pop_front()
        {
            (queue.weight, queue.missed) = (queue.weight - weight(&oldest), queue.missed + 1);
        }
        (queue.weight, queue.fired) = (queue.weight + weight(&entry), queue.fired + 1);
        queue.waiting.push_back(entry);
        let is_first = queue.waiting.len() == 1;
        drop(queue);
        self.wake.get().filter(|_| is_first).into_iter().for_each(|wake| wake());
    }

    pub fn is_empty(&self) -> bool {
        let queue = self.queue.lock();
        queue.waiting.is_empty() && queue.missed == 0
    }

    pub fn take(&self) -> Unnumbered {
        let queue = &mut *self.queue.lock();
        queue.weight = 0;
        let (entries, missed) = (std::mem::take(&mut queue.waiting).into(), std::mem::take(&mut queue.missed));
        Unnumbered { entries, missed, fired: queue.fired }
    }

    pub fn stored(&self, events: &Unnumbered) {
        let mut queue = self.queue.lock();
        (queue.settled, queue.is_stalled) = (events.fired, false);
        if std::mem::take(&mut queue.is_in_debt) {
            let _ = std::fs::remove_file(&self.token_of_debt);
        }
        self.moved.notify_waiters();
    }

    /// They were not stored after all.
    pub fn put_back(&self, events: Unnumbered) {
        let mut queue = self.queue.lock();
        queue.missed += events.missed;
        for entry in events.entries.into_iter().rev() {
            queue.weight += weight(&entry);
            queue.waiting.push_front(entry);
        }
    }

    /// Until the next are stored, senders do not wait. They would send their events again, to be fired twice.
    pub fn stall(&self) {
        self.queue.lock().is_stalled = true;
        self.moved.notify_waiters();
    }

    /// During an outage: leaves word for the next run, if this one has events that would end with it.
    pub fn note_debt(&self) {
        let mut queue = self.queue.lock();
        if queue.fired > queue.settled && !std::mem::replace(&mut queue.is_in_debt, true) {
            drop(queue);
            if let Err(error) = private::open(&self.token_of_debt) {
                tracing::error!("if this master stops now, no gap will show the events that it loses: {error}");
            }
        }
    }

    pub(super) async fn settled(&self) {
        let fired = self.queue.lock().fired;
        let is_over = |queue: &Queue| queue.is_stalled || queue.settled >= fired;
        loop {
            let moved = pin!(self.moved.notified());
            if is_over(&self.queue.lock()) {
                return;
            }
            moved.await;
        }
    }
}
