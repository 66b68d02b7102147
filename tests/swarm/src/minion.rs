//! A simulated minion. Its key, connection, messages and intake are the real ones; it has no journal and no worker.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use brine_cache::{Digest, Snapshot};
use brine_data::{Context, Result, Value, bail, error, msgpack};
use brine_engine::{JobSpec, PillarRequest, TreeReply, TreeRequest};
use brine_pillar::{Assignment, Contents};
use brine_wire::delivery::{Intake, Offer};
use brine_wire::message::{self, Admission, Enrol, PROTOCOL, Question, ToMaster, ToMinion, VERSION, Verdict};
use brine_wire::time::Moment;
use brine_wire::{Channel, Connector, HEARTBEAT, Jid, MinionId, Outbox, Outcome};
use bytes::Bytes;
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};

use crate::hive::{Hive, dial_from_own_address};
use crate::site::{own_grains, secret_of};

/// These three are the real daemon's.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(20);

/// The function that has a simulated minion return `LARGE_RETURN` bytes.
pub const LARGE_FUNCTION: &str = "swarm.large";
pub const LARGE_RETURN: usize = 100_000;

pub struct Minion {
    number: usize,
    id: MinionId,
    connector: Connector,
    hive: Rc<Hive>,
    intake: RefCell<Intake>,
    started: Cell<bool>,
    /// What its cache would hold: the tree as of a snapshot, and a pillar with the release in it.
    snapshot: Cell<Option<Snapshot>>,
    pillar: Cell<Option<(Digest, i64)>>,
}

struct Link {
    outbox: Arc<Outbox>,
    asked: Cell<u64>,
    waiting: RefCell<HashMap<u64, oneshot::Sender<Result<Bytes>>>>,
    /// Whether the master has stored its grains.
    settled: Cell<bool>,
}

impl Minion {
    pub fn new(number: usize, id: MinionId, connector: Connector, hive: Rc<Hive>) -> Minion {
        let (intake, started, snapshot, pillar) = Default::default();
        Minion { number, id, connector, hive, intake, started, snapshot, pillar }
    }

    /// Starts at its own share of the masters, and tries the next when one is lost.
    pub async fn stay_connected(self: Rc<Self>) {
        let (mut pause, masters) = (FIRST_PAUSE, &self.hive.brief.addresses);
        for address in masters.iter().cycle().skip(self.number % masters.len().max(1)) {
            let turn = self.hive.handshakes.acquire().await;
            let enrolled = timeout(HANDSHAKE_PATIENCE, Box::pin(self.enrol(*address))).await;
            drop(turn);
            if let Ok(Ok(channel)) = enrolled {
                let (asked, waiting, settled) = Default::default();
                let link = Rc::new(Link { outbox: channel.outbox().clone(), asked, waiting, settled });
                let Err(_lost) = self.converse(channel, &link).await;
                self.hive.count(|tally| tally.connected -= usize::from(link.settled.get()));
                link.waiting.take();
                pause = FIRST_PAUSE;
            }
            sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn enrol(&self, address: SocketAddr) -> Result<Channel> {
        let (mut channel, _) = self.connector.connect(dial_from_own_address(self.number, address).await?).await?;
        let enrol = Enrol { protocol: PROTOCOL, version: VERSION.to_owned(), id: self.id.clone(), token: None };
        channel.outbox().push(message::pack(&enrol, Bytes::new()));
        let (verdict, _) = channel.receive::<Verdict>().await?;
        if verdict.admission != Admission::Accepted {
            bail!("the key is not accepted");
        }
        channel.allow(verdict.longest_body);
        Ok(channel)
    }

    async fn converse(self: &Rc<Self>, mut channel: Channel, link: &Rc<Link>) -> Result<Infallible> {
        let held = self.intake.borrow_mut().connected();
        link.send(&ToMaster::Ping { sent: Moment::now() }, Bytes::new());
        link.send(&ToMaster::Hello { held }, Bytes::new());
        // Real minions have not all started in the same second.
        let mut heartbeat = interval_at(Instant::now() + HEARTBEAT.mul_f64(fastrand::f64()), HEARTBEAT);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                _ = heartbeat.tick() => link.send(&ToMaster::Ping { sent: Moment::now() }, Bytes::new()),
                received = channel.receive() => {
                    let (message, body) = received?;
                    self.hear(link, message, body)?;
                }
            }
        }
    }

