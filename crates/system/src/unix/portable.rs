//! Small things that the standard library offers only in each system's own terms.

use std::ffi::OsString;
use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStringExt;
/// `read_exact_at` and `write_all_at`. On Windows they move the file's cursor.
pub use std::os::unix::fs::FileExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Stamp;

/// What is at `path`, following links.
pub fn look(path: &Path) -> io::Result<(Metadata, Stamp)> {
    let metadata = path.metadata()?;
    let changed = metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec());
    let stamp = Stamp { device: metadata.dev(), inode: metadata.ino(), size: metadata.len(), changed };
    Ok((metadata, stamp))
}

/// The permission bits, with setuid, setgid and sticky.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// Whether a name from outside, which has no slash and is not `.` or `..`, can only mean one entry of a folder.
pub fn is_plain_name(_name: &str) -> bool {
    true
}

/// Whether the last part of `path` leads to an entry whose name is spelt otherwise.
pub fn is_misspelt(_path: &Path) -> bool {
    false
}

/// Opens a file to append to, which the owner's group may read.
pub fn open_log(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o640).open(path)
}

/// Gives `program` another name.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Keeps Ctrl-C, and other signals for this process's group, from a program.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Whether this process runs as root, or as an administrator.
pub fn is_privileged() -> bool {
    nix::unistd::geteuid().is_root()
}

/// The certificate authorities that the system keeps outside of files, in DER.
pub fn stored_authorities() -> Vec<Vec<u8>> {
    Vec::new()
}

/// Creates a folder for [`open_log`], with its parents.
pub fn create_log_dir(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}
