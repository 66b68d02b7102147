//! What a real minion asks and returns in a highstate. It is taken from the real executor, so that the simulated
//! minions keep up with it.

use std::sync::Arc;

use brine_config::{Config, Flavor, Origin, Role};
use brine_data::{Args, Map, Result, Value, bail, map};
use brine_engine::{Call, Fleet, JobSpec, Return, Setting, TreeReply, TreeRequest, TreeServer, Uplink, execute};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::site::{PROBE, Site};

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// Those of this host.
    pub grains: Map,
    /// With an empty cache, and every state to be changed.
    pub first: Highstate,
    pub converged: Highstate,
}

#[derive(Serialize, Deserialize)]
pub struct Highstate {
    pub requests: Vec<TreeRequest>,
    pub returned: Return,
}

impl Recording {
    /// The states write only below the site's folder.
    pub fn take(site: &Site) -> Result<Recording> {
        let load = |role, folder| {
            let root = site.path(&format!("recording/{folder}"));
            let overrides =
                map! { "cachedir" => root.join("cache"), "state_dir" => root.join("state"), "root_dir" => root };
            Config::load(Origin { role, flavor: Flavor::Brine, dir: site.path(folder), overrides }).map(Arc::new)
        };
        let master = TreeServer::new(load(Role::Master, "master")?, Arc::new(Alone))?;
        let tap = Arc::new(Tap { master, grains: Mutex::default(), requests: Mutex::default() });
        let config = load(Role::Minion, PROBE)?;
        let setting = Setting { config, master: Some(tap.clone()), fleet: Arc::new(Alone), secret: None };
        let grains = run(&setting, "grains.items")?.value.as_map().cloned().unwrap_or_default();
        tap.grains.lock().clone_from(&grains);
        let highstate = || {
            tap.requests.lock().clear();
            let returned = run(&setting, "state.apply")?;
            Ok::<_, brine_data::Error>(Highstate { returned, requests: tap.requests.lock().clone() })
        };
        Ok(Recording { grains, first: highstate()?, converged: highstate()? })
    }
}

fn run(setting: &Setting, function: &str) -> Result<Return> {
    let job = JobSpec {
        jid: "1".to_owned(),
        calls: vec![Call { function: function.to_owned(), args: Args::default() }],
        target: "*".into(),
        target_type: "glob".to_owned(),
        user: String::new(),
        revision: None,
        schedule: None,
        secrecy: Default::default(),
    };
    match execute(&job, setting) {
        returned if returned.retcode == 0 => Ok(returned),
        failed => bail!("{function} failed in the real executor: {}", failed.value),
    }
}

struct Tap {
    master: TreeServer,
    grains: Mutex<Map>,
    requests: Mutex<Vec<TreeRequest>>,
}

impl Uplink for Tap {
    fn ask(&self, request: TreeRequest) -> Result<TreeReply> {
        self.requests.lock().push(request.clone());
        let grains = self.grains.lock().clone();
        self.master.serve(PROBE, &grains, request).reply
    }
}

struct Alone;

impl Fleet for Alone {
    fn send_event(&self, _: &str, _: Value) -> Result<bool> {
        Ok(false)
    }

    fn state_finished(&self, _: &str, _: &Map) {}

    fn grains_changed(&self, _: &Map) -> Result<()> {
        Ok(())
    }
}
