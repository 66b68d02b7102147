//! What the ledger is told, and what it answers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::batch::{BatchPlan, Tally};
use crate::time::Moment;
use crate::{Jid, MinionId, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// How long a target has to start the job, from when its turn comes.
    pub ttl: Duration,
    pub timeout: Duration,
    pub batch: Option<BatchPlan>,
}

/// What the store knows of one target.
#[derive(Clone, Copy, Debug)]
pub enum History {
    Queued,
    Released { deadline: Moment },
    Ended { succeeded: bool },
}

/// What the caller has to do, in this order.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Send {
        jid: Jid,
        minion: MinionId,
        deadline: Moment,
    },
    /// Store durably that their turn in a batch has come, then call [`Ledger::released`](super::Ledger::released).
    Release {
        jid: Jid,
        minions: Vec<MinionId>,
    },
    /// They have given up their places in a batch. Only other masters need to be told.
    PassOver {
        jid: Jid,
        minions: Vec<MinionId>,
    },
    /// Store this outcome, which the master has reached by itself.
    Conclude {
        jid: Jid,
        minion: MinionId,
        outcome: Outcome,
    },
    /// Every target has ended.
    Close {
        jid: Jid,
        tally: Option<Tally>,
    },
}

/// One connection of one minion. What arrives on an earlier one no longer counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub minion: MinionId,
    /// Rises with each connection that the master admits.
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    /// Store it, and acknowledge it once it is durable.
    New,
    /// Repeated or unknown. Acknowledge it once all that came before is durable.
    Surplus,
    /// From a connection that has been replaced. The minion will send it again.
    Stale,
}

/// Why waiting for a target is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    /// It has not been sent the job, which is held for `left` more.
    Away { left: Duration },
    /// It was sent the job and has not said that it started.
    Unconfirmed,
    /// It started the job, and then the connection was lost.
    Lost,
}
