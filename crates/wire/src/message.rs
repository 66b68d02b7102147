//! All that a minion and a master can say to each other. A message is a small MessagePack head and an opaque body.
//! Unknown fields are skipped and unknown kinds become `Unknown`, so either side may be the newer.

use brine_data::{Error, Result, bail, error};
use brine_engine::PillarMark;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::time::Moment;
use crate::{Jid, MinionId, Packet, Token, body};

/// Raised only for a change that the other side could not safely ignore. Both use the lower of their two.
pub const PROTOCOL: u32 = 1;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A master disconnects a minion that has more unanswered.
pub const MOST_OPEN_QUESTIONS: usize = 64;

pub const LONGEST_HEAD: usize = 1 << 20;

/// All that a peer may send before its key is accepted.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Opening {
    Enrol(Enrol),
    Inquiry(Inquiry),
}

/// Asks for a [`KeyReport`], and leaves no trace. It has none of the fields of [`Enrol`], so that a master which does
/// not know it hangs up and files no key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inquiry {
    pub inquire: MinionId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyReport {
    /// `None` unless the connection's own key is on file under that id.
    pub admission: Option<Admission>,
    pub calendar_micros: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enrol {
    pub protocol: u32,
    pub version: String,
    pub id: MinionId,
    /// Has a new key accepted without an operator.
    pub token: Option<Token>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub protocol: u32,
    pub admission: Admission,
    /// The largest body that either side will take, in bytes.
    pub longest_body: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    Accepted,
    Pending,
    Rejected,
    /// The id belongs to another key.
    Denied,
    /// Too many keys are waiting.
    Full,
    #[serde(other)]
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToMaster {
    /// The heartbeat.
    Ping {
        sent: Moment,
    },
    /// Asks for jobs. `held` lists every job of the master's in the minion's journal.
    Hello {
        held: Vec<Held>,
    },
    Started {
        jid: Jid,
        pid: u32,
    },
    /// Its grains may have changed, and it is gathering them. `Hello` says so too.
    Gathering,
    /// It has sent all the grains that it is going to.
    Gathered,
    /// The body is a state's key and its return.
    Progress {
        jid: Jid,
    },
    /// The body is the `Outcome`.
    Finished {
        jid: Jid,
    },
    /// A job that the minion started itself. The body is the pair of its `JobSpec` and its `Outcome`.
    Called {
        jid: Jid,
    },
    Ask {
        id: u64,
        question: Question,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub jid: Jid,
    pub pid: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "about", rename_all = "snake_case")]
pub enum Question {
    /// The body is a `TreeRequest`, and that of the answer a `TreeReply`.
    Tree,
    /// The body is the event's data.
    Event { tag: String },
    /// The body is all grains. `starting` asks for the minion's start event once they are stored.
    Grains { starting: bool },
    /// As `Grains` when starting, but the start event is to carry the grains with these names.
    Start { grains: Vec<String> },
    /// The body is a mapping of the event's fields, which are not put under `data`.
    FlatEvent { tag: String },
    /// The body is a `MineRequest`, and that of the answer to a read a list of `MineFind`.
    Mine,
    /// The body is a `Publication`, and that of the answer a value. It is never asked twice.
    Publish,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToMinion {
    /// `sent` is that of the ping, and `now` is on the master's clock.
    Pong {
        sent: Moment,
        now: Moment,
    },
    /// The answer to `Hello`: outcomes may now be sent.
    Welcome,
    /// The tree's own grain modules have changed.
    GatherGrains,
    /// Follows a `Pong` if this connection has not been told of the mark yet.
    PillarMark {
        mark: PillarMark,
    },
    /// The body is the `JobSpec`. The deadline for starting it is on the master's clock.
    Job {
        jid: Jid,
        deadline: Moment,
        progress: bool,
    },
    /// The master has the outcome on disk, or has no use for it.
    Stored {
        jid: Jid,
    },
    Answer {
        id: u64,
        error: Option<Error>,
    },
    #[serde(other)]
    Unknown,
}

/// The head's length in four bytes, the head, and the body.
pub fn pack(message: &impl Serialize, body: Bytes) -> Packet {
    let mut head = Vec::with_capacity(96);
    head.extend([0; 4]);
    // Heads are plain structs, and writing them to memory cannot fail. If it did, the peer would refuse the rest.
    let _ = rmp_serde::encode::write_named(&mut head, message);
    let length = (head.len() - 4) as u32;
    head[..4].copy_from_slice(&length.to_be_bytes());
    Packet { head: head.into(), body }
}

pub fn unpack<M: DeserializeOwned>(bytes: Bytes) -> Result<(M, Bytes)> {
    let malformed = || error!("the peer sent a malformed message");
    let (length, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    let length = u32::from_be_bytes(*length) as usize;
    if length > LONGEST_HEAD {
        bail!("the peer sent a message whose head is larger than {LONGEST_HEAD} bytes");
    }
    Ok((body::decode(rest.get(..length).ok_or_else(malformed)?)?, bytes.slice(4 + length..)))
}
