//! What a state finds when it looks at the host: nothing to do, or a change and the means to make it.

use brine_data::{Map, Result};
use brine_state::Outcome;
use brine_system::Foreseen;

use crate::Writer;

pub enum Plan {
    /// The outcome is known without touching the host.
    Settled(Outcome),
    Change(Change),
}

type Apply = Box<dyn FnOnce(&Writer) -> Result<Outcome> + Send>;

pub struct Change {
    /// The comment and the changes of a dry run.
    pub comment: String,
    pub changes: Map,
    /// What later states of a dry run may count on.
    pub foreseen: Vec<Foreseen>,
    /// No change is in sight, so a dry run reports none. See [`Plan::provisional`].
    pub provisional: bool,
    pub apply: Apply,
}

impl Plan {
    pub fn unchanged(comment: impl Into<String>) -> Plan {
        Plan::Settled(Outcome::unchanged(comment))
    }

    /// `comment` and `changes` say what would happen; `apply` does it and says what did.
    pub fn change(
        comment: impl Into<String>,
        changes: Map,
        apply: impl FnOnce(&Writer) -> Result<Outcome> + Send + 'static,
    ) -> Plan {
        let (comment, apply) = (comment.into(), Box::new(apply));
        Plan::Change(Change { comment, changes, foreseen: Vec::new(), provisional: false, apply })
    }

    /// Nothing to do as far as can be seen without writing. A real run fetches what it needs, and looks again.
    pub fn provisional(
        comment: impl Into<String>,
        apply: impl FnOnce(&Writer) -> Result<Outcome> + Send + 'static,
    ) -> Plan {
        let (comment, apply) = (comment.into(), Box::new(apply));
        Plan::Change(Change { comment, changes: Map::new(), foreseen: Vec::new(), provisional: true, apply })
    }

    pub fn foreseeing(mut self, effect: Foreseen) -> Plan {
        if let Plan::Change(change) = &mut self {
            change.foreseen.push(effect);
        }
        self
    }
}
