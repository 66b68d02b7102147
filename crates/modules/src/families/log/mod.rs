//! `log`: writing to the minion's log, mostly from templates.

use brine_data::{Result, Value};
use tracing::Level;

use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module { name: "log", functions: &[DEBUG, INFO, WARNING, ERROR], states: &[] }];

/// A reused render would not log again, so a render that has been heard is not reused.
macro_rules! log {
    ($job:expr, $level:expr, $message:expr) => {{
        if tracing::enabled!($level) {
            $job.untracked("log");
            $job.redact(&mut $message);
            tracing::event!($level, "{}", $message);
        }
        Ok(true)
    }};
}

/// Logs `message` at the level `debug`.
#[function(tracked)]
fn debug(job: &Reader, mut message: Value) -> Result<bool> {
    log!(job, Level::DEBUG, message)
}

/// Logs `message` at the level `info`.
#[function(tracked)]
fn info(job: &Reader, mut message: Value) -> Result<bool> {
    log!(job, Level::INFO, message)
}

/// Logs `message` at the level `warning`.
#[function(tracked)]
fn warning(job: &Reader, mut message: Value) -> Result<bool> {
    log!(job, Level::WARN, message)
}

/// Logs `message` at the level `error`.
#[function(tracked, alias = "critical", alias = "exception")]
fn error(job: &Reader, mut message: Value) -> Result<bool> {
    log!(job, Level::ERROR, message)
}
