//! Running programs on Windows.

pub mod code_page;
pub mod collect;
pub mod launch;
mod script;
mod session;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use brine_data::Result;

pub use script::Script;
pub use session::Session;

use super::environment;
use crate::{Host, not_on_windows};

/// Where `program` is on the search path, with any of the endings of `PATHEXT`. Unlike `cmd`, it never looks in the
/// working folder.
pub fn which(program: &str) -> Option<PathBuf> {
    let endings: Vec<String> = std::iter::once(String::new()).chain(endings()).collect();
    let within = |folder: PathBuf| {
        endings.iter().map(|ending| folder.join(format!("{program}{ending}"))).find(|file| is_executable(file))
    };
    if program.contains(['/', '\\', ':']) {
        return within(PathBuf::new());
    }
    let path = environment::get("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.chain([system_folder(), system_folder().join(r"WindowsPowerShell\v1.0")]).find_map(within)
}

pub fn is_executable(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    endings().iter().any(|ending| name.ends_with(ending)) && path.is_file()
}

fn endings() -> Vec<String> {
    let listed = environment::get("PATHEXT").unwrap_or_default().to_string_lossy().to_lowercase();
    let all = listed.split(';').chain([".com", ".exe", ".bat", ".cmd"]);
    all.filter(|ending| ending.starts_with('.')).map(str::to_owned).collect()
}

fn system_folder() -> PathBuf {
    Path::new(&std::env::var_os("SystemRoot").unwrap_or_else(|| r"C:\Windows".into())).join("system32")
}

pub fn default_shell() -> String {
    std::env::var("COMSPEC").unwrap_or_else(|_| system_folder().join("cmd.exe").to_string_lossy().into_owned())
}

/// There is no umask to set.
pub fn set_umask(_mask: u32) -> u32 {
    0
}

/// This process's home, or the root of its drive where that does not exist.
pub fn home_of(_host: &Host, user: Option<&str>) -> Result<PathBuf> {
    refuse_user(user)?;
    Ok(std::env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(|| r"\".into()))
}

pub fn login_environment(_host: &Host, user: &str, _shell: &Path) -> Result<Vec<(OsString, OsString)>> {
    refuse_user(Some(user)).map(|()| Vec::new())
}

fn refuse_user(user: Option<&str>) -> Result<()> {
    user.map_or(Ok(()), |user| Err(not_on_windows(format_args!("running as the user '{user}' (runas)"))))
}
