//! The life of jobs. One thread, the desk, owns the ledger and the order of records. Others send it orders.
//!
//! A master that shares its store with others has the desk in `shared`, which takes the same orders.

mod announce;
mod desk;
mod follow;
mod open;
mod restore;
mod scribe;
mod shared;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use brine_data::{Context, Result, msgpack};
use brine_engine::fleet::conductor::Secrecy;
use brine_engine::{JobSpec, Return};
use brine_store::postgres::Note;
use brine_store::{Staged, Store, StoredJob};
use brine_wire::delivery::{Session, Tally};
use brine_wire::local::Update;
use brine_wire::message::Held;
use brine_wire::{Jid, MinionId, Outbox, Outcome};
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use self::desk::Desk;
use self::follow::Feed;
pub use self::follow::{Follow, News};
use self::shared::SharedDesk;
use crate::bus::{Bus, TRIMMED};
use crate::cluster::Cluster;
use crate::daemon::STACK_BYTES;
use crate::surroundings::OnMaster;

/// The bytes of minions' messages that may wait for the desk or for the disk. Beyond that, connections wait.
const BACKLOG: usize = 32 << 20;
const WEIGHT_OF_AN_ORDER: usize = 512;
const STOPPING: fn() -> &'static str = || "the master is stopping";

pub enum Order {
    Publish {
        job: Arc<StoredJob>,
        spec: Bytes,
        progress: bool,
        feed: Option<Feed>,
        stored: oneshot::Sender<Result<()>>,
    },
    Attach {
        job: StoredJob,
        feed: Feed,
    },
    Active {
        reply: oneshot::Sender<Result<Vec<Active>>>,
    },
    Hello {
        session: Session,
        held: Vec<Held>,
        outbox: Arc<Outbox>,
    },
    Gone {
        session: Session,
    },
    Started {
        session: Session,
        jid: Jid,
        pid: u32,
    },
    Progress {
        session: Session,
        jid: Jid,
        update: Update,
        weight: usize,
    },
    Finished {
        session: Session,
        jid: Jid,
        ending: Ending,
        outbox: Arc<Outbox>,
    },
    Called {
        minion: MinionId,
        jid: Jid,
        spec: Box<JobSpec>,
        ending: Ending,
        outbox: Arc<Outbox>,
    },
    /// The reply lists the targets that may be running it, or is `None` if it is not open.
    Withdraw {
        jid: Jid,
        reason: String,
        reply: oneshot::Sender<Result<Option<Vec<MinionId>>>>,
    },
    /// Tell a minion that it may forget a job.
    Acknowledge {
        jid: Jid,
        outbox: Arc<Outbox>,
    },
    Dismiss {
        minion: MinionId,
    },
    WriteOff {
        patience: Duration,
    },
    Synced(Result<()>),
    /// There are turns to read, or events to store.
    Wake,
    /// For the other masters.
    Tell(Box<Note>),
    Stop,
}

type Letter = (Order, Option<OwnedSemaphorePermit>);

pub struct Active {
    pub job: Arc<StoredJob>,
    /// The connected minions that run it, with their workers' process ids.
    pub running: Vec<(MinionId, u32)>,
    pub batch: Option<Tally>,
}

/// An outcome in the forms that the desk needs. Making it is the costly part, and is done on other threads.
pub struct Ending {
    staged: Staged,
    /// For followers. A large one they read from the store.
    packed: Option<Bytes>,
    /// For the event.
    summary: Return,
    name: &'static str,
    succeeded: bool,
}

impl Ending {
    pub const LARGE: usize = 1 << 20;

    pub fn new(outcome: Outcome, store: &dyn Store, max_event_size: usize) -> Ending {
        let packed = msgpack::encode(&outcome).or_else(|error| msgpack::encode(&Outcome::Returned(error.into())));
        let packed = Bytes::from(packed.unwrap_or_default());
        let (name, succeeded) = (outcome.name(), outcome.succeeded());
        let mut summary = Return { warnings: Vec::new(), ..outcome.into_return() };
        if packed.len() > max_event_size {
            (summary.value, summary.outputter) = (TRIMMED.into(), None);
        }
        let small = (packed.len() <= Ending::LARGE).then(|| packed.clone());
        Ending { staged: store.stage(packed), packed: small, summary, name, succeeded }
    }
}

#[derive(Clone)]
pub struct Dispatcher {
    orders: mpsc::Sender<Letter>,
    backlog: Arc<Semaphore>,
    store: Arc<dyn Store>,
    is_shared: bool,
}

