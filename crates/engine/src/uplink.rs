//! What a minion's job and the master's [`TreeServer`](crate::TreeServer) say to each other. These types are on
//! the wire, so a later version may only add to them.

use std::sync::Arc;

use brine_cache::{Answer, Digest, Origin, Query, Revision, Snapshot};
use brine_data::{Error, Map, Result, error};
use brine_pillar::Assignment;
use serde::{Deserialize, Serialize};

/// The way from a job to its master. It is called from several threads.
pub trait Uplink: Send + Sync {
    fn ask(&self, request: TreeRequest) -> Result<TreeReply>;
}

/// All that a minion can ask about files and pillar. Only the state tree can be read by path, and nothing here
/// names a minion: whose pillar it is follows from the connection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeRequest {
    Snapshot { revision: Option<Revision> },
    Answers { snapshot: Snapshot, queries: Vec<Query> },
    Piece { environment: String, path: String, offset: u64 },
    Pillar(PillarRequest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeReply {
    Snapshot(Snapshot),
    Answers(Vec<Result<Answer>>),
    /// At most 1 MiB.
    Piece(#[serde(with = "serde_bytes")] Vec<u8>),
    Pillar(PillarReply),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PillarRequest {
    pub revision: Option<Revision>,
    pub environment: Option<String>,
    /// The job's own grains, if those that the master holds have turned out to differ.
    pub grains: Option<Map>,
    /// The digest of the assignment that the minion has already.
    pub held: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PillarReply {
    /// `None` if it is the one held.
    pub delivery: Result<Option<Delivery>>,
    /// The grains that the master read (`None` for all at once), with digests of the values that it took them to
    /// have. The job checks just these against its own, and so gathers no others.
    pub grains_read: Vec<(Option<String>, Digest)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub assignment: Assignment,
    /// What was decrypted for it, to be redacted.
    pub secrets: Vec<String>,
    pub digest: Digest,
}

pub(crate) fn unexpected_reply() -> Error {
    error!("the master's reply does not fit the request")
}

/// The master's state tree for one job.
pub(crate) struct MasterFiles {
    pub uplink: Arc<dyn Uplink>,
    pub revision: Option<Revision>,
}

impl Origin for MasterFiles {
    fn snapshot(&self) -> Result<Snapshot> {
        match self.uplink.ask(TreeRequest::Snapshot { revision: self.revision })? {
            TreeReply::Snapshot(snapshot) => Ok(snapshot),
            _ => Err(unexpected_reply()),
        }
    }

    fn answer(&self, snapshot: Snapshot, queries: Vec<Query>) -> Result<Vec<Result<Answer>>> {
        match self.uplink.ask(TreeRequest::Answers { snapshot, queries })? {
            TreeReply::Answers(answers) => Ok(answers),
            _ => Err(unexpected_reply()),
        }
    }

    fn read_piece(&self, environment: &str, path: &str, offset: u64) -> Result<Vec<u8>> {
        match self.uplink.ask(TreeRequest::Piece {
            environment: environment.to_owned(),
            path: path.to_owned(),
            offset,
        })? {
            TreeReply::Piece(bytes) => Ok(bytes),
            _ => Err(unexpected_reply()),
        }
    }
}
