//! The functions that change the schedule.

use brine_data::{Args, Arguments, Map, Result, Value, map};
use brine_render::Table;

use super::{build, find, listing, missing};
use crate::fleet::automation::Request;
use crate::fleet::automation::listing::{Listing, answer, need_daemon};
use crate::fleet::automation::schedule::SHARED_KEYS;
use crate::{Module, Reader, Writer, function};

pub(super) const MODULE: Module = Module {
    name: "schedule",
    functions: &[ADD, MODIFY, DELETE, PURGE, ENABLE_JOB, DISABLE_JOB, ENABLE, DISABLE, SAVE, RELOAD, COPY, MOVE_JOB],
    states: &[],
};

#[derive(Arguments)]
struct Manner {
    /// Only says what would be done.
    #[arg(default)]
    test: bool,
    /// Saves the change in `minion.d/_schedule.conf`.
    #[arg(default = true)]
    persist: bool,
    /// Leaves the pillar and the daemon's memory out of account.
    #[arg(default)]
    offline: bool,
}

impl Manner {
    /// `done` is a word such as `added`.
    fn put(&self, job: &Writer, listing: &Listing, name: &str, value: Value, done: &str) -> Result<Map> {
        if self.test {
            return Ok(reply(format!("Job {name} would be {done}."), Map::new()));
        }
        listing.put(job, name, value, self.persist)?;
        Ok(reply(format!("Job {name} is {done}."), map! { name => done }))
    }
}

fn reply(comment: impl Into<Value>, changes: Map) -> Map {
    let mut reply = answer(true, comment);
    reply.insert("changes", changes);
    reply
}

pub(super) fn refusal(cause: impl ToString) -> Map {
    map! { "result" => false, "comment" => cause.to_string(), "changes" => Map::new() }
}

pub(super) fn switched(mut entry: Value, enabled: bool) -> Value {
    entry.as_map_mut().map(|fields| fields.insert("enabled", enabled));
    entry
}

/// Adds a job. It takes the keys of an entry, with `job_args` and `job_kwargs` for the function's arguments.
#[function]
fn add(job: &Writer, name: String, #[arg(flatten)] manner: Manner, #[arg(extra)] kwargs: Map) -> Result<Map> {
    let listing = listing(job, manner.offline)?;
    match build(job, &listing.whens, &name, kwargs) {
        _ if find(&listing, &name).is_some() => Ok(refusal(format!("Job {name} already exists in the schedule."))),
        Ok(entry) => manner.put(job, &listing, &name, entry, "added"),
        Err(error) => Ok(refusal(error)),
    }
}

/// Replaces a job with one made as by `schedule.add`. Only its `function` is kept if it is left out.
#[function]
fn modify(job: &Writer, name: String, #[arg(flatten)] manner: Manner, #[arg(extra)] mut kwargs: Map) -> Result<Map> {
    let listing = listing(job, manner.offline)?;
    let Some(old) = find(&listing, &name) else { return Ok(refusal(missing(&name))) };
    kwargs.entry("function").or_insert(old.get("function").cloned().unwrap_or_default());
    match build(job, &listing.whens, &name, kwargs) {
        Ok(new) if new == old => Ok(reply(format!("Job {name} is as it should be."), Map::new())),
        Ok(new) => {
            let mut reply = manner.put(job, &listing, &name, new.clone(), "modified")?;
            reply.insert("changes", map! { name => map! { "old" => old, "new" => new } });
            Ok(reply)
        }
        Err(error) => Ok(refusal(error)),
    }
}

/// Removes a job. One from the pillar is back when its entry there changes, or the daemon restarts.
#[function]
fn delete(job: &Writer, name: String, #[arg(flatten)] manner: Manner) -> Result<Map> {
    let listing = listing(job, manner.offline)?;
    if find(&listing, &name).is_none() {
        return Ok(refusal(missing(&name)));
    }
    manner.put(job, &listing, &name, Value::Null, "removed")
}

/// Removes every job.
#[function]
fn purge(job: &Writer, #[arg(flatten)] manner: Manner) -> Result<Map> {
    let (listing, mut comments, mut changes) = (listing(job, manner.offline)?, Vec::new(), Map::new());
    for entry in listing.all().into_iter().filter(|entry| !SHARED_KEYS.contains(&entry.name.as_str())) {
        comments.extend(manner.put(job, &listing, &entry.name, Value::Null, "removed")?.remove("comment"));
        changes.extend((!manner.test).then_some((entry.name, "removed")));
    }
    Ok(reply(comments, changes))
}

