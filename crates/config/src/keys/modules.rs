//! Execution modules and grains.

use super::Kind::*;
use super::{Key, both, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("grains", Mapping, "Grains to add or override."),
    minion("grains_deep_merge", Flag(false), "Merge custom grains into others mapping by mapping, instead of replacing them."),
    minion("enable_fqdns_grains", Flag(false), "Look up the name of each address for the `fqdns` grain."),
    minion("enable_gpu_grains", Flag(true), "Gather the `gpus` and `num_gpus` grains."),
];
