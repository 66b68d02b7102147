//! brine's own files: keys, journals, caches and locks. None of them is open to other users: on Unix they have
//! mode 0600, and on Windows they are for the system and administrators.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use brine_data::{Context, Result};

use crate::native::private as native;

/// Whether a write has to survive a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    /// For what can be made again.
    Cached,
}

/// What the default paths of the program `name`, which is `brine` or `salt`, lie beneath.
pub fn default_root(name: &str) -> PathBuf {
    native::default_root(name)
}

/// Makes sure that no other user can have put anything into a [`default_root`], nor can from now on. On Windows that
/// means creating it.
pub fn guard_root(root: &Path) -> Result<()> {
    native::guard_root(root)
}

/// Creates `path` for its owner alone, with any missing parents.
pub fn create_dir(path: &Path) -> Result<()> {
    native::create_dir(path).context(|| format!("cannot create {}", path.display()))
}

/// Replaces `path` at one stroke, creating its folder if need be.
pub fn write(path: &Path, contents: &[u8], durability: Durability) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_dir(folder)?;
    let replace = || -> io::Result<()> {
        let mut draft = native::draft_in(folder, ".tmp", "")?;
        draft.write_all(contents)?;
        if durability == Durability::Synced {
            draft.as_file().sync_data()?;
        }
        native::put_in_place(draft, path)?;
        if durability == Durability::Synced { native::sync_folder(folder) } else { Ok(()) }
    };
    replace().context(|| format!("cannot write {}", path.display()))
}

/// Creates a file to read and append to. There must be none yet.
pub fn create_new(path: &Path) -> Result<File> {
    native::create_new(path).context(|| format!("cannot create {}", path.display()))
}

/// Opens a file to append to. On Unix its folder, if it has to be made, is an ordinary one.
pub fn open_log(path: &Path) -> Result<File> {
    let opened = path.parent().map_or(Ok(()), native::create_log_dir).and_then(|()| native::open_log(path));
    opened.context(|| format!("cannot open {}", path.display()))
}

/// Makes the creation or removal of files in a folder survive a power cut.
pub fn sync_folder(folder: &Path) -> Result<()> {
    native::sync_folder(folder).context(|| format!("cannot sync {}", folder.display()))
}

/// Opens a file to read, write or lock, creating it and its folder if need be.
pub fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), create_dir)?;
    native::open(path).context(|| format!("cannot open {}", path.display()))
}
