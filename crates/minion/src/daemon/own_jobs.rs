//! The jobs that the daemon starts by itself.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use brine_data::{Context, Result, bail, msgpack};
use brine_engine::{Call, JobSpec, Return, Scheduled};
use brine_system::daemon;
use brine_wire::{Jid, Outcome};
use tokio::time::timeout;

use super::{Agent, jobs};
use crate::journal::{Entry, Part};
use crate::worker::Errand;
use crate::{call, line};

/// While the master is away, the oldest returns go once there are more than this.
const MOST_OWED: usize = 5000;
const MOST_OWED_BYTES: u64 = 256 << 20;
const LONGEST_INTERNAL_JOB: Duration = Duration::from_secs(600);
const LONGEST_LOGGED: u64 = 64 << 10;

pub struct OwnJob {
    pub call: Call,
    /// The master records it as `user@minion`.
    pub user: String,
    pub schedule: Option<Scheduled>,
    /// Whether the master is to get the return.
    pub returns: bool,
}

impl OwnJob {
    pub fn new(call: Call, user: &str) -> OwnJob {
        OwnJob { call, user: user.to_owned(), schedule: None, returns: true }
    }
}

#[derive(Default)]
pub struct OwnJobs {
    /// Those of the schedule that are running, with their entries' names.
    scheduled: RefCell<HashMap<Jid, String>>,
    /// Those whose returns the master has yet to store, with their sizes.
    owed: RefCell<BTreeMap<Jid, u64>>,
}

impl OwnJobs {
    pub fn running(&self, name: &str) -> usize {
        self.scheduled.borrow().values().filter(|running| *running == name).count()
    }

    /// For a job that an earlier daemon left running.
    pub fn adopt(&self, jid: Jid, entry: &Entry) {
        let spec = jid.is_from_minion().then(|| msgpack::decode::<JobSpec>(&entry.read(Part::Spec)?).ok()).flatten();
        self.scheduled.borrow_mut().extend(spec.and_then(|spec| spec.schedule).map(|schedule| (jid, schedule.name)));
    }

    pub fn stored(&self, jid: Jid) {
        self.owed.borrow_mut().remove(&jid);
    }

    fn excess(&self) -> Option<Jid> {
        let mut owed = self.owed.borrow_mut();
        let too_many = owed.len() > MOST_OWED || owed.len() > 1 && owed.values().sum::<u64>() > MOST_OWED_BYTES;
        if too_many { owed.pop_first().map(|(jid, _)| jid) } else { None }
    }
}

impl Agent {
    /// Starts an ordinary job. While the master is away, it makes do with what the minion has kept.
    pub(super) fn start_own(self: &Rc<Self>, job: OwnJob) -> Result<Jid> {
        let (jid, config, offline) = (Jid::for_minion(), self.config(), self.link().is_none());
        // A masterless minion may never have anyone to give its returns to.
        let returns = job.returns && !(offline && line::is_masterless(&config));
        let spec = JobSpec { schedule: job.schedule, ..call::own_job(jid, &config, job.user, job.call) };
        self.start(jid, &msgpack::encode(&spec)?, config, Errand::Own { offline, returns }, None)?;
        self.own_jobs.scheduled.borrow_mut().extend(spec.schedule.map(|schedule| (jid, schedule.name)));
        Ok(jid)
    }

    /// Runs a function in a worker for the daemon's own use. It is in no list of jobs, and no master hears of it.
    pub(super) async fn run_internal(&self, call: Call) -> Result<Return> {
        let errand = Errand::Internal { offline: self.link().is_none() };
        let entry = self.run_unlisted(call, errand, LONGEST_INTERNAL_JOB).await?;
        Ok(msgpack::decode::<Outcome>(&entry.outcome())?.into_return())
    }

    pub(super) async fn run_unlisted(&self, call: Call, errand: Errand, patience: Duration) -> Result<Entry> {
        let (jid, config) = (Jid::for_minion(), self.config());
        let spec = msgpack::encode(&call::own_job(jid, &config, String::new(), call))?;
        let entry = self.enter(jid, &spec, config, errand, None)?;
        // It is no job: the entry only carries the brief and the outcome.
        self.journal.remove(jid);
        let mut worker = jobs::spawn(&entry)?;
        let Ok(ended) = timeout(patience, worker.wait()).await else {
            worker.id().map(|pid| daemon::signal_tree(pid, daemon::KILL)).transpose()?;
            bail!("it takes more than {} s", patience.as_secs());
        };
        ended.map(|_| entry).context(|| "cannot wait for the worker")
    }

    /// Whether the master is to hear of a job that has ended. If not, the job is forgotten.
    pub(super) fn is_owed(self: &Rc<Self>, jid: Jid) -> bool {
        self.own_jobs.scheduled.borrow_mut().remove(&jid);
        let Some(entry) = jid.is_from_minion().then(|| self.journal.open(jid).ok()).flatten() else { return true };
        if entry.read(Part::Unreported).is_some() {
            log_failure(&entry);
            self.stored(jid);
            return false;
        }
        self.own_jobs.owed.borrow_mut().insert(jid, entry.size());
        while self.link().is_none()
            && let Some(oldest) = self.own_jobs.excess()
        {
            tracing::warn!("the return of job {oldest} is dropped, because too many wait for the master");
            self.stored(oldest);
        }
        true
    }
}

/// The log is the only place where anyone could learn of it.
fn log_failure(entry: &Entry) {
    let Some(spec) = entry.read(Part::Spec).and_then(|spec| msgpack::decode::<JobSpec>(&spec).ok()) else { return };
    let outcome = (entry.size() <= LONGEST_LOGGED).then(|| msgpack::decode::<Outcome>(&entry.outcome()).ok()).flatten();
    let name = spec.schedule.map_or(spec.user, |schedule| schedule.name);
    match outcome.map(Outcome::into_return) {
        Some(Return { success: false, value, .. }) => tracing::warn!("job {} ({name}) failed: {value}", spec.jid),
        Some(Return { retcode, .. }) if retcode != 0 => {
            tracing::warn!("job {} ({name}) ended with {retcode}", spec.jid)
        }
        _ => {}
    }
}
