//! Running programs on Unix.

pub mod collect;
mod identity;
pub mod launch;
mod script;
mod session;
mod tree;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use identity::{home_of, login_environment};
use nix::sys::stat::{Mode, umask};
pub use script::Script;
pub use session::Session;

use super::{Breakdown, Command, Output, environment, operand};

/// Searched after `PATH`, which under cron or an init script may lack them.
const STANDARD_DIRS: [&str; 6] = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/// Where `program` is on the search path.
pub fn which(program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return is_executable(Path::new(program)).then(|| program.into());
    }
    let path = environment::get("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.chain(STANDARD_DIRS.map(PathBuf::from)).map(|folder| folder.join(program)).find(|file| is_executable(file))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// The shell for when neither the user nor the `shell` grain names one.
pub fn default_shell() -> String {
    "/bin/sh".to_owned()
}

/// Sets this process's umask and returns the one before.
pub fn set_umask(mask: u32) -> u32 {
    umask(Mode::from_bits_truncate(mask)).bits()
}

/// Programs write UTF-8 here.
pub mod code_page {
    pub fn decode_output(bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).into_owned()
    }

    pub fn decode_code_page(_page: u32, _bytes: &[u8]) -> Option<String> {
        None
    }
}
