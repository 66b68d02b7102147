//! The functions about single runs of a scheduled job.

use brine_data::{Context, Map, Result, Value, map};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{find, is_on, listing, missing};
use crate::fleet::automation::Request;
use crate::fleet::automation::listing::{answer, need_daemon};
use crate::fleet::automation::schedule::{TIME_FORMAT, When};
use crate::{Module, Reader, Writer, function};

pub(super) const MODULE: Module = Module {
    name: "schedule",
    functions: &[RUN_JOB, SHOW_NEXT_FIRE_TIME, JOB_STATUS, SKIP_JOB, POSTPONE_JOB],
    states: &[],
};

/// Starts a job now, whatever its times.
#[function]
fn run_job(
    job: &Writer,
    name: String,
    /// Starts it even if it is disabled.
    #[arg(default)]
    force: bool,
) -> Result<Map> {
    Ok(match find(&listing(job, false)?, &name) {
        None => answer(false, missing(&name)),
        Some(entry) if !force && !is_on(&entry) => answer(true, format!("Job {name} is disabled.")),
        Some(_) => {
            need_daemon(job, Request::Run { name: name.clone() })?;
            answer(true, format!("Job {name} is started."))
        }
    })
}

/// When a job is next due, in the host's time zone.
#[function]
fn show_next_fire_time(job: &Reader, name: String) -> Result<Map> {
    let mut status = job_status(job, name.clone(), TIME_FORMAT.to_owned())?;
    if status.is_empty() {
        return Ok(answer(false, missing(&name)));
    }
    Ok(map! { "result" => true, "next_fire_time" => status.remove("_next_fire_time") })
}

/// A job's entry with `_next_fire_time`, `_last_run` and `_skip_reason`, as far as it has them.
#[function]
fn job_status(job: &Reader, name: String, #[arg(default = "%Y-%m-%dT%H:%M:%S")] time_fmt: String) -> Result<Map> {
    let Some(Value::Map(mut fields)) = find(&listing(job, false)?, &name) else { return Ok(Map::new()) };
    let status = need_daemon(job, Request::Status { name })?;
    for key in ["next_fire_time", "last_run"] {
        if let Some(time) = status.get(key).and_then(|seconds| Timestamp::from_second(seconds.as_i64()?).ok()) {
            let text = jiff::fmt::strtime::format(&time_fmt, &time.to_zoned_datetime(TimeZone::system()));
            fields.insert(format!("_{key}"), text.context(|| "time_fmt")?);
        }
    }
    fields.extend(status.get("skip_reason").filter(|reason| !reason.is_null()).map(|reason| ("_skip_reason", reason)));
    Ok(fields)
}

/// Leaves out the run at one time. The daemon forgets this when it stops.
#[function]
fn skip_job(
    job: &Writer,
    name: String,
    current_time: String,
    time_fmt: Option<String>,
    #[arg(default)] test: bool,
) -> Result<Map> {
    except(job, &name, &[("skip_explicit", current_time)], time_fmt, test)
}

/// Moves the run at one time to another. The daemon forgets this when it stops.
#[function]
fn postpone_job(
    job: &Writer,
    name: String,
    current_time: String,
    new_time: String,
    time_fmt: Option<String>,
    #[arg(default)] test: bool,
) -> Result<Map> {
    except(job, &name, &[("skip_explicit", current_time), ("run_explicit", new_time)], time_fmt, test)
}

fn except(job: &Writer, name: &str, times: &[(&str, String)], format: Option<String>, test: bool) -> Result<Map> {
    let (listing, format) = (listing(job, false)?, format.as_deref().unwrap_or(TIME_FORMAT));
    let Some(Value::Map(mut fields)) = find(&listing, name) else { return Ok(answer(false, missing(name))) };
    for (key, time) in times {
        if let Err(error) = When::formatted(time, format) {
            return Ok(answer(false, error.to_string()));
        }
        let mut exceptions = fields.get(*key).and_then(Value::as_list).unwrap_or_default().to_vec();
        exceptions.push(map! { "time" => time, "time_fmt" => format }.into());
        fields.insert(*key, exceptions);
    }
    if test {
        return Ok(answer(true, format!("The times of job {name} would be changed.")));
    }
    listing.put(job, name, fields.into(), false).map(|()| answer(true, format!("The times of job {name} are changed.")))
}
