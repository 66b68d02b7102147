//! Keys, dispatch, the file server and the event bus.

use brine_config::Config;
use brine_data::Result;

/// Runs the daemon until SIGTERM or SIGINT.
pub fn run(_config: Config) -> Result<()> {
    todo!()
}
