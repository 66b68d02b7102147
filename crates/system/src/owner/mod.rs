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

use crate::{Host, accounts};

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
    pub mode: u32,
}

impl Ownership {
    /// The owner's name, or else the number.
    pub fn user(&self) -> String {
        let known = accounts::user_with_id(&Host::default(), self.uid).ok().flatten();
        known.map_or_else(|| self.uid.to_string(), |user| user.name)
    }
}
