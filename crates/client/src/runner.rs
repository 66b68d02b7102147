//! Runners that are known by a job id while they are at work.

use brine_wire::local::{Reply, Request};

use crate::exchange::{Exchange, unexpected};
use crate::{Args, Client, FunctionCall, Jid, MinionId, Result, Return, Update};

impl Client {
    /// Starts a runner, such as `state.orchestrate`. It carries on whether or not it is followed, and its return is
    /// kept for `jobs.lookup_jid`.
    pub async fn start(&self, function: &str, args: Args) -> Result<Started> {
        let (call, sudo_user) = (FunctionCall::new(function, args), std::env::var("SUDO_USER").ok());
        match self.ask(Request::Start { call, sudo_user }).await? {
            (Reply::Published(mut published), exchange) => {
                Ok(Started { jid: published.jid, master: published.minions.pop().ok_or_else(unexpected)?, exchange })
            }
            _ => Err(unexpected()),
        }
    }
}

/// A runner that is at work. Dropping it detaches.
pub struct Started {
    jid: Jid,
    master: MinionId,
    exchange: Exchange,
}

impl Started {
    pub fn jid(&self) -> Jid {
        self.jid
    }

    /// The id under which the master reports its own steps.
    pub fn master(&self) -> &MinionId {
        &self.master
    }

    /// Waits for the return. `watch` gets an [`Update::Progress`] for each step, and for each target of a step.
    pub async fn finish(mut self, mut watch: impl FnMut(Update)) -> Result<Return> {
        loop {
            match self.exchange.next().await? {
                Reply::Update { update } => watch(update),
                Reply::Result { result } => return Ok(result),
                _ => return Err(unexpected()),
            }
        }
    }
}
