//! `jobs`: what is running and what has run.

use std::ops::ControlFlow;

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Arguments, FromValue, Map, Result, Value, error, glob, map};
use brine_engine::{Call, Return};
use brine_store::StoredJob;
use brine_wire::{Jid, MinionId, Outcome};

use super::{Run, Runner, is_runner, runner};
use crate::dispatch::Active;

pub(super) const RUNNERS: &[Runner] = &[
    runner!(
        "jobs.active",
        active,
        "The jobs that connected minions are running, and the orchestrations that are at work."
    ),
    runner!("jobs.lookup_jid", lookup_jid, "The returns of a job, by minion."),
    runner!("jobs.list_job", list_job, "A job with its returns, and how it ended on each target."),
    runner!("jobs.print_job", print_job, "As jobs.list_job, under the job's id."),
    runner!("jobs.exit_success", exit_success, "Whether a job succeeded, for each of its targets."),
    runner!("jobs.list_jobs", list_jobs, "The stored jobs, by id."),
    runner!("jobs.list_jobs_filter", list_jobs_filter, "The newest jobs, as a list."),
    runner!("jobs.last_run", last_run, "The newest job that fits, as jobs.print_job gives it, or False."),
];

#[derive(Arguments)]
struct Plain {
    _display_progress: NoEffect,
}

#[derive(Arguments)]
struct One {
    jid: Jid,
    _ext_source: Unsupported,
    _display_progress: NoEffect,
}

#[derive(Arguments)]
struct Lookup {
    jid: Jid,
    _ext_source: Unsupported,
    /// Include the minions that returned.
    #[arg(default = true)]
    returned: bool,
    /// Include the targets that have not.
    #[arg(default = false)]
    missing: bool,
    _display_progress: NoEffect,
}

#[derive(Arguments)]
struct Search {
    _ext_source: Unsupported,
    outputter: Option<String>,
    _search_metadata: Unsupported,
    /// Globs, as a list or with commas between.
    search_function: OneOrMany<String>,
    /// Globs for the target as it was typed.
    search_target: OneOrMany<String>,
    /// In UTC, such as 2026-03-16 19:00.
    start_time: Option<Time>,
    end_time: Option<Time>,
    _display_progress: NoEffect,
}

#[derive(Arguments)]
struct Newest {
    count: usize,
    /// Leave out saltutil.find_job.
    #[arg(default = true)]
    filter_find_job: bool,
    _ext_source: Unsupported,
    outputter: Option<String>,
    _display_progress: NoEffect,
}

#[derive(Arguments)]
struct Last {
    _ext_source: Unsupported,
    outputter: Option<String>,
    _metadata: Unsupported,
    /// Globs, as a list or with commas between.
    function: OneOrMany<String>,
    /// Globs for the target as it was typed.
    target: OneOrMany<String>,
    _display_progress: NoEffect,
}

fn active(run: &Run, _: Plain) -> Result<Value> {
    let mut jobs = Map::new();
    for Active { job, running, .. } in
        run.master.dispatcher.active()?.into_iter().filter(|active| !active.running.is_empty())
    {
        let mut fields = describe(&job);
        fields.insert("Running", running.iter().map(|(minion, pid)| map! { minion => *pid }).collect::<Value>());
        fields.insert("Returned", run.master.store.ended(job.jid)?.iter().collect::<Value>());
        jobs.insert(&job.jid, fields);
    }
    for jid in
        run.master.surroundings.runners.everywhere(run.master)?.into_iter().filter(|jid| *jid != run.occasion.jid)
    {
        let Some(job) = run.master.store.job(jid)? else { continue };
        let running = job.minions.iter().map(|own| map! { own => std::process::id() });
        let mut fields = describe(&job);
        fields.extend(map! { "Running" => running.collect::<Value>(), "Returned" => Value::List(Vec::new()) });
        jobs.insert(&jid, fields);
    }
    Ok(jobs.into())
}

fn lookup_jid(run: &Run, lookup: Lookup) -> Result<Return> {
    let (mut returns, mut outputter) = (Map::new(), None);
    for (minion, outcome) in outcomes(run, &find(run, lookup.jid)?)? {
        match outcome {
            None | Some(Outcome::Expired { .. }) if lookup.missing => {
                drop(returns.insert(&minion, "Minion did not return"))
            }
            None | Some(Outcome::Expired { .. }) => {}
            Some(outcome) if lookup.returned => {
                let returned = outcome.into_return();
                outputter = outputter.or(returned.outputter);
                returns.insert(&minion, returned.value);
            }
            Some(_) => {}
        }
    }
    Ok(shown_by(outputter, returns.into()))
}

fn list_job(run: &Run, One { jid, .. }: One) -> Result<Value> {
    let mut fields = map! { "jid" => &jid };
    fields.extend(in_full(run, &find(run, jid)?)?);
    Ok(fields.into())
}

fn print_job(run: &Run, One { jid, .. }: One) -> Result<Value> {
    Ok(map! { &jid => in_full(run, &find(run, jid)?)? }.into())
}

fn exit_success(run: &Run, One { jid, .. }: One) -> Result<Value> {
    let outcomes = outcomes(run, &find(run, jid)?)?;
    let succeeded = outcomes.iter().map(|(minion, outcome)| (minion, outcome.as_ref().is_some_and(Outcome::succeeded)));
    Ok(succeeded.collect::<Map>().into())
}

