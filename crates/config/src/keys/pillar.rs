//! Where pillar comes from, how it merges and who renders it.

use super::Kind::*;
use super::{Key, both, master, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("pillar_roots", Roots("/srv/pillar"), "The folders of pillar files, by environment."),
    both("pillarenv", OptionalText, "The one environment that pillar comes from. Unset, all are merged."),
    both("pillarenv_from_saltenv", Flag(false), "Use a job's `saltenv` as its `pillarenv`."),
    both("pillar_source_merging_strategy", Choice(&["smart", "recurse", "aggregate", "overwrite", "none"]), "How pillar files are merged."),
    both("pillar_merge_lists", Flag(false), "Join lists when merging, instead of keeping the later one."),
    both("pillar_includes_override_sls", Flag(false), "Let an included pillar file win over the one that includes it."),
    master("pillar_render", Choice(&["auto", "master"]), "`auto` lets minions render the files that can hold no other host's secrets; `master` sends only values."),
    minion("pillar_raise_on_missing", Flag(false), "Make `pillar.get` fail for a missing key unless it is given a default."),
    minion("pillar_mask_output", Flag(true), "Mask the values that `pillar.items` shows."),
    master("pillar_local", List, "Globs of pillar names that minions render although they would be sealed. Their source, and all that they import, is sent whole."),
    both("pillar_secrets", List, "Globs of pillar keys whose values are hidden in returns, logs and events."),
    both("ext_pillar", List, "External sources of pillar."),
    both("ext_pillar_timeout", Seconds(60), "How long the command of `cmd_json` or `cmd_yaml` may run."),
    both("ext_pillar_first", Flag(false), "Merge external pillar before the files, instead of after."),
    both("gpg_keydir", OptionalText, "The GnuPG home of the `gpg` renderer. Unset, it is `gpgkeys` in the configuration folder."),
];
