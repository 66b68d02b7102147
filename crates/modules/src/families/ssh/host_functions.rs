//! The functions for `known_hosts`. Without a user they work on the system's file.

use brine_data::{Map, Result, Value, map};

use super::key::Fingerprinter;
use super::key_file::KeyFile;
use super::known_hosts::{self, Wanted, address, describe};
use crate::families::user::Given;
use crate::{Reader, Writer, function};

/// The stored keys of a host, or nothing.
#[function]
fn get_known_host_entries(
    job: &Reader,
    user: Given<String>,
    hostname: String,
    config: Given<String>,
    port: Given<u16>,
    fingerprint_hash_type: Fingerprinter,
) -> Result<Value> {
    let file = KeyFile::of_hosts(job, user.0.as_deref(), config.0.as_deref())?;
    Ok(describe(&file.keys_of(&address(&hostname, port.0)?), &fingerprint_hash_type))
}

/// The keys that a host presents, or nothing.
#[function]
fn recv_known_host_entries(
    hostname: String,
    enc: Given<String>,
    port: Given<u16>,
    #[arg(default = true)] hash_known_hosts: bool,
    #[arg(default = 5)] timeout: u32,
    fingerprint_hash_type: Fingerprinter,
) -> Result<Value> {
    let mut keys = known_hosts::scan(&hostname, port.0, enc.0.as_deref(), timeout)?;
    if hash_known_hosts {
        known_hosts::hash_names(&mut keys)?;
    }
    Ok(describe(&keys, &fingerprint_hash_type))
}

/// Whether a host is unknown (`add`), known by other keys (`update`), or known as wanted (`exists`).
#[function]
fn check_known_host(
    job: &Reader,
    user: Given<String>,
    hostname: String,
    key: Given<String>,
    fingerprint: Given<String>,
    config: Given<String>,
    port: Given<u16>,
    fingerprint_hash_type: Fingerprinter,
) -> Result<&'static str> {
    let stored = KeyFile::of_hosts(job, user.0.as_deref(), config.0.as_deref())?.keys_of(&address(&hostname, port.0)?);
    let is_met = stored.iter().any(|stored| match (&key.0, &fingerprint.0) {
        (Some(body), _) => stored.body == *body,
        (None, Some(fingerprint)) => fingerprint_hash_type.matches(&stored.body, fingerprint),
        (None, None) => true,
    });
    Ok(match is_met {
        true => "exists",
        false if stored.is_empty() => "add",
        false => "update",
    })
}

/// Stores a host's keys. The `status` of the answer is `exists` or `updated`.
#[function]
fn set_known_host(job: &Writer, user: Given<String>, hostname: String, #[arg(flatten)] wanted: Wanted) -> Result<Map> {
    wanted.check(job)?;
    let mut file = KeyFile::of_hosts(job, user.0.as_deref(), wanted.config.0.as_deref())?;
    let address = address(&hostname, wanted.port.0)?;
    let Some(keys) = wanted.keys(&file, &hostname)? else {
        let bodies: Vec<String> = wanted.stored(&file, &address).into_iter().map(|key| key.body).collect();
        return Ok(map! { "status" => "exists", "keys" => bodies });
    };
    let mut answer = map! { "status" => "updated" };
    answer.extend(wanted.store(&mut file, &hostname, &keys)?);
    file.save(job)?;
    Ok(answer)
}

/// Removes all keys of a host.
#[function]
fn rm_known_host(
    job: &Writer,
    user: Given<String>,
    hostname: String,
    config: Given<String>,
    port: Given<u16>,
) -> Result<Map> {
    let mut file = KeyFile::of_hosts(job, user.0.as_deref(), config.0.as_deref())?;
    if file.forget(&address(&hostname, port.0)?, None) {
        file.save(job)?;
    }
    Ok(map! { "status" => "removed", "comment" => format!("{hostname} is not in {}", file.path.display()) })
}
