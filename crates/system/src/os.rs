//! Types that `unix` and `windows` share.

use std::borrow::Cow;
use std::fmt::Display;

use brine_data::{Error, error};

/// Whether this is the build for Windows. Code that asks is compiled, and so checked, for every system.
pub const WINDOWS: bool = cfg!(windows);

/// How lines end in the text that brine writes to managed files.
pub const LINE_ENDING: &str = if WINDOWS { "\r\n" } else { "\n" };

/// `text` with the line endings of this system. On Unix any are left as they are.
pub fn with_line_endings(text: &str) -> Cow<'_, str> {
    if WINDOWS { text.replace("\r\n", "\n").replace('\n', LINE_ENDING).into() } else { text.into() }
}

pub fn not_on_windows(what: impl Display) -> Error {
    error!("{what} is not supported on Windows")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Stop,
    Reload,
}

/// Tells, without reading a file, that it is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    /// In nanoseconds since 1970. Unlike the modification time it cannot be set back, so an edit always shows in it.
    pub changed: i64,
}
