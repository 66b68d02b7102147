//! The connection of a `call` that has no daemon to go through. It never says `Hello`, so it is sent no jobs.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_data::{Context, Result};
use brine_wire::message::{self, Question, ToMaster, ToMinion};
use brine_wire::time::Moment;
use brine_wire::{Channel, HEARTBEAT, Jid};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use crate::line::Line;
use crate::route::{Route, Setback};

const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);

pub struct Direct {
    route: Route,
    patience: Duration,
    /// With when it was last used. Nothing keeps it alive in between.
    open: Mutex<Option<(Channel, Instant)>>,
    questions: AtomicU64,
    pub longest_body: usize,
    runtime: Runtime,
}

impl Direct {
    pub fn connect(config: &Config) -> Result<Direct> {
        let route = Route::of(config)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
        let (channel, longest_body) = match runtime.block_on(dial(&route, config.get("auth_timeout")?)) {
            Ok(dialled) => dialled,
            Err(error) => {
                // A name look-up that hangs would otherwise be waited for.
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let (open, patience) = (Mutex::new(Some((channel, Instant::now()))), config.get("request_channel_timeout")?);
        Ok(Direct { route, patience, open, questions: AtomicU64::new(0), longest_body, runtime })
    }

    /// Returns once the master has stored the job.
    pub fn report(&self, jid: Jid, body: Bytes) -> Result<()> {
        self.exchange(&ToMaster::Called { jid }, body, |reply| *reply == ToMinion::Stored { jid }).map(drop)
    }

    fn exchange(&self, message: &ToMaster, body: Bytes, fits: impl Fn(&ToMinion) -> bool) -> Result<(ToMinion, Bytes)> {
        let mut open = self.open.lock();
        self.runtime.block_on(async {
            let mut channel = match open.take() {
                Some((channel, used)) if used.elapsed() < HEARTBEAT => channel,
                _ => dial(&self.route, self.patience).await?.0,
            };
            channel.outbox().push(message::pack(message, body));
            loop {
                match timeout(HEARTBEAT, channel.receive()).await {
                    Ok(Ok((reply, body))) if fits(&reply) => {
                        *open = Some((channel, Instant::now()));
                        return Ok((reply, body));
                    }
                    Ok(Ok(_)) => {}
                    Ok(Err(cause)) => return Err(self.route.unreachable(cause).into()),
                    Err(_) => drop(channel.outbox().push(ping())),
                }
            }
        })
    }
}

impl Line for Direct {
    fn ask(&self, question: Question, body: Bytes) -> Result<Bytes> {
        let asked = self.questions.fetch_add(1, Ordering::Relaxed);
        let answers = |reply: &ToMinion| matches!(reply, ToMinion::Answer { id, .. } if *id == asked);
        match self.exchange(&ToMaster::Ask { id: asked, question }, body, answers)? {
            (ToMinion::Answer { error: Some(error), .. }, _) => Err(error),
            (_, body) => Ok(body),
        }
    }
}

/// Succeeds if the master accepts this minion's key, which is made if need be, and gives the key's fingerprint.
pub fn enrol(config: &Config) -> Result<String> {
    Direct::connect(config)?;
    Ok(crate::identity::Identity::of(config).present()?.public().fingerprint())
}

pub fn ping() -> brine_wire::Packet {
    message::pack(&ToMaster::Ping { sent: Moment::now() }, Bytes::new())
}

async fn dial(route: &Route, patience: Duration) -> Result<(Channel, usize)> {
    let mut last = route.unreachable("no answer");
    let attempts = async {
        loop {
            match route.dial().await {
                Err(setback @ Setback::Unreachable(_)) => last = setback,
                settled => return settled,
            }
            sleep(PAUSE_BETWEEN_ATTEMPTS).await;
        }
    };
    let settled = timeout(patience, attempts).await;
    Ok(settled.unwrap_or(Err(last))?)
}
