//! What an orchestration asks of the master that runs it.

use std::ops::ControlFlow;
use std::time::Duration;

use brine_data::{Args, Map, Result, Value};
use serde::{Deserialize, Serialize};

/// Every method blocks until its work is over.
pub trait Conductor: Send + Sync {
    /// Runs a job on minions, and hands each target's answer to `take`. Once that breaks, no further target starts.
    /// Gives the job's id, or `None` if the target matches no accepted minion.
    fn publish(&self, order: Order, take: &mut dyn FnMut(Answer) -> ControlFlow<()>) -> Result<Option<String>>;

    fn call(&self, family: Family, function: &str, args: Args, secrecy: Secrecy) -> Result<Called>;

    /// Hands `take` the number and data of each event since the orchestration began whose tag matches the glob,
    /// until it breaks. False if the time ran out first.
    fn listen(&self, tag: &str, patience: Duration, take: &mut Listener) -> Result<bool>;

    /// One target has finished the step that has `key`: for those who watch the run live.
    fn target_finished(&self, minion: &str, key: &str, result: &Map);
}

pub type Listener<'a> = dyn FnMut(u64, Map) -> ControlFlow<()> + 'a;

/// What a job or a runner must not show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Secrecy {
    /// Hidden wherever they turn up.
    pub texts: Vec<String>,
    /// What it returns is for the step that started it alone.
    pub result: bool,
}

impl Secrecy {
    /// The option that is set in a job whose result is secret.
    pub const OPTION: &str = "__secret_result";
    pub const MASK: &str = "**********";

    /// Leaves of a state's return which state it was and how it went.
    pub fn hide_state(result: &mut Map) {
        result.insert("comment", Secrecy::MASK);
        if result.get("changes").is_some_and(Value::is_truthy) {
            result.insert("changes", Map::from_iter([("secret", Secrecy::MASK)]));
        }
    }

    pub fn is_none(&self) -> bool {
        self.texts.is_empty() && !self.result
    }
}

pub struct Order {
    pub target: Value,
    pub target_type: String,
    pub function: String,
    pub args: Args,
    /// Seconds to wait for a target that is out of contact.
    pub timeout: Option<f64>,
    /// Such as `3` or `25%`.
    pub batch: Option<String>,
    pub batch_wait: f64,
    /// A batch halts once more targets than this have failed.
    pub max_failures: Option<usize>,
    pub subset: Option<usize>,
    pub secrecy: Secrecy,
}

/// The last word on one target.
pub struct Answer {
    pub minion: String,
    /// The return, or a sentence on why there is none.
    pub value: Value,
    pub fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Succeeded,
    /// It returned with a failing status.
    Failed,
    /// It raised an error, or was killed or interrupted.
    Raised,
    /// It did not start the job, or was not heard from in time.
    Silent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Runner,
    Wheel,
}

pub struct Called {
    pub jid: String,
    pub value: Value,
    /// Never [`Fate::Silent`].
    pub fate: Fate,
}
