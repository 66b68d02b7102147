//! Answering a minion's questions.

use brine_data::{Map, Result, bail, map, msgpack};
use brine_engine::TreeRequest;
use brine_wire::message::{self, Question, ToMinion};
use brine_wire::time::{calendar_micros, stamp};
use brine_wire::{MinionId, Packet, body};
use bytes::Bytes;

use super::peer::Party;
use super::{Port, flat_events};
use crate::peers::mine;
use crate::{Master, bus};

const LONGEST_TREE_REQUEST: usize = 8 << 20;
const LONGEST_GRAINS: usize = 2 << 20;

impl Port {
    /// Most of a highstate's questions are about files that another minion has just asked for, and are not worth
    /// a thread.
    pub(super) fn ready_answer(&self, party: &Party, id: u64, question: &Question, body: &[u8]) -> Option<Packet> {
        let request = brief_tree_request(question, body).filter(|_| party.outbox.has_room())?;
        let ready = self.master.settings().trees.ready_reply(&request)?;
        Some(reply(id, msgpack::encode(&ready).map(Bytes::from)))
    }

    pub(super) async fn answer(&self, party: &Party, id: u64, question: Question, body: Bytes) -> Option<Packet> {
        if question == Question::Publish {
            // It takes no turn of the minion's, since it may wait for a job on that very minion.
            party.outbox.room().await;
            let answered = tokio::select! {
                biased;
                () = party.outbox.until_closed() => return None,
                answered = self.publisher.answer(&self.master, &party.session.minion, &body) => answered,
            };
            return Some(reply(id, answered.map(Bytes::from)));
        }
        // A minion that does not read its answers gets no more work done.
        let _own_turn = party.at_work.acquire().await;
        party.outbox.room().await;
        // A slow pillar or git remote must not hold up events and grains, nor a fleet's pillars each piece of a file.
        let queue = match (&question, brief_tree_request(&question, &body)) {
            (_, Some(TreeRequest::Piece { .. } | TreeRequest::Answers { .. })) => &self.file_work,
            (Question::Tree | Question::Mine, _) => &self.tree_work,
            _ => &self.return_work,
        };
        let _turn = queue.acquire().await;
        if party.outbox.closed().is_some() {
            return None;
        }
        let minion = party.session.minion.clone();
        let is_event = matches!(question, Question::Event { .. } | Question::FlatEvent { .. });
        let answered = self.master.blocking(move |master| match question {
            Question::Tree => tree(master, &minion, &body),
            Question::Event { tag } => event(master, &minion, &tag, &body).map(|()| Bytes::new()),
            Question::Grains { starting } => grains(master, &minion, starting, &body).map(|()| Bytes::new()),
            Question::Start { grains: shown } => {
                let stored = grains(master, &minion, false, &body);
                flat_events::announce_start(master, &minion, &shown).and(stored).map(|()| Bytes::new())
            }
            Question::FlatEvent { tag } => {
                let fields = body::decode(within("an event", &body, master.settings().max_event_size)?)?;
                flat_events::fire(master, &minion, &tag, fields).map(|()| Bytes::new())
            }
            Question::Mine => mine::answer(master, &minion, &body).map(Bytes::from),
            Question::Publish | Question::Unknown => bail!("the master is too old for this request"),
        });
        let answered = answered.await;
        drop(_turn);
        if is_event {
            // Until then the minion must be ready to send it to another master.
            self.master.bus.settled().await;
        }
        Some(reply(id, answered))
    }
}

/// `None` also for one that is too long to decode on this thread.
fn brief_tree_request(question: &Question, body: &[u8]) -> Option<TreeRequest> {
    const BRIEF: usize = 4 << 10;
    (*question == Question::Tree && body.len() <= BRIEF).then(|| body::decode(body).ok())?
}

fn reply(id: u64, answered: Result<Bytes>) -> Packet {
    match answered {
        Ok(body) => message::pack(&ToMinion::Answer { id, error: None }, body),
        Err(error) => message::pack(&ToMinion::Answer { id, error: Some(error) }, Bytes::new()),
    }
}

fn tree(master: &Master, minion: &MinionId, request: &[u8]) -> Result<Bytes> {
    let request: TreeRequest = body::decode(within("a request for files", request, LONGEST_TREE_REQUEST)?)?;
    let (trees, minion_id) = (&master.settings().trees, minion.as_str());
    let served = match master.roster.grains.held(minion) {
        Some(grains) => trees.serve(minion_id, &grains, request),
        None => trees.serve(minion_id, &Map::new(), request),
    };
    if served.pillar_compiled {
        master.bus.fire(&format!("minion/refresh/{minion}"), map! { "Minion data cache refresh" => minion });
    }
    Ok(msgpack::encode(&served.reply?)?.into())
}

fn event(master: &Master, minion: &MinionId, tag: &str, data: &[u8]) -> Result<()> {
    bus::check_minions_tag(master, minion, tag)?;
    let data = body::decode(within("an event", data, master.settings().max_event_size)?)?;
    master.bus.fire_from_minion(minion, tag, data);
    Ok(())
}

/// An empty body means that the minion could not gather them.
fn grains(master: &Master, minion: &MinionId, starting: bool, grains: &[u8]) -> Result<()> {
    let stored = match within("the grains", grains, LONGEST_GRAINS) {
        Ok([]) => Ok(()),
        checked => checked.and_then(body::decode).and_then(|grains| master.roster.grains.set(minion, grains)),
    };
    if starting {
        let sentence = format!("Minion {minion} started at {}", stamp(calendar_micros()));
        master.bus.fire_from_minion(minion, "minion_start", sentence.as_str().into());
        master.bus.fire_from_minion(minion, &format!("salt/minion/{minion}/start"), sentence.into());
    }
    stored
}

fn within<'b>(what: &str, bytes: &'b [u8], limit: usize) -> Result<&'b [u8]> {
    if bytes.len() > limit {
        bail!("the master refuses {what} of {} bytes: the limit is {limit}", bytes.len());
    }
    Ok(bytes)
}
