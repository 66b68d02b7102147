//! The beacons that `beacon: True` puts on what a state manages.

use brine_data::{Arguments, Map, Result, Value, map};

use super::states::ensure;
use crate::{Module, Plan, Reader, state};

pub(super) const FILE: Module = Module { name: "file", functions: &[], states: &[ON_FILE] };
pub(super) const SERVICE: Module = Module { name: "service", functions: &[], states: &[ON_SERVICE] };

const USUAL_INTERVAL: i64 = 60;

/// The compiler reads these, and adds a `mod_beacon` state for them.
#[derive(Arguments)]
#[allow(dead_code)]
pub(crate) struct WithBeacon {
    /// Sets a beacon on it at the end of the run, until the daemon stops.
    #[arg(default)]
    beacon: bool,
    /// The settings of that beacon.
    beacon_data: Option<Map>,
}

#[derive(Arguments)]
struct Watched {
    name: String,
    /// The function of the state that asked for the beacon.
    sfun: String,
    beacon_data: Option<Map>,
}

impl Watched {
    /// `usual` is for the one entry under `list`, which gets all of `beacon_data` that is not the beacon's own.
    fn plan(self, job: &Reader, kind: &str, list: &str, mut usual: Map) -> Result<Plan> {
        let mut settings = map! { "beacon_module" => kind, "interval" => USUAL_INTERVAL };
        for (key, value) in self.beacon_data.unwrap_or_default() {
            match key.as_str() {
                Some("interval" | "coalesce" | "disable_during_state_run") => settings.insert(key, value),
                _ => usual.insert(key, value),
            };
        }
        settings.insert(list, map! { &self.name => Value::from(usual) });
        ensure(job, format!("beacon_{kind}_{}", self.name), false, settings)
    }
}

/// What `beacon: True` on `file.managed` or `file.directory` adds to the run: an `inotify` beacon.
#[state(name = "mod_beacon")]
fn on_file(job: &Reader, #[arg(flatten)] watched: Watched) -> Result<Plan> {
    let is_folder = watched.sfun == "directory";
    let usual = if is_folder {
        map! { "auto_add" => true, "recurse" => true }
    } else {
        Map::new()
    };
    watched.plan(job, "inotify", "files", usual)
}

/// What `beacon: True` on `service.running` or `service.dead` adds to the run: a `service` beacon.
#[state(name = "mod_beacon")]
fn on_service(job: &Reader, #[arg(flatten)] watched: Watched) -> Result<Plan> {
    watched.plan(job, "service", "services", map! { "onchangeonly" => true, "emitatstartup" => false })
}