fn list_jobs(run: &Run, search: Search) -> Result<Return> {
    let mut found = Vec::new();
    run.master.store.each_job(&mut |job| {
        if search.start_time.as_ref().is_some_and(|start| job.jid < start.0) {
            return ControlFlow::Break(());
        }
        let in_time = search.end_time.as_ref().is_none_or(|end| job.jid <= end.0);
        if in_time && fits(&job, &search.search_function, &search.search_target) {
            found.push((Value::from(&job.jid), describe(&job)));
        }
        ControlFlow::Continue(())
    })?;
    Ok(shown_by(search.outputter, found.into_iter().rev().collect::<Map>().into()))
}

fn list_jobs_filter(run: &Run, newest: Newest) -> Result<Return> {
    let mut found = Vec::new();
    run.master.store.each_job(&mut |job| {
        if found.len() >= newest.count {
            return ControlFlow::Break(());
        }
        if !(newest.filter_find_job && job.calls.iter().all(|call| call.function == "saltutil.find_job")) {
            let mut fields = describe(&job);
            fields.insert("JID", &job.jid);
            found.push(fields);
        }
        ControlFlow::Continue(())
    })?;
    Ok(shown_by(newest.outputter, found.into_iter().rev().collect()))
}

fn last_run(run: &Run, last: Last) -> Result<Return> {
    let mut found = None;
    run.master.store.each_job(&mut |job| {
        found = Some(job).filter(|job| fits(job, &last.function, &last.target));
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let Some(job) = found else { return Ok(Value::Bool(false).into()) };
    Ok(shown_by(last.outputter, map! { &job.jid => in_full(run, &job)? }.into()))
}

fn find(run: &Run, jid: Jid) -> Result<StoredJob> {
    let unknown = || error!("the job store has no job {jid}").with_hint("jobs are kept for keep_jobs_seconds");
    run.master.store.job(jid)?.ok_or_else(unknown)
}

fn outcomes(run: &Run, job: &StoredJob) -> Result<Vec<(MinionId, Option<Outcome>)>> {
    // Asked first, since a runner leaves that list only after its return is stored.
    let is_over = is_runner(job) && !run.master.surroundings.runners.everywhere(run.master)?.contains(&job.jid);
    let lost = || is_over.then(|| Outcome::Interrupted { reason: "the master stopped before it was over".to_owned() });
    let outcome = |minion| Ok(run.master.store.outcome(job.jid, minion)?.or_else(lost));
    job.minions.iter().map(|minion| outcome(minion).map(|outcome| (minion.clone(), outcome))).collect()
}

fn describe(job: &StoredJob) -> Map {
    let (function, arguments) = Call::describe(&job.calls);
    let mut fields = map! {
        "Function" => function,
        "Arguments" => arguments,
        "Target" => &job.target.tgt,
        "Target-type" => &job.target.tgt_type,
        "User" => &job.user,
        "StartTime" => job.jid.start_time(),
    };
    if let Some(schedule) = &job.schedule {
        fields.insert("Schedule", &schedule.name);
        fields.extend(schedule.metadata.clone().map(|metadata| ("Metadata", metadata)));
    }
    fields
}

fn in_full(run: &Run, job: &StoredJob) -> Result<Map> {
    let (mut results, mut fates) = (Map::new(), Map::new());
    for (minion, outcome) in outcomes(run, job)? {
        fates.insert(&minion, outcome.as_ref().map_or("open", Outcome::name));
        if let Some(outcome) = outcome.filter(|outcome| !matches!(outcome, Outcome::Expired { .. })) {
            let Return { value, retcode, success, outputter, .. } = outcome.into_return();
            let mut result = map! { "return" => value, "retcode" => retcode, "success" => success };
            result.extend(outputter.map(|outputter| ("out", outputter)));
            results.insert(&minion, result);
        }
    }
    let mut fields = describe(job);
    fields
        .extend(map! { "Minions" => job.minions.iter().collect::<Value>(), "Result" => results, "Outcomes" => fates });
    Ok(fields)
}

fn fits(job: &StoredJob, functions: &OneOrMany<String>, targets: &OneOrMany<String>) -> bool {
    let any = |globs: &OneOrMany<String>, names: Vec<String>| {
        let mut patterns = globs.0.iter().flat_map(|globs| globs.split(',')).map(str::trim);
        globs.0.is_empty() || patterns.any(|pattern| names.iter().any(|name| glob::matches(pattern, name)))
    };
    let typed = job.target.tgt.as_list().unwrap_or(std::slice::from_ref(&job.target.tgt));
    any(functions, job.calls.iter().map(|call| call.function.clone()).collect())
        && any(targets, typed.iter().map(Value::to_string).collect())
}

fn shown_by(outputter: Option<String>, value: Value) -> Return {
    Return { outputter, ..value.into() }
}

/// A date and perhaps a time, from the year down, as the id that a job of that moment would have.
struct Time(Jid);

impl FromValue for Time {
    fn from_value(value: Value) -> Result<Time> {
        const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
        let text = value.to_string();
        let mut digits = String::new();
        let words = text.split(['-', '/', ',', ' ', ':', '.', 'T', 'Z']).filter(|word| !word.is_empty());
        for word in words {
            match MONTHS.iter().position(|month| word.to_lowercase().starts_with(month)) {
                Some(month) => digits += &format!("{:02}", month + 1),
                None if digits.len() < 14 => digits += &format!("{word:0>2}"),
                None => digits += word,
            }
        }
        let time = format!("{digits:0<20}").parse().map(Time);
        time.map_err(|_| error!("'{text}' is not a time such as 2026-03-16 19:00 or '2026, Mar 16 19:00'"))
    }
}
