//! The connection of a `call` that has no daemon to go through. It never says `Hello`, so it is sent no jobs.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_data::{Context, Result, error};
use brine_wire::message::{self, Question, ToMaster, ToMinion};
use brine_wire::time::Moment;
use brine_wire::{Channel, HEARTBEAT, Jid, Packet, PublicKey};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use crate::call;
use crate::identity::Identity;
use crate::line::{Line, MOST_ATTEMPTS, Reply, keeps_breaking, perhaps_published};
use crate::masters::{Dialled, Masters, Rota};
use crate::route::Setback;

const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);

pub struct Direct {
    masters: Masters,
    patience: Duration,
    state: Mutex<State>,
    questions: AtomicU64,
    runtime: Unwaited,
}

struct State {
    rota: Rota,
    /// With when it was last used. Nothing keeps it alive in between.
    open: Option<(Dialled, Instant)>,
}

/// A runtime whose end does not wait for a name look-up that hangs.
struct Unwaited(Option<Runtime>);

impl Direct {
    pub fn connect(config: &Config) -> Result<Direct> {
        let masters = Masters::of(config)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
        let (runtime, mut rota) = (Unwaited(Some(runtime)), masters.rota());
        let dialled = runtime.block_on(dial(&masters, &mut rota, config.get("auth_timeout")?))?;
        let (state, patience) =
            (State { rota, open: Some((dialled, Instant::now())) }, config.get("request_channel_timeout")?);
        Ok(Direct { masters, patience, state: Mutex::new(state), questions: AtomicU64::new(0), runtime })
    }

    /// Returns once a master has stored the job.
    pub fn report(&self, jid: Jid, spec: &[u8], outcome: &Bytes) -> Result<()> {
        let body = |longest| call::report(spec, outcome.clone(), longest);
        self.exchange(&ToMaster::Called { jid }, body, |reply| *reply == ToMinion::Stored { jid }).map(drop)
    }

    /// Says it again on a new connection if one is lost. `body` is told the most that the master takes.
    fn exchange(
        &self,
        message: &ToMaster,
        body: impl Fn(usize) -> Bytes,
        fits: impl Fn(&ToMinion) -> bool,
    ) -> Result<(ToMinion, Reply)> {
        let State { rota, open } = &mut *self.state.lock();
        self.runtime.block_on(async {
            for _ in 0..MOST_ATTEMPTS {
                let mut dialled = match open.take() {
                    Some((dialled, used)) if used.elapsed() < HEARTBEAT => dialled,
                    _ => dial(&self.masters, rota, self.patience).await?,
                };
                let packet = message::pack(message, body(dialled.longest_body));
                match await_reply(&mut dialled.channel, packet, &fits).await {
                    Ok((reply, body)) => {
                        let master = Some(dialled.route.to_string());
                        *open = Some((dialled, Instant::now()));
                        return Ok((reply, Reply { body, master }));
                    }
                    Err(_) if matches!(message, ToMaster::Ask { question: Question::Publish, .. }) => {
                        return Err(perhaps_published());
                    }
                    Err(cause) => tracing::info!("lost the master at {}: {cause}", dialled.route),
                }
                rota.demote(&dialled.route);
            }
            Err(keeps_breaking())
        })
    }
}

impl Line for Direct {
    fn put(&self, question: Question, body: Bytes) -> Result<Reply> {
        let asked = self.questions.fetch_add(1, Ordering::Relaxed);
        let answers = |reply: &ToMinion| matches!(reply, ToMinion::Answer { id, .. } if *id == asked);
        match self.exchange(&ToMaster::Ask { id: asked, question }, |_| body.clone(), answers)? {
            (ToMinion::Answer { error: Some(error), .. }, _) => Err(error),
            (_, reply) => Ok(reply),
        }
    }
}

impl Unwaited {
    fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.0.as_ref().ok_or_else(|| error!("the call has ended"))?.block_on(work)
    }
}

impl Drop for Unwaited {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Succeeds if a master accepts this minion's key, which is made if need be, and gives the key's fingerprint. The
/// master that the minion trusts stays the same, since `config` may never be written.
pub fn enrol(config: &Config) -> Result<String> {
    let identity = Identity::of(config);
    let pinned = PublicKey::read(&identity.pin_file())?;
    let connected = Direct::connect(config).map(drop);
    match pinned {
        Some(key) => key.write(&identity.pin_file())?,
        None => drop(std::fs::remove_file(identity.pin_file())),
    }
    connected?;
    Ok(identity.present()?.public().fingerprint())
}

pub fn ping() -> Packet {
    message::pack(&ToMaster::Ping { sent: Moment::now() }, Bytes::new())
}

async fn await_reply(
    channel: &mut Channel,
    packet: Packet,
    fits: impl Fn(&ToMinion) -> bool,
) -> Result<(ToMinion, Bytes)> {
    channel.outbox().push(packet);
    loop {
        match timeout(HEARTBEAT, channel.receive()).await {
            Ok(Ok((reply, _))) if !fits(&reply) => {}
            Ok(received) => return received,
            Err(_) => drop(channel.outbox().push(ping())),
        }
    }
}

async fn dial(masters: &Masters, rota: &mut Rota, patience: Duration) -> Result<Dialled> {
    let mut last = masters.not_yet_reached();
    let attempts = async {
        loop {
            match rota.dial().await {
                Err(setback @ Setback::Unreachable(_)) => last = setback,
                settled => return settled,
            }
            sleep(PAUSE_BETWEEN_ATTEMPTS).await;
        }
    };
    let settled = timeout(patience, attempts).await;
    let dialled = settled.unwrap_or(Err(last))?;
    rota.promote(&dialled.route);
    Ok(dialled)
}
