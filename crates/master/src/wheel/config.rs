//! `config.values`: the part of the master's configuration that cannot hold a secret.

use brine_config::keys::{self, Kind};
use brine_data::{Map, Result, Value};

use super::{Nothing, Turn};

/// Free-form, but about nothing secret. `saltgui_` starts the settings that SaltGUI keeps in the master's file.
const SHOWN: [&str; 6] = ["id", "interface", "netapi_enable_clients", "nodegroups", "reactor", "state_output"];
const SHOWN_FAMILY: &str = "saltgui_";

pub(super) fn values(turn: &Turn, _: Nothing) -> Result<Value> {
    let all = turn.settings.config.values().iter();
    Ok(all.filter(|(name, _)| name.as_str().is_some_and(is_harmless)).collect::<Map>().into())
}

/// Any text may be a password, and so may a key of the user's own.
fn is_harmless(name: &str) -> bool {
    use Kind::*;
    let by_kind = keys::find(name).is_some_and(|key| {
        matches!(
            key.kind,
            Flag(_) | Count(_) | Port(_) | Seconds(_) | Choice(_) | OptionalChoice(_) | Path(_) | Roots(_)
        )
    });
    by_kind || SHOWN.contains(&name) || name.starts_with(SHOWN_FAMILY)
}
