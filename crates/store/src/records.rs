//! What is kept about jobs.

use std::sync::Arc;

use brine_engine::{Call, Revision, Scheduled};
use brine_wire::delivery::Terms;
use brine_wire::local::Target;
use brine_wire::{Jid, MinionId};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub enum Record {
    Job(Arc<StoredJob>),
    Released {
        jid: Jid,
        release: Release,
    },
    Ended {
        jid: Jid,
        minion: MinionId,
        outcome: Staged,
    },
    /// Every target has ended.
    Closed {
        jid: Jid,
    },
}

/// An outcome, or the store's note of where it has put one.
#[derive(Clone, Debug)]
pub struct Staged(pub(crate) Bytes);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredJob {
    pub jid: Jid,
    /// Who published it, or `user@minion` for a job that a minion started itself.
    pub user: String,
    pub target: Target,
    pub calls: Vec<Call>,
    pub minions: Vec<MinionId>,
    /// Ids in a list target that had no accepted key.
    pub missing: Vec<String>,
    /// In microseconds since 1970. Outside a batch, each target's `ttl` runs from here.
    pub published: i64,
    pub terms: Terms,
    pub revision: Option<Revision>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Scheduled>,
    /// Its result is secret, or secrets have been masked in `calls`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

/// Targets whose turn in a batch has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub minions: Vec<MinionId>,
    /// In microseconds since 1970.
    pub at: i64,
}
