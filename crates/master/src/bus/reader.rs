//! One listener's place among the events.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use brine_data::{Context, ErrorKind, Result, glob};
use brine_store::events::Entry;
use brine_wire::local::{Gap, GapReason};

use super::Bus;

pub enum Heard {
    Event(Entry),
    Gap(Gap),
}

pub struct Reader {
    bus: Arc<Bus>,
    tags: Vec<String>,
    position: u64,
    /// It was asked to start after a number that had not been given out.
    is_astray: bool,
}

impl Bus {
    /// For the events whose tags match one of the globs: those after a number, all that are kept for 0, or those
    /// from now on.
    pub fn reader(self: &Arc<Bus>, tags: Vec<String>, after: Option<u64>) -> Reader {
        let head = self.head();
        let position = after.map_or(head, |after| if after == 0 { self.log.floor() } else { after });
        Reader { bus: self.clone(), tags, position, is_astray: position > head }
    }
}

impl Reader {
    /// All up to this number has been given or passed over.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Waits until there are further events, and gives those that match, which may be none. It is safe to cancel.
    pub async fn next(&mut self) -> Vec<Heard> {
        if self.is_astray {
            let is_known = self.is_known_elsewhere().await;
            self.is_astray = false;
            if !is_known {
                return vec![self.leap(self.bus.log.floor(), GapReason::Unknown)];
            }
        }
        // A listener that is far behind never has to wait, and must still let others run.
        tokio::task::coop::consume_budget().await;
        let bus = self.bus.clone();
        let (entries, forgotten) = loop {
            let fired = pin!(bus.fired.notified());
            let in_memory = {
                let recent = bus.recent.lock();
                if self.position >= recent.floor() { Ok(recent.after(self.position)) } else { Err(recent.floor()) }
            };
            match in_memory {
                Ok(entries) if entries.is_empty() => fired.await,
                Ok(entries) => break (entries, self.position),
                Err(forgotten) => break (self.read_log(forgotten).await, forgotten),
            }
        };
        let mut heard = Vec::new();
        if entries.is_empty() {
            heard.push(self.miss(forgotten));
        }
        for entry in entries {
            if entry.number > self.position + 1 {
                heard.push(self.miss(entry.number - 1));
            }
            self.position = entry.number;
            if self.tags.iter().any(|pattern| glob::matches(pattern, &entry.tag)) {
                heard.push(Heard::Event(entry));
            }
        }
        heard
    }

    /// Another master may have given out the number a moment ago.
    async fn is_known_elsewhere(&self) -> bool {
        let Some(database) = self.bus.outgoing.as_ref().map(|outgoing| outgoing.database.clone()) else { return false };
        persistently(move || database.last_event()).await.is_ok_and(|last| self.position <= last)
    }

    async fn read_log(&self, forgotten: u64) -> Vec<Entry> {
        let (bus, position) = (self.bus.clone(), self.position);
        persistently(move || bus.log.read(position)).await.unwrap_or_else(|error| {
            tracing::error!("a listener misses the events up to {forgotten}: {error}");
            Vec::new()
        })
    }

    fn miss(&mut self, last: u64) -> Heard {
        self.leap(last, if self.position < self.bus.log.floor() { GapReason::Expired } else { GapReason::Lost })
    }

    fn leap(&mut self, to: u64, reason: GapReason) -> Heard {
        Heard::Gap(Gap::new(std::mem::replace(&mut self.position, to), to, reason))
    }
}

/// Waits for a database that is away.
async fn persistently<T: Send + 'static>(read: impl Fn() -> Result<T> + Clone + Send + 'static) -> Result<T> {
    const PAUSE: Duration = Duration::from_millis(500);
    loop {
        match tokio::task::spawn_blocking(read.clone()).await.context(|| "reading failed").flatten() {
            Err(error) if error.kind() == ErrorKind::Unavailable => tokio::time::sleep(PAUSE).await,
            read => return read,
        }
    }
}
