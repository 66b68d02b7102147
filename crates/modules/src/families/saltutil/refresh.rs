//! Making the running job look again. The next job does so in any case.

use brine_data::Result;
use brine_data::args::NoEffect;
use brine_render::Table;

use crate::{Module, Reader, function, grains};

pub(super) const MODULE: Module =
    Module { name: "saltutil", functions: &[REFRESH_PILLAR, REFRESH_GRAINS, REFRESH_MODULES], states: &[] };

/// Compiles the pillar again and returns when that is done. It fails if the pillar is broken.
#[function(alias = "pillar_refresh")]
fn refresh_pillar(job: &Reader, _wait: NoEffect, _timeout: NoEffect, _clean_cache: NoEffect) -> Result<bool> {
    job.refresh_pillar();
    job.table(Table::Pillar)?;
    Ok(true)
}

/// Gathers the grains again and sends them to the master. The pillar follows from them.
#[function]
fn refresh_grains(job: &Reader, _refresh_pillar: NoEffect, _clean_pillar_cache: NoEffect) -> Result<bool> {
    grains::announce_change(job)?;
    Ok(true)
}

/// Loads the tree's own modules afresh when they are next used.
#[function]
fn refresh_modules(job: &Reader, #[arg(rename = "async")] _in_background: NoEffect) -> Result<bool> {
    job.host().forget_observations();
    job.extensions().reload();
    Ok(true)
}
