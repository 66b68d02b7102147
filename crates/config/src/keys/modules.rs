//! Execution modules and grains.

use super::Kind::*;
use super::{Key, both};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("grains", Mapping, "Grains to add or override."),
];
