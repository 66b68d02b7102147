//! `brine check`: what is wrong with a tree, found without changing anything or running any of its code.
//!
//! Every file is read as it stands, and every SLS is rendered and compiled for each minion. Much of a tree is not
//! meant for that minion, so a failure that may come from its grains or pillar is a doubt and not a finding.

mod files;
mod pillar;
mod report;
mod shape;
mod source;
mod states;
mod survey;

use std::sync::Arc;

use brine_config::Config;
use brine_data::{Map, Result, Value, bail};
use brine_modules::grains::Grains;
use brine_modules::{Fleet, JobInfo};
pub use report::{Remark, Report, Severity, Tally};

use crate::context::{Context, Resources};
use crate::execute::guarded;
use crate::trees::Trees;

/// Whom the tree is rendered for.
pub struct Minion {
    pub id: String,
    /// Without them this host's own are used, and nothing that depends on them counts as a finding.
    pub grains: Option<Map>,
    /// Merged over what the pillar tree gives.
    pub pillar: Map,
}

/// Checks the `file_roots` and `pillar_roots` of `config`.
pub fn check(config: Config, minions: Vec<Minion>) -> Result<Report> {
    let config = Arc::new(config);
    let mut report = Report::default();
    for Minion { id, grains, pillar } in minions {
        let is_real = grains.is_some();
        let context = Context::new(Resources {
            info: JobInfo { function: "check".to_owned(), target: id.as_str().into(), ..JobInfo::default() },
            config: config.clone(),
            minion: id,
            fleet: Arc::new(NoFleet),
            trees: Trees::local(&config)?,
            cache: None,
            grains: grains.map_or_else(Grains::default, Grains::fixed),
            inert: true,
        });
        guarded(|| {
            let compiled = pillar::check(&context, is_real, &pillar, &mut report)?;
            let context = context.with_pillar(compiled.values);
            survey::survey(&context, is_real && compiled.is_whole, &compiled.paths, &mut report)
        })?;
    }
    report.settle();
    Ok(report)
}

struct NoFleet;

impl Fleet for NoFleet {
    fn send_event(&self, _: &str, _: Value) -> Result<bool> {
        bail!("a check sends no events")
    }

    fn state_finished(&self, _: &str, _: &Map) {}

    fn grains_changed(&self, _: &Map) -> Result<()> {
        bail!("a check changes no grains")
    }
}
