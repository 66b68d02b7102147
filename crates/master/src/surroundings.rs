//! The surroundings of code that runs on the master: runners, reactions and sealed pillar.

use std::sync::{Arc, OnceLock, Weak};

use brine_data::{Map, Result, Value, error, map};
use brine_engine::Fleet;
use brine_engine::fleet::peers::Peers;
use tokio::runtime::Handle;

use crate::cluster::Cluster;
use crate::orchestrate::Veils;
use crate::runners::AtWork;
use crate::{Master, bus};

/// It is made before the master, whose settings hold it.
#[derive(Default)]
pub struct OnMaster {
    master: OnceLock<Weak<Master>>,
    runtime: OnceLock<Handle>,
    pub runners: AtWork,
    pub veils: Veils,
    /// If the store is shared.
    pub cluster: Option<Arc<Cluster>>,
}

impl OnMaster {
    pub fn new(cluster: Option<Arc<Cluster>>) -> OnMaster {
        OnMaster { cluster, ..OnMaster::default() }
    }

    pub fn attach(&self, master: &Arc<Master>) {
        self.master.get_or_init(|| Arc::downgrade(master));
        self.runtime.get_or_init(Handle::current);
    }

    /// For the threads of parallel steps, which belong to none.
    pub fn runtime(&self) -> Result<Handle> {
        self.runtime.get().cloned().ok_or_else(|| error!("the master is not running"))
    }

    pub fn master(&self) -> Result<Arc<Master>> {
        self.master.get().and_then(Weak::upgrade).ok_or_else(|| error!("the master is not running"))
    }
}

impl Fleet for OnMaster {
    fn send_event(&self, tag: &str, data: Value) -> Result<bool> {
        bus::check_tag(tag)?;
        let data = match data {
            Value::Map(data) => data,
            other => map! { "data" => other },
        };
        self.master()?.bus.fire(tag, data);
        Ok(true)
    }

    fn state_finished(&self, _: &str, _: &Map) {}

    fn grains_changed(&self, _: &Map) -> Result<()> {
        Ok(())
    }

    fn peers(&self) -> Option<&dyn Peers> {
        Some(self)
    }
}
