//! The host's name.

use std::path::Path;

use brine_data::{Result, bail};

use crate::facts::platform;
use crate::fs::{self, Attributes};
use crate::process::Command;
use crate::{Permit, services};

/// Renames the host now, for later boots, and in `/etc/hosts`.
pub fn set(permit: &Permit, name: &str) -> Result<()> {
    let is_label = |label: &str| {
        label.starts_with(|first: char| first.is_ascii_alphanumeric())
            && label.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    if !name.split('.').all(is_label) {
        bail!("{name:?} is not a valid host name");
    }
    let old = platform::hostname();
    let by_systemd = Command::new("hostnamectl").args(["set-hostname", name]);
    if !(services::systemd::is_booted() && by_systemd.run(permit).is_ok_and(|output| output.succeeded())) {
        Command::new("hostname").arg(name).run(permit)?.success()?;
        fs::replace(permit, Path::new("/etc/hostname"), format!("{name}\n").as_bytes(), Attributes::default())?;
    }
    let hosts = Path::new("/etc/hosts");
    // That name has to stay what it is.
    let Some(text) = fs::read_if_exists(hosts)?.filter(|_| short(&old) != "localhost") else { return Ok(()) };
    let rename = |piece: &str| {
        let word = piece.trim_end();
        let new = [(old.as_str(), name), (short(&old), short(name))].into_iter().find(|(old, _)| *old == word);
        new.map_or(piece.to_owned(), |(_, new)| format!("{new}{}", &piece[word.len()..]))
    };
    let renamed: String = String::from_utf8_lossy(&text).split_inclusive(char::is_whitespace).map(rename).collect();
    fs::replace(permit, hosts, renamed.as_bytes(), Attributes::default())
}

fn short(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}
