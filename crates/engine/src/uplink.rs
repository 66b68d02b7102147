//! What a minion's job and the master's [`TreeServer`](crate::TreeServer) say to each other. These types are on
//! the wire, so a later version may only add to them.

use brine_cache::git::SourceStatus;
use brine_cache::{Answer, Digest, Query, Revision, Snapshot};
use brine_data::{Error, Map, Result, error};
use brine_pillar::{Assignment, Definition};
use serde::{Deserialize, Serialize};

/// The settings that say how the state tree is read and run. A tree is written for its master's, so as in Salt
/// they win over a minion's own.
pub(crate) const TREE_OPTIONS: [&str; 12] = [
    "default_top",
    "env_order",
    "failhard",
    "jinja_env",
    "jinja_sls_env",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_events",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];

/// The way from a job to its master. It is called from several threads.
pub trait Uplink: Send + Sync {
    fn ask(&self, request: TreeRequest) -> Result<TreeReply>;

    /// Whether the job is to make do with what the minion has kept.
    fn is_offline(&self) -> bool {
        false
    }
}

/// Stands for the master under `call --offline`.
pub struct Offline;

impl Uplink for Offline {
    fn ask(&self, request: TreeRequest) -> Result<TreeReply> {
        let wanted = match &request {
            TreeRequest::Answers { queries, .. } if let [query] = queries.as_slice() => query.to_string(),
            TreeRequest::Piece { environment, path, .. } => format!("{environment}:{path}"),
            TreeRequest::Pillar(_) => "the pillar".to_owned(),
            TreeRequest::Snapshot { .. } | TreeRequest::Answers { .. } => "the state tree".to_owned(),
            TreeRequest::Sources | TreeRequest::Definitions(_) => {
                return Err(error!("only the master can answer that"));
            }
        };
        Err(error!("{wanted} is not in this minion's cache")
            .with_hint("an offline run can use only what an earlier run got from the master"))
    }

    fn is_offline(&self) -> bool {
        true
    }
}

/// All that a minion can ask about files and pillar. Only the state tree can be read by path, and nothing here
/// names a minion: whose pillar it is follows from the connection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeRequest {
    Snapshot {
        revision: Option<Revision>,
    },
    Answers {
        snapshot: Snapshot,
        queries: Vec<Query>,
    },
    /// A master may ignore `length`.
    Piece {
        environment: String,
        path: String,
        offset: u64,
        #[serde(default)]
        length: Option<u64>,
    },
    Pillar(PillarRequest),
    Definitions(DefinitionsRequest),
    Sources,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeReply {
    /// The notices name git repositories that could not be fetched.
    Snapshot {
        snapshot: Snapshot,
        notices: Vec<String>,
        /// What the master has set of the options for reading the tree.
        #[serde(default)]
        options: Map,
    },
    Answers(Vec<Result<Answer>>),
    /// At most 1 MiB.
    Piece(#[serde(with = "serde_bytes")] Vec<u8>),
    Pillar(PillarReply),
    Definitions(Vec<Definition>),
    Sources(Vec<SourceStatus>),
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
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefinitionsRequest {
    pub revision: Option<Revision>,
    pub environment: Option<String>,
    pub grains: Map,
    pub key: Vec<String>,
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
