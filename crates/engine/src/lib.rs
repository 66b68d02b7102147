//! The one executor: a job and its setting in, a return out.

use std::sync::Arc;

pub use brine_cache::Revision;
use brine_config::Config;
use brine_data::{Args, Map, Result, Value};
pub use brine_modules::Fleet;
use serde::{Deserialize, Serialize};

/// Remote jobs and local calls alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSpec {
    pub jid: String,
    /// With several, the return is a mapping by function name.
    pub calls: Vec<Call>,
    pub target: Value,
    /// The master's trees when the job was published. Without one, the job asks for the present revision.
    pub revision: Option<Revision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub args: Args,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Return {
    /// For a function that raised an error, the message.
    pub value: Value,
    /// 0 for success; 1 for an error; 2 for a failed state; 5 for a broken pillar; 254 for an unknown function;
    /// or a command's own status.
    pub retcode: i32,
    /// False if the function raised an error instead of returning.
    pub success: bool,
    /// The outputter that suits the value, such as `highstate`.
    pub outputter: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct Setting {
    pub config: Arc<Config>,
    /// `None` for a masterless run, which reads `file_roots` and `pillar_roots` itself.
    pub master: Option<Arc<dyn Uplink>>,
    pub fleet: Arc<dyn Fleet>,
    /// The minion's private key, from which the key of its cache is derived. Without one a key is made and kept.
    pub secret: Option<Vec<u8>>,
}

/// The way from a job to its master's [`TreeServer`]. It is called from several threads.
pub trait Uplink: Send + Sync {
    fn ask(&self, request: TreeRequest) -> Result<TreeReply>;
}

/// All that a minion can ask about files and pillar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeRequest {
    Revision,
}

/// File contents come in pieces of at most 1 MiB.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TreeReply {
    Revision(Revision),
}

/// Runs a job to its end on this thread. It never panics: a fault becomes a failed return.
pub fn execute(_job: &JobSpec, _setting: &Setting) -> Return {
    todo!()
}

/// Gives this process the umask, working folder and locale that every job runs under. Call it once, before any
/// thread is started.
pub fn prepare_process(_config: &Config) -> Result<()> {
    todo!()
}

/// The master's state and pillar trees. Every method may block.
pub struct TreeServer {}

pub struct Served {
    pub reply: Result<TreeReply>,
    /// A pillar was compiled anew: the occasion for `minion/refresh/<id>`.
    pub pillar_compiled: bool,
}

impl TreeServer {
    pub fn new(_config: Arc<Config>, _fleet: Arc<dyn Fleet>) -> Result<TreeServer> {
        todo!()
    }

    /// Takes in every edit saved so far. Call it for each job that is published.
    pub fn revision(&self) -> Revision {
        todo!()
    }

    /// `minion` must be the authenticated id, and `grains` those it last sent. If the job's own grains differ,
    /// the request carries them.
    pub fn serve(&self, _minion: &str, _grains: &Map, _request: TreeRequest) -> Served {
        todo!()
    }

    /// A minion's whole pillar as of now, for targeting.
    pub fn pillar(&self, _minion: &str, _grains: &Map) -> Result<Map> {
        todo!()
    }

    /// Runs a function of the tree's `_runners`, if there is one of that name.
    pub fn run_custom_runner(&self, _jid: &str, _call: &Call) -> Option<Return> {
        todo!()
    }
}
