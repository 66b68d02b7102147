//! The daemon: one thread, whose tasks share an [`Agent`].

mod automation;
mod bus;
mod failover;
mod grains;
mod jobs;
mod link;
mod own_jobs;
mod reload;
mod serve;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use brine_config::Config;
use brine_data::{Context, Result};
use brine_system::daemon;
use brine_wire::delivery::Intake;
use brine_wire::sockets::{PrivateListener, Signal, Signals};
use brine_wire::{Jid, Outbox};
use bytes::Bytes;
use tokio::sync::{Notify, watch};
use tokio::task::{LocalSet, spawn_local};

use self::automation::Automation;
use self::bus::Bus;
use self::failover::Senders;
use self::grains::Gathering;
use self::link::Standing;
use self::own_jobs::OwnJobs;
use self::reload::Configuration;
use crate::identity::Identity;
use crate::journal::Journal;
use crate::local;
use crate::masters::Masters;

struct Agent {
    configuration: RefCell<Configuration>,
    masters: watch::Sender<Masters>,
    standing: watch::Sender<Standing>,
    /// Cuts short the pause before the next attempt to connect.
    hurry: Notify,
    /// Whether the master has fired this minion's start event.
    announced: Cell<bool>,
    gathering: Gathering,
    journal: Journal,
    intake: RefCell<Intake>,
    senders: Senders,
    /// Those who wait for a job that they started with `call`.
    callers: RefCell<HashMap<Jid, Arc<Outbox>>>,
    /// Outcomes that the disk had no room for.
    unwritten: RefCell<HashMap<Jid, Bytes>>,
    own_jobs: OwnJobs,
    bus: Bus,
    automation: Automation,
}

/// Runs the daemon until SIGTERM or SIGINT. Jobs carry on without it.
pub fn run(config: Config) -> Result<()> {
    let _claim = daemon::claim(config.state_dir(), "minion")?;
    daemon::keep_heap_small();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    let ended = LocalSet::new().block_on(&runtime, serve(config));
    runtime.shutdown_background();
    ended
}

async fn serve(config: Config) -> Result<()> {
    let mut signals = Signals::watch()?;
    let masters = Masters::of(&config)?;
    Identity::of(&config).present()?;
    let listener = PrivateListener::bind(&local::socket_path(&config))?;
    let agent = Rc::new(Agent {
        gathering: Gathering::new(&config),
        journal: Journal::of_daemon(&config),
        configuration: RefCell::new(Configuration::new(Arc::new(config))),
        standing: watch::Sender::new(Standing::Down(masters.not_yet_reached())),
        masters: watch::Sender::new(masters),
        hurry: Notify::new(),
        announced: Cell::new(false),
        intake: RefCell::default(),
        senders: Senders::default(),
        callers: RefCell::default(),
        unwritten: RefCell::default(),
        own_jobs: OwnJobs::default(),
        bus: Bus::default(),
        automation: Automation::default(),
    });
    agent.adopt_jobs();
    agent.open_bus();
    agent.start_automation();
    spawn_local(agent.clone().stay_connected());
    let watching = agent.clone().watch_for_edits();
    spawn_local(async { watching.await.inspect_err(|cause| tracing::info!("edits are not watched for: {cause}")) });
    // Not once it is connected: a master that is away must not hold up the boot.
    brine_system::notify::ready();
    loop {
        tokio::select! {
            socket = listener.accept() => drop(spawn_local(agent.clone().serve_local(socket))),
            signal = signals.next() => match signal {
                Signal::Reload => agent.reload(),
                Signal::Stop => return Ok(()),
            },
        }
    }
}
