//! What waits to be written to one peer. It is bounded in bytes, and filling it never blocks.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::chunks::CHUNK;

/// Two runs of bytes that are written back to back, so that many peers can share one large body.
#[derive(Clone, Debug, Default)]
pub struct Packet {
    pub head: Bytes,
    pub body: Bytes,
}

impl From<Vec<u8>> for Packet {
    fn from(bytes: Vec<u8>) -> Packet {
        Packet { head: bytes.into(), body: Bytes::new() }
    }
}

impl Packet {
    pub fn size(&self) -> usize {
        self.head.len() + self.body.len()
    }

    /// With what it costs to keep it in a queue.
    fn weight(&self) -> usize {
        self.size() + 2 * size_of::<Packet>()
    }
}

pub struct Outbox {
    limit: usize,
    /// Packets larger than this go in the bulk lane, where later small ones overtake them.
    bulk_above: usize,
    state: Mutex<State>,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct State {
    quick: Lane,
    bulk: Lane,
    closed: Option<&'static str>,
}

#[derive(Default)]
struct Lane {
    packets: VecDeque<Packet>,
    weight: usize,
}

impl State {
    fn weight(&self) -> usize {
        self.quick.weight + self.bulk.weight
    }
}

impl Outbox {
    /// Packets leave in the order in which they came.
    pub fn ordered(limit: usize) -> Arc<Outbox> {
        Outbox::new(limit, usize::MAX)
    }

    pub(crate) fn with_bulk_lane(limit: usize) -> Arc<Outbox> {
        Outbox::new(limit, CHUNK)
    }

    fn new(limit: usize, bulk_above: usize) -> Arc<Outbox> {
        Arc::new(Outbox { limit, bulk_above, state: Mutex::default(), filled: Notify::new(), emptied: Notify::new() })
    }

    /// False if the outbox is closed. A lane that is over the limit closes it: the peer gets what is queued and is
    /// then disconnected, so it never sees a silent gap.
    pub fn push(&self, packet: Packet) -> bool {
        let mut state = self.state.lock();
        let State { quick, bulk, closed } = &mut *state;
        let lane = if packet.size() > self.bulk_above { bulk } else { quick };
        if lane.weight > self.limit {
            closed.get_or_insert("the peer fell too far behind");
        }
        let open = closed.is_none();
        if open {
            lane.weight += packet.weight();
            lane.packets.push_back(packet);
        }
        drop(state);
        self.filled.notify_one();
        open
    }

    /// Waits until the outbox is at most half full, or closed. For senders that can be slowed down.
    pub async fn room(&self) {
        loop {
            let emptied = pin!(self.emptied.notified());
            if self.has_room() || self.closed().is_some() {
                return;
            }
            emptied.await;
        }
    }

    /// Queues a packet. A large one first waits for room, and so holds up no small one.
    pub async fn send(&self, packet: Packet) -> bool {
        if packet.size() > CHUNK {
            self.room().await;
        }
        self.push(packet)
    }

    pub fn has_room(&self) -> bool {
        self.state.lock().weight() <= self.limit / 2
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().weight() == 0
    }

    pub async fn until_closed(&self) {
        loop {
            let emptied = pin!(self.emptied.notified());
            if self.closed().is_some() {
                return;
            }
            emptied.await;
        }
    }

    /// Drops what is queued and ends the connection.
    pub fn close(&self, reason: &'static str) {
        *self.state.lock() = State { closed: Some(reason), ..State::default() };
        self.filled.notify_one();
        self.emptied.notify_waiters();
    }

    pub fn closed(&self) -> Option<&'static str> {
        self.state.lock().closed
    }

    /// Why the connection should end now: the outbox is closed and nothing is left in it.
    pub(crate) fn finished(&self) -> Option<&'static str> {
        let state = self.state.lock();
        state.closed.filter(|_| state.weight() == 0)
    }

    pub(crate) async fn changed(&self) {
        self.filled.notified().await;
    }

    pub(crate) fn take_quick(&self) -> Option<Packet> {
        self.take(|state| &mut state.quick)
    }

    pub(crate) fn take_bulk(&self) -> Option<Packet> {
        self.take(|state| &mut state.bulk)
    }

    fn take(&self, lane: fn(&mut State) -> &mut Lane) -> Option<Packet> {
        let mut state = self.state.lock();
        let lane = lane(&mut state);
        let packet = lane.packets.pop_front()?;
        lane.weight -= packet.weight();
        if lane.weight == 0 {
            lane.packets.shrink_to(4);
        }
        drop(state);
        self.emptied.notify_waiters();
        Some(packet)
    }
}
