//! Making directories and links, and changing an entry's times.

use std::fs::{File, FileTimes};
use std::io;
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use brine_data::{Context, Result, error};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_ATTRIBUTES};

use super::swap_in;
use crate::fs::{Attributes, Links, Node, status};
use crate::{Permit, not_on_windows};

/// Creates `path` and its missing parents.
pub fn create_dirs(_permit: &Permit, path: &Path, _attributes: Attributes) -> Result<()> {
    std::fs::create_dir_all(path).context(|| format!("cannot create the directory {}", path.display()))
}

pub fn set_attributes(_permit: &Permit, path: &Path, _attributes: Attributes, links: Links) -> Result<()> {
    status(path, links)?.map(drop).ok_or_else(|| error!("{} does not exist", path.display()))
}

/// Sets times in seconds since 1970. What is `None` becomes the present.
pub fn set_times(_permit: &Permit, path: &Path, accessed: Option<f64>, modified: Option<f64>) -> Result<()> {
    let time = |seconds: Option<f64>| {
        let Some(seconds) = seconds else { return Ok(SystemTime::now()) };
        let since_1970 = Duration::try_from_secs_f64(seconds).map_err(io::Error::other)?;
        SystemTime::UNIX_EPOCH.checked_add(since_1970).ok_or(io::Error::from(io::ErrorKind::InvalidInput))
    };
    let set = || {
        let file =
            File::options().access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?;
        file.set_times(FileTimes::new().set_accessed(time(accessed)?).set_modified(time(modified)?))
    };
    set().context(|| format!("cannot set the times of {}", path.display()))
}

/// Makes `path` a symbolic link to `target`. Anything there but a directory is replaced.
pub fn symlink(_permit: &Permit, target: &Path, path: &Path, _owner: Attributes) -> Result<()> {
    // A link with forward slashes in it leads nowhere.
    let target: PathBuf = target.components().collect();
    let to_folder = path.with_file_name(&target).is_dir();
    let link = |passing: &Path| {
        if to_folder { symlink_dir(&target, passing) } else { symlink_file(&target, passing) }?;
        if !passing.is_symlink() {
            return Err(io::Error::other("this system makes no symbolic links"));
        }
        // Renaming replaces only a file with a file.
        match path.symlink_metadata() {
            Ok(old) if old.file_type().is_symlink_dir() => std::fs::remove_dir(path),
            Ok(old) if to_folder && !old.is_dir() => std::fs::remove_file(path),
            _ => Ok(()),
        }
    };
    swap_in(path, link).context(|| format!("cannot create the link {}", path.display()))
}

/// Makes `path` another name of `target`. Anything there but a directory is replaced at one stroke.
pub fn hard_link(_permit: &Permit, target: &Path, path: &Path) -> Result<()> {
    let both = status(target, Links::Follow)?.zip(status(path, Links::Keep)?);
    if both.is_some_and(|(original, other)| original.is_same_file(&other)) {
        return Ok(());
    }
    let linked = swap_in(path, |passing| std::fs::hard_link(target, passing));
    linked.context(|| format!("cannot link {} to {}", path.display(), target.display()))
}

pub fn make_node(_permit: &Permit, path: &Path, _node: Node, _attributes: Attributes) -> Result<()> {
    Err(not_on_windows(format_args!("the special file {}", path.display())))
}

/// Opens the very file, creating it if need be: for logs that others have open.
pub fn open_to_append(_permit: &Permit, path: &Path) -> Result<File> {
    File::options().append(true).create(true).open(path).context(|| format!("cannot write {}", path.display()))
}

/// Opens the very file for writing: for changing a part of a large file.
pub fn open_to_update(_permit: &Permit, path: &Path) -> Result<File> {
    File::options().write(true).open(path).context(|| format!("cannot write {}", path.display()))
}