    fn hear(self: &Rc<Self>, link: &Rc<Link>, message: ToMinion, body: Bytes) -> Result<()> {
        match message {
            ToMinion::Pong { sent, now } => self.intake.borrow_mut().pong(sent, now, Moment::now()),
            ToMinion::Welcome | ToMinion::GatherGrains => drop(spawn_local(self.clone().report_grains(link.clone()))),
            ToMinion::Job { jid, deadline, .. } => {
                let offer = self.intake.borrow().offer(jid, deadline, Moment::now());
                match offer {
                    Offer::Start => self.start(link, jid, msgpack::decode(&body)?),
                    Offer::Expired => link.finish(jid, pack(&Outcome::Expired { reason: "too late".to_owned() })),
                    Offer::Repeat => {}
                }
            }
            ToMinion::Stored { .. } => self.hive.acknowledged(),
            ToMinion::Answer { id, error } => {
                if let Some(asker) = link.waiting.borrow_mut().remove(&id) {
                    let _ = asker.send(error.map_or(Ok(body), Err));
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn report_grains(self: Rc<Self>, link: Rc<Link>) -> Result<()> {
        link.send(&ToMaster::Gathering, Bytes::new());
        let mut grains = self.hive.recording.grains.clone();
        grains.extend(own_grains(self.number));
        let body = msgpack::encode(&grains)?.into();
        drop(grains);
        link.ask(Question::Grains { starting: !self.started.replace(true) }, body).await?;
        link.send(&ToMaster::Gathered, Bytes::new());
        if link.outbox.closed().is_none() && !link.settled.replace(true) {
            self.hive.count(|tally| (tally.connected, tally.arrivals) = (tally.connected + 1, tally.arrivals + 1));
        }
        Ok(())
    }

    fn start(self: &Rc<Self>, link: &Rc<Link>, jid: Jid, job: JobSpec) {
        let function = job.calls.first().map_or("", |call| call.function.as_str());
        if function == "test.ping" {
            return link.finish(jid, pack(&Outcome::Returned(Value::Bool(true).into())));
        }
        link.send(&ToMaster::Started { jid, pid: std::process::id() }, Bytes::new());
        if function == LARGE_FUNCTION {
            return link.finish(jid, self.hive.large_outcome.clone());
        }
        let (minion, link) = (self.clone(), link.clone());
        spawn_local(async move {
            let outcome = minion.highstate(&link, &job).await;
            link.finish(jid, outcome.unwrap_or_else(|error| pack(&Outcome::Returned(error.into()))));
        });
    }

    /// Asks all that the real executor did. It fails unless its pillar is its own, and of the release in the job.
    async fn highstate(&self, link: &Link, job: &JobSpec) -> Result<Bytes> {
        let (recorded, outcome) = self.hive.highstate(self.snapshot.get().is_none());
        let (earlier, revision) = (self.snapshot.get(), job.revision);
        for request in &recorded.requests {
            let request = match (request.clone(), self.snapshot.get()) {
                (TreeRequest::Snapshot { .. }, _) => TreeRequest::Snapshot { revision },
                (TreeRequest::Answers { .. }, Some(now)) if earlier.is_some_and(|then| now.continues(&then)) => {
                    continue;
                }
                (TreeRequest::Answers { queries, .. }, Some(snapshot)) => TreeRequest::Answers { snapshot, queries },
                (TreeRequest::Pillar(asked), _) => {
                    let held = self.pillar.get().map(|(digest, _)| digest);
                    TreeRequest::Pillar(PillarRequest { revision, held, grains: None, ..asked })
                }
                (other, _) => other,
            };
            match msgpack::decode(&link.ask(Question::Tree, msgpack::encode(&request)?.into()).await?)? {
                TreeReply::Snapshot { snapshot, .. } => self.snapshot.set(Some(snapshot)),
                TreeReply::Answers(answers) => answers.into_iter().try_for_each(|answer| answer.map(drop))?,
                TreeReply::Pillar(reply) => {
                    if let Some(delivery) = reply.delivery? {
                        self.pillar.set(Some((delivery.digest, self.release_in(&delivery.assignment)?)));
                    }
                }
                _ => {}
            }
        }
        let expected = job.calls.first().and_then(|call| call.args.named.get("pillar")?.get("expected")?.as_i64());
        match self.pillar.get() {
            Some((_, release)) if Some(release) == expected => Ok(outcome),
            other => bail!("its pillar is of release {:?}, not {expected:?}", other.map(|(_, release)| release)),
        }
    }

    fn release_in(&self, assignment: &Assignment) -> Result<i64> {
        let sealed = |key: &str| {
            assignment.units.iter().find_map(|unit| match &unit.contents {
                Contents::Values { values, .. } => values.get(key),
                _ => None,
            })
        };
        if sealed("secret").and_then(Value::as_str) != Some(&secret_of(self.id.as_str())) {
            bail!("its sealed pillar does not hold its own secret");
        }
        sealed("app").and_then(|app| app.get("release")?.as_i64()).ok_or_else(|| error!("its pillar has no release"))
    }
}

impl Link {
    fn send(&self, message: &ToMaster, body: Bytes) {
        self.outbox.push(message::pack(message, body));
    }

    fn finish(&self, jid: Jid, outcome: Bytes) {
        self.send(&ToMaster::Finished { jid }, outcome);
    }

    async fn ask(&self, question: Question, body: Bytes) -> Result<Bytes> {
        let (id, (sender, answer)) = (self.asked.replace(self.asked.get() + 1), oneshot::channel());
        if self.outbox.push(message::pack(&ToMaster::Ask { id, question }, body)) {
            self.waiting.borrow_mut().insert(id, sender);
        } else {
            drop(sender);
        }
        answer.await.context(|| "the connection was lost")?
    }
}

pub fn pack(outcome: &Outcome) -> Bytes {
    msgpack::encode(outcome).unwrap_or_default().into()
}
