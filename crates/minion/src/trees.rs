//! A job's questions about files and pillar, which different masters may answer in the course of it.

use std::sync::Arc;

use brine_cache::Snapshot;
use brine_data::{ErrorKind, Result, error, msgpack};
use brine_engine::{TreeReply, TreeRequest, Uplink};
use brine_wire::message::Question;
use parking_lot::Mutex;

use crate::line::Line;

pub struct Trees {
    line: Arc<dyn Line>,
    /// The snapshots that the job has been given, and by which master.
    given: Mutex<Vec<(Snapshot, Option<String>)>>,
}

impl Trees {
    pub fn new(line: Arc<dyn Line>) -> Trees {
        Trees { line, given: Mutex::default() }
    }

    fn put(&self, request: &TreeRequest) -> Result<(TreeReply, Option<String>)> {
        let reply = self.line.put(Question::Tree, msgpack::encode(request)?.into())?;
        Ok((msgpack::decode(&reply.body)?, reply.master))
    }

    /// A master with a store of its own takes any strange snapshot for one from before its restart, and goes by its
    /// files' times of change. Those say nothing about another master's files.
    fn can_speak_for(&self, snapshot: Snapshot, master: Option<String>) -> Result<bool> {
        let given = self.given.lock().clone();
        let mut givers = given.iter().filter(|(given, _)| *given == snapshot).map(|(_, giver)| giver).peekable();
        if master.is_none() || givers.peek().is_none() || givers.any(|giver| giver.is_none() || *giver == master) {
            return Ok(true);
        }
        // One master may be listed under two addresses.
        let (own, answerer) = self.put(&TreeRequest::Snapshot { revision: None })?;
        let is_same = matches!(own, TreeReply::Snapshot { snapshot: own, .. } if own.is_of_same_master(&snapshot));
        self.given.lock().extend(is_same.then(|| (snapshot, answerer.clone())));
        Ok(is_same && answerer == master)
    }
}

impl Uplink for Trees {
    fn ask(&self, request: TreeRequest) -> Result<TreeReply> {
        let (reply, master) = self.put(&request)?;
        match (&request, &reply) {
            (_, TreeReply::Snapshot { snapshot, .. }) => self.given.lock().push((*snapshot, master)),
            (TreeRequest::Answers { snapshot, queries }, _) if !self.can_speak_for(*snapshot, master.clone())? => {
                let error = error!("the job began on another master, whose tree may differ")
                    .of_kind(ErrorKind::Superseded)
                    .with_hint("run the job again");
                return Ok(TreeReply::Answers(vec![Err(error); queries.len()]));
            }
            _ => {}
        }
        Ok(reply)
    }
}
