//! `ssh`, `ssh_auth` and `ssh_known_hosts`: the keys that let users in, and those that hosts are known by.

mod auth_functions;
mod auth_states;
mod authorized;
mod host_functions;
mod host_states;
mod key;
mod key_file;
mod known_hosts;

use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::{Map, Result, Value};
use brine_system::accounts::{Database, User};
use brine_system::{accounts, fs};

use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "ssh",
        functions: &[
            HOST_KEYS,
            USER_KEYS,
            auth_functions::AUTH_KEYS,
            auth_functions::CHECK_KEY,
            auth_functions::CHECK_KEY_FILE,
            auth_functions::SET_AUTH_KEY,
            auth_functions::SET_AUTH_KEY_FROM_FILE,
            auth_functions::RM_AUTH_KEY,
            auth_functions::RM_AUTH_KEY_FROM_FILE,
            host_functions::GET_KNOWN_HOST_ENTRIES,
            host_functions::RECV_KNOWN_HOST_ENTRIES,
            host_functions::CHECK_KNOWN_HOST,
            host_functions::SET_KNOWN_HOST,
            host_functions::RM_KNOWN_HOST,
        ],
        states: &[],
    },
    Module {
        name: "ssh_auth",
        functions: &[],
        states: &[auth_states::PRESENT, auth_states::ABSENT, auth_states::MANAGE],
    },
    Module { name: "ssh_known_hosts", functions: &[], states: &[host_states::PRESENT, host_states::ABSENT] },
];

/// This host's keys, under names such as `ed25519` and `ed25519.pub`.
#[function]
fn host_keys(
    #[arg(default = "/etc/ssh")] keydir: PathBuf,
    /// Includes the private keys.
    #[arg(default = true)]
    private: bool,
    /// Includes certificates.
    #[arg(default = true)]
    certs: bool,
) -> Result<Map> {
    let mut keys = Map::new();
    for entry in fs::list(&keydir)? {
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
        let Some((kind, ending)) = name.strip_prefix("ssh_host_").and_then(|rest| rest.rsplit_once("_key")) else {
            continue;
        };
        if ending == ".pub" || (private && ending.is_empty()) || (certs && ending == "-cert.pub") {
            keys.insert(format!("{kind}{ending}"), text_of(&entry.path).unwrap_or_default());
        }
    }
    Ok(keys)
}

/// The key pairs in the `.ssh` directories of some users, or of all.
#[function]
fn user_keys(
    job: &Reader,
    user: OneOrMany<String>,
    /// The one public key to read, or `False` for none.
    pubfile: Option<Value>,
    /// The one private key to read, or `False` for none.
    prvfile: Option<Value>,
) -> Result<Map> {
    let files = |asked: Option<Value>, ending: &str| match asked {
        Some(Value::Bool(false)) => Vec::new(),
        Some(Value::Str(file)) if !file.is_empty() => vec![file],
        _ => ["rsa", "dsa", "ecdsa", "ed25519"].map(|kind| format!("id_{kind}{ending}")).to_vec(),
    };
    let files = [files(pubfile, ".pub"), files(prvfile, "")].concat();
    let mut found = Map::new();
    for user in users(job, &user.0)? {
        let read = |file: &String| {
            let path = user.home.join(".ssh").join(file);
            Some((path.file_name()?.to_string_lossy().into_owned(), text_of(&path)?))
        };
        let keys: Map = files.iter().filter_map(read).collect();
        if !keys.is_empty() {
            found.insert(&user.name, keys);
        }
    }
    Ok(found)
}

/// Those of the named users that exist. With no names, all.
fn users(job: &Reader, names: &[String]) -> Result<Vec<User>> {
    if names.is_empty() {
        return Database::System.users();
    }
    names.iter().filter_map(|name| accounts::user_named(job.host(), name).transpose()).collect()
}

fn text_of(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read_if_exists(path).ok()??).trim().to_owned())
}
