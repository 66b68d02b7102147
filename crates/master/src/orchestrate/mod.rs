//! The master's side of an orchestration: it starts the jobs and runners that steps ask for.

mod veils;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use brine_data::{Args, Map, Result, Value, bail, msgpack};
use brine_engine::fleet::conductor::{Answer, Called, Conductor, Family, Fate, Listener, Order, Secrecy};
use brine_engine::fleet::peers::Peers;
use brine_engine::{Call, Fleet, Return};
use brine_wire::local::{Batch, Job, Target, Update};
use brine_wire::{Jid, MinionId, Outcome};
use tokio::runtime::Handle;

pub use self::veils::{Veils, take_up};
use crate::access::Gate;
use crate::bus::{CAUSE, Heard};
use crate::dispatch::{Follow, News};
use crate::runners::{self, Occasion};
use crate::targeting::Survey;
use crate::{Master, publish, wheel};

/// How many runners may be under way that have each been started by the one before.
const DEEPEST: usize = 16;

/// The surroundings of one runner's states and templates. They act with the owner's rights, in the caller's name.
pub struct Podium {
    master: Arc<Master>,
    runtime: Handle,
    user: String,
    occasion: Occasion,
    /// The number of the last event before the run began.
    since: u64,
    /// The reaction that started it. Steps may run on threads of their own.
    cause: u64,
    /// For the jobs that name none.
    pub timeout: Option<f64>,
}

impl Podium {
    pub fn new(master: &Master, user: &str, occasion: &Occasion) -> Result<Podium> {
        Ok(Podium {
            master: master.surroundings.master()?,
            runtime: master.surroundings.runtime()?,
            user: user.to_owned(),
            occasion: occasion.clone(),
            since: master.bus.head(),
            cause: CAUSE.get(),
            timeout: None,
        })
    }

    /// What is secret for a runner is so for all that it starts.
    fn inherit(&self, mut secrecy: Secrecy) -> Secrecy {
        secrecy.texts.extend(self.occasion.secrecy.texts.iter().cloned());
        secrecy.texts.sort();
        secrecy.texts.dedup();
        secrecy.result |= self.occasion.secrecy.result;
        secrecy
    }

    fn report(&self, minion: MinionId, key: &str, result: &Map) {
        if let Some(watcher) = &self.occasion.watcher {
            watcher(Update::Progress { minion, key: key.to_owned(), result: result.clone() });
        }
    }

    fn follow(&self, jid: Jid, mut follow: Follow, take: &mut dyn FnMut(Answer) -> ControlFlow<()>) -> Result<()> {
        let withdraw = |reason: &str| self.master.dispatcher.withdraw(jid, reason.to_owned()).map(drop);
        let (mut is_halted, mut any_silent) = (false, false);
        while let Some(news) = self.runtime.block_on(follow.next()) {
            let answer = match news {
                News::Ended { minion, outcome } => {
                    let truth = self.master.surroundings.veils.lift(jid, &minion, self.master.database())?;
                    answer(&minion, truth.map_or_else(|| msgpack::decode(&outcome), Ok)?)
                }
                News::Other(Update::Silent { minion, reason }) => {
                    any_silent = true;
                    Answer { minion: minion.to_string(), value: reason.into(), fate: Fate::Silent }
                }
                News::Other(_) => continue,
            };
            if take(answer).is_break() && !std::mem::replace(&mut is_halted, true) {
                withdraw("too many targets of its step have failed")?;
            }
        }
        // A target that came back now would run this step amid later ones.
        if any_silent { withdraw("its step is over") } else { Ok(()) }
    }
}

