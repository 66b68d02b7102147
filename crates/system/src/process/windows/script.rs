//! A temporary file for a program to run or read.

use std::io::Write;
use std::path::Path;

use brine_data::{Context, Result};
use tempfile::TempPath;

use crate::windows::private;

/// A file that only administrators and this user can read. It is removed when dropped.
pub struct Script(TempPath);

impl Script {
    /// `folder` defaults to the temporary one.
    pub fn new(contents: &[u8], suffix: &str, folder: Option<&Path>, owner: Option<&str>) -> Result<Script> {
        super::refuse_user(owner)?;
        let folder = folder.map_or_else(std::env::temp_dir, Path::to_owned);
        let written = private::draft_in(&folder, "brine-", suffix)
            .and_then(|mut file| file.write_all(contents).map(|()| file.into_temp_path()));
        written.map(Script).context(|| format!("cannot write a temporary file in {}", folder.display()))
    }

    /// Leaves the file in place, for a program that is still running.
    pub fn keep(mut self) {
        self.0.disable_cleanup(true);
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}