/// Lets a job run again.
#[function]
fn enable_job(job: &Writer, name: String, #[arg(flatten)] manner: Manner) -> Result<Map> {
    switch_job(job, &name, &manner, true)
}

/// Keeps a job from running.
#[function]
fn disable_job(job: &Writer, name: String, #[arg(flatten)] manner: Manner) -> Result<Map> {
    switch_job(job, &name, &manner, false)
}

fn switch_job(job: &Writer, name: &str, manner: &Manner, enabled: bool) -> Result<Map> {
    let listing = listing(job, manner.offline)?;
    let Some(entry) = find(&listing, name) else { return Ok(refusal(missing(name))) };
    manner.put(job, &listing, name, switched(entry, enabled), if enabled { "enabled" } else { "disabled" })
}

/// Lets the schedule run again.
#[function]
fn enable(job: &Writer, #[arg(flatten)] manner: Manner) -> Result<Map> {
    switch_all(job, &manner, true)
}

/// Keeps all jobs from running.
#[function]
fn disable(job: &Writer, #[arg(flatten)] manner: Manner) -> Result<Map> {
    switch_all(job, &manner, false)
}

fn switch_all(job: &Writer, manner: &Manner, enabled: bool) -> Result<Map> {
    let done = if enabled { "enabled" } else { "disabled" };
    if manner.test {
        return Ok(reply(format!("The schedule would be {done}."), Map::new()));
    }
    listing(job, manner.offline)?.put(job, "enabled", enabled.into(), manner.persist)?;
    Ok(reply(format!("The schedule is {done}."), map! { "schedule" => done }))
}

/// Saves the changes that were made with `persist=False`.
#[function]
fn save(job: &Writer, #[arg(default)] test: bool) -> Result<Map> {
    if test {
        return Ok(answer(true, "The schedule would be saved."));
    }
    listing(job, false)?.save(job).map(|()| answer(true, "The schedule is saved, apart from the pillar's jobs."))
}

/// Has the daemon take up the pillar and the configuration now, as it soon would by itself.
#[function]
fn reload(job: &Reader) -> Result<Map> {
    job.refresh_pillar();
    job.table(Table::Pillar)?;
    need_daemon(job, Request::Reread { section: brine_config::Section::Schedule, names: Vec::new() })?;
    Ok(answer(true, vec!["The schedule has been read again."]))
}

/// Adds a job of this minion's to the schedules of others. The master's `peer` must allow it `schedule.add`.
#[function]
fn copy(job: &Writer, name: String, target: String, #[arg(default)] test: bool) -> Result<Map> {
    let Some(Value::Map(mut fields)) = find(&listing(job, false)?, &name) else { return Ok(refusal(missing(&name))) };
    if test {
        return Ok(answer(true, format!("Job {name} would be sent to {target}.")));
    }
    fields.insert("name", &name);
    let published =
        Args::positional([Value::from(&target), "schedule.add".into(), Args::named(fields).to_list().into()]);
    let returns = job.call("publish.publish", published)?.as_map().cloned().unwrap_or_default();
    let failed = returns.iter().filter(|(_, returned)| returned.get("result") != Some(&Value::Bool(true)));
    let failed: Vec<Value> = failed.map(|(minion, _)| minion.clone()).collect();
    let (mut reply, minions) = match () {
        () if returns.is_empty() => return Ok(answer(false, format!("No minion answered for {target}."))),
        () if failed.is_empty() => (answer(true, format!("Job {name} is sent.")), returns.keys().cloned().collect()),
        () => (answer(false, "These minions did not take the job."), failed),
    };
    reply.insert("minions", minions);
    Ok(reply)
}

/// As `schedule.copy`, and then removes the job here if all have taken it.
#[function(name = "move")]
fn move_job(job: &Writer, name: String, target: String, #[arg(default)] test: bool) -> Result<Map> {
    let reply = copy(job, name.clone(), target, test)?;
    if !test && reply.get("result") == Some(&Value::Bool(true)) {
        listing(job, false)?.put(job, &name, Value::Null, true)?;
    }
    Ok(reply)
}
