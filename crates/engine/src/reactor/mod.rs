//! What the master's reactor and a minion's have in common: from an event to the reactions that it calls for.

mod declarations;
mod files;
mod loops;
mod order;
mod rules;
mod structure;
pub mod worker;

use brine_data::{Error, Location, Map, Value, map};
use serde::{Deserialize, Serialize};

pub(crate) use self::files::plan;
pub use self::loops::{Cause, Limits, Loops, Origin, Trigger};
pub use self::rules::{Rule, files_for, is_configured, read_rules};
use crate::Call;

/// Whom reactions are recorded under.
pub const USER: &str = "Reactor";
/// What the tags of a reactor's own records start with. It never reacts to them.
pub const RECORDS: &str = "brine/reactor/";

/// What the files for one event come to.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub reactions: Vec<Reaction>,
    /// One for each file that gives no reactions because it is broken or missing.
    pub faults: Vec<Error>,
    pub warnings: Vec<Error>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reaction {
    pub id: String,
    pub place: Location,
    pub kind: Kind,
    pub call: Call,
    /// A `name` beside the arguments. It is one of them only for a runner that takes it.
    #[serde(default)]
    pub name: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    Local(Aim),
    Runner,
    Wheel,
    Caller,
}

/// Where and how a `local` reaction's job runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aim {
    pub tgt: Value,
    pub tgt_type: String,
    pub delimiter: Option<String>,
    pub timeout: Option<f64>,
    pub ttl: Option<f64>,
    pub batch: Option<String>,
}

impl Reaction {
    /// For records. It leaves out the arguments, where secrets travel.
    pub fn describe(&self) -> Map {
        let kind = match self.kind {
            Kind::Local(_) => "local",
            Kind::Runner => "runner",
            Kind::Wheel => "wheel",
            Kind::Caller => "caller",
        };
        let function = format!("{kind}.{}", self.call.function);
        map! { "reaction" => &self.id, "fun" => function, "file" => &self.place.file, "line" => self.place.line }
    }
}

/// For the record of a failure: the error, and the reactor's file and line that led to it.
pub fn describe_fault(error: &Error) -> Map {
    let place = error.chain().last().or(error.location());
    let (file, line) = (place.map(|place| &place.file), place.and_then(|place| place.line));
    map! { "file" => file, "line" => line, "error" => error.to_string() }
}
