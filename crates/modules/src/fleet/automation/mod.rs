//! The minion daemon's schedule, beacons and bus: what they mean, and how a job reaches them. The daemons run them.

pub mod beacons;
mod entries;
pub(crate) mod listing;
pub mod schedule;

use std::ops::ControlFlow;
use std::path::Path;

use brine_config::Section;
use brine_data::{Map, Result, Value};
use serde::{Deserialize, Serialize};

pub use self::entries::{Listed, Problem, Source, listed};

/// The top-level keys of a pillar that the daemon acts on.
pub const PILLAR_KEYS: [&str; 4] = ["schedule", "beacons", "whens", "mine_functions"];

pub trait Automation: Send + Sync {
    /// `None` if this minion's daemon is not running.
    fn ask_daemon(&self, request: Request) -> Result<Option<Value>>;

    /// The job has compiled the minion's usual pillar, which the daemon should keep up with.
    fn pillar_compiled(&self, pillar: &Map);

    /// Puts an event with these top-level fields on the master's bus. False in a run that has no master.
    fn send_flat_event(&self, tag: &str, fields: Map) -> Result<bool>;

    /// Tells of each event on the bus of the minion in `sock_dir`, or with `of_master` on that of the master there.
    fn listen(&self, sock_dir: &Path, of_master: bool, hear: &mut Hear<'_>) -> Result<()>;
}

pub type Hear<'a> = dyn FnMut(&str, Value) -> ControlFlow<()> + 'a;

/// A request is answered with null unless it says otherwise.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Gives `pillar`, `unsaved` and `whens`, as the daemon has them.
    Look {
        section: Section,
    },
    /// Sets an entry until the daemon stops or its source changes. Null takes it away.
    Set {
        section: Section,
        name: String,
        value: Value,
    },
    /// Reads the configuration again, and forgets what was set for these entries.
    Reread {
        section: Section,
        names: Vec<String>,
    },
    /// Starts a scheduled job now.
    Run {
        name: String,
    },
    /// Gives `next_fire_time` and `last_run` in seconds since 1970, and `skip_reason`.
    Status {
        name: String,
    },
    /// The entries of [`PILLAR_KEYS`] in a pillar that was compiled with or without a master.
    Pillar {
        entries: Map,
        masterless: bool,
    },
    Fire {
        tag: String,
        data: Map,
    },
}
