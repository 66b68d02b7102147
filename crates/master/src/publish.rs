//! From a request for a job to a stored one. All of it may block.

use std::time::Duration;

use brine_data::{Result, bail, map, msgpack};
use brine_engine::fleet::conductor::Secrecy;
use brine_engine::{Call, Veil};
use brine_store::StoredJob;
use brine_wire::delivery::{BatchPlan, Terms};
use brine_wire::local::{Batch, Job, Published, span};
use brine_wire::time::calendar_micros;
use brine_wire::{Jid, MinionId};
use serde::de::IgnoredAny;

use crate::access::Grant;
use crate::dispatch::{self, Follow};
use crate::metrics::COUNTERS;
use crate::settings::Settings;
use crate::targeting::{self, Matched, Survey};
use crate::{Master, audit};

/// Without `--ttl`, even the shortest time-out leaves a job time to arrive.
const SHORTEST_TTL: Duration = Duration::from_secs(1);

/// The only way to start a job on minions. The grant says on which.
pub fn publish(
    master: &Master,
    survey: &Survey,
    grant: Grant<Matched>,
    job: Job,
    followed: bool,
) -> Result<(Published, Option<Follow>)> {
    publish_secretly(master, survey, grant, job, followed, &Secrecy::default())
}

/// As [`publish`]. Only the targets get the true arguments, and only the master's veils keep the true returns.
pub fn publish_secretly(
    master: &Master,
    survey: &Survey,
    grant: Grant<Matched>,
    job: Job,
    followed: bool,
    secrecy: &Secrecy,
) -> Result<(Published, Option<Follow>)> {
    let settings = master.settings();
    let (user, Matched { minions, missing }) = grant.into_parts();
    if minions.is_empty() {
        return Err(targeting::nobody(&job.target));
    } else if job.calls.is_empty() || job.subset == Some(0) {
        bail!("a job needs a function, and a subset of at least 1");
    }
    let minions = pick(master, minions, job.subset)?;
    let mut stored = StoredJob {
        jid: Jid::for_master(),
        user,
        terms: terms(&settings, &job, minions.len())?,
        target: job.target,
        calls: job.calls.into_iter().map(Call::from).collect(),
        minions,
        missing,
        published: calendar_micros(),
        revision: Some(survey.revision),
        schedule: None,
        secret: false,
    };
    check_depth(&stored)?;
    let passed_on = Veil::for_minions(secrecy, &stored.calls);
    stored.secret = !passed_on.is_none();
    let spec = dispatch::pack_spec(&stored, passed_on)?;
    if spec.len() > settings.max_return_size {
        bail!("a job of {} bytes is over max_return_size, which is {}", spec.len(), settings.max_return_size);
    }
    if !secrecy.is_none() {
        let veil = Veil::new(secrecy);
        stored.calls = veil.calls(&stored.calls);
        stored.target.tgt = veil.value(stored.target.tgt);
        master.surroundings.veils.draw(stored.jid, secrecy, &stored.minions);
    }
    let details = map! {
        "jid" => &stored.jid,
        "tgt" => audit::shortened(&stored.target.tgt),
        "tgt_type" => &stored.target.tgt_type,
        "minions" => stored.minions.len(),
        "calls" => audit::calls(&stored.calls),
    };
    settings.audit.note(&stored.user, "job", details);
    master.reactor.note_job(&stored);
    COUNTERS.jobs.add();
    COUNTERS.targets.add_many(stored.minions.len());
    let published = Published::new(stored.jid, stored.minions.clone(), stored.missing.clone());
    Ok((published, master.dispatcher.publish(stored, spec, job.progress, followed)?))
}

/// A job that is stored and cannot be read again would stop every master that shares the store.
fn check_depth(job: &StoredJob) -> Result<()> {
    match msgpack::decode::<IgnoredAny>(&msgpack::encode(&(&job.calls, &job.target))?) {
        Ok(_) => Ok(()),
        Err(_) => bail!("the job's arguments are nested too deeply"),
    }
}

fn pick(master: &Master, mut minions: Vec<MinionId>, subset: Option<usize>) -> Result<Vec<MinionId>> {
    if let Some(count) = subset {
        let present = master.roster.everywhere()?;
        fastrand::shuffle(&mut minions);
        minions.sort_by_key(|minion| !present.contains_key(minion));
        minions.truncate(count);
        minions.sort();
    }
    Ok(minions)
}

fn terms(settings: &Settings, job: &Job, targets: usize) -> Result<Terms> {
    let timeout = job.timeout.map_or_else(|| settings.config.get("timeout"), |seconds| span("timeout", seconds))?;
    let ttl = job.ttl.map_or(Ok(timeout.max(SHORTEST_TTL)), |seconds| span("ttl", seconds))?;
    Ok(Terms { ttl, timeout, batch: job.batch.map(|batch| plan(batch, targets)).transpose()? })
}

fn plan(batch: Batch, targets: usize) -> Result<BatchPlan> {
    if batch.size == 0 {
        bail!("a batch needs a size of at least 1");
    }
    let size = if batch.percent { (targets.saturating_mul(batch.size) / 100).max(1) } else { batch.size };
    Ok(BatchPlan { size, wait: span("wait", batch.wait)?, max_failures: batch.max_failures })
}
