//! The `ssh_known_hosts` states. Without a user they work on the system's file.

use brine_data::{Map, Result, Value, map};
use brine_state::Outcome;
use brine_system::{Foreseen, accounts};

use super::key::Fingerprinter;
use super::key_file::KeyFile;
use super::known_hosts::{Wanted, address, describe};
use crate::families::user::Given;
use crate::{Plan, Reader, state};

/// Stores a host's keys. Without `key` or `fingerprint`, whatever the host presents is trusted, on every run.
#[state]
fn present(
    job: &Reader,
    /// The host.
    name: String,
    user: Given<String>,
    #[arg(flatten)] wanted: Wanted,
) -> Result<Plan> {
    wanted.check(job)?;
    let mut file = KeyFile::of_hosts(job, user.0.as_deref(), wanted.config.0.as_deref())?;
    let (address, path) = (address(&name, wanted.port.0)?, file.path.clone());
    let subject = format!("The keys of {address} in {}", path.display());
    if !wanted.is_unmet(&file, &address) && wanted.keys(&file, &name)?.is_none() {
        return Ok(Plan::unchanged(format!("{subject} are as wanted")));
    }
    file.check_home(job)?;
    let plan = Plan::change(format!("{subject} would be stored"), Map::new(), move |job| {
        let Some(keys) = wanted.keys(&file, &name)? else {
            return Ok(Outcome::unchanged(format!("{subject} are as wanted")));
        };
        let changes = wanted.store(&mut file, &name, &keys)?;
        file.save(job)?;
        Ok(Outcome::changed(format!("{subject} were stored"), changes))
    });
    Ok(plan.foreseeing(Foreseen::File(path)))
}

/// Removes all keys of a host.
#[state]
fn absent(
    job: &Reader,
    /// The host, or `[host]:port`.
    name: String,
    user: Given<String>,
    config: Given<String>,
    fingerprint_hash_type: Fingerprinter,
) -> Result<Plan> {
    if let Some(user) = &user.0
        && accounts::user_named(job.host(), user)?.is_none()
    {
        return Ok(Plan::unchanged(format!("There is no user {user}")));
    }
    let mut file = KeyFile::of_hosts(job, user.0.as_deref(), config.0.as_deref())?;
    let old = describe(&file.keys_of(&name), &fingerprint_hash_type);
    let path = file.path.display().to_string();
    if !file.forget(&name, None) {
        return Ok(Plan::unchanged(format!("{name} is not in {path}")));
    }
    Ok(Plan::change(format!("{name} would be removed from {path}"), Map::new(), move |job| {
        file.save(job)?;
        Ok(Outcome::changed(format!("{name} was removed from {path}"), map! { "old" => old, "new" => Value::Null }))
    }))
}
