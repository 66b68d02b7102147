//! Which tags may be used, and by whom.

use brine_data::{Result, bail};
pub use brine_wire::bus_frames::check_tag;
use brine_wire::{Jid, MinionId};

use crate::Master;

/// Listeners match tags by their start, so all that starts like one of the master's own is reserved.
const RESERVED: &[&str] = &[
    "brine/",
    "minion/refresh",
    "minion_start",
    "resource/",
    "salt/auth",
    "salt/batch/",
    "salt/beacon/",
    "salt/cloud/",
    "salt/cluster/",
    "salt/event/",
    "salt/job/",
    "salt/key",
    "salt/minion/",
    "salt/presence/",
    "salt/run/",
    "salt/wheel/",
];

pub fn check_minions_tag(master: &Master, minion: &MinionId, tag: &str) -> Result<()> {
    check_tag(tag)?;
    let below = |area: &str| tag.strip_prefix(area)?.strip_prefix(minion.as_str())?.strip_prefix('/');
    let passes_for_start = |rest: &str| rest.split('/').any(|step| step.starts_with("start"));
    let is_progress = matches!(tag.split('/').collect::<Vec<_>>()[..],
        ["salt", "job", jid, "prog", id, step] if jid.parse::<Jid>().is_ok() && id == minion.as_str() && step.parse::<u64>().is_ok());
    let own = is_progress
        || below("salt/beacon/").is_some()
        || below("salt/minion/").is_some_and(|rest| !passes_for_start(rest));
    // A reactor takes such a tag for proof of a login. Without an API, minions have always been free to use it.
    let passes_for_hook = tag.starts_with("salt/netapi/") && master.settings().rules.has_api();
    if !own && (passes_for_hook || RESERVED.iter().any(|start| tag.starts_with(start)) || tag.parse::<Jid>().is_ok()) {
        bail!("the tag '{tag}' is reserved for the master");
    }
    Ok(())
}
