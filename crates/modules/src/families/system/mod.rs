//! `system`: restarting and stopping the host, and reading its clock.

use std::path::Path;

use brine_data::{Context, Result, Value, bail, error};
use brine_system::facts::platform;
use brine_system::process::{Command, operand};
use brine_system::{fs, settings};
use jiff::ZonedDateTime;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};

use super::cmd::split_words;
use crate::{Module, Writer, function};

#[rustfmt::skip]
pub(crate) const MODULES: &[Module] = &[Module {
    name: "system",
    functions: &[
        REBOOT, SHUTDOWN, HALT, POWEROFF, INIT, GET_SYSTEM_TIME, GET_SYSTEM_DATE, GET_SYSTEM_DATE_TIME, GET_COMPUTER_NAME,
        GET_COMPUTER_DESC, SET_COMPUTER_NAME,
    ],
    states: &[],
}];

/// Restarts the host.
#[function]
fn reboot(
    job: &Writer,
    /// In so many minutes, or at a time such as `'23:30'`. By default at once.
    at_time: Option<String>,
) -> Result<String> {
    run(job, Command::new("shutdown").args(["-r", &moment(at_time)?]))
}

/// Shuts the host down.
#[function]
fn shutdown(
    job: &Writer,
    /// In so many minutes, or at a time such as `'23:30'`. By default at once.
    at_time: Option<String>,
) -> Result<String> {
    run(job, Command::new("shutdown").args(["-h", &moment(at_time)?]))
}

/// Halts the host.
#[function]
fn halt(job: &Writer) -> Result<String> {
    run(job, Command::new("halt"))
}

/// Switches the host off.
#[function]
fn poweroff(job: &Writer) -> Result<String> {
    run(job, Command::new("poweroff"))
}

/// Changes the run level.
#[function]
fn init(job: &Writer, runlevel: String) -> Result<String> {
    run(job, Command::new("init").arg(operand("run level", &runlevel)?))
}

/// The time, such as `03:04:05 PM`: local, or at an offset such as `'+0600'`.
#[function]
fn get_system_time(utc_offset: Option<String>) -> Result<String> {
    strftime(&now(utc_offset)?, "%I:%M:%S %p")
}

/// The date, such as `Mon 01/31/2000`: local, or at an offset such as `'+0600'`.
#[function]
fn get_system_date(utc_offset: Option<String>) -> Result<String> {
    strftime(&now(utc_offset)?, "%a %m/%d/%Y")
}

/// The date and time, such as `2000-01-31 15:04:05`: local, or at an offset such as `'+0600'`.
#[function]
fn get_system_date_time(utc_offset: Option<String>) -> Result<String> {
    strftime(&now(utc_offset)?, "%Y-%m-%d %H:%M:%S")
}

/// The host's name.
#[function]
fn get_computer_name() -> Result<String> {
    Ok(platform::hostname())
}

/// Renames the host now, for later boots, and in `/etc/hosts`.
#[function]
fn set_computer_name(job: &Writer, hostname: String) -> Result<bool> {
    settings::hostname::set(job.permit(), &hostname).map(|()| true)
}

/// The host's description in `/etc/machine-info`, or `False`.
#[function]
fn get_computer_desc() -> Result<Value> {
    let bytes = fs::read_if_exists(Path::new("/etc/machine-info"))?.unwrap_or_default();
    match String::from_utf8_lossy(&bytes).lines().rev().find_map(|line| line.trim().strip_prefix("PRETTY_HOSTNAME=")) {
        Some(quoted) => Ok(split_words(quoted)?.join(" ").into()),
        None => Ok(false.into()),
    }
}

/// As Python formats a time.
pub(super) fn strftime(time: &ZonedDateTime, format: &str) -> Result<String> {
    let in_microseconds: Vec<String> = format.split("%%").map(|part| part.replace("%f", "%6f")).collect();
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let formatted = BrokenDownTime::from(time).to_string_with_config(&config, in_microseconds.join("%%"));
    formatted.context(|| format!("cannot format a time as '{format}'"))
}

fn run(job: &Writer, mut command: Command) -> Result<String> {
    command.merge_stderr = true;
    Ok(command.run(job.permit())?.success()?.trim_end().to_owned())
}

/// Anything else is refused: `shutdown` would take it for its message to users, and go ahead.
fn moment(given: Option<String>) -> Result<String> {
    let given = given.filter(|given| given != "0" && given != "False").unwrap_or_else(|| "now".to_owned());
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit());
    let is_clock_time = given.split_once(':').is_some_and(|(hours, minutes)| is_number(hours) && is_number(minutes));
    if given != "now" && !is_clock_time && !is_number(given.strip_prefix('+').unwrap_or(&given)) {
        bail!("'at_time' must be a number of minutes or a time such as '23:30'");
    }
    Ok(given)
}

fn now(utc_offset: Option<String>) -> Result<ZonedDateTime> {
    let Some(given) = utc_offset else { return Ok(ZonedDateTime::now()) };
    // The command line turns an unquoted +0600 into a number, which loses its zeros.
    let hhmm = given.parse::<i16>().ok().map(i32::from).filter(|hhmm| (hhmm % 100).abs() < 60);
    let hhmm = hhmm.filter(|_| given.trim_start_matches(['+', '-']).len() == 4);
    let offset = hhmm.and_then(|hhmm| Offset::from_seconds((hhmm / 100 * 60 + hhmm % 100) * 60).ok());
    let offset = offset.ok_or_else(|| error!("'utc_offset' must be like '+0600' or '-0130', in quotes"))?;
    Ok(ZonedDateTime::now().with_time_zone(TimeZone::fixed(offset)))
}
