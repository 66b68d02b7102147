//! The `service` states.

use std::time::Duration;

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::services::{Action, Init, Status, systemd};

use super::{Service, mask_of, set_masked, status};
use crate::families::beacons::WithBeacon;
use crate::families::cmd::cannot_look;
use crate::{Plan, Reader, Writer, state};

const OFFLINE: &str = "systemd is not running, so there is nothing to do";

#[derive(Arguments)]
struct Wanted {
    #[arg(flatten)]
    service: Service,
    /// Whether the service is to start at boot. By default that is left as it is.
    enable: Option<bool>,
    /// For init scripts: a regular expression that finds the service's process.
    sig: Option<String>,
    /// Seconds to wait after starting or stopping the service.
    init_delay: Option<Duration>,
    /// On a watched change, reloads the service instead of restarting it.
    #[arg(default)]
    reload: bool,
    /// With `reload`, restarts a service that cannot be reloaded.
    #[arg(default)]
    force: bool,
    /// On a watched change, stops and starts an init script instead of asking it to restart.
    #[arg(default)]
    full_restart: bool,
    /// Refused, as a slip for `enable`.
    enabled: Option<Value>,
    #[arg(flatten)]
    _beacon: WithBeacon,
    _wait: NoEffect,
}

/// Starts a service, and restarts or reloads it when a watched state has changed.
#[state(lenient, on_watch = restart)]
fn running(_job: &Reader, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    let Some(status) = wanted.status()? else { return Ok(Plan::unchanged(OFFLINE)) };
    let name = &wanted.service.name;
    if !status.available {
        return Ok(not_yet_there(name, "started"));
    }
    if status.running && wanted.service.masks_to_lift()?.is_empty() {
        return Ok(at_boot(wanted.service, status, wanted.enable, "is running"));
    }
    wanted.may_start(status)?;
    let verb = if status.running { "unmasked" } else { "started" };
    Ok(Plan::change(format!("Service {name} would be {verb}"), Map::new(), move |job| {
        wanted.switch(job, Action::Start)
    }))
}

/// Stops a service. One that does not exist counts as stopped.
#[state(lenient, on_watch = dead)]
fn dead(job: &Reader, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    let Some(status) = wanted.status()? else { return Ok(Plan::unchanged(OFFLINE)) };
    let name = &wanted.service.name;
    if !status.available {
        return Ok(absent(job, name, "stopped"));
    }
    if !status.running {
        return Ok(at_boot(wanted.service, status, wanted.enable, "is stopped"));
    }
    Ok(Plan::change(format!("Service {name} would be stopped"), Map::new(), move |job| {
        wanted.switch(job, Action::Stop)
    }))
}

/// Has a service start at boot, and leaves it running or stopped as it is.
#[state(lenient)]
fn enabled(job: &Reader, #[arg(flatten)] service: Service) -> Result<Plan> {
    service.check()?;
    let status = match service.place.status(&service.name) {
        Ok(status) => status,
        Err(cause) => return cannot_look(job, None, cause),
    };
    Ok(match status.available {
        true => at_boot(service, status, Some(true), "is enabled"),
        false => not_yet_there(&service.name, "enabled"),
    })
}

/// Keeps a service from starting at boot, and leaves it running or stopped as it is.
#[state(lenient)]
fn disabled(job: &Reader, #[arg(flatten)] service: Service) -> Result<Plan> {
    service.check()?;
    let status = match service.place.status(&service.name) {
        Ok(status) => status,
        Err(cause) => return cannot_look(job, None, cause),
    };
    Ok(match status.available {
        true => at_boot(service, status, Some(false), "is disabled"),
        false => absent(job, &service.name, "disabled"),
    })
}

/// systemd: makes it impossible to start a service.
#[state]
fn masked(
    _job: &Reader,
    name: String,
    /// Only until the next boot.
    #[arg(default)]
    runtime: bool,
) -> Result<Plan> {
    masking(name, runtime, true)
}

/// systemd: lifts a permanent mask, or with `runtime` one that lasts until the next boot.
#[state]
fn unmasked(_job: &Reader, name: String, #[arg(default)] runtime: bool) -> Result<Plan> {
    masking(name, runtime, false)
}

fn restart(_job: &Reader, wanted: Wanted) -> Result<Plan> {
    let Some(status) = wanted.status()? else { return Ok(Plan::unchanged(OFFLINE)) };
    wanted.may_start(status)?;
    let (action, done) = match wanted {
        _ if !status.running => (Action::Start, "started"),
        Wanted { reload: true, force: true, .. } => (Action::ForceReload, "reloaded"),
        Wanted { reload: true, .. } => (Action::Reload, "reloaded"),
        Wanted { full_restart: true, .. } => (Action::FullRestart, "restarted"),
        _ => (Action::Restart, "restarted"),
    };
    let name = wanted.service.name.clone();
    Ok(Plan::change(format!("Service {name} would be {done}"), Map::new(), move |job| {
        wanted.service.perform(job, action)?;
        wanted.pause();
        Ok(Outcome::changed(format!("Service {name} was {done}"), map! { &name => true }))
    }))
}

