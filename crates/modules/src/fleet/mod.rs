//! What a job may ask of the daemon that started it. The minion implements it.

pub mod automation;
pub mod conductor;
pub mod peers;

use brine_data::{Map, Result, Value};

use self::automation::Automation;
use self::conductor::Conductor;
use self::peers::Peers;

pub trait Fleet: Send + Sync {
    /// Puts an event on the master's bus. False in a run that has no master.
    fn send_event(&self, tag: &str, data: Value) -> Result<bool>;

    /// One state of a run has finished, and `result` is its return: for those who watch the run live.
    fn state_finished(&self, key: &str, result: &Map);

    /// The grains have changed, and the master should learn of it.
    fn grains_changed(&self, grains: &Map) -> Result<()>;

    /// The other jobs that are running on this minion, oldest first.
    fn running_jobs(&self) -> Result<Vec<RunningJob>> {
        Ok(Vec::new())
    }

    /// Signals one of those jobs and all that it has started. False if it has ended.
    fn signal_job(&self, _job: &RunningJob, _signal: i32) -> Result<bool> {
        Ok(false)
    }

    /// Replaces the minion's key, there and on its master, and gives the fingerprint. `None` if there is no master.
    fn rotate_key(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// `None` in a run that has no master.
    fn peers(&self) -> Option<&dyn Peers> {
        None
    }

    /// `None` anywhere but on a minion.
    fn automation(&self) -> Option<&dyn Automation> {
        None
    }

    /// `None` anywhere but on the master.
    fn conductor(&self) -> Option<&dyn Conductor> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct RunningJob {
    pub jid: String,
    pub pid: u32,
    /// The job in the fields of its `salt/job/<jid>/new` event.
    pub fields: Map,
}
