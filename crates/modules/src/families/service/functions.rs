//! The `service` functions.

use brine_data::args::Unsupported;
use brine_data::{Map, Result, Value, error, glob};
use brine_system::WINDOWS;
use brine_system::services::{Action, Init, Selection, systemd};

use super::{Place, Service, mask_of};
use crate::{Writer, function};

/// Starts a service. Like every action, it first has systemd read a unit file that has changed.
#[function]
fn start(job: &Writer, #[arg(flatten)] service: Service) -> Result<bool> {
    service.perform(job, Action::Start).map(|()| true)
}

/// Stops a service, and says whether that worked.
#[function]
fn stop(job: &Writer, #[arg(flatten)] service: Service) -> Result<bool> {
    let outcome = service.perform(job, Action::Stop);
    Ok(outcome.map_err(|cause| job.warn(cause)).is_ok())
}

/// Restarts a service.
#[function]
fn restart(job: &Writer, #[arg(flatten)] service: Service) -> Result<bool> {
    service.perform(job, Action::Restart).map(|()| true)
}

/// Has a service read its configuration again.
#[function]
fn reload(job: &Writer, #[arg(flatten)] service: Service) -> Result<bool> {
    service.perform(job, Action::Reload).map(|()| true)
}

/// Reloads a service if it knows how, and otherwise restarts it.
#[function]
fn force_reload(job: &Writer, #[arg(flatten)] service: Service) -> Result<bool> {
    service.perform(job, Action::ForceReload).map(|()| true)
}

/// Has a service start at boot.
#[function(lenient)]
fn enable(
    job: &Writer,
    #[arg(flatten)] service: Service,
    /// Windows: `auto`, which is the default, `manual` or `disabled`.
    start_type: Option<String>,
    /// Windows: starts it a while after the other services.
    start_delayed: Option<bool>,
) -> Result<bool> {
    if WINDOWS {
        service.check()?;
        return super::windows::enable(job, &service.name, start_type, start_delayed == Some(true)).map(|()| true);
    }
    if start_type.is_some() || start_delayed.is_some() {
        job.warn(error!("start_type and start_delayed have an effect only on Windows"));
    }
    service.perform(job, Action::Enable).map(|()| true)
}

/// Keeps a service from starting at boot, and says whether that worked.
#[function(lenient)]
fn disable(job: &Writer, #[arg(flatten)] service: Service) -> Result<bool> {
    let outcome = service.perform(job, Action::Disable);
    Ok(outcome.map_err(|cause| job.warn(cause)).is_ok())
}

/// Whether a service is running. For a pattern, a mapping.
#[function]
fn status(
    name: String,
    /// For init scripts: a regular expression that finds the service's process.
    sig: Option<String>,
) -> Result<Value> {
    let running = |name: &str| super::status(name, sig.as_deref()).map(|status| status.running);
    if !glob::is_pattern(&name) {
        return running(&name).map(Value::from);
    }
    let matching = list(Selection::All)?.into_iter().filter(|known| glob::matches(&name, known));
    matching.map(|name| Ok((name.clone(), running(&name)?))).collect::<Result<Map>>().map(Value::from)
}

/// Whether there is a service of this name.
#[function]
fn available(name: String) -> Result<bool> {
    Ok(super::status(&name, None)?.available)
}

/// Whether there is no service of this name.
#[function]
fn missing(name: String) -> Result<bool> {
    Ok(!available(name)?)
}

/// Whether a service starts at boot.
#[function(lenient)]
fn enabled(name: String, #[arg(flatten)] place: Place) -> Result<bool> {
    Ok(place.status(&name)?.enabled)
}

/// Whether a service does not start at boot.
#[function]
fn disabled(name: String, #[arg(flatten)] place: Place) -> Result<bool> {
    Ok(!place.status(&name)?.enabled)
}

/// The names of all services.
#[function]
fn get_all(#[arg(flatten)] place: Place) -> Result<Vec<String>> {
    list_in(&place, Selection::All)
}

/// The names of the services that are running.
#[function]
fn get_running() -> Result<Vec<String>> {
    list(Selection::Running)
}

/// The names of the services that start at boot.
#[function]
fn get_enabled(#[arg(flatten)] place: Place) -> Result<Vec<String>> {
    list_in(&place, Selection::Enabled)
}

/// The names of the services that could start at boot and do not.
#[function]
fn get_disabled(#[arg(flatten)] place: Place) -> Result<Vec<String>> {
    list_in(&place, Selection::Disabled)
}

/// The names of the units that only other units start.
#[function]
fn get_static(#[arg(flatten)] place: Place) -> Result<Vec<String>> {
    list_in(&place, Selection::Static)
}

/// systemd: makes it impossible to start a service.
#[function]
fn mask(
    job: &Writer,
    name: String,
    /// Only until the next boot.
    #[arg(default)]
    runtime: bool,
    #[arg(flatten)] place: Place,
) -> Result<bool> {
    place.set_masked(job, &name, mask_of(runtime), true).map(|()| true)
}

/// systemd: lifts a permanent mask, or with `runtime` one that lasts until the next boot.
#[function]
fn unmask(job: &Writer, name: String, #[arg(default)] runtime: bool, #[arg(flatten)] place: Place) -> Result<bool> {
    if place.is_masked(&name, mask_of(runtime))? {
        place.set_masked(job, &name, mask_of(runtime), false)?;
    }
    Ok(true)
}

/// systemd: whether a service is masked permanently, or with `runtime` until the next boot.
#[function]
fn masked(name: String, #[arg(default)] runtime: bool, #[arg(flatten)] place: Place) -> Result<bool> {
    place.is_masked(&name, mask_of(runtime))
}

/// systemd: the properties of a unit.
#[function]
fn show(name: String, _root: Unsupported) -> Result<Map> {
    systemd::show(&name)
}

/// Whether systemd is installed and not running, as while an image is built.
#[function]
fn offline() -> Result<bool> {
    Ok(Init::detect() == Init::SystemdOffline)
}

/// systemd: reads all unit files again.
#[function]
fn systemctl_reload(job: &Writer) -> Result<bool> {
    systemd::reload_units(job.permit()).map(|()| true)
}

fn list(selection: Selection) -> Result<Vec<String>> {
    Ok(Init::detect().list(selection)?.into_iter().collect())
}

fn list_in(place: &Place, selection: Selection) -> Result<Vec<String>> {
    place.check()?;
    place.image().map_or_else(|| list(selection), |image| Ok(image.list(selection)?.into_iter().collect()))
}
