//! The files that tell package managers of their repositories. Text that is not edited stays as it is.

pub mod apt;
pub mod keyring;
pub mod rpm;

use std::path::{Path, PathBuf};

use brine_data::{Result, error};

use crate::Permit;
use crate::fs::{self, Attributes};

/// The new contents of a file, or its removal.
#[derive(Clone, Debug)]
pub struct Edit {
    pub path: PathBuf,
    pub contents: Option<Vec<u8>>,
}

impl Edit {
    pub fn perform(&self, permit: &Permit) -> Result<()> {
        let Some(contents) = &self.contents else { return fs::remove(permit, &self.path).map(drop) };
        let with_mode = |mode| Attributes { mode: Some(mode), ..Attributes::default() };
        if let Some(folder) = self.path.parent().filter(|folder| !folder.exists()) {
            fs::create_dirs(permit, folder, with_mode(0o755))?;
        }
        // apt reads keys as a user of its own, so the umask must not decide.
        fs::replace(
            permit,
            &self.path,
            contents,
            if self.path.exists() { Attributes::default() } else { with_mode(0o644) },
        )
    }
}

fn read(path: &Path) -> Result<String> {
    String::from_utf8(fs::read_if_exists(path)?.unwrap_or_default())
        .map_err(|_| error!("{} is not UTF-8", path.display()))
}

fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let entries = if folder.is_dir() { fs::list(folder)? } else { Vec::new() };
    let wanted = |path: &PathBuf| {
        path.is_file() && path.extension().is_some_and(|own| extensions.iter().any(|each| own == *each))
    };
    Ok(entries.into_iter().map(|entry| entry.path).filter(wanted).collect())
}
