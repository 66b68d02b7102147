//! Listening and firing on the local socket.

use std::sync::Arc;
use std::time::Duration;

use brine_data::{Map, Result, bail, map, msgpack};
use brine_store::events::Entry;
use brine_wire::local::{Listen, Reply};
use tokio::time::{Instant, timeout_at};

use super::Replies;
use crate::Master;
use crate::access::{Events, Grant};
use crate::bus::{self, Heard, Reader};

/// A listener whose tags seldom match must still move on, or the log would outrun the number that it resumes from.
const BETWEEN_POSITIONS: Duration = Duration::from_secs(1);

/// A request to listen that has passed the gate.
pub struct Listening(Listen, Events);

impl Listening {
    pub fn new(grant: &Grant<Events>, asked: Listen) -> Listening {
        Listening(asked, grant.subject().clone())
    }

    /// Ends when the listener has gone.
    pub async fn serve(self, master: &Arc<Master>, replies: &Replies) -> Result<()> {
        let Listening(Listen { tags, after, gaps }, allowed) = self;
        let reader = master.bus.reader(tags, after);
        replies.send(&Reply::Listening { after: reader.position() });
        tokio::select! {
            failed = pass_on(reader, &allowed, gaps || after.is_some(), replies) => failed,
            () = replies.outbox.until_closed() => Ok(()),
        }
    }
}

async fn pass_on(mut reader: Reader, allowed: &Events, knows_gaps: bool, replies: &Replies) -> Result<()> {
    let (mut told, mut due) = (reader.position(), None);
    loop {
        let batch = match due {
            Some(due) if due <= Instant::now() => None,
            Some(due) => timeout_at(due, reader.next()).await.ok(),
            None => Some(reader.next().await),
        };
        if batch.is_none() {
            told = reader.position();
            replies.send(&Reply::Position { number: told });
        }
        for heard in batch.into_iter().flatten() {
            match heard {
                Heard::Event(event) if !allowed.include(&event.tag) => {}
                Heard::Event(Entry { number, tag, data, .. }) => {
                    replies.splice(&map! { "type" => "event", "number" => number, "tag" => tag, "data" => () }, data);
                    told = number;
                }
                Heard::Gap(gap) if knows_gaps => {
                    replies.send(&Reply::Gap(gap));
                    told = gap.number;
                }
                Heard::Gap(gap) => bail!("this listener fell too far behind, and {gap}"),
            }
            replies.outbox.room().await;
        }
        let is_owed = knows_gaps && told != reader.position();
        due = is_owed.then(|| due.unwrap_or_else(|| Instant::now() + BETWEEN_POSITIONS));
        replies.outbox.room().await;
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
