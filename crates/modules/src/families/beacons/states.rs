//! The `beacon` states.

use brine_data::{Map, Result, Value, map};
use brine_state::Outcome;

use super::{as_items, check, is_on, listing, missing, switched};
use crate::fleet::automation::beacons;
use crate::fleet::automation::listing::Listing;
use crate::{Module, Plan, Reader, state};

pub(super) const MODULE: Module =
    Module { name: "beacon", functions: &[], states: &[PRESENT, ABSENT, ENABLED, DISABLED] };

/// `done` is a word such as `added`.
fn plan(listing: Listing, name: String, value: Value, save: bool, done: &'static str) -> Plan {
    let changes = map! { &name => done };
    Plan::change(format!("Beacon {name} would be {done}"), changes.clone(), move |job| {
        listing.put(job, &name, value, save)?;
        Ok(Outcome::changed(format!("Beacon {name} is {done}"), changes))
    })
}

/// The minion has the beacon `name`. The further arguments are its settings.
#[state]
fn present(
    job: &Reader,
    name: String,
    /// Keeps it in `minion.d/beacons.conf`, so that it outlasts the daemon.
    #[arg(default)]
    save: bool,
    #[arg(extra)] kwargs: Map,
) -> Result<Plan> {
    ensure(job, name, save, kwargs)
}

pub(super) fn ensure(job: &Reader, name: String, save: bool, kwargs: Map) -> Result<Plan> {
    let (listing, written) = (listing(job)?, as_items(kwargs.clone()));
    check(job, &name, &written)?;
    let done = match listing.get(&name) {
        None => "added",
        Some(old) if beacons::settings(&old).ok() != Some(kwargs) => "modified",
        Some(_) if save && listing.to_save().contains_key(&name) => "saved",
        Some(_) => return Ok(Plan::unchanged(format!("Beacon {name} is as it should be"))),
    };
    Ok(plan(listing, name, written, save, done))
}

/// The minion has no beacon `name`.
#[state(lenient)]
fn absent(
    job: &Reader,
    name: String,
    /// Notes that in `minion.d/beacons.conf`, so that it outlasts the daemon.
    #[arg(default)]
    save: bool,
) -> Result<Plan> {
    let listing = listing(job)?;
    if listing.get(&name).is_none() && !(save && listing.to_save().contains_key(&name)) {
        return Ok(Plan::unchanged(missing(&name)));
    }
    Ok(plan(listing, name, Value::Null, save, "removed"))
}

/// The beacon `name` is enabled, if there is one.
#[state(lenient)]
fn enabled(job: &Reader, name: String) -> Result<Plan> {
    switch(job, name, true)
}

/// The beacon `name` is disabled, if there is one.
#[state(lenient)]
fn disabled(job: &Reader, name: String) -> Result<Plan> {
    switch(job, name, false)
}

fn switch(job: &Reader, name: String, on: bool) -> Result<Plan> {
    let (listing, done) = (listing(job)?, if on { "enabled" } else { "disabled" });
    Ok(match listing.get(&name) {
        None => Plan::unchanged(missing(&name)),
        Some(written) if is_on(&written)? == on => Plan::unchanged(format!("Beacon {name} is {done} already")),
        Some(written) => plan(listing, name, switched(&written, on)?, false, done),
    })
}
