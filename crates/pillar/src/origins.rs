//! Where a pillar key got its value.

use std::sync::Arc;

use brine_data::yaml::Outline;
use brine_data::{Location, Map, Value, map, path};
use serde::{Deserialize, Serialize};

use crate::top::Choice;
use crate::{Contents, Placement, Settings, Unit};

/// One place that gives a key a value. It travels from master to minion, so a later version may only add to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub source: Source,
    pub on_master: bool,
    /// The reason that it is rendered there. It never quotes the source.
    pub why: String,
    /// Whether it is merged into the definition before it, or else replaces that.
    pub merges: bool,
    /// Only if the minion is sent it anyway.
    pub value: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    File {
        repository: Option<String>,
        environment: String,
        /// The name in the top file, which may be that of a file that includes this one.
        sls: String,
        written_at: Location,
        target: String,
        target_written_at: Location,
    },
    External(String),
}

/// One rendered file, before it is merged with those that it includes.
#[derive(Clone)]
pub(crate) struct Part {
    pub path: String,
    pub values: Value,
    pub outline: Arc<Outline>,
    /// The keys that includes have put its values under.
    pub nested_under: Vec<String>,
}

pub(crate) struct Whence<'a> {
    pub unit: &'a Unit,
    pub choice: &'a Choice,
    pub repository: Option<String>,
}

/// Who renders a file, and why.
#[derive(Clone, Copy)]
enum Place<'a> {
    Minion(&'a str),
    Holder(&'a str),
}

pub(crate) struct Search<'a> {
    key: &'a [String],
    settings: &'a Settings,
    found: Vec<Definition>,
    last_value: Value,
}

impl<'a> Search<'a> {
    pub fn new(key: &'a [String], settings: &'a Settings) -> Search<'a> {
        Search { key, settings, found: Vec::new(), last_value: Value::Null }
    }

    pub fn finish(self) -> Vec<Definition> {
        self.found
    }

    pub fn look_in(&mut self, parts: &[Part], Whence { unit, choice, repository }: Whence<'_>) {
        for part in parts {
            let Some((value, line)) = part.find(self.key) else { continue };
            let (place, is_sent) = match &unit.contents {
                Contents::Source(_) => (Place::Minion("its source can hold no other host's secrets"), true),
                Contents::Unsealed(_) => (Place::Minion("pillar_local names it"), false),
                Contents::Values { values, reason } => {
                    let sent_alone = self.settings.reason_to_seal_all().is_none();
                    (Place::Holder(reason), sent_alone && self.value_in(values).as_ref() == Some(&value))
                }
            };
            let source = Source::File {
                repository: repository.clone(),
                environment: unit.environment.clone(),
                sls: unit.name.clone(),
                written_at: Location { line, ..Location::file(&part.path) },
                target: choice.target.clone(),
                target_written_at: choice.written_at.clone(),
            };
            self.add(source, place, value, is_sent);
        }
    }

    pub fn look_in_external(&mut self, name: &str, values: &Map) {
        if let Some(value) = self.value_in(values) {
            self.add(Source::External(name.to_owned()), Place::Holder("it is an external pillar"), value, false);
        }
    }

    fn add(&mut self, source: Source, place: Place<'_>, value: Value, is_sent: bool) {
        let is_masterless = self.settings.placement == Placement::Masterless;
        let (Place::Minion(why) | Place::Holder(why)) = place;
        self.found.push(Definition {
            source,
            on_master: matches!(place, Place::Holder(_)) && !is_masterless,
            why: why.to_owned(),
            merges: self.merges(&value),
            value: (is_sent || is_masterless).then(|| value.clone()),
        });
        self.last_value = value;
    }

    /// Asks the configured strategy, with stand-ins of the same shape: would anything of the earlier value be left?
    fn merges(&self, newer: &Value) -> bool {
        let stand_in = |value: &Value, name: &str| {
            let leaf: Value = match value {
                Value::Map(_) => map! { name => true }.into(),
                Value::List(_) => vec![name].into(),
                _ => name.into(),
            };
            path::nest(&self.key.join("\0"), "\0", leaf)
        };
        let (mut merged, newer) = (stand_in(&self.last_value, "earlier"), stand_in(newer, "newer"));
        self.settings.shared.merge(&mut merged, &newer);
        merged != newer
    }

    fn value_in(&self, values: &Map) -> Option<Value> {
        self.key.iter().try_fold(&Value::from(values.clone()), |value, step| path::step(value, step)).cloned()
    }
}

impl Part {
    /// The value at `key`, and the line of its deepest step that the outline knows.
    fn find(&self, key: &[String]) -> Option<(Value, Option<usize>)> {
        if let Some(further) = self.nested_under.strip_prefix(key) {
            let wrap = |value, step: &String| Map::from_iter([(step, value)]).into();
            return Some((further.iter().rev().fold(self.values.clone(), wrap), None));
        }
        let (mut value, mut outline, mut line) = (&self.values, Some(&*self.outline), None);
        for step in key.strip_prefix(self.nested_under.as_slice())? {
            let child = path::step(value, step)?;
            let position = match value {
                Value::Map(map) => map.values().position(|candidate| std::ptr::eq(candidate, child)),
                Value::List(items) => items.iter().position(|candidate| std::ptr::eq(candidate, child)),
                _ => None,
            };
            outline = outline.zip(position).and_then(|(outline, position)| outline.children.get(position));
            line = outline.map(|outline| outline.line).filter(|line| *line > 0).or(line);
            value = child;
        }
        Some((value.clone(), line))
    }
}
