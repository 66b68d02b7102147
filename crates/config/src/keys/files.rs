//! The state tree and where it is read from.

use super::Kind::*;
use super::{Key, both, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("file_roots", Roots("/srv/salt"), "The folders behind `salt://`, by environment. The first that has a file wins."),
    minion("file_client", Choice(&["remote", "local"]), "`local` reads `file_roots` and `pillar_roots` on this host and needs no master."),
    minion("saltenv", OptionalText, "The one environment that states come from."),
];
