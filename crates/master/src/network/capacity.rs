//! The cap on all connections of a master that has others beside it. When one is lost, its minions crowd onto the
//! rest, which must keep descriptors for the database, for files and for commands.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const RESERVE: usize = 512;
const BETWEEN_COMPLAINTS: Duration = Duration::from_secs(60);

pub struct Capacity {
    most: usize,
    places: Arc<Semaphore>,
    complained: Option<Instant>,
}

impl Capacity {
    pub fn new(has_company: bool) -> Capacity {
        let descriptors = brine_system::descriptors::most().filter(|_| has_company).unwrap_or(usize::MAX);
        let most = (descriptors - RESERVE.min(descriptors / 2)).min(Semaphore::MAX_PERMITS);
        Capacity { most, places: Arc::new(Semaphore::new(most)), complained: None }
    }

    /// The place is free again when this is dropped.
    pub fn enter(&mut self) -> Option<OwnedSemaphorePermit> {
        let place = self.places.clone().try_acquire_owned().ok();
        if place.is_none() && self.complained.is_none_or(|last| last.elapsed() >= BETWEEN_COMPLAINTS) {
            self.complained = Some(Instant::now());
            let most = self.most;
            tracing::error!(
                "this master is full with {most} connections, and turns minions away; raise its limit of open files"
            );
        }
        place
    }
}
