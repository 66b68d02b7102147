//! Group commit. Records are appended a batch at a time, while another thread syncs the batch before.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use brine_data::{Context, Error, Result};
use brine_store::{Record, Store};
use tokio::sync::OwnedSemaphorePermit;

use super::{Letter, Order};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// `T` is something to do once all that was recorded before it is on disk.
pub struct Scribe<T> {
    store: Arc<dyn Store>,
    unwritten: Vec<Record>,
    /// Held until the records are written, so that a full disk stops the intake instead of filling memory.
    permits: Vec<OwnedSemaphorePermit>,
    after_write: Vec<T>,
    after_next_sync: Vec<T>,
    after_this_sync: Option<Vec<T>>,
    syncer: mpsc::Sender<()>,
    failure: Option<(Error, Instant)>,
}

impl<T> Scribe<T> {
    pub fn new(store: Arc<dyn Store>, desk: mpsc::Sender<Letter>) -> Result<Scribe<T>> {
        let ((syncer, requests), synced) = (mpsc::channel(), store.clone());
        let sync = move || requests.iter().try_for_each(|()| desk.send((Order::Synced(synced.sync()), None)).ok());
        std::thread::Builder::new().name("sync".into()).spawn(sync).context(|| "cannot start a thread")?;
        let (unwritten, permits, after_write, after_next_sync) = Default::default();
        Ok(Scribe {
            store,
            unwritten,
            permits,
            after_write,
            after_next_sync,
            after_this_sync: None,
            syncer,
            failure: None,
        })
    }

    pub fn record(&mut self, record: Record) {
        self.unwritten.push(record);
    }

    pub fn hold(&mut self, permit: Option<OwnedSemaphorePermit>) {
        self.permits.extend(permit.filter(|_| !self.unwritten.is_empty()));
    }

    pub fn when_durable(&mut self, then: T) {
        self.after_write.push(then);
    }

    /// For a record that is better refused than kept waiting.
    pub fn record_now(&mut self, record: Record) -> Result<()> {
        self.write()?;
        self.store.append(&[record])
    }

    pub fn is_behind(&self) -> bool {
        !self.unwritten.is_empty()
    }

    /// What cannot be written stays queued, and is not acknowledged.
    pub fn write(&mut self) -> Result<()> {
        if let Some((error, _)) = self.failure.as_ref().filter(|(_, when)| when.elapsed() < PAUSE_AFTER_FAILURE) {
            return Err(error.clone());
        }
        if self.is_behind()
            && let Err(error) = self.store.append(&self.unwritten)
        {
            if self.failure.replace((error.clone(), Instant::now())).is_none() {
                tracing::error!("new jobs are refused and minions keep their returns: {error}");
            }
            return Err(error);
        }
        if self.failure.take().is_some() {
            tracing::warn!("the job store can be written again");
        }
        self.unwritten.clear();
        self.permits.clear();
        self.after_next_sync.append(&mut self.after_write);
        if self.after_this_sync.is_none() && !self.after_next_sync.is_empty() {
            self.after_this_sync = Some(std::mem::take(&mut self.after_next_sync));
            let _ = self.syncer.send(());
        }
        Ok(())
    }

    /// What is due now that the syncing thread has reported.
    pub fn synced(&mut self) -> Vec<T> {
        let due = self.after_this_sync.take().unwrap_or_default();
        if !self.after_next_sync.is_empty() {
            self.after_this_sync = Some(std::mem::take(&mut self.after_next_sync));
            let _ = self.syncer.send(());
        }
        due
    }
}
