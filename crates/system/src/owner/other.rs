//! Systems without owners and modes. A service's account is chosen where the service is declared.

use std::path::Path;

use brine_data::Result;

use super::{Belongings, Ownership};

/// Leaves the process as it is, so a configuration that names another user is refused.
pub fn restart_as(_user: &str, _belongings: &Belongings) -> Result<()> {
    Ok(())
}

pub fn become_owner_of(_folder: &Path) -> Result<()> {
    Ok(())
}

pub fn of(_path: &Path) -> Option<Ownership> {
    None
}

pub fn may_write(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_dir() || !metadata.permissions().readonly())
}
