//! The event bus. Firing numbers an event and leaves it in memory, and never waits. A thread writes it to the log,
//! and each listener reads at its own pace from whichever of the two has it.
//!
//! With several masters an event first waits in [`Outgoing`], and gets its number as the desk stores it.

mod outgoing;
mod reader;
mod recorder;
mod tags;

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_data::{Map, Result, Value, map, msgpack};
use brine_store::events::{Entry, EventLog};
use brine_store::postgres::SharedEvents;
use brine_store::{Postgres, Retention};
use brine_wire::MinionId;
use brine_wire::time::{calendar_micros, stamp};
use bytes::Bytes;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

pub use self::outgoing::{Outgoing, Unnumbered};
pub use self::reader::{Heard, Reader};
pub use self::recorder::Recorder;
pub use self::tags::{check_minions_tag, check_tag};

/// The bytes that may wait for one connection, or for the disk.
pub const BACKLOG: usize = 32 << 20;
/// The bytes of written events that stay in memory, for listeners that are only a little behind.
const KEPT: usize = 1 << 20;
/// Stands for a value that is too large for an event.
pub const TRIMMED: &str = "VALUE_TRIMMED";

thread_local! {
    /// The reaction that this thread is carrying out. Runners and all that they call need not know of it.
    pub static CAUSE: Cell<u64> = const { Cell::new(0) };
}

pub struct Bus {
    pub log: Box<dyn EventLog>,
    /// If the log is shared.
    pub outgoing: Option<Outgoing>,
    recent: Mutex<Recent>,
    /// For the recorder.
    unwritten: Condvar,
    /// For readers.
    fired: Notify,
}

struct Recent {
    /// The latest events, without a hole.
    entries: VecDeque<Entry>,
    weight: usize,
    /// The last number given out.
    head: u64,
    /// The last number that the recorder is done with.
    written: u64,
    retention: Retention,
    closing: bool,
}

/// Where events can be fired.
pub trait Audience {
    /// `data` is one mapping in MessagePack.
    fn relay(&self, tag: &str, data: Bytes);

    /// Adds `_stamp`.
    fn fire(&self, tag: &str, mut data: Map) {
        data.insert("_stamp", stamp(calendar_micros()));
        match msgpack::encode(&data) {
            Ok(data) => self.relay(tag, data.into()),
            Err(error) => tracing::error!("cannot fire {tag}: {error}"),
        }
    }
}

impl Audience for Bus {
    fn relay(&self, tag: &str, data: Bytes) {
        Bus::relay(self, tag, data);
    }
}

impl Bus {
    pub fn open(log: impl EventLog + 'static, config: &Config) -> Result<(Arc<Bus>, Recorder)> {
        let bus = Bus::new(Box::new(log), None, config)?;
        Ok((bus.clone(), Recorder::start(bus)?))
    }

    pub fn shared(database: &Postgres, config: &Config) -> Result<Arc<Bus>> {
        let outgoing = Outgoing::new(database.clone(), config.state_dir());
        Bus::new(Box::new(SharedEvents::open(database)?), Some(outgoing), config)
    }

    fn new(log: Box<dyn EventLog>, outgoing: Option<Outgoing>, config: &Config) -> Result<Arc<Bus>> {
        let (head, retention) = (log.opened_after(), retention(config)?);
        let recent = Recent { entries: VecDeque::new(), weight: 0, head, written: head, retention, closing: false };
        Ok(Arc::new(Bus { log, outgoing, recent: recent.into(), unwritten: Condvar::new(), fired: Notify::new() }))
    }

    /// The number of the latest event.
    pub fn head(&self) -> u64 {
        self.recent.lock().head
    }

    /// Drops old events, and gives back the memory of a burst. It blocks.
    pub fn tidy(&self, config: &Config) -> Result<()> {
        let (retention, mut recent) = (retention(config)?, self.recent.lock());
        let written = recent.written;
        recent.retention = retention;
        recent.shed(0, written);
        recent.entries.shrink_to_fit();
        drop(recent);
        self.log.prune(retention)
    }

