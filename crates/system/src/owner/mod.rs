//! Whose brine's own files are, and running as that user.

#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

use std::path::PathBuf;

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;

/// What a daemon writes to.
#[derive(Default)]
pub struct Belongings {
    /// Its private folders, with all that is in them.
    pub folders: Vec<PathBuf>,
    /// Files in folders that it shares, such as its log.
    pub files: Vec<PathBuf>,
}

pub struct Ownership {
    pub uid: u32,
    /// The owner's name, or else the number.
    pub user: String,
    pub mode: u32,
}
