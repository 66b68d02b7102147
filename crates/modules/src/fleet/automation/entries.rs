//! The entries of a schedule or of beacons, from all their sources.

use std::cell::RefCell;

use brine_config::{Config, Section};
use brine_data::args::{Arguments, Strictness, bind};
use brine_data::{Args, Error, Location, Map, Result, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub name: String,
    pub value: Value,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Pillar,
    Config(Location),
    /// A function has set it in the daemon's memory.
    Unsaved,
}

/// What is wrong with one entry.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub name: String,
    /// Then the error lacks its place, which only a job can find.
    pub in_pillar: bool,
    pub error: Error,
}

/// An entry of the configuration replaces one of the pillar, and an unsaved one replaces both.
pub fn listed(section: Section, config: &Config, pillar: &Map, unsaved: &Map) -> Vec<Listed> {
    let mut all: Vec<Listed> = Vec::new();
    let mut put = |name: String, value: &Value, source| {
        all.retain(|earlier| earlier.name != name);
        if !value.is_null() && !name.starts_with("__") {
            all.push(Listed { name, value: value.clone(), source });
        }
    };
    match pillar.get(section.key()).filter(|entries| entries.is_truthy()) {
        Some(Value::Map(entries)) => {
            entries.iter().for_each(|(name, value)| put(name.to_string(), value, Source::Pillar))
        }
        Some(other) => put(section.key().to_owned(), other, Source::Pillar),
        None => {}
    }
    let configured = config.values().get(section.key());
    for entry in config.entries(section).filter(|entry| configured.and_then(|all| all.get(&entry.name)).is_some()) {
        put(entry.name.clone(), &entry.value, Source::Config(entry.place.clone()));
    }
    unsaved.iter().for_each(|(name, value)| put(name.to_string(), value, Source::Unsaved));
    all
}

/// Keeps the entries that `read` can make sense of. It may also complain about one and carry on.
pub(super) fn read_each<'a, T>(
    noun: &str,
    entries: impl Iterator<Item = &'a Listed>,
    read: impl Fn(&Listed, &dyn Fn(Error)) -> Result<T>,
) -> (Vec<T>, Vec<Problem>) {
    let (mut sound, problems) = (Vec::new(), RefCell::new(Vec::new()));
    for entry in entries {
        let report = |error: Error| {
            let error = if let Source::Config(place) = &entry.source { error.at(place.clone()) } else { error };
            let (name, in_pillar) = (entry.name.clone(), entry.source == Source::Pillar);
            problems.borrow_mut().push(Problem { name, in_pillar, error });
        };
        match read(entry, &|warning| report(warning.within(format_args!("the {noun} '{}'", entry.name)))) {
            Ok(read) => sound.push(read),
            Err(error) => report(error.within(format_args!("the {noun} '{}' does not run", entry.name))),
        }
    }
    (sound, problems.into_inner())
}

/// Salt passes over keys that it does not know, and keeps notes of its own under keys that start with `_`.
pub(super) fn options<A: Arguments>(mut fields: Map, warn: &dyn Fn(Error)) -> Result<A> {
    fields.retain(|key, value| !value.is_null() && !key.to_string().starts_with('_'));
    bind(Args::named(fields), Strictness::Warn, warn)
}
