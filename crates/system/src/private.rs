//! brine's own files: keys, journals, caches and locks. None of them is open to other users.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use brine_data::{Context, Result};

/// Whether a write has to survive a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    /// For what can be made again.
    Cached,
}

/// Creates `path` for its owner alone. Missing parents, such as `/var/lib`, get ordinary modes.
pub fn create_dir(path: &Path) -> Result<()> {
    let parents = path.parent().map_or(Ok(()), |parent| DirBuilder::new().recursive(true).mode(0o755).create(parent));
    parents
        .and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(path))
        .context(|| format!("cannot create {}", path.display()))
}

/// Replaces `path` at one stroke with a file of mode 0600, creating its folder if need be.
pub fn write(path: &Path, contents: &[u8], durability: Durability) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_dir(folder)?;
    let replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(contents)?;
        if durability == Durability::Synced {
            draft.as_file().sync_data()?;
        }
        draft.persist(path)?;
        if durability == Durability::Synced { File::open(folder)?.sync_all() } else { Ok(()) }
    };
    replace().context(|| format!("cannot write {}", path.display()))
}

/// Creates a file of mode 0600 to read and append to. There must be none yet.
pub fn create_new(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create_new(true).mode(0o600);
    options.open(path).context(|| format!("cannot create {}", path.display()))
}

/// Opens a file of mode 0600 to append to. Its folder, if it has to be made, is an ordinary one.
pub fn open_log(path: &Path) -> Result<File> {
    let folder = path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o755).create(folder));
    let opened = folder.and_then(|()| OpenOptions::new().append(true).create(true).mode(0o600).open(path));
    opened.context(|| format!("cannot open {}", path.display()))
}

/// Makes the creation or removal of files in a folder survive a power cut.
pub fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).context(|| format!("cannot sync {}", folder.display()))
}

/// Opens a file of mode 0600 to read, write or lock, creating it and its folder if need be.
pub fn open(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), create_dir)?;
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false).mode(0o600);
    options.open(path).context(|| format!("cannot open {}", path.display()))
}
