//! The facts about a minion, gathered when they are first read.

mod groups;
mod network;
mod programs;
mod stored;

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use brine_data::merge::{self, Lists};
use brine_data::{Map, Result, Value};
use parking_lot::{Mutex, ReentrantMutex};

use crate::Reader;
use groups::GROUPS;
pub use groups::{SALT_VERSION, SALT_VERSION_INFO};
pub(crate) use stored::store;

/// Core grains, then the tree's own, then the `grains` file, then the configuration: later ones win.
#[derive(Default)]
pub struct Grains {
    fixed: Option<Map>,
    gathered: Mutex<Arc<Gathered>>,
}

#[derive(Default)]
struct Gathered {
    core: [OnceLock<Map>; GROUPS.len()],
    /// Re-entrant, because the tree's grain functions may themselves read grains.
    custom: ReentrantMutex<RefCell<Option<Result<Map>>>>,
    written: OnceLock<Result<Map>>,
}

impl Grains {
    pub fn get(&self, job: &Reader, name: &str) -> Result<Option<Value>> {
        if let Some(fixed) = &self.fixed {
            return Ok(fixed.get(name).cloned());
        }
        let gathered = self.gathered.lock().clone();
        let found = match gathered.written(job)?.get(name) {
            Some(value) => Some(value.clone()),
            None => gathered.custom(job)?.get(name).cloned(),
        };
        match found {
            Some(Value::Map(_)) if merges_deeply(job)? => Ok(self.all(job)?.get(name).cloned()),
            Some(value) => Ok(Some(value)),
            None => {
                let group = GROUPS.iter().position(|group| group.names.contains(&name));
                Ok(group.and_then(|index| gathered.group(job, index).get(name).cloned()))
            }
        }
    }

    pub fn all(&self, job: &Reader) -> Result<Map> {
        if let Some(fixed) = &self.fixed {
            return Ok(fixed.clone());
        }
        let gathered = self.gathered.lock().clone();
        let mut grains: Map = (0..GROUPS.len()).flat_map(|index| gathered.group(job, index).clone()).collect();
        for layer in [gathered.custom(job)?, gathered.written(job)?] {
            overlay(job, &mut grains, layer)?;
        }
        Ok(grains)
    }

    /// Gathers everything again when it is next read.
    pub fn refresh(&self) {
        *self.gathered.lock() = Arc::default();
    }

    /// Grains that are given and never gathered, as when a master renders for a minion.
    pub fn fixed(grains: Map) -> Grains {
        Grains { fixed: Some(grains), gathered: Mutex::default() }
    }
}

impl Gathered {
    fn group(&self, job: &Reader, index: usize) -> &Map {
        self.core[index].get_or_init(|| (GROUPS[index].gather)(job))
    }

    /// While they are being gathered, the code that gathers them sees none.
    fn custom(&self, job: &Reader) -> Result<Map> {
        let slot = self.custom.lock();
        if let Some(known) = slot.borrow().as_ref() {
            return known.clone();
        }
        *slot.borrow_mut() = Some(Ok(Map::new()));
        let grains = job.extensions().grains(job);
        *slot.borrow_mut() = Some(grains.clone());
        grains
    }

    fn written(&self, job: &Reader) -> Result<Map> {
        let read = || {
            let mut grains = stored::read(job)?;
            overlay(job, &mut grains, job.config().get::<Option<Map>>("grains")?.unwrap_or_default())?;
            Ok(grains)
        };
        self.written.get_or_init(read).clone()
    }
}

fn merges_deeply(job: &Reader) -> Result<bool> {
    job.config().get("grains_deep_merge")
}

pub(crate) fn overlay(job: &Reader, grains: &mut Map, newer: Map) -> Result<()> {
    if merges_deeply(job)? {
        merge::update(grains, &newer, Lists::Replace);
    } else {
        grains.extend(newer);
    }
    Ok(())
}

/// Gathers grains and pillar afresh, and tells the master.
pub(crate) fn announce_change(job: &Reader) -> Result<()> {
    job.grains().refresh();
    job.refresh_pillar();
    job.fleet().grains_changed(&job.grains().all(job)?)
}
