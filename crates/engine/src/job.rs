//! What goes into the executor and what comes out.

use std::sync::Arc;

use brine_cache::Revision;
use brine_config::Config;
use brine_data::{Args, Error, ErrorKind, Value};
use brine_modules::Fleet;
use brine_modules::fleet::conductor::Secrecy;
use serde::{Deserialize, Serialize};

use crate::Uplink;

/// Remote jobs and local calls alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSpec {
    pub jid: String,
    /// With several, the return is a mapping by function name.
    pub calls: Vec<Call>,
    pub target: Value,
    /// Salt's `tgt_type`.
    #[serde(default)]
    pub target_type: String,
    /// Who started the job.
    #[serde(default)]
    pub user: String,
    /// The master's trees when the job was published. Without one, the job asks for the present revision.
    pub revision: Option<Revision>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Scheduled>,
    #[serde(default, skip_serializing_if = "Secrecy::is_none")]
    pub secrecy: Secrecy,
}

/// The entry of a minion's schedule that started a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheduled {
    pub name: String,
    pub metadata: Option<Value>,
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

impl Call {
    /// `fun` and `arg` as Salt's events and listings give them: lists, if a job has several calls.
    pub fn describe(calls: &[Call]) -> (Value, Value) {
        match calls {
            [call] => (call.function.as_str().into(), call.args.to_list().into()),
            _ => (
                calls.iter().map(|call| &call.function).collect(),
                calls.iter().map(|call| call.args.to_list()).collect(),
            ),
        }
    }
}

impl From<Value> for Return {
    fn from(value: Value) -> Return {
        Return { value, retcode: 0, success: true, outputter: None, warnings: Vec::new() }
    }
}

impl From<Error> for Return {
    fn from(error: Error) -> Return {
        let retcode = match error.kind() {
            // One with a location is a function that a template lacks, not the job's own.
            ErrorKind::Unavailable if error.location().is_none() => 254,
            ErrorKind::Pillar => 5,
            ErrorKind::Unavailable | ErrorKind::Usage | ErrorKind::Superseded | ErrorKind::Failed => 1,
        };
        Return { value: error.to_string().into(), retcode, success: false, outputter: None, warnings: Vec::new() }
    }
}
