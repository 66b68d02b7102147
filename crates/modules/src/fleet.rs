//! What a job may ask of the daemon that started it. The minion implements it.

use brine_data::{Map, Result};

pub trait Fleet: Send + Sync {
    /// Puts an event on the master's bus.
    fn send_event(&self, tag: &str, data: Map) -> Result<()>;

    /// One state of a run has finished, and `result` is its return: for those who watch the run live.
    fn state_finished(&self, key: &str, result: &Map);

    /// The grains have changed, and the master should learn of it.
    fn grains_changed(&self, grains: &Map) -> Result<()>;
}
