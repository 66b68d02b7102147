//! Starting workers, and passing their outcomes on.

use std::rc::Rc;
use std::sync::Arc;

use brine_config::Config;
use brine_data::{Args, Context, Result, Value, msgpack};
use brine_engine::{Call, JobSpec};
use brine_system::daemon;
use brine_wire::delivery::Offer;
use brine_wire::message::ToMaster;
use brine_wire::time::Moment;
use brine_wire::{Jid, Outcome};
use bytes::Bytes;
use tokio::process::{Child, Command};
use tokio::task::{spawn_blocking, spawn_local};

use super::Agent;
use super::link::Link;
use crate::journal::{self, Entry, Part};
use crate::local::{FromDaemon, counted};
use crate::route::Route;
use crate::worker::{Brief, Errand};
use crate::{WORKER_COMMAND, call};

/// A journal entry beyond this is not read until the connection has room for it.
const LARGE_ENTRY: u64 = 32 << 10;

impl Agent {
    /// Takes over what an earlier daemon left in the journal.
    pub(super) fn adopt_jobs(self: &Rc<Self>) {
        for jid in self.journal.list() {
            let entry = self.journal.open(jid).ok().inspect(|entry| self.senders.note(jid, entry));
            let Some(entry) = entry.filter(Entry::is_running) else {
                self.intake.borrow_mut().finished(jid);
                self.is_owed(jid);
                continue;
            };
            self.intake.borrow_mut().started(jid, entry.pid().unwrap_or(0));
            self.own_jobs.adopt(jid, &entry);
            let agent = self.clone();
            spawn_local(async move {
                let _ = spawn_blocking(move || entry.wait_for_end()).await;
                agent.finished(jid);
            });
        }
    }

    pub(super) fn offered(self: &Rc<Self>, link: &Link, jid: Jid, deadline: Moment, progress: bool, spec: &[u8]) {
        let answer = |outcome| link.send(&ToMaster::Finished { jid }, journal::pack(&outcome));
        let offer = self.intake.borrow().offer(jid, deadline, Moment::now());
        match offer {
            Offer::Repeat => {}
            Offer::Expired => answer(Outcome::Expired { reason: "it reached the minion too late".to_owned() }),
            Offer::Start if is_ping(spec) => answer(Outcome::Returned(Value::Bool(true).into())),
            Offer::Start => {
                self.read_configuration();
                self.check_grains_file();
                let errand = Errand::Job { progress, log_level: None };
                match self.start(jid, spec, self.config(), errand, Some(&link.route)) {
                    Ok(pid) => link.send(&ToMaster::Started { jid, pid }, Bytes::new()),
                    Err(error) => answer(Outcome::Expired { reason: error.to_string() }),
                }
                self.settle();
            }
        }
    }

    /// Journals a job and starts its worker. If this fails, nothing has run.
    pub(super) fn start(
        self: &Rc<Self>,
        jid: Jid,
        spec: &[u8],
        config: Arc<Config>,
        errand: Errand,
        sender: Option<&Route>,
    ) -> Result<u32> {
        let entry = self.enter(jid, spec, config, errand, sender)?;
        let mut worker = spawn(&entry).inspect_err(|_| self.journal.remove(jid))?;
        let pid = worker.id().unwrap_or(0);
        entry.append(Part::Pid, &pid.to_be_bytes()).unwrap_or_else(|error| tracing::warn!("{error}"));
        self.intake.borrow_mut().started(jid, pid);
        self.senders.note(jid, &entry);
        let agent = self.clone();
        spawn_local(async move {
            let _ = worker.wait().await;
            agent.finished(jid);
        });
        Ok(pid)
    }

    /// Sends a finished job's outcome, if there is a connection. Otherwise the next one will.
    pub(super) fn deliver(self: &Rc<Self>, jid: Jid) {
        let (agent, Some(link)) = (self.clone(), self.link()) else { return };
        spawn_local(async move {
            // Thousands of scheduled jobs may have waited for this connection.
            if jid.is_from_minion() || agent.journal.open(jid).is_ok_and(|entry| entry.size() > LARGE_ENTRY) {
                link.outbox.room().await;
            }
            let outcome = agent.outcome(jid);
            if !jid.is_from_minion() {
                link.send(&ToMaster::Finished { jid }, journal::within_limit(outcome, link.longest_body));
            } else if let Some(spec) = agent.journal.open(jid).ok().and_then(|entry| entry.read(Part::Spec))
                && spec.len() < link.longest_body / 2
            {
                link.send(&ToMaster::Called { jid }, call::report(&spec, outcome, link.longest_body));
            } else {
                agent.stored(jid);
            }
        });
    }

    pub(super) fn stored(self: &Rc<Self>, jid: Jid) {
        if self.intake.borrow_mut().stored(jid) {
            self.journal.remove(jid);
            self.senders.forget(jid);
            self.own_jobs.stored(jid);
            self.unwritten.borrow_mut().remove(&jid);
        }
        self.settle();
    }

    pub(super) fn enter(
        &self,
        jid: Jid,
        spec: &[u8],
        config: Arc<Config>,
        errand: Errand,
        sender: Option<&Route>,
    ) -> Result<Entry> {
        let unreported = matches!(errand, Errand::Own { returns: false, .. }).then_some((Part::Unreported, &[][..]));
        let brief = msgpack::encode(&Brief { config, errand, warning: self.complaint() })?;
        let sender = sender.map(Route::to_string);
        let sender = sender.as_ref().map(|sender| (Part::Sender, sender.as_bytes()));
        let parts = [(Part::Spec, spec), (Part::Brief, &brief[..])].into_iter().chain(unreported).chain(sender);
        self.journal.create(jid, &parts.collect::<Vec<_>>())
    }

    fn finished(self: &Rc<Self>, jid: Jid) {
        self.intake.borrow_mut().finished(jid);
        if let Some(caller) = self.callers.borrow_mut().remove(&jid) {
            caller.push(counted(&FromDaemon::Finished, self.outcome(jid)));
        }
        if self.is_owed(jid) {
            self.deliver(jid);
        }
    }

    fn outcome(&self, jid: Jid) -> Bytes {
        let unwritten = self.unwritten.borrow().get(&jid).cloned();
        unwritten.unwrap_or_else(|| match self.journal.open(jid) {
            Ok(entry) => entry.outcome(),
            Err(error) => journal::pack(&Outcome::Interrupted { reason: error.to_string() }),
        })
    }
}

pub fn spawn(entry: &Entry) -> Result<Child> {
    let spawned =
        entry.0.try_clone().and_then(|file| Command::from(daemon::worker_command(WORKER_COMMAND, file)).spawn());
    spawned.context(|| "the minion cannot start a worker")
}

/// The daemon answers a ping itself, and keeps no record of it: a second answer would do no harm.
fn is_ping(spec: &[u8]) -> bool {
    const LONGEST: usize = 64 << 10;
    let ping = Call { function: "test.ping".to_owned(), args: Args::default() };
    spec.len() <= LONGEST && msgpack::decode::<JobSpec>(spec).is_ok_and(|spec| spec.calls == [ping])
}
