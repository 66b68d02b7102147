//! What the two daemons and their workers need from the operating system.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, SystemTime};

use brine_data::{Result, bail, error};

pub use crate::native::daemon::*;
use crate::{portable, private};

/// Makes this process the only daemon of a state folder, for as long as the file is kept open.
pub fn claim(state_dir: &Path, role: &str) -> Result<File> {
    let file = private::open(&state_dir.join("daemon.lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(error!("a {role} is already running with {}", state_dir.display())
            .with_hint("stop it first, or give this one a root_dir of its own")),
        Err(TryLockError::Error(cause)) => bail!("cannot lock {}: {cause}", state_dir.display()),
    }
}

/// When a file or folder last changed in any way. Unlike its modification time, this cannot be set back.
pub fn last_change(path: &Path) -> Option<SystemTime> {
    let (_, stamp) = portable::look(path).ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(stamp.changed.try_into().ok()?))
}
