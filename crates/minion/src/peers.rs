//! The mine and publishing, as questions to the master.

use brine_data::{Result, Value, error, msgpack};
use brine_engine::fleet::peers::{MineChange, MineFind, MineQuery, MineRequest, Peers, Publication};
use brine_wire::message::Question;
use bytes::Bytes;
use serde::Serialize;

use crate::line::Surroundings;

impl Peers for Surroundings {
    fn read_mine(&self, _: &str, query: &MineQuery) -> Result<Vec<MineFind>> {
        let answer = ask(self, Question::Mine, &MineRequest::Read(query.clone()));
        msgpack::decode(&answer.map_err(|error| error.within("cannot read the mine"))?)
    }

    fn change_mine(&self, change: MineChange) -> Result<()> {
        ask(self, Question::Mine, &MineRequest::Change(change)).map(drop).map_err(|error| error.within("the mine"))
    }

    fn publish(&self, publication: Publication) -> Result<Value> {
        msgpack::decode(&ask(self, Question::Publish, &publication).map_err(|error| error.within("publish"))?)
    }
}

fn ask(surroundings: &Surroundings, question: Question, body: &impl Serialize) -> Result<Bytes> {
    let line = surroundings.line.as_ref().ok_or_else(|| error!("this run has no master"))?;
    line.ask(question, msgpack::encode(body)?.into())
}
