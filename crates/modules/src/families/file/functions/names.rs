//! Paths as text. None of these looks at the host.

use std::path::{PathBuf, is_separator};

use brine_data::{Result, bail};
use brine_system::WINDOWS;

use crate::function;

/// The part of a path after its last slash.
#[function(tracked)]
fn basename(path: String) -> Result<String> {
    Ok(path.rsplit(is_separator).next().unwrap_or_default().to_owned())
}

/// The part of a path before its last slash.
#[function(tracked)]
fn dirname(path: String) -> Result<String> {
    Ok(directory_of(&path).to_owned())
}

/// Joins parts with slashes. An absolute part discards those before it.
#[function(tracked)]
fn join(#[arg(rest)] args: Vec<String>) -> Result<String> {
    if args.is_empty() {
        bail!("there is nothing to join");
    }
    if WINDOWS {
        return Ok(args.iter().collect::<PathBuf>().to_string_lossy().into_owned());
    }
    let mut joined = String::new();
    for part in args {
        if part.starts_with('/') {
            joined.clear();
        } else if !joined.is_empty() && !joined.ends_with('/') {
            joined.push('/');
        }
        joined.push_str(&part);
    }
    Ok(joined)
}

/// A path without `.`, `..` and doubled slashes.
#[function(tracked)]
fn normpath(path: String) -> Result<String> {
    let normal = super::paths::normalize(path.as_ref()).to_string_lossy().into_owned();
    // POSIX gives exactly two leading slashes a meaning of their own.
    let doubled = !WINDOWS && path.starts_with("//") && !path.starts_with("///");
    Ok(match normal.as_str() {
        "" => ".".into(),
        _ if doubled => format!("/{normal}"),
        _ => normal,
    })
}

/// The name of a parent directory: `..`.
#[function(tracked)]
fn pardir() -> Result<&'static str> {
    Ok("..")
}

pub(super) fn directory_of(path: &str) -> &str {
    super::paths::without_final_slashes(path.trim_end_matches(|letter| !is_separator(letter)))
}
