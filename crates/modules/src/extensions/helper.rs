//! The Python helper processes of one job.
//!
//! A thread has a helper to itself for the length of a call, and calls nested in that one use the same helper.
//! A job therefore needs one, unless states run in parallel, and a crash takes no other call with it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use brine_data::{Error, Map, Result, Value, bail, error, map};
use brine_system::process::{self, Breakdown, Command, Session, environment};
use parking_lot::Mutex;
use tracing::Level;

use super::{embedded, services, wire};
use crate::{Reader, Writer};

/// How deep Python and brine may call each other in turn.
const DEEPEST: usize = 24;

/// Python's number for the level `info`.
pub(super) const INFO: i64 = 20;

/// The working folder comes off the import path before anything is imported: others may be able to write there.
const BOOTSTRAP: &str = "import sys; sys.path[:] = filter(None, sys.path); \
    sys.version_info < (3, 7) and sys.exit('brine needs Python 3.7 or later'); \
    import json; files = json.loads(sys.stdin.buffer.readline()); exec(files['brine_helper/boot.py']); start(files)";

#[derive(Default)]
pub(super) struct Helpers {
    idle: Mutex<Vec<Arc<Helper>>>,
    busy: Mutex<HashMap<ThreadId, Arc<Helper>>>,
}

/// The session, or why it ended.
struct Helper(Mutex<Result<Session>>);

impl Helpers {
    pub fn ask(&self, job: &Writer, request: &str, args: Vec<Value>) -> Result<Value> {
        let thread = thread::current().id();
        let engaged = self.busy.lock().get(&thread).cloned();
        if let Some(helper) = engaged {
            // Each level of nesting holds one reference.
            if Arc::strong_count(&helper) > DEEPEST {
                bail!("Python and brine have called each other {DEEPEST} deep, which looks like endless recursion");
            }
            return helper.converse(job, request, args);
        }
        let idle = self.idle.lock().pop();
        let helper = idle.map_or_else(|| Helper::start(job).map(Arc::new), Ok)?;
        self.busy.lock().insert(thread, helper.clone());
        let result = helper.converse(job, request, args);
        self.busy.lock().remove(&thread);
        if helper.0.lock().is_ok() {
            self.idle.lock().push(helper);
        }
        result
    }

    pub fn dismiss_idle(&self) {
        self.idle.lock().clear();
    }
}

impl Helper {
    fn start(job: &Reader) -> Result<Helper> {
        let mut command = Command::new(interpreter(job)?).args(["-u", "-c", BOOTSTRAP]);
        command = command.env("BRINE_LOG_LEVEL", log_level().to_string());
        command.keep_locale = true;
        let helper = Helper(Mutex::new(Session::start(&command)));
        let files = embedded::FILES.iter().copied().collect::<Map>();
        helper
            .exchange(Some(&files.into()), &mut Clock::new(job)?)
            .map_err(|error| error.within("cannot start Python"))?;
        Ok(helper)
    }

    /// Sends a request, and serves the helper's own until it answers.
    fn converse(&self, job: &Writer, request: &str, mut args: Vec<Value>) -> Result<Value> {
        let process = map! { "umask" => environment::umask(), "environment" => Map::from_iter(environment::changes()) };
        args.insert(0, process.into());
        let mut outgoing = Some(map! { "request" => request, "args" => args }.into());
        let mut clock = Clock::new(job)?;
        loop {
            let message = self.exchange(outgoing.take().as_ref(), &mut clock);
            // Python may have changed anything.
            job.host().forget_observations();
            let message = message?;
            if let Some(request) = message.get("request").and_then(Value::as_str) {
                let args = message.get("args").and_then(Value::as_list).unwrap_or_default();
                outgoing = Some(wire::answer(services::serve(job, request, args)));
            } else if let Some(text) = message.get("log") {
                log(job, message.get("level").and_then(Value::as_i64).unwrap_or_default(), text.clone());
            } else {
                self.log_output(job);
                return message.get("value").cloned().ok_or_else(|| wire::error_in(&message));
            }
        }
    }

