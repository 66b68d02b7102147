//! Running the beacons, a task for each. Whatever looks at the host does so on another thread, since a hung file
//! system must not stop the daemon.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use brine_data::{Context, FromValue, Map, Result, Value, msgpack};
use brine_engine::fleet::automation::beacons::{self, Beacon, Gauge, Sensor, Sighting};
use brine_engine::fleet::automation::{Listed, Problem};
use brine_system::daemon::steady_time;
use brine_wire::bus_frames::tidy_tag;
use brine_wire::message::Question;
use tokio::task::{AbortHandle, spawn_blocking, spawn_local};
use tokio::time::{Instant, sleep, timeout};

use super::courier::Parcel;
use super::files::{Files, StateLock};
use crate::daemon::Agent;

const USUAL_INTERVAL: Duration = Duration::from_secs(1);
/// Lets a program finish writing a file before anyone reacts to it.
const SETTLING: Duration = Duration::from_millis(100);
/// A file that is written without end must not keep the daemon busy.
const PAUSE_BETWEEN_READS: Duration = Duration::from_millis(10);
const MOST_UNTOLD: usize = 4096;

/// Each running beacon by name, as it was written.
#[derive(Default)]
pub struct Beacons(RefCell<HashMap<String, (Value, AbortHandle)>>);

/// What all kinds of beacon have.
struct Terms {
    name: String,
    interval: Option<Duration>,
    run_once: bool,
}

impl Agent {
    /// A beacon that has not changed carries on.
    pub(super) fn plan_beacons(self: &Rc<Self>, listed: &[Listed]) -> Vec<Problem> {
        let (wanted, problems) = beacons::read(listed);
        let (mut earlier, mut running) = (self.automation.beacons.0.take(), HashMap::new());
        for beacon in wanted.into_iter().filter(|beacon| beacon.enabled) {
            let (name, written) = (beacon.name.clone(), beacon.written.clone());
            let unchanged = earlier.get(&name).is_some_and(|(before, _)| *before == written);
            let kept = if unchanged { earlier.remove(&name) } else { None };
            running.insert(
                name,
                kept.unwrap_or_else(|| (written, spawn_local(self.clone().shine(beacon)).abort_handle())),
            );
        }
        earlier.values().for_each(|(_, task)| task.abort());
        self.automation.beacons.0.replace(running);
        problems
    }

    async fn shine(self: Rc<Self>, beacon: Beacon) {
        let Beacon { name, interval, run_once, disable_during_state_run, sensor, .. } = beacon;
        let (terms, lock) =
            (Terms { name, interval, run_once }, disable_during_state_run.then(|| StateLock::of(&self.config())));
        let ended = match sensor {
            Sensor::Polled(gauge) => self.poll(&terms, gauge, lock).await,
            Sensor::Files { paths, coalesce } => {
                async { self.watch(&terms, Files::new(paths, lock)?, coalesce).await }.await
            }
        };
        ended.unwrap_or_else(|error| tracing::error!("the beacon '{}' has stopped: {error}", terms.name));
    }

    async fn poll(&self, terms: &Terms, mut gauge: Box<dyn Gauge>, lock: Option<StateLock>) -> Result<()> {
        let mut last_error = None;
        loop {
            if !lock.as_ref().is_some_and(StateLock::is_held) {
                let read;
                (read, gauge) = aside(move || (gauge.read(steady_time()), gauge)).await?;
                match read {
                    Ok(sightings) => sightings.into_iter().for_each(|sighting| self.tell(&terms.name, sighting, true)),
                    Err(error) if last_error.replace(error.clone()).as_ref() != Some(&error) => {
                        tracing::error!("the beacon '{}': {error}", terms.name);
                    }
                    Err(_) => {}
                }
                if terms.run_once {
                    return Ok(());
                }
            }
            sleep(terms.interval.unwrap_or(USUAL_INTERVAL)).await;
        }
    }

    /// Changes are read as they come, so that a file that was replaced is watched again at once. They are told in
    /// batches.
    async fn watch(&self, terms: &Terms, mut files: Files, coalesce: bool) -> Result<()> {
        let news = files.news().context(|| "cannot wait for changes")?;
        let interval = terms.interval.unwrap_or(if coalesce { USUAL_INTERVAL } else { Duration::ZERO });
        let (mut untold, mut known, mut lost) = (Vec::new(), HashSet::new(), 0);
        let mut next_batch = Instant::now();
        loop {
            let seen;
            (seen, files) = aside(move || (files.collect(), files)).await?;
            if untold.is_empty() {
                next_batch = next_batch.max(Instant::now() + SETTLING);
            }
            for sighting in seen? {
                if untold.len() >= MOST_UNTOLD {
                    lost += 1;
                } else if !coalesce || known.insert(sighting.clone()) {
                    untold.push(sighting);
                }
            }
            if !untold.is_empty() && (Instant::now() >= next_batch || untold.len() >= MOST_UNTOLD && interval.is_zero())
            {
                std::mem::take(&mut untold).into_iter().for_each(|sighting| self.tell(&terms.name, sighting, false));
                if lost > 0 {
                    tracing::warn!("the beacon '{}' has left out {lost} of too many changes", terms.name);
                }
                (known, lost, next_batch) = (HashSet::new(), 0, Instant::now() + interval);
                if terms.run_once {
                    return Ok(());
                }
            }
            sleep(PAUSE_BETWEEN_READS).await;
            let until_batch = (!untold.is_empty()).then(|| next_batch.saturating_duration_since(Instant::now()));
            let pause = until_batch.into_iter().chain(files.pause()).min().unwrap_or(Duration::MAX);
            if let Ok(ready) = timeout(pause, news.arrived()).await {
                ready.context(|| "cannot wait for changes")?;
            }
        }
    }

    fn tell(&self, name: &str, Sighting { subject, data }: Sighting, is_reading: bool) {
        let config = self.config();
        let tag = tidy_tag(&format!("salt/beacon/{}/{name}/{subject}", config.id()));
        let reading_of = is_reading.then(|| format!("{tag} {:?}", data.get("mount")));
        let told = Map::from_value(data).and_then(|mut data| {
            data.insert("id", config.id());
            let (question, body) = (Question::FlatEvent { tag: tag.clone() }, msgpack::encode(&data)?.into());
            self.post(Parcel { question, body, reading_of });
            self.bus.fire(&tag, data)
        });
        told.unwrap_or_else(|error| tracing::warn!("the beacon '{name}': {error}"));
    }
}

async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    spawn_blocking(work).await.context(|| "brine has a bug")
}
