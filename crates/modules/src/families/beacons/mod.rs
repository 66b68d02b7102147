//! `beacons`: what the minion's daemon watches and reports. A change lasts until the daemon stops, unless it is saved.

mod of_states;
mod states;

pub(crate) use of_states::WithBeacon;

use brine_config::Section;
use brine_data::args::NoEffect;
use brine_data::{Arguments, Error, FromValue, Map, Result, Value, map};

use crate::fleet::automation::beacons::{self, AVAILABLE, Beacon};
use crate::fleet::automation::listing::{Listing, answer, as_yaml};
use crate::{Module, Reader, Writer, function};

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "beacons",
        functions: &[
            LIST,
            LIST_AVAILABLE,
            ADD,
            MODIFY,
            DELETE,
            SAVE,
            ENABLE,
            DISABLE,
            ENABLE_BEACON,
            DISABLE_BEACON,
            RESET,
        ],
        states: &[],
    },
    states::MODULE,
    of_states::FILE,
    of_states::SERVICE,
];

#[derive(Arguments)]
struct Manner {
    /// Only says what would be done.
    #[arg(default)]
    test: bool,
    _timeout: NoEffect,
}

impl Manner {
    /// `done` is a word such as `added`.
    fn put(&self, job: &Writer, listing: &Listing, name: &str, value: Value, done: &str) -> Result<Map> {
        let subject = if name == "enabled" { "Every beacon".to_owned() } else { format!("Beacon {name}") };
        if self.test {
            return Ok(answer(true, format!("{subject} would be {done}.")));
        }
        listing.put(job, name, value, false).map(|()| answer(true, format!("{subject} is {done}.")))
    }
}

fn listing(job: &Reader) -> Result<Listing> {
    Listing::read(job, Section::Beacons, false)
}

fn missing(name: &str) -> String {
    format!("There is no beacon {name}.")
}

fn check(job: &Reader, name: &str, written: &Value) -> Result<()> {
    Beacon::read(name, written, &|warning: Error| job.warn(warning)).map(drop)
}

fn is_on(written: &Value) -> Result<bool> {
    beacons::settings(written)?.remove("enabled").map_or(Ok(true), bool::from_value)
}

fn switched(written: &Value, enabled: bool) -> Result<Value> {
    let mut settings = beacons::settings(written)?;
    settings.insert("enabled", enabled);
    Ok(as_items(settings))
}

fn as_items(settings: Map) -> Value {
    settings.into_iter().map(|(key, value)| map! { key => value }).collect()
}

/// The configured beacons, by name. A broken one draws a warning.
#[function]
fn list(
    job: &Reader,
    /// Gives YAML text instead of a mapping.
    #[arg(default = true)]
    return_yaml: bool,
    #[arg(default = true)] include_pillar: bool,
    #[arg(default = true)] include_opts: bool,
    _timeout: NoEffect,
) -> Result<Value> {
    let listing = listing(job)?;
    let mut all = listing.all();
    listing.report(job, beacons::read(&all).1);
    all.retain(|entry| if listing.is_from_pillar(&entry.name) { include_pillar } else { include_opts });
    let all: Map = all.into_iter().map(|entry| (entry.name, entry.value)).collect();
    if return_yaml { as_yaml("beacons", all) } else { Ok(all.into()) }
}

/// The kinds of beacon that brine has.
#[function]
fn list_available(#[arg(default = true)] return_yaml: bool, _timeout: NoEffect) -> Result<Value> {
    if return_yaml { as_yaml("beacons", AVAILABLE.to_vec()) } else { Ok(AVAILABLE.to_vec().into()) }
}

/// Starts a beacon. `beacon_data` is its list of settings.
#[function]
fn add(job: &Writer, name: String, beacon_data: Value, #[arg(flatten)] manner: Manner) -> Result<Map> {
    let listing = listing(job)?;
    match check(job, &name, &beacon_data) {
        _ if listing.get(&name).is_some() => Ok(answer(true, format!("Beacon {name} is already configured."))),
        Ok(()) => manner.put(job, &listing, &name, beacon_data, "added"),
        Err(error) => Ok(answer(false, error.to_string())),
    }
}

/// Replaces the settings of a beacon.
#[function]
fn modify(job: &Writer, name: String, beacon_data: Value, #[arg(flatten)] manner: Manner) -> Result<Map> {
    let listing = listing(job)?;
    match (listing.get(&name), check(job, &name, &beacon_data)) {
        (None, _) => Ok(answer(false, missing(&name))),
        (_, Err(error)) => Ok(answer(false, error.to_string())),
        (Some(old), _) if old == beacon_data => Ok(answer(true, format!("Beacon {name} is as it should be."))),
        (Some(old), _) => {
            let mut reply = manner.put(job, &listing, &name, beacon_data.clone(), "modified")?;
            reply.insert("changes", map! { "old" => old, "new" => beacon_data });
            Ok(reply)
        }
    }
}

/// Stops a beacon and takes it off the list.
#[function]
fn delete(job: &Writer, name: String, #[arg(flatten)] manner: Manner) -> Result<Map> {
    manner.put(job, &listing(job)?, &name, Value::Null, "deleted")
}

/// Saves the changes that functions have made in `minion.d/beacons.conf`, apart from those to the pillar's beacons.
#[function]
fn save(job: &Writer, #[arg(flatten)] manner: Manner) -> Result<Map> {
    let file = job.config().saved_file(Section::Beacons);
    if manner.test {
        return Ok(answer(true, format!("The beacons would be saved in {}.", file.display())));
    }
    listing(job)?.save(job).map(|()| answer(true, format!("The beacons are saved in {}.", file.display())))
}

/// Lets the beacons run again.
#[function]
fn enable(job: &Writer, #[arg(flatten)] manner: Manner) -> Result<Map> {
    manner.put(job, &listing(job)?, "enabled", true.into(), "enabled")
}

/// Stops all beacons.
#[function]
fn disable(job: &Writer, #[arg(flatten)] manner: Manner) -> Result<Map> {
    manner.put(job, &listing(job)?, "enabled", false.into(), "disabled")
}

/// Lets one beacon run again.
#[function]
fn enable_beacon(job: &Writer, name: String, #[arg(flatten)] manner: Manner) -> Result<Map> {
    switch(job, &name, &manner, true)
}

/// Stops one beacon.
#[function]
fn disable_beacon(job: &Writer, name: String, #[arg(flatten)] manner: Manner) -> Result<Map> {
    switch(job, &name, &manner, false)
}

fn switch(job: &Writer, name: &str, manner: &Manner, on: bool) -> Result<Map> {
    let listing = listing(job)?;
    let Some(written) = listing.get(name) else { return Ok(answer(false, missing(name))) };
    manner.put(job, &listing, name, switched(&written, on)?, if on { "enabled" } else { "disabled" })
}

/// Deletes every beacon that does not come from the pillar.
#[function]
fn reset(job: &Writer, #[arg(flatten)] manner: Manner) -> Result<Map> {
    let listing = listing(job)?;
    for entry in listing.all().iter().filter(|entry| !listing.is_from_pillar(&entry.name)) {
        manner.put(job, &listing, &entry.name, Value::Null, "deleted")?;
    }
    Ok(answer(true, if manner.test { "The beacons would be reset." } else { "The beacons are reset." }))
}
