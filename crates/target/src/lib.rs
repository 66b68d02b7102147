//! Every matcher, once, for jobs, top files and access rules. Nothing here does I/O.

use brine_data::{Map, Result, Value};

/// The minion that a target is held against. Facts are asked for one top-level key at a time, and only when the
/// answer depends on them.
pub trait Subject {
    fn id(&self) -> &str;
    fn grain(&self, name: &str) -> Result<Option<Value>>;
    fn pillar(&self, key: &str) -> Result<Option<Value>>;
}

/// A parsed target, with nodegroups expanded.
#[derive(Clone, Debug)]
pub struct Target;

impl Target {
    /// `kind` is Salt's `tgt_type`: glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr,
    /// nodegroup or compound.
    pub fn parse(_expression: &Value, _kind: &str, _delimiter: &str, _nodegroups: &Map) -> Result<Target> {
        todo!()
    }

    pub fn matches(&self, _subject: &dyn Subject) -> Result<bool> {
        todo!()
    }

    /// The ids that a list target names, so that unknown ones can be reported.
    pub fn listed_ids(&self) -> Option<&[String]> {
        todo!()
    }
}

/// One `target: [names]` entry of a top file's environment.
#[derive(Clone, Debug)]
pub struct TopEntry {
    pub expression: String,
    pub target: Target,
    /// What the entry assigns: names of SLS files, or `{environment: name}` in a state top file.
    pub items: Vec<Value>,
    /// Its settings other than `match`, such as `ignore_missing`.
    pub options: Map,
}

impl TopEntry {
    pub fn parse(_expression: &Value, _body: &Value, _nodegroups: &Map) -> Result<TopEntry> {
        todo!()
    }
}
