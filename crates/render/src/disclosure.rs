//! Whether a pillar file may be shown to a minion that it is assigned to.

use crate::Template;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disclosure {
    /// It only prints grains, branches on platform grains and loops over literals. `source` renders to the same
    /// value as the file, line for line, with Jinja and YAML comments blanked.
    Open {
        source: String,
    },
    Sealed {
        reason: String,
    },
}

pub fn disclosure(template: Template<'_>) -> Disclosure {
    Disclosure::Sealed { reason: format!("{} has not been examined", template.path) }
}
