//! What a job can say about its cache and its pillar. The engine implements it.

use std::path::PathBuf;

use brine_cache::Usage;
use brine_cache::git::SourceStatus;
use brine_data::Result;
use brine_pillar::Definition;

use crate::Reader;

pub trait Inspection {
    fn cache_status(&self) -> Result<CacheStatus>;
    fn clear_cache(&self) -> Result<()>;
    /// Notes every render that `work` asks of the job it is given, and keeps none of them.
    fn explain_renders(&self, work: &dyn Fn(Reader) -> Result<()>) -> Result<Vec<RenderNote>>;
    /// The places that give the key a value, in the order in which they merge.
    fn pillar_definitions(&self, key: &[String]) -> Result<Vec<Definition>>;
}

pub struct CacheStatus {
    pub folder: PathBuf,
    pub usage: Usage,
    pub sources: Vec<SourceStatus>,
}

pub struct RenderNote {
    /// As `salt://path?saltenv=name` or `pillar://path`.
    pub file: String,
    pub reuse: Reuse,
    pub inputs: Vec<String>,
}

pub enum Reuse {
    Hit,
    NoRecord,
    /// These inputs are not as they were.
    Changed(Vec<String>),
    /// It used this, which cannot be tracked.
    Never(String),
    Failed(String),
}
