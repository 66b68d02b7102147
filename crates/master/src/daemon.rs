//! Starting and stopping the master.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_data::{Context, Result};
use brine_store::events::EventFiles;
use brine_store::tokens::TokenFiles;
use brine_store::{Embedded, Postgres, Store};
use brine_system::daemon;
use brine_wire::Acceptor;
use brine_wire::local::SOCKET;
use brine_wire::sockets::{PrivateListener, Signal, Signals};
use parking_lot::RwLock;
use tokio::time::sleep;

use crate::bus::{Bus, Recorder};
use crate::cluster::{self, Cluster};
use crate::dispatch::Dispatcher;
use crate::keys::Keys;
use crate::reactor::Reactor;
use crate::roster::Roster;
use crate::salt_sockets::SaltSockets;
use crate::settings::Settings;
use crate::surroundings::OnMaster;
use crate::targeting::Survey;
use crate::{local, metrics, network, orchestrate, reactor, schedule};

/// Sealed pillar is rendered on these threads, and templates recurse. Only the pages that are touched cost memory.
pub const STACK_BYTES: usize = 64 << 20;
const HOUSEKEEPING: Duration = Duration::from_secs(5);

pub struct Master {
    settings: RwLock<Arc<Settings>>,
    pub bus: Arc<Bus>,
    pub store: Arc<dyn Store>,
    pub roster: Roster,
    pub dispatcher: Dispatcher,
    pub reactor: Reactor,
    pub surroundings: Arc<OnMaster>,
}

impl Master {
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.read().clone()
    }

    /// If the store is shared with other masters.
    pub fn database(&self) -> Option<&Postgres> {
        self.surroundings.cluster.as_ref().map(|cluster| &cluster.database)
    }

    /// Does work that may block on another thread. A panic there is an error here.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Master) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let master = self.clone();
        tokio::task::spawn_blocking(move || work(&master)).await.context(|| "the master could not finish")?
    }
}

pub fn store_folder(config: &Config) -> PathBuf {
    config.state_dir().join("store")
}

pub fn event_folder(config: &Config) -> PathBuf {
    config.state_dir().join("events")
}

pub fn token_files(config: &Config) -> TokenFiles {
    TokenFiles::new(config.state_dir().join("api_tokens"))
}

/// Runs the daemon until SIGTERM or SIGINT.
pub fn run(config: Config) -> Result<()> {
    let _claim = daemon::claim(config.state_dir(), "master")?;
    daemon::allow_many_files();
    daemon::keep_heap_small();
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build();
    let runtime = runtime.context(|| "cannot start")?;
    let cluster = Cluster::reach(&config)?;
    let (bus, recorder) = match &cluster {
        Some(cluster) => (Bus::shared(&cluster.database, &config)?, None),
        None => Bus::open(EventFiles::open(&event_folder(&config))?, &config).map(|(bus, own)| (bus, Some(own)))?,
    };
    let ended = runtime.block_on(serve(config, bus, cluster));
    runtime.shutdown_timeout(Duration::from_secs(1));
    // Last, so that no sender is told that an event was taken which is then not kept.
    ended.and(recorder.map_or(Ok(()), Recorder::finish))
}

async fn serve(config: Config, bus: Arc<Bus>, cluster: Option<Arc<Cluster>>) -> Result<()> {
    let mut signals = Signals::watch()?;
    let database = cluster.as_ref().map(|cluster| cluster.database.clone());
    let surroundings = Arc::new(OnMaster::new(cluster));
    let settings = Arc::new(Settings::new(config, &surroundings)?);
    let config = settings.config.clone();
    let (port, keys) = (network::bind(&config).await?, Keys::within(&config, database.as_ref()));
    let acceptor = Acceptor::new(&keys.own_pair()?)?;
    let store: Arc<dyn Store> = match &database {
        Some(database) => Arc::new(database.clone()),
        None => Arc::new(Embedded::open(&store_folder(&config))?),
    };
    let (dispatcher, mut halted) =
        Dispatcher::start(store.clone(), bus.clone(), &surroundings, settings.max_event_size)?;
    let roster = Roster::new(keys, store.clone(), database, dispatcher.clone())?;
    let commands = Arc::new(PrivateListener::bind(&config.sock_dir().join(SOCKET))?);
    commands.share(settings.rules.admits_others())?;
    let salt_sockets = SaltSockets::bind(config.sock_dir())?;

    let (settings, reactor) = (RwLock::new(settings), Reactor::default());
    let master = Arc::new(Master { settings, bus, store, roster, dispatcher, reactor, surroundings });
    master.surroundings.attach(&master);
    match &master.surroundings.cluster {
        Some(cluster) => cluster::attend(&master, cluster),
        None => master.blocking(orchestrate::take_up).await?,
    }
    reactor::start(&master)?;
    schedule::start(&master)?;
    metrics::start(&master)?;
    tokio::spawn(salt_sockets.serve(master.clone()));
    tokio::spawn(local::serve(master.clone(), commands.clone()));
    tokio::spawn(network::serve(master.clone(), port, acceptor));
    tokio::spawn(keep_house(master.clone()));
    brine_system::notify::ready();
    loop {
        tokio::select! {
            signal = signals.next() => match signal {
                Signal::Reload => reload(&master, &commands),
                Signal::Stop => {
                    reactor::stop(&master);
                    master.dispatcher.stop();
                }
            },
            halted = &mut halted => return halted.context(|| "brine has a bug: the dispatcher has stopped")?,
        }
    }
}

fn reload(master: &Arc<Master>, commands: &PrivateListener) {
    let read = master.settings().read_again(&master.surroundings);
    match read.and_then(|settings| commands.share(settings.rules.admits_others()).map(|()| settings)) {
        Ok(settings) => {
            *master.settings.write() = Arc::new(settings);
            reactor::wake(master).unwrap_or_else(|error| tracing::error!("the reactor cannot start: {error}"));
            tracing::info!("the configuration has been read again");
        }
        Err(error) => tracing::error!("the master keeps its old configuration: {error}"),
    }
}

/// Drops old records, and notices key files that were removed by hand.
async fn keep_house(master: Arc<Master>) {
    let first = master.clone();
    tokio::task::spawn_blocking(move || Survey::new(&first, &first.settings()).check_grain_modules());
    loop {
        let kept = master.blocking(|master| {
            daemon::trim_heap();
            let retention = master.settings().retention;
            retention.age.into_iter().for_each(|age| master.dispatcher.write_off(age));
            let is_our_chore = master.database().map_or(Ok(true), |database| database.has_duty("pruning"));
            let pruned = is_our_chore.and_then(|is_ours| if is_ours { master.store.prune(retention) } else { Ok(()) });
            pruned.and(master.bus.tidy(&master.settings().config)).and(master.roster.accepted())
        });
        // An outage has been reported already.
        if let Err(error) = kept.await
            && master.database().and_then(Postgres::outage).is_none()
        {
            tracing::error!("{error}");
        }
        sleep(HOUSEKEEPING).await;
    }
}
