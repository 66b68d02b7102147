//! The event bus. Firing never waits: a listener that falls too far behind is disconnected.

use std::sync::Arc;

use brine_data::{Map, Result, Value, bail, glob, map, msgpack};
use brine_wire::local::Reply;
use brine_wire::time::{calendar_micros, stamp};
use brine_wire::{Jid, MinionId, Outbox, Packet};
use bytes::Bytes;
use parking_lot::Mutex;

use crate::local::Replies;
use crate::salt_sockets;

/// The bytes that may wait for one listener.
pub const BACKLOG: usize = 32 << 20;
/// Stands for a value that is too large for an event.
pub const TRIMMED: &str = "VALUE_TRIMMED";

const LONGEST_TAG: usize = 1024;

/// Listeners match tags by their start, so all that starts like one of the master's own is reserved.
const RESERVED: &[&str] = &[
    "brine/",
    "minion/refresh",
    "minion_start",
    "resource/",
    "salt/auth",
    "salt/batch/",
    "salt/beacon/",
    "salt/cloud/",
    "salt/cluster/",
    "salt/event/",
    "salt/job/",
    "salt/key",
    "salt/minion/",
    "salt/presence/",
    "salt/run/",
    "salt/wheel/",
];

#[derive(Default)]
pub struct Bus {
    listeners: Mutex<Vec<Listener>>,
}

pub enum Listener {
    /// On Salt's socket. It gets everything.
    Salt(Arc<Outbox>),
    Local {
        replies: Replies,
        tags: Vec<String>,
    },
}

impl Bus {
    pub fn add(&self, listener: Listener) {
        let mut listeners = self.listeners.lock();
        listeners.retain(Listener::is_open);
        if let Listener::Local { replies, .. } = &listener {
            replies.send(&Reply::Listening { after: 0 });
        }
        listeners.push(listener);
    }

    /// Adds `_stamp`.
    pub fn fire(&self, tag: &str, mut data: Map) {
        if self.listeners.lock().is_empty() {
            return;
        }
        data.insert("_stamp", stamp(calendar_micros()));
        match msgpack::encode(&data) {
            Ok(data) => self.relay(tag, data.into()),
            Err(error) => tracing::error!("cannot fire {tag}: {error}"),
        }
    }

    /// `data` is one mapping in MessagePack. Listeners share it.
    pub fn relay(&self, tag: &str, data: Bytes) {
        self.listeners.lock().retain(|listener| match listener {
            Listener::Salt(outbox) => {
                outbox.push(Packet { head: salt_sockets::head(tag, data.len()), body: data.clone() })
            }
            Listener::Local { replies, tags } if tags.iter().any(|pattern| glob::matches(pattern, tag)) => {
                replies.splice(&map! { "type" => "event", "tag" => tag, "data" => () }, data.clone())
            }
            Listener::Local { .. } => listener.is_open(),
        });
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

impl Listener {
    fn is_open(&self) -> bool {
        let (Listener::Salt(outbox) | Listener::Local { replies: Replies { outbox, .. }, .. }) = self;
        outbox.closed().is_none()
    }
}

pub fn seconds_now() -> i64 {
    calendar_micros() / 1_000_000
}

/// A line feed in a tag would let its sender write the event's data too.
pub fn check_tag(tag: &str) -> Result<()> {
    if tag.is_empty() || tag.len() > LONGEST_TAG || tag.contains(char::is_control) {
        bail!("an event's tag must have 1 to {LONGEST_TAG} bytes and no control characters");
    }
    Ok(())
}

pub fn check_minions_tag(minion: &MinionId, tag: &str) -> Result<()> {
    check_tag(tag)?;
    let below = |area: &str| tag.strip_prefix(area)?.strip_prefix(minion.as_str())?.strip_prefix('/');
    let passes_for_start = |rest: &str| rest.split('/').any(|step| step.starts_with("start"));
    let is_progress = matches!(tag.split('/').collect::<Vec<_>>()[..],
        ["salt", "job", jid, "prog", id, step] if jid.parse::<Jid>().is_ok() && id == minion.as_str() && step.parse::<u64>().is_ok());
    let own = is_progress
        || below("salt/beacon/").is_some()
        || below("salt/minion/").is_some_and(|rest| !passes_for_start(rest));
    if !own && (RESERVED.iter().any(|start| tag.starts_with(start)) || tag.parse::<Jid>().is_ok()) {
        bail!("the tag '{tag}' is reserved for the master");
    }
    Ok(())
}

/// The value, or [`TRIMMED`] if it takes more than `limit` bytes.
pub fn trimmed(value: Value, limit: usize) -> Value {
    if msgpack::encode(&value).is_ok_and(|bytes| bytes.len() <= limit) { value } else { TRIMMED.into() }
}
