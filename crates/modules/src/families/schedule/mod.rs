//! `schedule`: jobs that the minion's daemon starts at set times.

mod editing;
mod running;
mod states;

use brine_config::Section;
use brine_data::{Error, Map, Result, Value, bail, map};

use crate::fleet::automation::listing::{Listing, as_yaml};
use crate::fleet::automation::schedule::{self, Entry, SHARED_KEYS};
use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[
    Module { name: "schedule", functions: &[LIST, IS_ENABLED, BUILD_SCHEDULE_ITEM], states: &[] },
    editing::MODULE,
    running::MODULE,
    states::MODULE,
];

fn listing(job: &Reader, offline: bool) -> Result<Listing> {
    Listing::read(job, Section::Schedule, offline)
}

/// An entry as it is listed and compared.
fn shown(value: Value) -> Value {
    let Value::Map(mut fields) = value else { return value };
    fields.retain(|key, value| !value.is_null() && !key.to_string().starts_with('_') && key.as_str() != Some("run"));
    fields.entry("enabled").or_insert(true.into());
    fields.into()
}

fn find(listing: &Listing, name: &str) -> Option<Value> {
    listing.get(name).filter(|_| !SHARED_KEYS.contains(&name)).map(shown)
}

fn is_on(entry: &Value) -> bool {
    entry.get("enabled").is_none_or(|enabled| brine_data::FromValue::from_value(enabled.clone()).unwrap_or(true))
}

fn missing(name: &str) -> String {
    format!("The schedule has no job {name}.")
}

/// The entry for a function's or a state's arguments. It fails if the daemon could not run it.
fn build(job: &Reader, whens: &Map, name: &str, options: Map) -> Result<Value> {
    if name.is_empty() || name.starts_with("__") || SHARED_KEYS.contains(&name) {
        bail!("a scheduled job cannot have the name '{name}'");
    }
    let mut fields = map! { "name" => name, "enabled" => true, "maxrunning" => 1, "jid_include" => true };
    for (key, value) in options.into_iter().filter(|(_, value)| !value.is_null()) {
        match key.as_str() {
            Some("job_args") if value.as_list().is_none() => bail!("job_args must be a list, found {}", value.kind()),
            Some("job_args") => fields.insert("args", value),
            Some("job_kwargs") => fields.insert("kwargs", value),
            _ => fields.insert(key, value),
        };
    }
    Entry::read(name, fields.clone(), whens, &|warning: Error| job.warn(warning))?;
    Ok(shown(fields.into()))
}

/// The scheduled jobs, by name. A broken one draws a warning.
#[function]
fn list(
    job: &Reader,
    _show_all: brine_data::args::NoEffect,
    #[arg(default = true)] show_disabled: bool,
    /// `opts` or `pillar`, for only the jobs from there.
    #[arg(rename = "where")]
    source: Option<String>,
    /// Gives YAML text instead of a mapping.
    #[arg(default = true)]
    return_yaml: bool,
    /// Reads only the configuration files.
    #[arg(default)]
    offline: bool,
) -> Result<Value> {
    let listing = listing(job, offline)?;
    let (all, mut jobs) = (listing.all(), Map::new());
    listing.report(job, schedule::read(&all, &listing.whens).1);
    for entry in all {
        let wanted = match source.as_deref() {
            Some("pillar") => listing.is_from_pillar(&entry.name),
            Some("opts") => !listing.is_from_pillar(&entry.name),
            Some(other) => bail!("'where' must be opts or pillar, not '{other}'"),
            None => true,
        };
        let mut value = if SHARED_KEYS.contains(&entry.name.as_str()) { entry.value } else { shown(entry.value) };
        if let Some(fields) = value.as_map_mut().filter(|fields| return_yaml && fields.contains_key("enabled")) {
            fields.insert("saved", listing.is_saved(&entry.name));
        }
        if wanted && (show_disabled || is_on(&value)) {
            jobs.insert(entry.name, value);
        }
    }
    if return_yaml { as_yaml("schedule", jobs) } else { Ok(jobs.into()) }
}

/// Whether the schedule as a whole is enabled. With a name it gives that job's entry, or an empty mapping.
#[function]
fn is_enabled(job: &Reader, name: Option<String>) -> Result<Value> {
    let listing = listing(job, false)?;
    Ok(match name {
        Some(name) => find(&listing, &name).unwrap_or_else(|| Map::new().into()),
        None => listing.get("enabled").unwrap_or(true.into()),
    })
}

/// The entry that `schedule.add` would make of these arguments.
#[function]
fn build_schedule_item(job: &Reader, name: String, #[arg(extra)] kwargs: Map) -> Result<Value> {
    let built = build(job, &listing(job, false)?.whens, &name, kwargs);
    Ok(built.unwrap_or_else(|error| editing::refusal(error).into()))
}
