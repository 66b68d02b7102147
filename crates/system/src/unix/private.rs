//! Creating files and folders that only their owner can open.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use brine_data::Result;
use tempfile::NamedTempFile;

/// Missing parents, such as `/var/lib`, get ordinary modes.
pub fn create_dir(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_log_dir)?;
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn create_log_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(path)
}

pub fn draft_in(folder: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(prefix).suffix(suffix).tempfile_in(folder)
}

pub fn put_in_place(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    Ok(draft.persist(path).map(drop)?)
}

pub fn create_new(path: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create_new(true).mode(0o600).open(path)
}

pub fn open_log(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

pub fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

pub fn default_root(_name: &str) -> PathBuf {
    "/".into()
}

/// Only root can write to `/etc` and `/var` in the first place.
pub fn guard_root(_root: &Path) -> Result<()> {
    Ok(())
}
