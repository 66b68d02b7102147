//! The grains that minions last sent. They are kept in MessagePack, which is a tenth the size of values.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_cache::Digest;
use brine_client::Client;
use brine_config::Config;
use brine_data::{Args, Context, Map, Result, Value, msgpack};
use brine_engine::KnownGrains;
use brine_store::{Embedded, Store};
use brine_system::daemon;
use brine_wire::{MinionId, body};
use bytes::Bytes;
use parking_lot::{Condvar, Mutex, RwLock};

use crate::daemon::store_folder;

/// How long grains that are on their way are waited for. After that, those that are held will do.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub struct GrainCache {
    /// The minions that are gathering theirs, and until when each is waited for.
    expected: Mutex<HashMap<MinionId, Instant>>,
    arrived: Condvar,
    held: RwLock<HashMap<MinionId, PackedGrains>>,
    store: Arc<dyn Store>,
}

#[derive(Clone, PartialEq)]
pub struct PackedGrains(Bytes);

impl GrainCache {
    pub fn load(store: Arc<dyn Store>) -> Result<GrainCache> {
        let held = store.all_grains()?.into_iter().map(|(minion, grains)| (minion, PackedGrains(grains.into())));
        Ok(GrainCache { expected: Mutex::default(), arrived: Condvar::new(), held: RwLock::new(held.collect()), store })
    }

    /// Blocks for grains that are on their way, but not beyond `latest`.
    pub fn current(&self, minion: &MinionId, latest: Instant) -> Option<PackedGrains> {
        let mut expected = self.expected.lock();
        while let Some(until) = expected.get(minion).map(|until| latest.min(*until))
            && !self.arrived.wait_until(&mut expected, until).timed_out()
        {}
        drop(expected);
        self.held(minion)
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
        if self.held.write().insert(minion.clone(), packed.clone()).as_ref() != Some(&packed) {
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
    if !store_folder(config).exists() {
        return Ok(None);
    }
    if let Ok(_claim) = daemon::claim(config.state_dir(), "master") {
        let all = Embedded::open(&store_folder(config))?.all_grains()?;
        return all.iter().find(|(id, _)| id.as_str() == minion).map(|(_, grains)| msgpack::decode(grains)).transpose();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    let args = Args::positional([Value::from(vec![minion]), "list".into()]);
    let returned = runtime.block_on(Client::new(config.sock_dir()).run("cache.grains", args))?;
    Ok(returned.value.get(minion).and_then(Value::as_map).cloned())
}
