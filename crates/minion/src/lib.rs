//! The agent on a managed host: its connection, journal and workers.
//!
//! The daemon only holds the connection and passes bytes along. Each job runs in a worker process, which is handed
//! its journal entry and reaches the master through the daemon's local socket.

mod automation;
mod call;
mod daemon;
mod direct;
mod identity;
pub mod inquiry;
mod journal;
mod line;
mod local;
mod masters;
mod peers;
mod route;
mod trees;
mod worker;

use std::sync::Arc;

use brine_data::Map;
pub use call::{Caller, call, call_offline};
pub use daemon::run;
pub use direct::enrol;
pub use worker::{Relay, work};

/// The hidden subcommand with which the daemon starts this same program to run a job.
pub const WORKER_COMMAND: &str = "worker";

/// Told of each state as it finishes: its key and its return.
pub type Progress = Arc<dyn Fn(&str, &Map) + Send + Sync>;

/// Takes one line of a job's log.
pub type LogSink = Box<dyn Fn(&str) + Send + Sync>;