impl Dispatcher {
    /// The receiver learns why the desk has stopped.
    pub fn start(
        store: Arc<dyn Store>,
        bus: Arc<Bus>,
        surroundings: &Arc<OnMaster>,
        max_event_size: usize,
    ) -> Result<(Dispatcher, oneshot::Receiver<Result<()>>)> {
        let ((orders, letters), (halt, halted)) = (mpsc::channel(), oneshot::channel());
        let thread = std::thread::Builder::new().name("dispatch".into()).stack_size(STACK_BYTES);
        let cluster: Option<Arc<Cluster>> = surroundings.cluster.clone();
        let is_shared = cluster.is_some();
        let spawned = if let Some(cluster) = cluster {
            let mut desk = SharedDesk::new(cluster, bus, surroundings.clone(), orders.clone(), max_event_size);
            let link = desk.start_from_tables()?;
            thread.spawn(move || {
                desk.work(link, &letters);
                halt.send(Ok(()))
            })
        } else {
            let mut desk = Desk::new(store.clone(), bus, orders.clone(), max_event_size)?;
            desk.restore()?;
            thread.spawn(move || halt.send(desk.work(&letters)))
        };
        spawned.context(|| "cannot start a thread")?;
        Ok((Dispatcher { orders, backlog: Arc::new(Semaphore::new(BACKLOG)), store, is_shared }, halted))
    }

    /// For what a minion has sent. `weight` is its size in bytes.
    pub async fn submit(&self, order: Order, weight: usize) {
        let weight = weight.min(Ending::LARGE) + WEIGHT_OF_AN_ORDER;
        let permit = self.backlog.clone().acquire_many_owned(weight as u32).await;
        let _ = self.orders.send((order, permit.ok()));
    }

    /// Blocks until the job is on disk and on its way.
    pub fn publish(&self, job: StoredJob, spec: Bytes, progress: bool, followed: bool) -> Result<Option<Follow>> {
        let (feed, follow) = followed.then(|| follow::pair(&job, job.terms.timeout, &self.store)).unzip();
        let (stored, result) = oneshot::channel();
        self.send(Order::Publish { job: Arc::new(job), spec, progress, feed, stored });
        result.blocking_recv().context(STOPPING)?.map(|()| follow)
    }

    pub fn attach(&self, job: StoredJob, timeout: Duration) -> Follow {
        let (feed, follow) = follow::pair(&job, timeout, &self.store);
        self.send(Order::Attach { job, feed });
        follow
    }

    /// It blocks.
    pub fn active(&self) -> Result<Vec<Active>> {
        let (reply, active) = oneshot::channel();
        self.send(Order::Active { reply });
        active.blocking_recv().context(STOPPING)?
    }

    /// Blocks until it is on disk that no further target may start the job.
    pub fn withdraw(&self, jid: Jid, reason: String) -> Result<Option<Vec<MinionId>>> {
        let (reply, started) = oneshot::channel();
        self.send(Order::Withdraw { jid, reason, reply });
        started.blocking_recv().context(STOPPING)?
    }

    pub fn gone(&self, session: Session) {
        self.send(Order::Gone { session });
    }

    pub fn dismiss(&self, minion: &MinionId) {
        self.send(Order::Dismiss { minion: minion.clone() });
    }

    pub fn write_off(&self, patience: Duration) {
        self.send(Order::WriteOff { patience });
    }

    /// Tells the other masters, if there can be any.
    pub fn tell(&self, note: impl FnOnce() -> Note) {
        if self.is_shared {
            self.send(Order::Tell(Box::new(note())));
        }
    }

    pub fn stop(&self) {
        self.send(Order::Stop);
    }

    /// It fails only when the master is stopping.
    fn send(&self, order: Order) {
        let _ = self.orders.send((order, None));
    }
}

/// The body of the message that carries a job to a minion.
pub fn pack_spec(job: &StoredJob, secrecy: Secrecy) -> Result<Bytes> {
    // Any one minion needs to know no more of a long list than that it is in it.
    let long_list = job.target.tgt_type == "list" && job.minions.len() > 100;
    let spec = JobSpec {
        jid: job.jid.to_string(),
        calls: job.calls.clone(),
        target: if long_list { TRIMMED.into() } else { job.target.tgt.clone() },
        target_type: job.target.tgt_type.clone(),
        user: job.user.clone(),
        revision: job.revision,
        secrecy,
        schedule: None,
    };
    msgpack::encode(&spec).map(Bytes::from)
}
