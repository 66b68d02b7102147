//! Carrying out the reactions to one event. All of it may block.

use std::sync::Arc;
use std::time::Instant;

use brine_data::{Map, Result, Value, error};
use brine_engine::Call;
use brine_engine::reactor::{Aim, Cause, Kind, Limits, Reaction, USER};
use brine_store::events::Entry;
use brine_wire::local::{Job, Target};
use brine_wire::{Jid, body};

use super::records::{self, Source};
use crate::access::Gate;
use crate::targeting::Survey;
use crate::{Master, publish, runners, wheel};

pub(super) struct Task {
    pub source: Source,
    pub reaction: Reaction,
    cause: Cause,
}

pub(super) fn react(master: &Arc<Master>, source: &Source, event: &Entry, files: &[String]) -> Result<()> {
    let (data, settings, reactor) = (body::decode::<Map>(&event.data)?, master.settings(), &master.reactor);
    // Trees that were written for Salt count on this.
    let is_own = data.get("user").and_then(Value::as_str) == Some(USER);
    if is_own && matches!(event.tag.split('/').collect::<Vec<_>>()[..], ["salt", "run" | "wheel", _, "new" | "ret"]) {
        return Ok(());
    }
    let (trigger, limits) = (reactor.trace(event, &data), Limits::new(&settings.config)?);
    let plan = settings.trees.plan_reactions(files, &event.tag, &data);
    plan.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    plan.faults.iter().for_each(|fault| records::broken(master, Some(source), fault));
    for reaction in plan.reactions {
        let verdict = reactor.loops.lock().admit(&trigger, &reaction, limits, master.bus.head(), Instant::now());
        match (verdict, &reaction.kind) {
            (Err(why), _) => records::not_run(master, "stopped", source, &reaction, why),
            (Ok(cause), Kind::Local(_)) => Task { source: source.clone(), reaction, cause }.run(master),
            (Ok(cause), _) => reactor.workers.hand_over(master, Task { source: source.clone(), reaction, cause })?,
        }
    }
    Ok(())
}

impl Task {
    pub fn run(&self, master: &Master) {
        match master.reactor.because_of(self.cause.clone(), || carry_out(master, &self.reaction)) {
            Ok(jid) => records::ran(master, &self.source, &self.reaction, jid),
            Err(why) => records::not_run(master, "failed", &self.source, &self.reaction, why),
        }
    }
}

fn carry_out(master: &Master, Reaction { kind, call, name, .. }: &Reaction) -> Result<Jid> {
    let settings = master.settings();
    let gate = Gate::internal(&settings, USER);
    let run_stored = |call| {
        let grant = gate.runner(call)?;
        runners::enter(master, &grant).map(|occasion| (occasion.jid, runners::run_on(master, &grant, &occasion)))
    };
    let (jid, returned) = match kind {
        Kind::Local(aim) => {
            let (job, survey) = (job(aim, call)?, Survey::new(master, &settings));
            let grant = gate.job(&survey, &job.target, std::slice::from_ref(call))?;
            return Ok(publish::publish(master, &survey, grant, job, false)?.0.jid);
        }
        Kind::Runner => {
            let mut call = call.clone();
            if let Some(name) = name.clone().filter(|_| runners::takes(&call.function, "name")) {
                call.args.named.entry("name").or_insert(name);
            }
            run_stored(call)?
        }
        Kind::Wheel => {
            let jid = Jid::for_master();
            (jid, wheel::run_as(master, &gate.wheel(call.clone())?, jid))
        }
        Kind::Caller => {
            let mut args = call.args.clone();
            args.positional.insert(0, call.function.as_str().into());
            run_stored(Call { function: "salt.cmd".to_owned(), args })?
        }
    };
    match returned {
        returned if !returned.success => Err(error!("{}", returned.value)),
        returned if returned.retcode != 0 => Err(error!("job {jid} ended with the status {}", returned.retcode)),
        _ => Ok(jid),
    }
}

fn job(aim: &Aim, call: &Call) -> Result<Job> {
    let mut job = Job::new(Target::new(&aim.tgt_type, &aim.tgt), &call.function, call.args.clone());
    (job.target.delimiter, job.timeout, job.ttl) = (aim.delimiter.clone(), aim.timeout, aim.ttl);
    job.batch = aim.batch.as_deref().map(str::parse).transpose()?;
    Ok(job)
}
