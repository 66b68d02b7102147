//! `minion`: what a master on the same host knows of its minions.

use brine_data::{Map, Result};
use brine_system::fs::{self, Links};

use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module { name: "minion", functions: &[LIST], states: &[] }];

/// The ids of the minions whose keys a master on this host has accepted, left pending, denied and rejected.
#[function]
fn list(job: &Reader) -> Result<Map> {
    let own = job.config().pki_dir();
    let masters = if job.is_on_master() { own.to_owned() } else { own.with_file_name("master") };
    let mut listed = Map::new();
    for state in ["minions", "minions_pre", "minions_denied", "minions_rejected"] {
        let folder = masters.join("brine").join(state);
        let entries =
            if fs::status(&folder, Links::followed_if(true))?.is_some() { fs::list(&folder)? } else { Vec::new() };
        let mut ids: Vec<String> =
            entries.iter().filter_map(|entry| Some(entry.path.file_name()?.to_str()?.to_owned())).collect();
        ids.retain(|id| !id.starts_with('.'));
        ids.sort_by_key(|id| id.to_lowercase());
        listed.insert(state, ids);
    }
    Ok(listed)
}
