//! Changes to the environment that programs start with. The process's own is never changed: with threads
//! running, that cannot be done safely.

use std::collections::BTreeMap;
use std::ffi::OsString;

use brine_data::{Result, bail};
use parking_lot::Mutex;

use crate::{Permit, WINDOWS};

/// `None` removes a variable. A worker runs one job, so these last as long as that job.
static CHANGES: Mutex<BTreeMap<String, Option<String>>> = Mutex::new(BTreeMap::new());

/// On Windows, names that differ only in case are one variable.
pub fn usual_name(name: &str) -> String {
    if WINDOWS { name.to_uppercase() } else { name.to_owned() }
}

pub fn changes() -> BTreeMap<String, Option<String>> {
    CHANGES.lock().clone()
}

pub fn get(name: &str) -> Option<OsString> {
    match CHANGES.lock().get(&usual_name(name)) {
        Some(changed) => changed.as_ref().map(OsString::from),
        None => std::env::var_os(name),
    }
}

pub fn all() -> BTreeMap<String, String> {
    let text = |text: OsString| text.to_string_lossy().into_owned();
    let mut variables: BTreeMap<_, _> =
        std::env::vars_os().map(|(name, value)| (usual_name(&text(name)), Some(text(value)))).collect();
    variables.extend(changes());
    // Windows keeps the working folder of each drive under a name such as `=C:`.
    variables.retain(|name, _| !(WINDOWS && name.starts_with('=')));
    variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// Refuses what no environment can hold.
pub fn check(name: &str, value: Option<&str>) -> Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) {
        bail!("{name:?} cannot be the name of an environment variable");
    }
    if value.is_some_and(|value| value.contains('\0')) {
        bail!("the value of {name} holds a NUL character");
    }
    Ok(())
}

pub fn set(permit: &Permit, name: &str, value: Option<&str>) -> Result<()> {
    check(name, value)?;
    CHANGES.lock().insert(usual_name(name), value.map(str::to_owned));
    permit.host().forget_observations();
    Ok(())
}

/// This process's umask. Setting it to find out would race with other threads.
pub fn umask() -> u32 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let digits = status.lines().find_map(|line| line.strip_prefix("Umask:"));
    digits.and_then(|digits| u32::from_str_radix(digits.trim(), 8).ok()).unwrap_or(0o022)
}

pub(super) fn apply(process: &mut std::process::Command) {
    for (name, value) in CHANGES.lock().iter() {
        match value {
            Some(value) => process.env(name, value),
            None => process.env_remove(name),
        };
    }
}
