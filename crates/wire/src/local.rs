//! What commands and listeners say to the master on its local ZeroMQ socket. `docs/events.md` gives the protocol.

mod events;

use std::str::FromStr;
use std::time::Duration;

use brine_data::{Args, Error, Map, Result, Value, error};
use brine_engine::{Call, Return};
use serde::{Deserialize, Serialize};

pub use self::events::{Event, Gap, GapReason, Listen};
use crate::{Jid, MinionId, Outcome};

/// In the master's `sock_dir`.
pub const SOCKET: &str = "master_bus.ipc";

/// The frame that precedes each request.
pub const PROTOCOL: &[u8] = b"brine/1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Publish {
        job: Job,
        #[serde(default)]
        detach: bool,
    },
    Attach {
        jid: Jid,
        timeout: Option<f64>,
    },
    Match {
        target: Target,
    },
    Run {
        call: FunctionCall,
        sudo_user: Option<String>,
    },
    Listen(Listen),
    Fire {
        tag: String,
        #[serde(default)]
        data: Map,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Published(Published),
    Update {
        update: Update,
    },
    Matched {
        minions: Vec<MinionId>,
    },
    Result {
        result: Return,
    },
    /// The events that follow come after this number.
    Listening {
        #[serde(default)]
        after: u64,
    },
    Event(Event),
    Gap(Gap),
    /// No event up to this number is still to come, so a listener may resume after it.
    Position {
        number: u64,
    },
    /// The last reply to `publish` and `attach`, and the only one to `fire`.
    Done,
    Error {
        error: Error,
    },
    #[serde(other)]
    Unknown,
}

/// Which minions a job is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    pub tgt: Value,
    #[serde(default = "glob")]
    pub tgt_type: String,
    /// Between the steps of a grain or pillar path. The default is a colon.
    pub delimiter: Option<String>,
}

fn glob() -> String {
    "glob".to_owned()
}

impl Target {
    /// `kind` is Salt's `tgt_type`: `glob`, `pcre`, `list`, `grain`, `grain_pcre`, `pillar`, `pillar_pcre`,
    /// `pillar_exact`, `ipcidr`, `nodegroup` or `compound`.
    pub fn new(kind: &str, expression: impl Into<Value>) -> Target {
        Target { tgt: expression.into(), tgt_type: kind.to_owned(), delimiter: None }
    }

    pub fn glob(pattern: &str) -> Target {
        Target::new("glob", pattern)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionCall {
    pub fun: String,
    #[serde(default)]
    pub arg: Vec<Value>,
    #[serde(default)]
    pub kwarg: Map,
}

impl FunctionCall {
    pub fn new(function: &str, args: Args) -> FunctionCall {
        FunctionCall { fun: function.to_owned(), arg: args.positional, kwarg: args.named }
    }
}

impl From<FunctionCall> for Call {
    fn from(call: FunctionCall) -> Call {
        Call { function: call.fun, args: Args { positional: call.arg, named: call.kwarg } }
    }
}

/// A job to publish. Make one with [`Job::new`], then set its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    pub target: Target,
    /// With several, each return is a mapping by function name.
    pub calls: Vec<FunctionCall>,
    /// Seconds to wait for a target that is out of contact. The default is the master's `timeout`.
    pub timeout: Option<f64>,
    /// Seconds within which a target must start the job or never will. The default is the time-out.
    pub ttl: Option<f64>,
    pub batch: Option<Batch>,
    /// Runs on this many of the matched minions, picked at random, connected ones first.
    pub subset: Option<usize>,
    /// Asks for an [`Update::Progress`] as each state finishes.
    #[serde(default)]
    pub progress: bool,
    /// Who ran `sudo`. The job's user is then recorded as `sudo_<name>`.
    pub sudo_user: Option<String>,
}

impl Job {
    pub fn new(target: Target, function: &str, args: Args) -> Job {
        let calls = vec![FunctionCall::new(function, args)];
        Job { target, calls, timeout: None, ttl: None, batch: None, subset: None, progress: false, sudo_user: None }
    }
}

/// Runs a job on a few targets at a time. Parse one from `"3"` or `"25%"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Batch {
    pub size: usize,
    /// Whether `size` is a percentage of the targets.
    #[serde(default)]
    pub percent: bool,
    /// Seconds between one target's end and the start of the one that takes its place.
    #[serde(default)]
    pub wait: f64,
    /// Once more targets than this have failed or fallen silent, no further one is started.
    pub max_failures: Option<usize>,
}

impl FromStr for Batch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Batch> {
        let number = text.strip_suffix('%');
        let size = number.unwrap_or(text).trim().parse().ok().filter(|size| *size > 0);
        let size = size.ok_or_else(|| error!("'{text}' is not a batch size such as 3 or 25%"))?;
        Ok(Batch { size, percent: number.is_some(), wait: 0.0, max_failures: None })
    }
}

/// Seconds from a request as a span of time.
pub fn span(name: &str, seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| error!("'{name}' must be a number of seconds, 0 or more"))
}

/// A job that the master has stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Published {
    pub jid: Jid,
    pub minions: Vec<MinionId>,
    /// Ids in a list target that have no accepted key.
    pub missing: Vec<String>,
}

impl Published {
    #[doc(hidden)]
    pub fn new(jid: Jid, minions: Vec<MinionId>, missing: Vec<String>) -> Published {
        Published { jid, minions, missing }
    }
}

/// News of a job. Each target gets exactly one `Ended` or `Silent`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Update {
    /// One state has finished. These are skipped for a reader that falls behind.
    Progress {
        minion: MinionId,
        key: String,
        result: Map,
    },
    Ended {
        minion: MinionId,
        outcome: Outcome,
    },
    /// The wait for this target is over, though the job may yet end there. `reason` is a sentence for people.
    Silent {
        minion: MinionId,
        reason: String,
    },
}
