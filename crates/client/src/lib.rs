//! Runs jobs on a brine master and listens to its events. It must run on the master's host, as the master's user,
//! inside a tokio runtime.
//!
//! ```no_run
//! use brine_client::{Args, Client, Job, Target, Update};
//!
//! # async fn example() -> brine_client::Result<()> {
//! let client = Client::new("/var/run/brine/master");
//! let mut run = client.publish(Job::new(Target::glob("web*"), "test.ping", Args::default())).await?;
//! while let Some(update) = run.next().await? {
//!     if let Update::Ended { minion, outcome } = update {
//!         println!("{minion}: {}", outcome.into_return().value);
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod exchange;
mod subscription;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use brine_data::{Args, Error, ErrorKind, Map, Result, Value, map};
pub use brine_wire::local::{Batch, Event, FunctionCall, Gap, GapReason, Job, Published, Target, Update};
use brine_wire::local::{Listen, Reply, Request, SOCKET};
pub use brine_wire::{Jid, MinionId, Outcome, Return};
use exchange::{Exchange, unexpected};
pub use subscription::{Notice, Subscription};

/// The way to one master. Each request has a connection of its own, so a client outlives a restart of the master.
#[derive(Clone, Debug)]
pub struct Client {
    socket: PathBuf,
}

impl Client {
    /// `sock_dir` is that of the master's configuration.
    pub fn new(sock_dir: impl AsRef<Path>) -> Client {
        Client { socket: sock_dir.as_ref().join(SOCKET) }
    }

    /// Publishes a job and follows it. If no minion matches, the error is of kind [`ErrorKind::Unavailable`].
    pub async fn publish(&self, job: Job) -> Result<Run> {
        self.follow(Request::Publish { job, detach: false }).await
    }

    /// Publishes a job and returns once the master has it on disk.
    pub async fn submit(&self, job: Job) -> Result<Published> {
        Ok(self.follow(Request::Publish { job, detach: true }).await?.published)
    }

    /// Follows a job that was published earlier, starting with the targets that have already ended.
    pub async fn attach(&self, jid: Jid, timeout: Option<Duration>) -> Result<Run> {
        self.follow(Request::Attach { jid, timeout: timeout.map(|span| span.as_secs_f64()) }).await
    }

    /// The accepted minions that a target matches. Nothing is run.
    pub async fn matching(&self, target: Target) -> Result<Vec<MinionId>> {
        match self.ask(Request::Match { target }).await?.0 {
            Reply::Matched { minions } => Ok(minions),
            _ => Err(unexpected()),
        }
    }

    /// Runs a runner, such as `jobs.active`, on the master. A runner's own failure is a failed [`Return`].
    pub async fn run(&self, function: &str, args: Args) -> Result<Return> {
        let (call, sudo_user) = (FunctionCall::new(function, args), std::env::var("SUDO_USER").ok());
        match self.ask(Request::Run { call, sudo_user }).await?.0 {
            Reply::Result { result } => Ok(result),
            _ => Err(unexpected()),
        }
    }

    /// Every event from now on whose tag matches one of the globs, until the master stops.
    pub async fn listen(&self, tags: &[&str]) -> Result<Events> {
        let tags = tags.iter().map(|tag| (*tag).to_owned()).collect();
        match self.ask(Request::Listen(Listen { tags, ..Listen::default() })).await? {
            (Reply::Listening { .. }, exchange) => Ok(Events { exchange }),
            _ => Err(unexpected()),
        }
    }

    /// Like [`Client::listen`], but it outlives restarts of the master and tells of gaps. It starts after the event
    /// with the number `after`: with 0 at the oldest that is kept, and with `None`, now. The master must be running.
    pub async fn subscribe(&self, tags: &[&str], after: Option<u64>) -> Result<Subscription> {
        Subscription::open(self.clone(), tags.iter().map(|tag| (*tag).to_owned()).collect(), after).await
    }

    /// Puts an event on the bus. The master adds `_stamp`.
    pub async fn fire(&self, tag: &str, data: Map) -> Result<()> {
        self.ask(Request::Fire { tag: tag.to_owned(), data }).await.map(drop)
    }

    async fn follow(&self, request: Request) -> Result<Run> {
        match self.ask(request).await? {
            (Reply::Published(published), exchange) => Ok(Run { published, exchange: Some(exchange) }),
            _ => Err(unexpected()),
        }
    }

    async fn ask(&self, request: Request) -> Result<(Reply, Exchange)> {
        let mut exchange = Exchange::open(&self.socket, &request).await?;
        Ok((exchange.next().await?, exchange))
    }
}

/// A job that is being followed. Dropping it detaches: the job, and its batches, carry on.
pub struct Run {
    published: Published,
    exchange: Option<Exchange>,
}

impl Run {
    pub fn published(&self) -> &Published {
        &self.published
    }

    /// `None` once every target has ended or fallen silent. It is safe to cancel, as in `select!`.
    pub async fn next(&mut self) -> Result<Option<Update>> {
        let Some(exchange) = &mut self.exchange else { return Ok(None) };
        match exchange.next().await? {
            Reply::Update { update } => Ok(Some(update)),
            Reply::Done => {
                self.exchange = None;
                Ok(None)
            }
            _ => Err(unexpected()),
        }
    }
}

pub struct Events {
    exchange: Exchange,
}

impl Events {
    /// Fails if the master stops, or if this listener falls behind the log. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Event> {
        match self.exchange.next().await? {
            Reply::Event(event) => Ok(event),
            _ => Err(unexpected()),
        }
    }
}
