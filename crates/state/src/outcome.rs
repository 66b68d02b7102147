//! What became of one state.

use brine_data::{Error, Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Succeeded,
    Failed,
    /// A dry run found work to do: Salt's `result: None`.
    WouldChange,
}

/// The `result` of a state's return.
impl From<Verdict> for Value {
    fn from(verdict: Verdict) -> Value {
        match verdict {
            Verdict::Succeeded => Value::Bool(true),
            Verdict::Failed => Value::Bool(false),
            Verdict::WouldChange => Value::Null,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    pub comment: String,
    pub changes: Map,
    /// Further keys of the state's return, such as `warnings` or `skip_watch`.
    pub extra: Map,
}

impl Outcome {
    pub fn new(verdict: Verdict, comment: impl Into<String>, changes: Map) -> Outcome {
        Outcome { verdict, comment: comment.into(), changes, extra: Map::new() }
    }

    pub fn unchanged(comment: impl Into<String>) -> Outcome {
        Outcome::changed(comment, Map::new())
    }

    pub fn changed(comment: impl Into<String>, changes: Map) -> Outcome {
        Outcome::new(Verdict::Succeeded, comment, changes)
    }

    pub fn failed(comment: impl ToString) -> Outcome {
        Outcome::new(Verdict::Failed, comment.to_string(), Map::new())
    }

    pub fn with_changes(self, changes: Map) -> Outcome {
        Outcome { changes, ..self }
    }

    pub fn warn(&mut self, warning: &Error) {
        if let Value::List(warnings) = self.extra.entry("warnings").or_insert(Value::List(Vec::new())) {
            warnings.push(warning.to_string().into());
        }
    }

    /// A state's return: `name`, `result`, `changes`, `comment` and the further keys.
    pub fn into_map(self, name: Value) -> Map {
        let Outcome { verdict, comment, changes, extra } = self;
        // With room for the five keys that the runner adds.
        let mut result = Map::with_capacity(9 + extra.len());
        result.extend([
            ("name", name),
            ("changes", changes.into()),
            ("result", verdict.into()),
            ("comment", comment.into()),
        ]);
        result.extend(extra);
        result
    }
}
