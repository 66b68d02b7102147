//! Keys of Salt's that brine does not act on. A key in one of the tables of `keys` never counts as such.

use brine_data::{Error, FromValue, Value, error};

use crate::files::Written;
use crate::keys;

/// One name a line; a trailing `*` stands for a family of keys.
const SALT_KEYS: &str = include_str!("salt_keys.txt");

/// Keys that forbid something when set to a value that is not empty or false.
const RESTRICTIONS: &[&str] = &[
    "autoreject_file",
    "client_acl_blacklist",
    "disable_modules",
    "extmod_blacklist",
    "extmod_whitelist",
    "fileserver_ignoresymlinks",
    "fips_mode",
    "global_state_conditions",
    "grains_blacklist",
    "lock_saltenv",
    "max_minions",
    "renderer_blacklist",
    "renderer_whitelist",
    "sudo_acl",
    "sudo_user",
    "verify_master_pubkey_sign",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// Keys that forbid something when set to false.
const PERMISSIONS: &[&str] = &["autoload_dynamic_modules", "fileserver_followsymlinks"];

const ONLY_FOR_UNIX: [&str; 2] = ["umask", "job_locale"];

pub(crate) fn warnings(written: &Written) -> Vec<String> {
    let is_moot = |name: &&str| brine_system::WINDOWS && written.values.contains_key(*name);
    let moot = ONLY_FOR_UNIX.into_iter().filter(is_moot);
    let moot = moot.map(|name| (name, format!("the configuration key '{name}' has no effect on Windows")));
    let complaints = unknown(written).filter_map(|(name, _)| Some((name, complaint(name)?)));
    let about_keys = complaints.chain(moot).map(|(name, complaint)| {
        let place = written.place(&name.into()).map(|place| format!("{place}: ")).unwrap_or_default();
        format!("{place}{complaint}")
    });
    written.warnings.iter().cloned().chain(about_keys).collect()
}

pub(crate) fn ignored_value(written: &Written, name: &Value, wrong: &Error) -> String {
    let place = written.place(name).map(|place| format!("{place}: ")).unwrap_or_default();
    format!("{place}brine ignores the configuration key '{name}' ({})", wrong.message())
}

pub(crate) fn refusal(written: &Written) -> Option<Error> {
    let (name, _) = unknown(written).find(|(name, value)| restricts(name, value))?;
    let hint = match name {
        "user" => "start brine as that user, for example with User= in its systemd unit, or remove the key",
        "verify_master_pubkey_sign" => "pin the master's key with master_finger, and remove this key",
        _ => "remove the key if you can do without the restriction",
    };
    let error = error!("brine cannot enforce '{name}', and will not run with fewer restrictions than were configured");
    Some(written.locate(&name.into(), error.with_hint(hint)))
}

fn unknown(written: &Written) -> impl Iterator<Item = (&str, &Value)> {
    let named = written.values.iter().filter_map(|(name, value)| Some((name.as_str()?, value)));
    named.filter(|(name, _)| keys::find(name).is_none())
}

fn restricts(name: &str, value: &Value) -> bool {
    let is_on = || bool::from_value(value.clone()).unwrap_or(true);
    match name {
        _ if value.is_null() => false,
        "user" => value.to_string() != brine_system::accounts::current_user_name(),
        _ => RESTRICTIONS.contains(&name) && is_on() || PERMISSIONS.contains(&name) && !is_on(),
    }
}

fn complaint(name: &str) -> Option<String> {
    // A restriction is either refused or asks for nothing.
    if name == "user" || RESTRICTIONS.contains(&name) || PERMISSIONS.contains(&name) {
        return None;
    }
    if SALT_KEYS.lines().any(|key| key.strip_suffix('*').map_or(key == name, |family| name.starts_with(family))) {
        return Some(format!("brine ignores the configuration key '{name}'"));
    }
    let known = keys::all().map(|key| key.name).chain(RESTRICTIONS.iter().copied());
    misspelt(name, known).map(|meant| format!("'{name}' is not a configuration key; did you mean '{meant}'?"))
}

/// Stricter than other suggestions, because any key at all may be the user's own data.
fn misspelt<'a>(name: &str, mut known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = match name.len() {
        0..5 => return None,
        5..12 => 1,
        _ => 2,
    };
    known.find(|key| key.len().abs_diff(name.len()) <= tolerance && strsim::osa_distance(name, key) <= tolerance)
}
