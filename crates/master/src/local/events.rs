//! Listening and firing on the local socket.

use std::sync::Arc;

use brine_data::{Map, Result, bail, msgpack};
use brine_wire::local::{Listen, Reply};

use super::Replies;
use crate::Master;
use crate::access::{Events, Grant};
use crate::bus::{self, Listener};

/// A request to listen that has passed the gate.
pub struct Listening(Listen);

impl Listening {
    pub fn new(_: &Grant<Events>, asked: Listen) -> Listening {
        Listening(asked)
    }

    /// Ends when the listener has gone.
    pub async fn serve(self, master: &Arc<Master>, replies: &Replies) -> Result<()> {
        if self.0.after.is_some() {
            bail!("this master keeps no event log");
        }
        master.bus.add(Listener::Local { replies: replies.clone(), tags: self.0.tags });
        replies.outbox.until_closed().await;
        Ok(())
    }
}

pub fn fire(master: &Master, _: &Grant<Events>, tag: &str, data: Map) -> Result<Reply> {
    bus::check_tag(tag)?;
    let limit = master.settings().max_event_size;
    if msgpack::encode(&data)?.len() > limit {
        bail!("the event is over max_event_size, which is {limit} bytes");
    }
    master.bus.fire(tag, data);
    Ok(Reply::Done)
}
