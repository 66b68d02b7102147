//! `schedule` and `beacons`, whose entries are gathered from all files by name.

use std::path::{Path, PathBuf};

use brine_data::{Location, Map, Value};
use serde::{Deserialize, Serialize};

use crate::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Section {
    Schedule,
    Beacons,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub section: Section,
    pub name: String,
    /// Null takes away an entry of an earlier file.
    pub value: Value,
    pub place: Location,
}

impl Section {
    pub const ALL: [Section; 2] = [Section::Schedule, Section::Beacons];

    /// In the configuration and in the pillar.
    pub fn key(self) -> &'static str {
        match self {
            Section::Schedule => "schedule",
            Section::Beacons => "beacons",
        }
    }

    pub(crate) fn saved_name(self) -> &'static str {
        match self {
            Section::Schedule => "_schedule.conf",
            Section::Beacons => "beacons.conf",
        }
    }
}

impl Entry {
    /// Whether it is in the file that functions write to.
    pub fn is_saved(&self) -> bool {
        Path::new(&self.place.file).ends_with(self.section.saved_name())
    }
}

impl Config {
    /// Every definition, the one that counts last. Those that functions have saved come after all others.
    pub fn entries(&self, section: Section) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.section == section)
    }

    /// Where functions save their changes to a section.
    pub fn saved_file(&self, section: Section) -> PathBuf {
        let drop_ins = Path::new(self.text("default_include")).parent().unwrap_or(Path::new(""));
        self.origin.dir.join(drop_ins).join(section.saved_name())
    }

    /// Whether the two are the same apart from their schedules and beacons.
    pub fn differs_only_in_entries(&self, other: &Config) -> bool {
        let rest = |config: &Config| {
            let mut values = config.values.clone();
            Section::ALL.into_iter().for_each(|section| drop(values.remove(section.key())));
            values
        };
        rest(self) == rest(other)
    }
}

/// Puts the entries in order of precedence, and each section's outcome into `values`.
pub(crate) fn settle(mut entries: Vec<Entry>, values: &mut Map) -> Vec<Entry> {
    // Salt keeps its own timers among the user's.
    entries.retain(|entry| !entry.name.starts_with("__"));
    entries.sort_by_key(Entry::is_saved);
    for section in Section::ALL {
        let own = entries.iter().filter(|entry| entry.section == section);
        let mut merged: Map = own.map(|entry| (&entry.name, &entry.value)).collect();
        merged.retain(|_, value| !value.is_null());
        // Even an empty one would hide the pillar's key of that name from `config.get`.
        if merged.is_empty() {
            values.remove(section.key());
        } else {
            values.insert(section.key(), merged);
        }
    }
    entries
}
