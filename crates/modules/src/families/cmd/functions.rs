//! The functions that run a command line, and those that find programs.

use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::{Map, Result, bail};
use brine_system::{fs, process};

use super::launch::{Launch, Line};
use crate::{Writer, function};

/// Runs a command and returns what it printed, errors included.
#[function(lenient)]
fn run(
    job: &Writer,
    /// A line, or a list of the program and its arguments.
    cmd: Line,
    #[arg(flatten)] mut launch: Launch,
    /// Makes a status other than 0 an error.
    #[arg(default)]
    raise_err: bool,
) -> Result<String> {
    launch.redirect_stderr.get_or_insert(true);
    let strict = raise_err && !launch.ignore_retcode;
    let ran = launch.run(job, cmd)?;
    match ran.retcode {
        Some(status) if strict && status != 0 => bail!("the command failed with status {status}: {}", ran.stdout),
        _ => Ok(ran.stdout),
    }
}

/// Like `cmd.run`, but a shell reads the line in templates too.
#[function(lenient)]
fn shell(
    job: &Writer,
    cmd: Line,
    #[arg(flatten)] mut launch: Launch,
    #[arg(default)] raise_err: bool,
) -> Result<String> {
    launch.python_shell.get_or_insert(true);
    run(job, cmd, launch, raise_err)
}

/// Runs a command and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function(lenient)]
fn run_all(job: &Writer, cmd: Line, #[arg(flatten)] launch: Launch) -> Result<Map> {
    launch.run(job, cmd).map(Map::from)
}

/// Runs a command and returns its standard output.
#[function(lenient)]
fn run_stdout(job: &Writer, cmd: Line, #[arg(flatten)] launch: Launch) -> Result<String> {
    Ok(launch.run(job, cmd)?.stdout)
}

/// Runs a command and returns its standard error.
#[function(lenient)]
fn run_stderr(job: &Writer, cmd: Line, #[arg(flatten)] launch: Launch) -> Result<String> {
    Ok(launch.run(job, cmd)?.stderr)
}

/// Runs a command and returns its exit status.
#[function(lenient)]
fn retcode(job: &Writer, cmd: Line, #[arg(flatten)] mut launch: Launch) -> Result<Option<i32>> {
    launch.redirect_stderr.get_or_insert(true);
    Ok(launch.run(job, cmd)?.retcode)
}

/// Starts a command and returns its `pid` at once. Its output is discarded.
#[function(lenient)]
fn run_bg(job: &Writer, cmd: Line, #[arg(flatten)] mut launch: Launch) -> Result<Map> {
    launch.bg = true;
    Ok(Map::from_iter([("pid", launch.run(job, cmd)?.pid)]))
}

/// Runs a command in a shell below another root folder, and returns its `pid`, `retcode`, `stdout` and `stderr`.
/// `runas`, `group`, `shell` and `cwd` are those of that root.
#[function(lenient)]
fn run_chroot(
    job: &Writer,
    root: PathBuf,
    cmd: Line,
    #[arg(flatten)] launch: Launch,
    /// Folders of the host to mount at the same paths there, beside `/dev`, `/proc` and `/sys`.
    binds: OneOrMany<String>,
) -> Result<Map> {
    launch.run_below(job, &root, &binds.0, cmd).map(Map::from)
}

/// The path of a program on the search path, or `None`.
#[function]
fn which(cmd: String) -> Result<Option<PathBuf>> {
    Ok(process::which(&cmd))
}

/// The path of the first of several programs that is on the search path, or `None`.
#[function]
fn which_bin(cmds: OneOrMany<String>) -> Result<Option<PathBuf>> {
    Ok(cmds.0.iter().find_map(|program| process::which(program)))
}

/// Whether a program is on the search path.
#[function]
fn has_exec(cmd: String) -> Result<bool> {
    Ok(process::which(&cmd).is_some())
}

/// The login shells that `/etc/shells` lists.
#[function]
fn shells() -> Result<Vec<String>> {
    let listing = fs::read_if_exists(Path::new("/etc/shells"))?.unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    Ok(listing.lines().map(str::trim).filter(|line| line.starts_with('/')).map(str::to_owned).collect())
}
