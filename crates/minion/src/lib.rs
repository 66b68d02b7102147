//! The agent on a managed host: its connection, journal and workers.

use std::sync::Arc;

use brine_config::Config;
use brine_data::{Map, Result, bail};
use brine_engine::{Call, Fleet, JobSpec, Return, Setting};

/// The hidden subcommand with which the daemon starts this same program to run a job.
pub const WORKER_COMMAND: &str = "worker";

/// Runs the daemon until SIGTERM or SIGINT.
pub fn run(_config: Config) -> Result<()> {
    todo!()
}

/// The whole life of a worker process.
pub fn work() -> Result<()> {
    todo!()
}

/// Told of each state as it finishes: its key and its return.
pub type Progress = Arc<dyn Fn(&str, &Map) + Send + Sync>;

/// `brine call`: through the daemon if one runs and no flag overrides its configuration, otherwise in this process.
pub fn call(config: Config, call: Call, _progress: Option<Progress>) -> Result<Return> {
    brine_engine::prepare_process(&config)?;
    let job = JobSpec { jid: "TODO".into(), calls: vec![call], target: config.id().into(), revision: None };
    Ok(brine_engine::execute(
        &job,
        &Setting { config: Arc::new(config), master: None, fleet: Arc::new(Alone), secret: None },
    ))
}

struct Alone;

impl Fleet for Alone {
    fn send_event(&self, _: &str, _: Map) -> Result<()> {
        bail!("TODO")
    }

    fn state_finished(&self, _: &str, _: &Map) {}

    fn grains_changed(&self, _: &Map) -> Result<()> {
        Ok(())
    }
}
