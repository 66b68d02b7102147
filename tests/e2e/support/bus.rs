//! Listening to a master through the client crate.

use brine_client::{Client, Event, Events};
use tokio::runtime::Runtime;

use super::{Fleet, PATIENCE};

pub struct Listener {
    events: Events,
    runtime: Runtime,
}

impl Listener {
    pub fn new(fleet: &Fleet, tags: &[&str]) -> Listener {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Listener { events: runtime.block_on(Client::new(fleet.master.path("run")).listen(tags)).unwrap(), runtime }
    }

    #[track_caller]
    pub fn next(&mut self) -> Event {
        let event = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, self.events.next()).await });
        event.expect("no event came").unwrap()
    }
}
