//! Looking at the jobs that are running on this minion, and stopping them.

use brine_data::{Map, Result, glob};
use brine_system::daemon::{KILL, TERMINATE};

use crate::{Module, Reader, RunningJob, Writer, function};

pub(super) const MODULE: Module = Module {
    name: "saltutil",
    functions: &[RUNNING, IS_RUNNING, FIND_JOB, SIGNAL_JOB, TERM_JOB, KILL_JOB, TERM_ALL_JOBS, KILL_ALL_JOBS],
    states: &[],
};

/// Lists the other jobs that are running.
#[function]
fn running(job: &Reader) -> Result<Vec<Map>> {
    Ok(job.fleet().running_jobs()?.into_iter().map(describe).collect())
}

/// Lists the running jobs whose function matches the glob `fun`.
#[function]
fn is_running(job: &Reader, fun: String) -> Result<Vec<Map>> {
    let fits = |fields: &Map| fields.get("fun").is_some_and(|name| glob::matches(&fun, &name.to_string()));
    Ok(running(job)?.into_iter().filter(fits).collect())
}

/// Describes a job if it is running, and gives an empty mapping if not.
#[function]
fn find_job(job: &Reader, jid: String) -> Result<Map> {
    Ok(find(job, &jid)?.map(describe).unwrap_or_default())
}

/// Sends the signal with the number `sig` to a job and every process that it has started. Gives empty text if the
/// job is not running.
#[function]
fn signal_job(job: &Writer, jid: String, sig: i32) -> Result<String> {
    find(job, &jid)?.map_or(Ok(String::new()), |other| signal(job, &other, sig))
}

/// Sends SIGTERM to a job and every process that it has started.
#[function]
fn term_job(job: &Writer, jid: String) -> Result<String> {
    signal_job(job, jid, TERMINATE)
}

/// Sends SIGKILL to a job and every process that it has started.
#[function]
fn kill_job(job: &Writer, jid: String) -> Result<String> {
    signal_job(job, jid, KILL)
}

/// `saltutil.term_job` for every other job.
#[function]
fn term_all_jobs(job: &Writer) -> Result<Vec<String>> {
    job.fleet().running_jobs()?.iter().map(|other| signal(job, other, TERMINATE)).collect()
}

/// `saltutil.kill_job` for every other job.
#[function]
fn kill_all_jobs(job: &Writer) -> Result<Vec<String>> {
    job.fleet().running_jobs()?.iter().map(|other| signal(job, other, KILL)).collect()
}

fn find(job: &Reader, jid: &str) -> Result<Option<RunningJob>> {
    Ok(job.fleet().running_jobs()?.into_iter().find(|other| other.jid == jid))
}

fn describe(RunningJob { pid, mut fields, .. }: RunningJob) -> Map {
    fields.insert("pid", pid);
    fields
}

fn signal(job: &Writer, other: &RunningJob, number: i32) -> Result<String> {
    let sent = job.fleet().signal_job(other, number)?;
    Ok(if sent { format!("Signal {number} sent to job {} at pid {}", other.jid, other.pid) } else { String::new() })
}
