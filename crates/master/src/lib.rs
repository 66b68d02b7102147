//! Keys, dispatch, the file server and the event bus.

pub mod keys;
mod salt_sockets;

use brine_config::Config;
use brine_data::{Map, Result};

/// Runs the daemon until SIGTERM or SIGINT.
pub fn run(_config: Config) -> Result<()> {
    todo!()
}

/// The grains that a minion last sent, whether or not the daemon runs. Don't call it inside a tokio runtime.
pub fn cached_grains(_config: &Config, _minion: &str) -> Result<Option<Map>> {
    todo!()
}