impl Conductor for Podium {
    fn publish(&self, order: Order, take: &mut dyn FnMut(Answer) -> ControlFlow<()>) -> Result<Option<String>> {
        CAUSE.set(self.cause);
        let mut job = Job::new(Target::new(&order.target_type, order.target), &order.function, order.args);
        (job.timeout, job.subset) = (order.timeout.or(self.timeout), order.subset);
        job.batch = order.batch.map(|size| size.parse::<Batch>()).transpose()?;
        if let Some(batch) = &mut job.batch {
            (batch.wait, batch.max_failures) = (order.batch_wait, order.max_failures);
        }
        let (settings, secrecy) = (self.master.settings(), self.inherit(order.secrecy));
        let survey = Survey::new(&self.master, &settings);
        // A refusal goes on the record with the calls.
        let calls: Vec<Call> = job.calls.iter().cloned().map(Call::from).collect();
        let calls = brine_engine::Veil::new(&secrecy).calls(&calls);
        let grant = Gate::internal(&settings, &self.user).job(&survey, &job.target, &calls)?;
        let mut is_halted = false;
        for id in &grant.subject().missing {
            let value = "no key with this id is accepted".into();
            is_halted |= take(Answer { minion: id.clone(), value, fate: Fate::Silent }).is_break();
        }
        if grant.subject().minions.is_empty() || is_halted {
            return Ok(None);
        }
        let (published, follow) = publish::publish_secretly(&self.master, &survey, grant, job, true, &secrecy)?;
        let followed = follow.map_or(Ok(()), |follow| self.follow(published.jid, follow, take));
        self.master.surroundings.veils.abandon(published.jid, &*self.master.store);
        followed.map(|()| Some(published.jid.to_string()))
    }

    fn call(&self, family: Family, function: &str, mut args: Args, secrecy: Secrecy) -> Result<Called> {
        CAUSE.set(self.cause);
        if self.occasion.depth >= DEEPEST {
            bail!("runners start each other more than {DEEPEST} deep: look for an orchestration that runs itself");
        }
        // Any step may have a `saltenv`.
        if !runners::takes(function, "saltenv") {
            args.named.remove("saltenv");
        }
        let (settings, jid, secrecy) = (self.master.settings(), Jid::for_master(), self.inherit(secrecy));
        let (gate, call) = (Gate::internal(&settings, &self.user), Call { function: function.to_owned(), args });
        let returned = match family {
            Family::Wheel => wheel::run_secretly(&self.master, &gate.wheel(call)?, jid, &secrecy),
            Family::Runner => {
                let occasion = Occasion { jid, secrecy, depth: self.occasion.depth + 1, ..self.occasion.clone() };
                runners::run_on(&self.master, &gate.runner(call)?, &occasion)
            }
        };
        Ok(Called { jid: jid.to_string(), fate: fate(&returned), value: returned.value })
    }

    fn listen(&self, tag: &str, patience: Duration, take: &mut Listener) -> Result<bool> {
        let mut reader = self.master.bus.reader(vec![tag.to_owned()], Some(self.since));
        let hear = async {
            loop {
                for heard in reader.next().await {
                    let Heard::Event(event) = heard else { continue };
                    if msgpack::decode(&event.data).is_ok_and(|data| take(event.number, data).is_break()) {
                        return;
                    }
                }
            }
        };
        Ok(self.runtime.block_on(async { tokio::time::timeout(patience, hear).await }).is_ok())
    }

    fn target_finished(&self, minion: &str, key: &str, result: &Map) {
        minion.parse().into_iter().for_each(|minion| self.report(minion, key, result));
    }
}

impl Fleet for Podium {
    fn send_event(&self, tag: &str, data: Value) -> Result<bool> {
        CAUSE.set(self.cause);
        self.master.surroundings.send_event(tag, data)
    }

    /// A step's changes may hold a whole fleet's returns, so only their keys are passed on.
    fn state_finished(&self, key: &str, result: &Map) {
        let changes = result.get("changes").and_then(Value::as_map).into_iter().flat_map(Map::keys);
        let mut brief: Map = result.iter().filter(|(key, _)| key.as_str() != Some("changes")).collect();
        brief.insert("changes", changes.map(|key| (key, true)).collect::<Map>());
        if let Ok(own) = runners::own_id(&self.master.settings()) {
            self.report(own, key, &brief);
        }
    }

    fn grains_changed(&self, _: &Map) -> Result<()> {
        Ok(())
    }

    fn peers(&self) -> Option<&dyn Peers> {
        self.master.surroundings.peers()
    }

    fn conductor(&self) -> Option<&dyn Conductor> {
        Some(self)
    }
}

fn answer(minion: &MinionId, outcome: Outcome) -> Answer {
    let (value, fate) = match outcome {
        Outcome::Expired { reason } => (format!("the job did not run: {reason}").into(), Fate::Silent),
        other => {
            let returned = other.into_return();
            let fate = fate(&returned);
            (returned.value, fate)
        }
    };
    Answer { minion: minion.to_string(), value, fate }
}

fn fate(returned: &Return) -> Fate {
    match returned {
        Return { success: false, .. } => Fate::Raised,
        Return { retcode: 0, .. } => Fate::Succeeded,
        _ => Fate::Failed,
    }
}
