//! Following a job. A follower that reads slowly is never dropped: what does not fit in memory for it, it reads
//! from the store.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use brine_data::{Context, Result};
use brine_store::{Store, StoredJob};
use brine_wire::delivery::{Ledger, Silence};
use brine_wire::local::Update;
use brine_wire::time::{Moment, in_words};
use brine_wire::{Jid, MinionId};
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

const BUDGET: usize = 8 << 20;
/// Looking for silent targets takes a while if there are very many, so it is then done less often.
const PAUSE_FOR_EACH_TARGET: Duration = Duration::from_micros(10);

pub enum News {
    /// With the `Outcome` in MessagePack.
    Ended {
        minion: MinionId,
        outcome: Bytes,
    },
    Other(Update),
}

enum Item {
    Ready(News, Option<OwnedSemaphorePermit>),
    InTheStore(MinionId),
}

/// The desk's end.
pub struct Feed {
    items: mpsc::UnboundedSender<Item>,
    budget: Arc<Semaphore>,
    awaited: BTreeSet<MinionId>,
    timeout: Duration,
    next_look: Moment,
}

pub struct Follow {
    jid: Jid,
    items: mpsc::UnboundedReceiver<Item>,
    store: Arc<dyn Store>,
}

pub fn pair(job: &StoredJob, timeout: Duration, store: &Arc<dyn Store>) -> (Feed, Follow) {
    let (sender, items) = mpsc::unbounded_channel();
    let (budget, awaited) = (Arc::new(Semaphore::new(BUDGET)), job.minions.iter().cloned().collect());
    let feed = Feed { items: sender, budget, awaited, timeout, next_look: Moment(0) };
    (feed, Follow { jid: job.jid, items, store: store.clone() })
}

impl Feed {
    pub fn is_wanted(&self) -> bool {
        !self.awaited.is_empty() && !self.items.is_closed()
    }

    pub fn ended(&mut self, minion: &MinionId, outcome: Option<&Bytes>) {
        let Some(minion) = self.awaited.take(minion) else { return };
        let _ =
            self.items.send(match outcome.and_then(|outcome| Some((outcome.clone(), self.afford(outcome.len())?))) {
                Some((outcome, permit)) => Item::Ready(News::Ended { minion, outcome }, Some(permit)),
                None => Item::InTheStore(minion),
            });
    }

    /// Passes on every target that the ledger no longer has.
    pub fn catch_up(&mut self, jid: Jid, ledger: &Ledger) {
        for minion in self.awaited.extract_if(.., |minion| !ledger.is_open(jid, minion)) {
            let _ = self.items.send(Item::InTheStore(minion));
        }
    }

    /// No target counts as silent before then.
    pub fn be_patient(&mut self, until: Moment) {
        self.next_look = until;
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Ends the wait for all targets.
    pub fn give_up(&mut self, reason: &str) {
        for minion in std::mem::take(&mut self.awaited) {
            let _ =
                self.items.send(Item::Ready(News::Other(Update::Silent { minion, reason: reason.to_owned() }), None));
        }
    }

    pub fn progress(&self, update: &Update, weight: usize) {
        if self.budget.available_permits() > BUDGET / 2 {
            let permit = self.afford(weight + size_of::<Item>());
            let _ = self.items.send(Item::Ready(News::Other(update.clone()), permit));
        }
    }

    /// Ends the wait for each target that has been silent for too long, and says why.
    pub fn look_for_silence(&mut self, jid: Jid, ledger: &Ledger, now: Moment) {
        if now < self.next_look {
            return;
        }
        self.next_look = now + PAUSE_FOR_EACH_TARGET.saturating_mul(self.awaited.len().try_into().unwrap_or(u32::MAX));
        self.awaited.retain(|minion| {
            let Some(silence) = ledger.silence(jid, minion, self.timeout, now) else { return true };
            let absence = ledger.absence(minion, now);
            let reason = match silence {
                Silence::Away { left } => format!("it is {absence}; job {jid} is held for it for {}", in_words(left)),
                Silence::Unconfirmed => format!("it has not confirmed job {jid}, which may or may not have started"),
                Silence::Lost => format!("it started job {jid}, which may still be running, and is {absence}"),
            };
            let _ = self.items.send(Item::Ready(News::Other(Update::Silent { minion: minion.clone(), reason }), None));
            false
        });
    }

    fn afford(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.budget.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }
}

impl Follow {
    /// `None` once every target has ended or fallen silent.
    pub async fn next(&mut self) -> Option<News> {
        Some(match self.items.recv().await? {
            Item::Ready(news, _permit) => news,
            Item::InTheStore(minion) => match self.read(minion.clone()).await {
                Ok(Some(outcome)) => News::Ended { minion, outcome },
                failed => {
                    let cause = failed.err().map_or("it is not in the job store".to_owned(), |error| error.to_string());
                    News::Other(Update::Silent { minion, reason: format!("its outcome cannot be read: {cause}") })
                }
            },
        })
    }

    async fn read(&self, minion: MinionId) -> Result<Option<Bytes>> {
        let (store, jid) = (self.store.clone(), self.jid);
        tokio::task::spawn_blocking(move || store.packed_outcome(jid, &minion)).await.context(|| "reading failed")?
    }
}
