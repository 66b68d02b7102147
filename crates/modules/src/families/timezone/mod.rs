//! `timezone`: the host's time zone and hardware clock.

use brine_data::{Map, Result, bail};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::settings::timezone;

use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "timezone",
    functions: &[GET_ZONE, GET_ZONECODE, GET_OFFSET, SET_ZONE, ZONE_COMPARE, GET_HWCLOCK, SET_HWCLOCK],
    states: &[SYSTEM],
}];

/// The name of the time zone, such as `Europe/Paris`.
#[function]
fn get_zone() -> Result<String> {
    timezone::zone()
}

/// The abbreviation in force, such as `CET`.
#[function]
fn get_zonecode() -> Result<String> {
    timezone::show_now("%Z")
}

/// The distance from UTC, such as `+0100`.
#[function]
fn get_offset() -> Result<String> {
    timezone::show_now("%z")
}

/// Sets the time zone. Services that are running may keep the old one until they restart.
#[function]
fn set_zone(job: &Writer, timezone: String) -> Result<bool> {
    timezone::set_zone(job.permit(), &timezone).map(|()| true)
}

/// Whether the host is in that time zone.
#[function]
fn zone_compare(timezone: String) -> Result<bool> {
    timezone::is_zone(&timezone)
}

/// What the hardware clock keeps: `UTC` or `localtime`.
#[function]
fn get_hwclock() -> Result<&'static str> {
    Ok(if timezone::is_clock_utc()? { "UTC" } else { "localtime" })
}

/// Makes the hardware clock keep `UTC` or `localtime`.
#[function]
fn set_hwclock(job: &Writer, clock: String) -> Result<bool> {
    let utc = match clock.to_lowercase().as_str() {
        "utc" => true,
        "localtime" => false,
        _ => bail!("the clock must be UTC or localtime"),
    };
    timezone::set_clock_utc(job.permit(), utc).map(|()| true)
}

/// Ensures that the host's time zone is `name`.
#[state]
fn system(
    job: &Reader,
    name: String,
    /// Make the hardware clock keep UTC. If false, the clock is left as it is.
    #[arg(default = true)]
    utc: bool,
) -> Result<Plan> {
    let sets_zone = match timezone::zone_file(&name) {
        Ok(_) => !timezone::is_zone(&name)?,
        Err(_) if job.host().foresees(&Foreseen::Anything) => true,
        Err(unknown) => return Err(unknown),
    };
    let sets_clock = utc && !timezone::is_clock_utc()?;
    let what = match (sets_zone, sets_clock) {
        (false, false) => return Ok(Plan::unchanged(format!("The time zone is already {name}"))),
        (true, false) => format!("the time zone to {name}"),
        (false, true) => "the hardware clock to UTC".to_owned(),
        (true, true) => format!("the time zone to {name} and the hardware clock to UTC"),
    };
    Ok(Plan::change(format!("Would set {what}"), Map::new(), move |job| {
        let mut changes = Map::new();
        if sets_zone {
            timezone::set_zone(job.permit(), &name)?;
            changes.insert("timezone", name);
        }
        if sets_clock {
            if let Err(failure) = timezone::set_clock_utc(job.permit(), true) {
                return Ok(Outcome::failed(failure).with_changes(changes));
            }
            changes.insert("utc", true);
        }
        Ok(Outcome::changed(format!("Set {what}"), changes))
    }))
}
