//! Removing and renaming one entry.

use std::io;
use std::os::windows::fs::FileTypeExt;
use std::path::Path;

/// A file, a link or a whole tree. Links and junctions are never followed.
pub fn remove(path: &Path) -> io::Result<()> {
    let kind = path.symlink_metadata()?.file_type();
    let remove = || match kind.is_dir() || kind.is_symlink_dir() {
        true => std::fs::remove_dir_all(path),
        false => std::fs::remove_file(path),
    };
    match remove() {
        // Older systems, and file systems other than NTFS, delete nothing that is marked read-only.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let below = if kind.is_dir() { crate::fs::walk(path, None).unwrap_or_default() } else { Vec::new() };
            below.iter().map(|entry| entry.path.as_path()).chain([path]).for_each(lift_read_only);
            remove()
        }
        removed => removed,
    }
}

#[expect(clippy::permissions_set_readonly_false, reason = "on Windows it clears one mark, and grants nothing")]
fn lift_read_only(path: &Path) {
    let found = path.symlink_metadata().ok().filter(|found| !found.is_symlink() && found.permissions().readonly());
    if let Some(mut permissions) = found.map(|found| found.permissions()) {
        permissions.set_readonly(false);
        let _ = std::fs::set_permissions(path, permissions);
    }
}

pub fn remove_empty_dir(path: &Path) -> io::Result<()> {
    std::fs::remove_dir(path)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::rename(from, to)
}
