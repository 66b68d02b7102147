//! Taking turns at long messages. When a whole fleet returns at once, most of it waits in the sockets, and not in
//! the master's memory.

use std::sync::Arc;
use std::time::Duration;

use brine_data::Result;
use brine_wire::Channel;
use brine_wire::message::ToMaster;
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

const TURNS: usize = 128;
/// A peer that is slower than this carries on without its turn, so that it holds up nobody.
const LONGEST_TURN: Duration = Duration::from_millis(500);
/// Then a peer is read whatever it costs: its heartbeat is behind the message, and it must not give the master up.
const LONGEST_WAIT: Duration = Duration::from_secs(12);

pub struct Intake(Arc<Semaphore>);

/// To be held until the message has been passed on.
pub type Turn = Option<OwnedSemaphorePermit>;

impl Intake {
    pub fn new() -> Intake {
        Intake(Arc::new(Semaphore::new(TURNS)))
    }

    pub async fn receive(&self, channel: &mut Channel) -> Result<((ToMaster, Bytes), Turn)> {
        match channel.receive_if_brief().await? {
            Some(received) => Ok((received, None)),
            // Boxed, so that an idle connection does not carry its timers.
            None => Box::pin(self.receive_in_turn(channel)).await,
        }
    }

    async fn receive_in_turn(&self, channel: &mut Channel) -> Result<((ToMaster, Bytes), Turn)> {
        let turn = tokio::select! {
            biased;
            turn = timeout(LONGEST_WAIT, self.0.clone().acquire_owned()) => turn.ok().and_then(Result::ok),
            Err(error) = channel.only_send() => return Err(error),
        };
        if let Ok(received) = timeout(LONGEST_TURN, channel.receive()).await {
            return Ok((received?, turn));
        }
        drop(turn);
        Ok((channel.receive().await?, None))
    }
}
