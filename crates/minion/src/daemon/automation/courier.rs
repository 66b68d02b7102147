//! Taking the daemon's events to the master, in order, and keeping some while it is away.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use brine_data::{Result, Value, error, msgpack};
use brine_wire::body;
use brine_wire::message::Question;
use bytes::Bytes;
use tokio::sync::Notify;
use tokio::task::spawn_local;

use crate::daemon::Agent;
use crate::daemon::link::Standing;
use crate::line;

const MOST_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Courier {
    parcels: RefCell<VecDeque<Parcel>>,
    bytes: Cell<usize>,
    is_dropping: Cell<bool>,
    filled: Notify,
}

pub struct Parcel {
    pub question: Question,
    pub body: Bytes,
    /// While the master is away, only the latest reading of one thing is kept.
    pub reading_of: Option<String>,
}

impl Parcel {
    fn weight(&self) -> usize {
        let (Question::Event { tag } | Question::FlatEvent { tag }) = &self.question else { return self.body.len() };
        size_of::<Parcel>() + 2 * tag.len() + self.body.len()
    }
}

impl Courier {
    fn take(&self, index: usize) -> Option<Parcel> {
        let parcel = self.parcels.borrow_mut().remove(index)?;
        self.bytes.set(self.bytes.get() - parcel.weight());
        Some(parcel)
    }
}

impl Agent {
    pub(super) fn start_courier(self: &Rc<Self>) {
        let agent = Rc::downgrade(self);
        self.bus.subscribe(move |tag, data| {
            if let Some(agent) = agent.upgrade().filter(|_| tag == "fire_master") {
                agent.forward(data).unwrap_or_else(|error| tracing::warn!("fire_master: {error}"));
            }
        });
        spawn_local(self.clone().carry());
    }

    pub(super) fn post(&self, parcel: Parcel) {
        let courier = &self.automation.courier;
        if self.link().is_none() {
            if line::is_masterless(&self.config()) {
                return;
            }
            let outdated = |kept: &Parcel| kept.reading_of.is_some() && kept.reading_of == parcel.reading_of;
            let index = courier.parcels.borrow().iter().position(outdated);
            index.and_then(|index| courier.take(index));
        }
        courier.bytes.set(courier.bytes.get() + parcel.weight());
        courier.parcels.borrow_mut().push_back(parcel);
        while courier.bytes.get() > MOST_BYTES && courier.take(0).is_some() {
            if !courier.is_dropping.replace(true) {
                tracing::warn!("too many events wait for the master, so the oldest are dropped");
            }
        }
        courier.filled.notify_one();
    }

    /// Programs written for Salt reach the master by firing `fire_master`, with `tag` and `data`, on the minion's bus.
    fn forward(&self, event: &[u8]) -> Result<()> {
        let event: Value = body::decode(event)?;
        let tag = event.get("tag").and_then(Value::as_str).ok_or_else(|| error!("the event has no 'tag'"))?;
        let body = msgpack::encode(&event.get("data"))?.into();
        self.post(Parcel { question: Question::Event { tag: tag.to_owned() }, body, reading_of: None });
        Ok(())
    }

    async fn carry(self: Rc<Self>) {
        let (courier, mut standing) = (&self.automation.courier, self.standing.subscribe());
        let mut unsent = None;
        loop {
            drop(standing.wait_for(|standing| matches!(standing, Standing::Up(_))).await);
            let Some(parcel) = unsent.take().or_else(|| courier.take(0)) else {
                courier.is_dropping.set(false);
                courier.filled.notified().await;
                continue;
            };
            match self.ask(parcel.question.clone(), parcel.body.clone()).await {
                Err(_) if self.link().is_none() => unsent = Some(parcel),
                Err(error) => tracing::warn!("the master did not take an event: {error}"),
                Ok(_) => {}
            }
        }
    }
}