    /// Adds `_stamp`.
    pub fn fire(&self, tag: &str, data: Map) {
        Audience::fire(self, tag, data);
    }

    /// `data` is one mapping in MessagePack. Listeners share it.
    pub fn relay(&self, tag: &str, data: Bytes) {
        if let Some(outgoing) = &self.outgoing {
            return outgoing.add(Entry { number: 0, cause: CAUSE.get(), tag: tag.to_owned(), data });
        }
        let (tag, mut recent) = (tag.to_owned(), self.recent.lock());
        // If the disk cannot keep up, the oldest events go, and listeners that lack them are told.
        recent.shed(BACKLOG, u64::MAX);
        recent.head += 1;
        let entry = Entry { number: recent.head, cause: CAUSE.get(), tag, data };
        recent.weight += weight(&entry);
        recent.entries.push_back(entry);
        drop(recent);
        self.unwritten.notify_one();
        self.fired.notify_waiters();
    }

    /// The shared log now reaches up to `head`, and ends with `latest`. Listeners read the rest from there.
    pub fn advance(&self, head: u64, latest: Vec<Entry>) {
        let mut recent = self.recent.lock();
        if head <= recent.head {
            return;
        }
        let follows_on = head - latest.len() as u64 == recent.head;
        recent.shed(if follows_on { KEPT } else { 0 }, u64::MAX);
        recent.weight += latest.iter().map(weight).sum::<usize>();
        recent.entries.extend(latest);
        (recent.head, recent.written) = (head, head);
        drop(recent);
        self.fired.notify_waiters();
    }

    /// Waits until what has been fired would outlast this master, unless the database is away.
    pub async fn settled(&self) {
        if let Some(outgoing) = &self.outgoing {
            outgoing.settled().await;
        }
    }

    /// Whatever a minion sends is wrapped, so that its `id` is always the master's word.
    pub fn fire_from_minion(&self, minion: &MinionId, tag: &str, data: Value) {
        let wrapped = map! {
            "id" => minion,
            "tag" => tag,
            "data" => data,
            "cmd" => "_minion_event",
            "pretag" => (),
            "ts" => seconds_now(),
        };
        self.fire(tag, wrapped);
    }
}

impl Recent {
    /// Forgets the oldest entries, but none above `last`, until the rest weigh at most `limit`.
    fn shed(&mut self, limit: usize, last: u64) {
        while self.weight > limit
            && let Some(oldest) = self.entries.pop_front_if(|oldest| oldest.number <= last)
        {
            self.weight -= weight(&oldest);
        }
    }

    /// Every event after this number is in memory.
    fn floor(&self) -> u64 {
        self.head - self.entries.len() as u64
    }

    /// Few enough that copying them does not hold up those who fire.
    fn after(&self, number: u64) -> Vec<Entry> {
        const MOST_ENTRIES: usize = 512;
        const MOST_BYTES: usize = 1 << 20;
        let (skipped, mut taken) = (number.clamp(self.floor(), self.head) - self.floor(), 0);
        let fits = |entry: &&Entry| {
            let before = taken;
            taken += weight(entry);
            before < MOST_BYTES
        };
        self.entries.range(skipped as usize..).take(MOST_ENTRIES).take_while(fits).cloned().collect()
    }
}

fn weight(entry: &Entry) -> usize {
    entry.tag.len() + entry.data.len() + 2 * size_of::<Entry>()
}

fn retention(config: &Config) -> Result<Retention> {
    let age = Some(config.get::<Duration>("keep_events_seconds")?).filter(|age| !age.is_zero());
    Ok(Retention { age, bytes: config.get("event_log_size_limit")? })
}

pub fn seconds_now() -> i64 {
    calendar_micros() / 1_000_000
}

/// The value, or [`TRIMMED`] if it takes more than `limit` bytes.
pub fn trimmed(value: Value, limit: usize) -> Value {
    if msgpack::encode(&value).is_ok_and(|bytes| bytes.len() <= limit) { value } else { TRIMMED.into() }
}
