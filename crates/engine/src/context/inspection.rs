//! The cache and the pillar, explaining themselves.

use std::sync::Arc;

use brine_data::{Result, error};
use brine_modules::{CacheStatus, Inspection, Job, Reader, RenderNote};
use brine_pillar::Definition;

use super::Context;
use crate::trees::Cache;

impl Context {
    fn cache(&self) -> Result<&Cache> {
        self.resources.cache.as_deref().ok_or_else(|| error!("this job has no cache"))
    }
}

impl Inspection for Context {
    fn cache_status(&self) -> Result<CacheStatus> {
        let folder = &self.cache()?.folder;
        Ok(CacheStatus {
            folder: folder.root().to_owned(),
            usage: folder.usage(),
            sources: self.resources.trees.sources()?,
        })
    }

    fn clear_cache(&self) -> Result<()> {
        self.cache()?.folder.clear()
    }

    fn explain_renders(&self, work: &dyn Fn(Reader) -> Result<()>) -> Result<Vec<RenderNote>> {
        let notes = Arc::default();
        let watched = Context { notes: Some(Arc::clone(&notes)), ..self.clone() };
        work(watched.with_scope(self.scope().clone()))?;
        Ok(std::mem::take(&mut notes.lock()))
    }

    fn pillar_definitions(&self, key: &[String]) -> Result<Vec<Definition>> {
        crate::pillar::definitions(self, self.pillar.environment(), key)
    }
}
