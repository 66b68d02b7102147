//! What a Windows host is, from the registry and system calls.

pub mod hardware;
pub mod network;
pub mod os;
pub mod platform;

use crate::registry::{Data, Hive, Key};

/// A value below `HKEY_LOCAL_MACHINE`. One that is missing or closed to this user describes nothing.
fn setting(path: &str, name: &str) -> Option<Data> {
    Key { hive: Hive::LocalMachine, path: path.to_owned(), for_32_bits: false }.read(name).ok()?
}

fn text(path: &str, name: &str) -> Option<String> {
    match setting(path, name)? {
        Data::Text(text) | Data::Expandable(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        _ => None,
    }
}
