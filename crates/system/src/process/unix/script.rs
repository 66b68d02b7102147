//! A temporary file for a program to run or read.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::Path;

use brine_data::{Context, Result, error};
use tempfile::TempPath;

use crate::{Host, accounts};

/// An executable file that only one user can read. It is removed when dropped.
pub struct Script(TempPath);

impl Script {
    /// `folder` defaults to the temporary one, and `owner` to the current user.
    pub fn new(contents: &[u8], suffix: &str, folder: Option<&Path>, owner: Option<&str>) -> Result<Script> {
        let find =
            |name| accounts::user_named(&Host::default(), name)?.ok_or_else(|| error!("there is no user '{name}'"));
        let uid = owner.map(find).transpose()?.map(|user| user.uid);
        let folder = folder.map_or_else(std::env::temp_dir, Path::to_owned);
        let write = || -> io::Result<TempPath> {
            let mut file = tempfile::Builder::new().prefix("brine-").suffix(suffix).tempfile_in(&folder)?;
            file.write_all(contents)?;
            file.as_file().set_permissions(Permissions::from_mode(0o500))?;
            fchown(file.as_file(), uid, None)?;
            Ok(file.into_temp_path())
        };
        write().map(Script).context(|| format!("cannot write a temporary file in {}", folder.display()))
    }

    /// Leaves the file in place, for a program that is still running.
    pub fn keep(mut self) {
        self.0.disable_cleanup(true);
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}
