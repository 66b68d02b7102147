//! A worker process. Its standard input is the journal entry of its job.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_data::{Result, bail, error, msgpack};
use brine_engine::{JobSpec, Return};
use brine_system::daemon;
use brine_wire::message::Question;
use brine_wire::{Jid, Outcome};
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::journal::{self, Entry, Journal, Part};
use crate::line::{self, Line, Reply};
use crate::local::{Connection, FromDaemon, ToDaemon};
use crate::{LogSink, Progress};

const PAUSE_FOR_THE_DAEMON: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
pub(crate) struct Brief {
    pub config: Arc<Config>,
    pub errand: Errand,
    /// To be passed on with the return.
    pub warning: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Errand {
    /// With a `log_level`, the log goes to the caller.
    Job { progress: bool, log_level: Option<String> },
    /// The job gives the grains, which go to the master. Gathering them would swell the daemon.
    Grains,
    /// A job that the daemon has started by itself, perhaps while the master is away.
    Own { offline: bool, returns: bool },
    /// Only the daemon waits for its outcome, so its entry need not last.
    Internal { offline: bool },
}

/// Where the log of a job goes that someone has started with `call`.
pub struct Relay {
    pub level: String,
    pub sink: LogSink,
}

/// The whole life of a worker process.
pub fn work(start_log: impl FnOnce(&Config, Option<Relay>)) -> Result<()> {
    let entry = Entry(daemon::become_worker()?);
    let part = |part| entry.read(part).ok_or_else(|| error!("only the minion daemon starts workers"));
    let (spec, brief): (JobSpec, Brief) = (msgpack::decode(&part(Part::Spec)?)?, msgpack::decode(&part(Part::Brief)?)?);
    let (jid, config) = (spec.jid.parse()?, brief.config);
    let daemon = Arc::new(ThroughDaemon { config: config.clone(), idle: Mutex::default(), notes: Mutex::default() });
    let (progress, log_level, offline) = match brief.errand {
        Errand::Job { progress, log_level } => (progress, log_level, false),
        Errand::Own { offline, .. } => (false, None, offline),
        Errand::Grains => {
            start_log(&config, None);
            return report_grains(&spec, &daemon);
        }
        Errand::Internal { offline } => {
            start_log(&config, None);
            return entry.append(Part::Outcome, &journal::pack(&Outcome::Returned(run(&spec, &daemon, None, offline))));
        }
    };
    start_log(&config, log_level.map(|level| Relay { level, sink: daemon.clone().log(jid) }));

    // The daemon writes the process id too, unless it is killed first.
    let recorded = entry.append(Part::Pid, &std::process::id().to_be_bytes());
    let outcome = match recorded.and_then(|()| Journal::of_daemon(&config).sync(&entry)) {
        Ok(()) => {
            let mut returned = run(&spec, &daemon, progress.then(|| daemon.clone().progress(jid)), offline);
            returned.warnings.extend(brief.warning);
            Outcome::Returned(returned)
        }
        Err(error) => Outcome::Expired { reason: error.to_string() },
    };
    daemon.notes.lock().take().into_iter().for_each(Connection::finish);
    let outcome = journal::pack(&outcome);
    entry.append(Part::Outcome, &outcome).or_else(|error| {
        tracing::warn!("{error}");
        daemon.exchange(&ToDaemon::Keep { jid }, &outcome).map(drop)
    })
}

fn run(spec: &JobSpec, daemon: &Arc<ThroughDaemon>, progress: Option<Progress>, offline: bool) -> Return {
    let setting = brine_engine::prepare_process(&daemon.config).and_then(|()| match offline {
        true => line::offline_setting(daemon.config.clone(), progress),
        false => line::setting(daemon.config.clone(), Some(daemon.clone()), progress),
    });
    match setting {
        Ok(setting) => brine_engine::execute(spec, &setting),
        Err(error) => error.into(),
    }
}

fn report_grains(spec: &JobSpec, daemon: &Arc<ThroughDaemon>) -> Result<()> {
    let grains = match run(spec, daemon, None, false) {
        Return { success: true, value, .. } => msgpack::encode(&value)?,
        Return { value, .. } => {
            tracing::error!("cannot gather the grains: {value}");
            Vec::new()
        }
    };
    daemon.ask(Question::Grains { starting: false }, grains.into()).map(drop)
}

struct ThroughDaemon {
    config: Arc<Config>,
    /// Each thread that asks has a connection to itself.
    idle: Mutex<Vec<Connection>>,
    notes: Mutex<Option<Connection>>,
}

impl Line for ThroughDaemon {
    fn put(&self, question: Question, body: Bytes) -> Result<Reply> {
        self.exchange(&ToDaemon::Ask { question }, &body)
    }
}

impl ThroughDaemon {
    /// Waits out a restart of the daemon, which may be this very job's doing.
    fn exchange(&self, message: &ToDaemon, body: &Bytes) -> Result<Reply> {
        let mut first_failure = None;
        loop {
            let idle = self.idle.lock().pop();
            let exchanged = idle.map_or_else(|| Connection::open(&self.config), Ok).and_then(|mut connection| {
                connection.send(message, body.clone())?;
                let reply = connection.receive()?;
                self.idle.lock().push(connection);
                Ok(reply)
            });
            match exchanged {
                Ok((FromDaemon::Answer { error, master }, body)) => {
                    return error.map_or(Ok(Reply { body, master }), Err);
                }
                Ok(_) => bail!("the minion daemon's reply does not fit the request"),
                Err(cause) => {
                    let patience: Duration = self.config.get("request_channel_timeout")?;
                    if first_failure.get_or_insert_with(Instant::now).elapsed() >= patience {
                        bail!("cannot reach the master, because the minion daemon has stopped: {cause}");
                    }
                    std::thread::sleep(PAUSE_FOR_THE_DAEMON);
                }
            }
        }
    }

    fn note(&self, message: &ToDaemon, body: Bytes) {
        let mut notes = self.notes.lock();
        let connection = notes.take().or_else(|| Connection::open(&self.config).and_then(Connection::impatient).ok());
        *notes = connection.and_then(|mut connection| connection.send(message, body).ok().map(|()| connection));
    }

    fn progress(self: Arc<Self>, jid: Jid) -> Progress {
        Arc::new(move |key, result| {
            if let Ok(body) = msgpack::encode(&(key, result)) {
                self.note(&ToDaemon::Progress { jid }, body.into());
            }
        })
    }

    fn log(self: Arc<Self>, jid: Jid) -> LogSink {
        const LONGEST_LINE: usize = 100_000;
        Box::new(move |line| {
            self.note(&ToDaemon::Log { jid, line: line.chars().take(LONGEST_LINE).collect() }, Bytes::new());
        })
    }
}
