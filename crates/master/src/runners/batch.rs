//! `batch`: looking at jobs that are still being handed out, and stopping them.

use brine_data::{Args, Arguments, Map, Result, Value, map};
use brine_engine::Call;
use brine_wire::Jid;
use brine_wire::local::{Job, Target};

use super::manage::Nothing;
use super::{Run, Runner, runner};
use crate::dispatch::Active;
use crate::publish::publish;

pub(super) const RUNNERS: &[Runner] = &[
    runner!("batch.stop" | "jobs.stop", stop, "Lets no further target start a job. False if it has ended already."),
    runner!("batch.status", status, "How far a batch has come, or None if it is not going on."),
    runner!("batch.list_active", list_active, "batch.status for every batch that is going on."),
];

#[derive(Arguments)]
struct Stop {
    jid: Jid,
    /// Also kill it where it is running.
    #[arg(default = false)]
    kill: bool,
}

#[derive(Arguments)]
struct Which {
    jid: Jid,
}

fn stop(run: &Run, Stop { jid, kill }: Stop) -> Result<Value> {
    let reason = format!("it was stopped by {}", run.grant.user());
    let Some(started) = run.master.dispatcher.withdraw(jid, reason)? else { return Ok(false.into()) };
    if kill && !started.is_empty() {
        let target = Target::new("list", started.iter().collect::<Value>());
        let grant = run.grant.extend_to(&run.survey, &target)?;
        publish(
            run.master,
            &run.survey,
            grant,
            Job::new(target, "saltutil.kill_job", Args::positional([&jid])),
            false,
        )?;
    }
    Ok(true.into())
}

fn status(run: &Run, Which { jid }: Which) -> Result<Value> {
    Ok(run.master.dispatcher.active()?.iter().find(|active| active.job.jid == jid).and_then(summary).into())
}

fn list_active(run: &Run, _: Nothing) -> Result<Value> {
    Ok(run.master.dispatcher.active()?.iter().filter_map(summary).collect())
}

fn summary(Active { job, batch, .. }: &Active) -> Option<Map> {
    let (tally, plan) = batch.zip(job.terms.batch)?;
    Some(map! {
        "jid" => &job.jid,
        "fun" => Call::describe(&job.calls).0,
        "tgt" => &job.target.tgt,
        "tgt_type" => &job.target.tgt_type,
        "user" => &job.user,
        "driver" => "master",
        "batch_size" => plan.size,
        "total" => job.minions.len(),
        "completed" => job.minions.len().saturating_sub(tally.active + tally.queued),
        "active" => tally.active,
        "pending" => tally.queued,
        "failed" => tally.failed,
        "halted" => tally.halted,
    })
}
