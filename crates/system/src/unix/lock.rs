//! Locks on files that others still read. For a file with nothing in it, `File::lock` will do.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use brine_data::{Context, Result};

use crate::private;

pub fn exclusive(file: &File) -> io::Result<()> {
    file.lock()
}

pub fn try_exclusive(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// [`private::create_new`], for a file that is *held* while this handle or a copy of it is open, also in another
/// process.
pub fn create_held(path: &Path) -> Result<File> {
    let file = private::create_new(path)?;
    let locked = file.lock().inspect_err(|_| drop(std::fs::remove_file(path)));
    locked.map(|()| file).context(|| format!("cannot lock {}", path.display()))
}

/// `file` must have been opened apart from the holder's.
pub fn is_held(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

pub fn wait_until_released(file: &File) {
    while file.lock_shared().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
}
