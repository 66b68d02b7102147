//! `mine`: data that minions publish for each other. brine has no such store.

use brine_data::args::NoEffect;
use brine_data::{Map, Result, error};

use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module { name: "mine", functions: &[GET], states: &[] }];

/// Without a master nothing has been published, and this returns an empty mapping. With one it fails: an empty
/// answer could take every peer out of a configuration file.
#[function(tracked)]
fn get(job: &Reader, _tgt: NoEffect, _fun: NoEffect, _tgt_type: NoEffect, _exclude_minion: NoEffect) -> Result<Map> {
    if job.is_masterless()? { Ok(Map::new()) } else { Err(error!("brine's master does not keep a mine")) }
}
