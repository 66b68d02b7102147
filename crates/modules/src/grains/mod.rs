//! The facts about a minion, gathered when they are first read.

use brine_data::{Map, Result, Value};

use crate::Reader;

/// Core grains, then the tree's own, then the `grains` file, then the configuration: later ones win.
#[derive(Default)]
pub struct Grains {}

impl Grains {
    pub fn get(&self, _job: &Reader, _name: &str) -> Result<Option<Value>> {
        todo!()
    }

    pub fn all(&self, _job: &Reader) -> Result<Map> {
        todo!()
    }

    /// Gathers everything again when it is next read.
    pub fn refresh(&self) {}

    /// Grains that are given and never gathered, as when a master renders for a minion.
    pub fn fixed(_grains: Map) -> Grains {
        todo!()
    }
}

/// Sets top-level grains in the `grains` file, or removes those that are `None`. It then refreshes grains and
/// pillar and tells the master.
pub(crate) fn store(_job: &crate::Writer, _changes: Vec<(String, Option<Value>)>) -> Result<()> {
    todo!()
}