    fn exchange(&self, outgoing: Option<&Value>, clock: &mut Clock) -> Result<Value> {
        let mut slot = self.0.lock();
        let session = slot.as_mut().map_err(|error| error.clone())?;
        let line = clock.run(|deadline| {
            outgoing.map_or(Ok(()), |message| session.send(&wire::write(message), deadline))?;
            session.receive(deadline)
        });
        let message =
            line.map_err(|breakdown| post_mortem(session, breakdown, clock)).and_then(|line| wire::read(&line));
        message.inspect_err(|error| *slot = Err(error.clone()))
    }

    fn log_output(&self, job: &Reader) {
        let printed = self.0.lock().as_mut().map(Session::take_output).unwrap_or_default();
        if !printed.is_empty() {
            log(job, INFO, format!("Python printed: {printed}").into());
        }
    }
}

/// Counts the time that one call spends in the tree's code. Waiting for brine's own functions is not counted.
pub(super) struct Clock {
    pub limit: Option<Duration>,
    spent: Duration,
}

impl Clock {
    pub fn new(job: &Reader) -> Result<Clock> {
        let limit: Duration = job.config().get("extension_timeout")?;
        Ok(Clock { limit: Some(limit).filter(|limit| !limit.is_zero()), spent: Duration::ZERO })
    }

    fn run<T>(&mut self, wait: impl FnOnce(Option<Instant>) -> T) -> T {
        let start = Instant::now();
        let outcome = wait(self.limit.and_then(|limit| start.checked_add(limit.saturating_sub(self.spent))));
        self.spent += start.elapsed();
        outcome
    }
}

fn post_mortem(session: &mut Session, breakdown: Breakdown, clock: &Clock) -> Error {
    let what = match breakdown {
        Breakdown::Late => {
            session.interrupt();
            format!("was killed after {} s (extension_timeout)", clock.limit.unwrap_or_default().as_secs_f64())
        }
        Breakdown::Flooded => {
            session.interrupt();
            "sent more than 1 GiB at once".to_owned()
        }
        Breakdown::Closed => match session.finish() {
            Some(signal) if signal < 0 => format!("was ended by signal {}", -signal),
            Some(status) => format!("exited with status {status}"),
            None => "broke off".to_owned(),
        },
    };
    let output = session.take_output();
    let is_own_frame =
        |line: &&str| ["File \"brine://", "File \"<"].iter().any(|own| line.trim_start().starts_with(own));
    let lines: String = output.lines().filter(|line| !is_own_frame(line)).flat_map(|line| ["\n", line]).collect();
    error!("Python {what}{lines}")
}

pub(crate) fn interpreter(job: &Reader) -> Result<PathBuf> {
    if brine_system::WINDOWS {
        return Err(brine_system::not_on_windows("Python in a tree (modules, states, grains and renderers)"));
    }
    let name: String = job.config().get("python_executable")?;
    process::which(&name).ok_or_else(|| {
        error!("the tree has Python code, and {name} is not installed")
            .with_hint("install it, or set python_executable")
    })
}

/// The least of Python's levels that brine's log would show.
fn log_level() -> u32 {
    let levels = [(Level::TRACE, 1), (Level::DEBUG, 10), (Level::INFO, 20)];
    let most_verbose = tracing::level_filters::LevelFilter::current();
    levels.into_iter().find(|(level, _)| *level <= most_verbose).map_or(30, |(_, number)| number)
}

/// Logs what the tree's code has said, at one of Python's levels and without the job's secrets.
pub(super) fn log(job: &Reader, level: i64, mut text: Value) {
    job.redact(&mut text);
    match level {
        40.. => tracing::error!("{text}"),
        30.. => tracing::warn!("{text}"),
        INFO.. => tracing::info!("{text}"),
        10.. => tracing::debug!("{text}"),
        _ => tracing::trace!("{text}"),
    }
}
