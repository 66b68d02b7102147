//! Every key that brine honours, a table for each area. Defaults, checks and the manual all derive from them.

mod api;
mod events;
pub(crate) mod failover;
mod files;
mod general;
mod git;
mod kind;
#[cfg(test)]
mod manual;
mod modules;
mod network;
mod output;
mod peers;
mod pillar;
mod render;
mod schedule;
mod state;

use brine_data::{Result, Value};
use brine_system::WINDOWS;
pub use kind::Kind;
pub(crate) use peers::ABSENT_UNLESS_SET;

use crate::{Flavor, Role};

/// Each area's title and keys.
pub const AREAS: &[(&str, &[Key])] = &[
    ("General", general::KEYS),
    ("Master and minions", network::KEYS),
    ("A list of masters", failover::KEYS),
    ("Files", files::KEYS),
    ("Pillar", pillar::KEYS),
    ("Git", git::KEYS),
    ("Rendering", render::KEYS),
    ("States", state::KEYS),
    ("Output and logging", output::KEYS),
    ("Modules and grains", modules::KEYS),
    ("Events and reactors", events::KEYS),
    ("The mine and peers", peers::KEYS),
    ("Schedules and beacons", schedule::KEYS),
    ("The HTTP API", api::KEYS),
];

pub const LOG_LEVELS: &[&str] =
    &["warning", "quiet", "critical", "error", "warn", "info", "profile", "debug", "trace", "garbage", "all"];

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    /// The type, with the default.
    pub kind: Kind,
    /// Whose file the key belongs in, if only one's. Both roles get every default.
    pub role: Option<Role>,
    pub doc: &'static str,
}

pub fn all() -> impl Iterator<Item = &'static Key> {
    AREAS.iter().flat_map(|(_, keys)| keys.iter())
}

pub fn find(name: &str) -> Option<&'static Key> {
    all().find(|key| key.name == name)
}

const fn both(name: &'static str, kind: Kind, doc: &'static str) -> Key {
    Key { name, kind, role: None, doc }
}

const fn master(name: &'static str, kind: Kind, doc: &'static str) -> Key {
    Key { name, kind, role: Some(Role::Master), doc }
}

const fn minion(name: &'static str, kind: Kind, doc: &'static str) -> Key {
    Key { name, kind, role: Some(Role::Minion), doc }
}

impl Key {
    pub(crate) fn default(&self, role: Role, flavor: Flavor) -> Value {
        match self.kind.default() {
            _ if WINDOWS && self.name == "root_dir" => flavor.default_root().into(),
            Value::Str(text) if text.contains('<') => {
                let text = if WINDOWS { text.replace("/etc/<name>", "/conf") } else { text };
                text.replace("<role>", role.name()).replace("<name>", flavor.name()).into()
            }
            other => other,
        }
    }

    pub(crate) fn check(&self, value: &Value) -> Result<Value> {
        self.kind.check(value.clone())
    }
}
