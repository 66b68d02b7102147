//! Execution modules and grains.

use super::Kind::*;
use super::{Key, both};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("grains", Mapping, "Grains to add or override."),
    both("grains_deep_merge", Flag(false), "Merges grains that are mappings, where otherwise one replaces another."),
    both("enable_fqdns_grains", Flag(false), "Looks up the name of each of the host's addresses, for the `fqdns` grain."),
    both("enable_gpu_grains", Flag(true), "Lists graphics cards in the `gpus` grain."),
    both("python_executable", Text("python3"), "The Python that runs the tree's own modules."),
    both("extension_timeout", Seconds(1800), "How long one call of the tree's own code may run. 0 is for ever."),
    both("ansible_timeout", Seconds(1200), "How long `ansible.call` may run. 0 is for ever."),
    both("autoload_dynamic_modules", Flag(true), "Lets a highstate bring the tree's own modules into use."),
    both("extmod_whitelist", Mapping, "By kind, such as `modules`: the only ones of the tree's own modules to use."),
    both("extmod_blacklist", Mapping, "By kind: those of the tree's own modules not to use."),
];
