//! `key`: the keys that this minion holds.

use std::io::ErrorKind;

use brine_data::digest::Hasher;
use brine_data::{Context, Result, base64, error};

use crate::{Module, Reader, Writer, function};

pub(crate) const MODULES: &[Module] =
    &[Module { name: "key", functions: &[FINGER, FINGER_MASTER, ROTATE], states: &[] }];

/// The fingerprint of this minion's key, as `key -f` shows it on the master. Empty if it has no key yet.
#[function]
fn finger(job: &Reader, #[arg(default = "sha256")] hash_type: String) -> Result<String> {
    fingerprint(job, "minion.pub", &hash_type)
}

/// The fingerprint of the master's key that this minion has pinned. Empty if it has met no master yet.
#[function]
fn finger_master(job: &Reader, #[arg(default = "sha256")] hash_type: String) -> Result<String> {
    fingerprint(job, "minion_master.pub", &hash_type)
}

/// Gives this minion a new key, which its master accepts in place of the old one, and returns its fingerprint. Jobs
/// that are running carry on.
#[function]
fn rotate(job: &Writer) -> Result<String> {
    job.fleet().rotate_key()?.ok_or_else(|| error!("only a minion that has a master can change its key"))
}

fn fingerprint(job: &Reader, name: &str, algorithm: &str) -> Result<String> {
    let mut hasher = Hasher::new(algorithm)?;
    let path = job.config().pki_dir().join("brine").join(name);
    let pem = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        read => read.context(|| format!("cannot read {}", path.display()))?,
    };
    let body: String = pem.lines().filter(|line| !line.starts_with("-----")).collect();
    hasher.update(&base64::decode(body.as_bytes()).map_err(|error| error.within(path.display()))?);
    Ok(hasher.finish().iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
}
