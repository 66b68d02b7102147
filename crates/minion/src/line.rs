//! What a running job has around it: a way to its master, those who watch it, and the other jobs.

use std::sync::Arc;

use brine_config::Config;
use brine_data::{Error, Map, Result, Value, error, map, msgpack};
use brine_engine::fleet::automation::Automation;
use brine_engine::fleet::peers::Peers;
use brine_engine::{Call, Fleet, JobSpec, Offline, RunningJob, Setting, Uplink, Veil};
use brine_system::daemon;
use brine_wire::message::Question;
use bytes::Bytes;

use crate::Progress;
use crate::identity::Identity;
use crate::journal::{Journal, Part};
use crate::trees::Trees;

/// How often a question is asked on connections that break before it is answered.
pub const MOST_ATTEMPTS: usize = 5;

/// A way to ask the master: through the daemon, or over a connection of one's own.
pub trait Line: Send + Sync {
    fn put(&self, question: Question, body: Bytes) -> Result<Reply>;

    fn ask(&self, question: Question, body: Bytes) -> Result<Bytes> {
        self.put(question, body).map(|reply| reply.body)
    }
}

#[derive(Default)]
pub struct Reply {
    pub body: Bytes,
    /// The master that gave it, if that is known.
    pub master: Option<String>,
}

pub fn keeps_breaking() -> Error {
    error!("the connection to the master keeps breaking")
}

/// A publication is never asked for twice.
pub fn perhaps_published() -> Error {
    error!("the connection to the master broke, so it may or may not have run")
}

pub fn is_masterless(config: &Config) -> bool {
    config.values().get("file_client").and_then(Value::as_str) == Some("local")
}

pub fn setting(config: Arc<Config>, line: Option<Arc<dyn Line>>, progress: Option<Progress>) -> Result<Setting> {
    let served = line.clone().filter(|_| !is_masterless(&config));
    let secret = served.as_ref().map(|_| own_secret(&config)).transpose()?;
    let master = served.map(|line| Arc::new(Trees::new(line)) as Arc<dyn Uplink>);
    let fleet = Arc::new(Surroundings { config: config.clone(), line, progress });
    Ok(Setting { config, master, fleet, secret })
}

/// For a run from what earlier jobs have cached, or from the minion's own trees if it is masterless.
pub fn offline_setting(config: Arc<Config>, progress: Option<Progress>) -> Result<Setting> {
    let setting = setting(config, None, progress)?;
    if is_masterless(&setting.config) {
        return Ok(setting);
    }
    Ok(Setting { master: Some(Arc::new(Offline)), secret: Some(own_secret(&setting.config)?), ..setting })
}

fn own_secret(config: &Config) -> Result<Vec<u8>> {
    Ok(Identity::of(config).present()?.secret().to_vec())
}

pub struct Surroundings {
    pub config: Arc<Config>,
    pub line: Option<Arc<dyn Line>>,
    progress: Option<Progress>,
}

impl Surroundings {
    /// Sends an event to the master. False in a run that has none.
    pub fn send(&self, question: Question, tag: &str, data: Value) -> Result<bool> {
        let Some(line) = &self.line else {
            tracing::warn!("the event '{tag}' is not sent, because this run has no master");
            return Ok(false);
        };
        line.ask(question, msgpack::encode(&data)?.into()).map(|_| true)
    }
}

impl Fleet for Surroundings {
    fn send_event(&self, tag: &str, data: Value) -> Result<bool> {
        self.send(Question::Event { tag: tag.to_owned() }, tag, data)
    }

    fn state_finished(&self, key: &str, result: &Map) {
        self.progress.iter().for_each(|progress| progress(key, result));
    }

    fn grains_changed(&self, grains: &Map) -> Result<()> {
        let Some(line) = &self.line else { return Ok(()) };
        line.ask(Question::Grains { starting: false }, msgpack::encode(grains)?.into()).map(drop)
    }

    fn running_jobs(&self) -> Result<Vec<RunningJob>> {
        let calls = Journal::of_calls(&self.config);
        sweep(&calls);
        let mut jobs = running_in(&Journal::of_daemon(&self.config));
        jobs.extend(running_in(&calls));
        jobs.retain(|job| job.pid != std::process::id());
        jobs.sort_by(|one, other| one.jid.cmp(&other.jid));
        Ok(jobs)
    }

    fn signal_job(&self, job: &RunningJob, signal: i32) -> Result<bool> {
        let jid = job.jid.parse()?;
        let entry = Journal::of_daemon(&self.config).open(jid).or_else(|_| Journal::of_calls(&self.config).open(jid));
        // The lock shows that the process id has not passed to someone else.
        let Some(entry) = entry.ok().filter(|entry| entry.is_running()) else { return Ok(false) };
        if daemon::is_fatal_signal(signal) {
            entry.append(Part::Killed, &[]).unwrap_or_else(|error| tracing::warn!("{error}"));
        }
        daemon::signal_tree(job.pid, signal)
    }

    fn peers(&self) -> Option<&dyn Peers> {
        self.line.is_some().then_some(self)
    }

    fn automation(&self) -> Option<&dyn Automation> {
        Some(self)
    }
}

fn running_in(journal: &Journal) -> Vec<RunningJob> {
    let running = |jid| {
        let entry = journal.open(jid).ok().filter(|entry| entry.is_running())?;
        let spec: JobSpec = msgpack::decode(&entry.read(Part::Spec)?).ok()?;
        let (fun, arg) = Call::describe(&Veil::new(&spec.secrecy).calls(&spec.calls));
        let mut fields = map! {
            "jid" => &spec.jid,
            "fun" => fun,
            "arg" => arg,
            "tgt" => spec.target,
            "tgt_type" => spec.target_type,
            "user" => spec.user,
            "ret" => "",
        };
        fields.extend(spec.schedule.map(|schedule| ("schedule", schedule.name)));
        Some(RunningJob { jid: spec.jid, pid: entry.pid()?, fields })
    };
    journal.list().into_iter().filter_map(running).collect()
}

/// Removes the entries of calls that were killed. One without a process id is still being made.
fn sweep(calls: &Journal) {
    for jid in calls.list() {
        if calls.open(jid).is_ok_and(|entry| entry.pid().is_some() && !entry.is_running()) {
            calls.remove(jid);
        }
    }
}
