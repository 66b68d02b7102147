//! Beacons, read from Salt's keys.

mod files;
mod gauges;
mod service;

use std::time::Duration;

use brine_data::{Arguments, Error, FromValue, Map, Result, Value, bail, error};

pub use self::files::WatchedPath;
use super::entries::{options, read_each};
use super::{Listed, Problem};

pub(crate) const AVAILABLE: [&str; 5] = ["diskusage", "inotify", "load", "memusage", "service"];

pub struct Beacon {
    pub name: String,
    /// As it was written.
    pub written: Value,
    pub enabled: bool,
    pub interval: Option<Duration>,
    pub run_once: bool,
    pub disable_during_state_run: bool,
    pub sensor: Sensor,
}

pub enum Sensor {
    Files { paths: Vec<WatchedPath>, coalesce: bool },
    Polled(Box<dyn Gauge>),
}

pub trait Gauge: Send {
    /// It may block. `now` is on the steady clock.
    fn read(&mut self, now: Duration) -> Result<Vec<Sighting>>;
}

/// One event of a beacon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sighting {
    /// The end of the tag.
    pub subject: String,
    /// A mapping.
    pub data: Value,
}

#[derive(Arguments)]
struct Common {
    beacon_module: Option<String>,
    #[arg(default = true)]
    enabled: bool,
    interval: Option<Duration>,
    #[arg(default)]
    run_once: bool,
    #[arg(default)]
    disable_during_state_run: bool,
    #[arg(extra)]
    own: Map,
}

pub fn read(listed: &[Listed]) -> (Vec<Beacon>, Vec<Problem>) {
    let switch = listed.iter().find(|entry| entry.name == "enabled");
    let all_enabled = switch.is_none_or(|switch| bool::from_value(switch.value.clone()).unwrap_or(true));
    read_each("beacon", listed.iter().filter(|entry| entry.name != "enabled"), |listed, warn| {
        let beacon = Beacon::read(&listed.name, &listed.value, warn)?;
        Ok(Beacon { enabled: beacon.enabled && all_enabled, ..beacon })
    })
}

impl Beacon {
    pub(crate) fn read(name: &str, written: &Value, warn: &dyn Fn(Error)) -> Result<Beacon> {
        const SHORTEST: Duration = Duration::from_millis(100);
        const LONGEST: Duration = Duration::from_secs(366 * 86_400);
        let Common { beacon_module, enabled, interval, run_once, disable_during_state_run, own } =
            options(settings(written)?, warn)?;
        let sensor = match beacon_module.as_deref().unwrap_or(name) {
            other if brine_system::WINDOWS && other != "service" && AVAILABLE.contains(&other) => {
                return Err(brine_system::not_on_windows(format_args!("the beacon '{other}'")));
            }
            "inotify" => files::read(own, warn)?,
            "service" => Sensor::Polled(Box::new(service::Services::new(own, warn)?)),
            "load" => Sensor::Polled(Box::new(gauges::Load::new(own, warn)?)),
            "diskusage" => Sensor::Polled(Box::new(gauges::Disks::new(own)?)),
            "memusage" => Sensor::Polled(Box::new(options::<gauges::Memory>(own, warn)?)),
            other => {
                let unknown = error!("brine has no beacon '{other}'");
                return Err(unknown.with_hint(format!("the beacons are {}", AVAILABLE.join(", "))));
            }
        };
        let interval =
            interval.filter(|interval| !interval.is_zero()).map(|interval| interval.clamp(SHORTEST, LONGEST));
        let (name, written) = (name.to_owned(), written.clone());
        Ok(Beacon { name, written, enabled, interval, run_once, disable_during_state_run, sensor })
    }
}

/// A beacon is written as a list of mappings, which count as one.
pub(crate) fn settings(written: &Value) -> Result<Map> {
    match written {
        Value::Map(settings) => Ok(settings.clone()),
        Value::List(items) if items.iter().all(|item| item.as_map().is_some()) => {
            Ok(items.iter().filter_map(Value::as_map).flatten().collect())
        }
        _ => bail!("expected a list of 'key: value' items"),
    }
}

/// The settings under one file or service, which may be left out.
fn settings_of<A: brine_data::args::Arguments>(name: &Value, settings: Value, warn: &dyn Fn(Error)) -> Result<A> {
    let settings = Option::<Map>::from_value(settings).map(Option::unwrap_or_default);
    settings.and_then(|settings| options(settings, warn)).map_err(|error| error.within(name))
}
