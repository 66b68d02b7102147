//! Taking turns at long messages. When a whole fleet returns at once, most of it waits in the sockets, and not in
//! the master's memory.

use std::sync::Arc;
use std::time::Duration;

use brine_data::Result;
use brine_wire::Channel;
use brine_wire::message::ToMaster;
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

const TURNS: usize = 128;
/// A peer that is slower than this carries on without its turn, so that it holds up nobody.
const LONGEST_TURN: Duration = Duration::from_millis(500);
/// Then a peer is read whatever it costs: its heartbeat is behind the message, and it must not give the master up.
const LONGEST_WAIT: Duration = Duration::from_secs(12);

pub struct Intake(Arc<Semaphore>);

/// To be held until the message has been passed on.
pub type Turn = Option<Arc<OwnedSemaphorePermit>>;

/// One connection's turn, which lasts for all the messages that come together.
#[derive(Default)]
pub struct Seat(Option<(Arc<OwnedSemaphorePermit>, Instant)>);

impl Intake {
    pub fn new() -> Intake {
        Intake(Arc::new(Semaphore::new(TURNS)))
    }

    pub async fn receive(&self, channel: &mut Channel, seat: &mut Seat) -> Result<((ToMaster, Bytes), Turn)> {
        if seat.0.is_none()
            && let Some(received) = channel.receive_if_brief().await?
        {
            return Ok((received, None));
        }
        // Boxed, so that an idle connection does not carry its timers.
        Box::pin(self.receive_in_turn(channel, seat)).await
    }

    async fn receive_in_turn(&self, channel: &mut Channel, seat: &mut Seat) -> Result<((ToMaster, Bytes), Turn)> {
        let held = match seat.0.take() {
            Some(held) => Some(held),
            None => self.wait_for_turn(channel).await?.map(|turn| (turn, Instant::now() + LONGEST_TURN)),
        };
        if let Some((turn, until)) = held
            && let Ok(received) = timeout_at(until, channel.receive()).await
        {
            seat.0 = (channel.has_more() && Instant::now() < until).then(|| (turn.clone(), until));
            return Ok((received?, Some(turn)));
        }
        Ok((channel.receive().await?, None))
    }

    async fn wait_for_turn(&self, channel: &mut Channel) -> Result<Turn> {
        tokio::select! {
            biased;
            turn = timeout(LONGEST_WAIT, self.0.clone().acquire_owned()) => Ok(turn.ok().and_then(Result::ok).map(Arc::new)),
            Err(error) = channel.only_send() => Err(error),
        }
    }
}
