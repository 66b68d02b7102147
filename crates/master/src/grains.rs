//! The grains that minions last sent. They are kept in MessagePack, which is a tenth the size of values.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use brine_cache::Digest;
use brine_client::Client;
use brine_config::Config;
use brine_data::{Args, Context, Map, Result, Value, msgpack};
use brine_engine::KnownGrains;
use brine_store::{Embedded, Postgres, Store};
use brine_system::daemon;
use brine_wire::{MinionId, body};
use bytes::Bytes;
use parking_lot::{Condvar, Mutex, RwLock};

use crate::cluster;
use crate::daemon::store_folder;

/// How long grains that are on their way are waited for. After that, those that are held will do.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub struct GrainCache {
    /// The minions that are gathering theirs, and until when each is waited for.
    expected: Mutex<HashMap<MinionId, Instant>>,
    arrived: Condvar,
    held: RwLock<HashMap<MinionId, PackedGrains>>,
    store: Arc<dyn Store>,
    shared: Option<Shared>,
}

/// How far the grains that other masters store have been read.
struct Shared {
    database: Postgres,
    version: Mutex<i64>,
    is_behind: AtomicBool,
}

#[derive(Clone, PartialEq)]
pub struct PackedGrains(Bytes);

impl GrainCache {
    pub fn load(store: Arc<dyn Store>, database: Option<Postgres>) -> Result<GrainCache> {
        let own = if database.is_none() { store.all_grains()? } else { Vec::new() };
        let held = RwLock::new(own.into_iter().map(|(minion, grains)| (minion, PackedGrains(grains.into()))).collect());
        let shared = database.map(|database| Shared { database, version: Mutex::new(0), is_behind: true.into() });
        let cache = GrainCache { expected: Mutex::default(), arrived: Condvar::new(), held, store, shared };
        cache.read_changes().map(|()| cache)
    }

    /// Blocks for grains that are on their way, but not beyond `latest`.
    pub fn current(&self, minion: &MinionId, latest: Instant) -> Option<PackedGrains> {
        let mut expected = self.expected.lock();
        while let Some(until) = expected.get(minion).map(|until| latest.min(*until))
            && !self.arrived.wait_until(&mut expected, until).timed_out()
        {}
        drop(expected);
        self.catch_up();
        self.held(minion)
    }

    /// Other masters may have stored grains that [`GrainCache::current`] has to give.
    pub fn doubt(&self) {
        self.shared.iter().for_each(|shared| shared.is_behind.store(true, Ordering::SeqCst));
    }

    /// It may block. Without the database, those that are held will do.
    pub fn catch_up(&self) {
        self.read_changes().unwrap_or_else(|error| tracing::debug!("cannot read the latest grains: {error}"));
    }

    fn read_changes(&self) -> Result<()> {
        let Some(Shared { database, version, is_behind }) = &self.shared else { return Ok(()) };
        let mut version = version.lock();
        if is_behind.swap(false, Ordering::SeqCst) {
            *version = database.grains_since(*version, &mut |minion, grains| match grains {
                Some(grains) => drop(self.held.write().insert(minion, PackedGrains(grains.into()))),
                None => drop(self.held.write().remove(&minion)),
            })?;
        }
        Ok(())
    }

    pub fn expect(&self, minion: &MinionId) {
        self.expected.lock().insert(minion.clone(), Instant::now() + PATIENCE);
    }

    pub fn stop_expecting(&self, minion: &MinionId) {
        self.expected.lock().remove(minion);
        self.arrived.notify_all();
    }

    pub fn held(&self, minion: &MinionId) -> Option<PackedGrains> {
        self.held.read().get(minion).cloned()
    }

    pub fn set(&self, minion: &MinionId, mut grains: Map) -> Result<()> {
        grains.insert("id", minion);
        // It is that of the worker, and would make every report look like a change.
        grains.remove("pid");
        let packed = PackedGrains(Bytes::copy_from_slice(&msgpack::encode(&grains)?));
        let is_new = self.held.write().insert(minion.clone(), packed.clone()).as_ref() != Some(&packed);
        // Another master may have stored others in between.
        if is_new || self.shared.is_some() {
            self.keep(minion, Some(&packed.0));
        }
        Ok(())
    }

    pub fn retain(&self, wanted: impl Fn(&MinionId) -> bool) {
        let dropped: Vec<_> = self.held.write().extract_if(|minion, _| !wanted(minion)).collect();
        dropped.iter().for_each(|(minion, _)| self.keep(minion, None));
    }

    pub fn forget(&self, minion: &MinionId) {
        if self.held.write().remove(minion).is_some() {
            self.keep(minion, None);
        }
    }

    fn keep(&self, minion: &MinionId, grains: Option<&[u8]>) {
        self.store.set_grains(minion, grains).unwrap_or_else(|error| tracing::warn!("the grains of {minion}: {error}"));
    }
}

impl PackedGrains {
    pub fn all(&self) -> Result<Map> {
        msgpack::decode(&self.0)
    }

    /// Builds no value but the one.
    pub fn one(&self, name: &str) -> Result<Option<Value>> {
        body::entry(&self.0, name)?.map(msgpack::decode).transpose()
    }
}

impl KnownGrains for PackedGrains {
    fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }

    fn values(&self) -> Result<Map> {
        self.all()
    }
}

/// The grains that a minion last sent, whether or not the daemon runs. Don't call it inside a tokio runtime.
pub fn cached_grains(config: &Config, minion: &str) -> Result<Option<Map>> {
    let find = |all: Vec<(MinionId, Vec<u8>)>| {
        all.iter().find(|(id, _)| id.as_str() == minion).map(|(_, grains)| msgpack::decode(grains)).transpose()
    };
    if let Some(database) = cluster::database(config)? {
        return find(database.all_grains()?);
    } else if !store_folder(config).exists() {
        return Ok(None);
    }
    if let Ok(_claim) = daemon::claim(config.state_dir(), "master") {
        return find(Embedded::open(&store_folder(config))?.all_grains()?);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    let args = Args::positional([Value::from(vec![minion]), "list".into()]);
    let returned = runtime.block_on(Client::new(config.sock_dir()).run("cache.grains", args))?;
    Ok(returned.value.get(minion).and_then(Value::as_map).cloned())
}
