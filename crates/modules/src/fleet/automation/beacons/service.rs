//! The `service` beacon.

use std::path::PathBuf;
use std::time::Duration;

use brine_data::args::NoEffect;
use brine_data::{Arguments, Error, Map, Result, map};
use brine_system::services::Init;

use super::{Gauge, Sighting, options, settings_of};

pub(super) struct Services(Vec<Service>);

struct Service {
    name: String,
    settings: ServiceSettings,
    was_running: Option<bool>,
    /// When the change was seen that has not been told yet.
    changed: Option<Duration>,
}

#[derive(Arguments)]
struct Settings {
    services: Map,
}

#[derive(Arguments)]
struct ServiceSettings {
    #[arg(default)]
    onchangeonly: bool,
    #[arg(default = true)]
    emitatstartup: bool,
    #[arg(default)]
    delay: Duration,
    /// A file that the service removes when it stops in good order.
    uncleanshutdown: Option<PathBuf>,
    /// Tell only of this state.
    is_running_state: Option<bool>,
    _oncleanshutdown: NoEffect,
}

impl Services {
    pub fn new(settings: Map, warn: &dyn Fn(Error)) -> Result<Services> {
        let services = options::<Settings>(settings, warn)?.services.into_iter().map(|(name, settings)| {
            let settings = settings_of(&name, settings, warn)?;
            Ok(Service { name: name.to_string(), settings, was_running: None, changed: None })
        });
        services.collect::<Result<_>>().map(Services)
    }
}

impl Gauge for Services {
    fn read(&mut self, now: Duration) -> Result<Vec<Sighting>> {
        let init = Init::detect();
        // All are asked first, so that a failure cannot swallow a change of another.
        let states = self.0.iter().map(|service| init.status(&service.name)).collect::<Result<Vec<_>>>()?;
        let seen = self.0.iter_mut().zip(states);
        Ok(seen.filter_map(|(service, status)| service.see(status.running, now)).collect())
    }
}

impl Service {
    fn see(&mut self, running: bool, now: Duration) -> Option<Sighting> {
        let settings = &self.settings;
        if self.was_running.replace(running).map_or(settings.emitatstartup, |before| before != running) {
            self.changed = Some(now);
        }
        let is_news = self.changed.take_if(|changed| now.saturating_sub(*changed) >= settings.delay).is_some();
        if settings.onchangeonly && !is_news || settings.is_running_state == Some(!running) {
            return None;
        }
        let mut state = map! { "running" => running };
        state.extend(
            settings.uncleanshutdown.iter().filter(|_| !running).map(|file| ("uncleanshutdown", file.exists())),
        );
        let data = map! { &self.name => state, "service_name" => &self.name };
        Some(Sighting { subject: self.name.clone(), data: data.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_told_once_it_has_lasted_for_the_delay() {
        let web = map! { "onchangeonly" => true, "emitatstartup" => false, "delay" => 1, "is_running_state" => false };
        let mut services = Services::new(map! { "services" => map! { "web" => web } }, &drop).unwrap();
        let states = [false, false, true, false, true, true, false, false, false];
        let told =
            (0..).zip(states).filter(|(second, up)| services.0[0].see(*up, Duration::from_secs(*second)).is_some());
        assert_eq!(told.collect::<Vec<_>>(), [(7, false)]);
    }
}
