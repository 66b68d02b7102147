//! What the host is: hardware, operating system, network. Read from files and system calls, not from programs.

pub mod dns;
#[cfg(unix)]
pub mod hardware;
#[cfg(unix)]
mod interfaces;
pub mod network;
#[cfg(unix)]
pub mod os;
#[cfg(unix)]
pub mod platform;
pub mod processes;
pub mod routes;
pub mod sockets;
pub mod usage;
pub mod virtualization;
#[cfg(windows)]
mod windows;

use std::path::Path;

#[cfg(windows)]
pub use windows::{hardware, os, platform};

/// The text of a file that describes the host. One that is missing or closed to this user describes nothing.
fn read(path: impl AsRef<Path>) -> Option<String> {
    // On Windows any user could make a folder `\proc`.
    if crate::WINDOWS {
        return None;
    }
    std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The one value in a file of `/sys` or `/proc`.
fn read_value(path: impl AsRef<Path>) -> Option<String> {
    read(path).map(|text| text.trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned())
}

/// The sorted names in a folder.
fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

fn exists(path: impl AsRef<Path>) -> bool {
    !crate::WINDOWS && path.as_ref().exists()
}

/// The trimmed halves of each line that holds `separator`.
fn pairs(text: &str, separator: char) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(move |line| line.split_once(separator)).map(|(key, value)| (key.trim(), value.trim()))
}