impl Wanted {
    /// `None` where nothing can run.
    fn status(&self) -> Result<Option<Status>> {
        if self.enabled.is_some() {
            return Err(error!("a service has no argument 'enabled'").with_hint("did you mean 'enable'?"));
        }
        self.service.check()?;
        if self.service.place.image().is_some() {
            return Err(error!("nothing runs below a 'root'").with_hint("use service.enabled or service.disabled"));
        }
        let online = Init::detect() != Init::SystemdOffline;
        online.then(|| status(&self.service.name, self.sig.as_deref())).transpose()
    }

    /// Windows starts no service that is disabled, so to start one changes what someone has chosen.
    fn may_start(&self, status: Status) -> Result<()> {
        let is_barred = Init::detect() == Init::Windows && status.available && !status.enabled && !status.on_demand;
        if is_barred && !status.running && self.enable.is_none() {
            let error = error!("the service {} is disabled, and so cannot be started", self.service.name);
            return Err(error.with_hint("set enable: True"));
        }
        Ok(())
    }

    /// Starts or stops the service, and then sets what it does at boot.
    fn switch(&self, job: &Writer, action: Action) -> Result<Outcome> {
        let (name, starting) = (&self.service.name, action == Action::Start);
        self.service.perform(job, action)?;
        self.pause();
        let status = status(name, self.sig.as_deref())?;
        let only_queued = self.service.only_queues(action) && Init::detect() == Init::Systemd;
        if status.running != starting && !only_queued {
            let cause = if Init::detect() == Init::Systemd { systemd::last_words(name) } else { String::new() };
            bail!("Service {name} is {} running{cause}", if starting { "not" } else { "still" });
        }
        let mut outcome = Outcome::changed(
            format!("Service {name} was {}", if starting { "started" } else { "stopped" }),
            map! { name => starting },
        );
        if let Some(enable) = boot_change(status, self.enable) {
            match set_enabled(job, &self.service, enable) {
                Ok(done) => {
                    outcome.comment += &format!(" and {done}");
                    outcome.changes.insert(name, true);
                }
                Err(cause) => return Ok(Outcome::failed(cause).with_changes(outcome.changes)),
            }
        }
        Ok(outcome)
    }

    fn pause(&self) {
        std::thread::sleep(self.init_delay.unwrap_or_default());
    }
}

/// The plan for a service that runs or rests as wanted, as `is` says.
fn at_boot(service: Service, status: Status, enable: Option<bool>, is: &str) -> Plan {
    let name = service.name.clone();
    let Some(enable) = boot_change(status, enable) else { return Plan::unchanged(format!("Service {name} {is}")) };
    Plan::change(format!("Service {name} would be {}", boot_word(enable)), Map::new(), move |job| {
        let done = set_enabled(job, &service, enable)?;
        let changed = service.place.status(&name)?.enabled == enable;
        Ok(match changed {
            true => Outcome::changed(format!("Service {name} was {done}"), map! { &name => true }),
            false => Outcome::unchanged(format!("Service {name} is of a kind that cannot be {done}")),
        })
    })
}

fn boot_change(status: Status, enable: Option<bool>) -> Option<bool> {
    enable.filter(|enable| (*enable != status.enabled || status.on_demand) && !status.is_static)
}

fn set_enabled(job: &Writer, service: &Service, enable: bool) -> Result<&'static str> {
    service.perform(job, if enable { Action::Enable } else { Action::Disable })?;
    Ok(boot_word(enable))
}

fn boot_word(enable: bool) -> &'static str {
    if enable { "enabled" } else { "disabled" }
}

/// In a dry run an earlier state may have been about to bring the service, as a file or a package.
fn not_yet_there(name: &str, done: &str) -> Plan {
    let failure = error!("there is no service {name}");
    Plan::change(format!("Service {name} does not exist yet; if it did, it would be {done}"), Map::new(), |_| {
        Err(failure)
    })
}

fn absent(job: &Reader, name: &str, done: &str) -> Plan {
    let comment = format!("There is no service {name}");
    if !job.host().foresees(&Foreseen::Anything) {
        return Plan::unchanged(comment);
    }
    let planned = format!("Service {name} does not exist yet; if it did, it would be {done}");
    Plan::change(planned, Map::new(), |_| Ok(Outcome::unchanged(comment)))
}

fn masking(name: String, runtime: bool, masked: bool) -> Result<Plan> {
    let done = if masked { "masked" } else { "unmasked" };
    if systemd::is_masked(&name, mask_of(runtime))? == masked {
        return Ok(Plan::unchanged(format!("Service {name} is already {done}")));
    }
    let key = if runtime { "runtime masked" } else { "masked" };
    let changes = map! { key => map! { "old" => !masked, "new" => masked } };
    Ok(Plan::change(format!("Service {name} would be {done}"), changes.clone(), move |job| {
        set_masked(job, &name, mask_of(runtime), masked)?;
        Ok(Outcome::changed(format!("Service {name} was {done}"), changes))
    }))
}
