//! Starting a program with its environment and streams.

use std::io::{self, PipeReader, Seek, Write};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{self, Child, Stdio};

use brine_data::{Context, Result, bail};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

use super::code_page::{self, Switched};
use super::{refuse_user, which};
use crate::not_on_windows;
use crate::process::{Command, environment};
use crate::windows::processes;

pub struct Running {
    pub child: Child,
    /// Standard output, then standard error unless it is merged.
    pub streams: [Option<PipeReader>; 2],
    pub code_page: Option<Switched>,
}

pub fn piped(command: &Command) -> Result<Running> {
    let mut process = prepare(command)?;
    let code_page = command.code_page.map(Switched::to).transpose()?;
    let start = || -> io::Result<Running> {
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = match command.merge_stderr {
            true => (None, stdout_end.try_clone()?),
            false => io::pipe().map(|(reader, writer)| (Some(reader), writer))?,
        };
        process.stdin(if command.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        process.stdout(stdout_end).stderr(stderr_end);
        if !code_page::has_console() {
            process.creation_flags(CREATE_NO_WINDOW);
        }
        Ok(Running { child: process.spawn()?, streams: [Some(stdout), stderr], code_page })
    };
    start().context(|| format!("cannot run {}", command.name()))
}

pub fn background(command: &Command) -> Result<u32> {
    if command.code_page.is_some() {
        bail!("a command in the background has no console for windows_codepage to switch");
    }
    let mut process = prepare(command)?;
    let mut start = || -> io::Result<u32> {
        // Input goes through a file, since this process may be gone before the program reads it.
        let input = match &command.stdin {
            None => Stdio::null(),
            Some(bytes) => {
                let mut file = tempfile::tempfile()?;
                file.write_all(bytes)?;
                file.rewind()?;
                file.into()
            }
        };
        process.stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(process.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW).spawn()?.id())
    };
    start().context(|| format!("cannot run {}", command.name()))
}

fn prepare(command: &Command) -> Result<process::Command> {
    tracing::debug!("running {}", command.name());
    refuse_user(command.user.as_deref())?;
    if let Some(group) = &command.group {
        return Err(not_on_windows(format_args!("running with the group '{group}'")));
    }
    if command.umask.is_some() {
        return Err(not_on_windows("umask"));
    }
    processes::keep_streams_private();

    let own_path = command.env.iter().any(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let found = command.program.to_str().filter(|_| !own_path).and_then(which);
    // `cmd` would take a forward slash in its own path for the start of an option.
    let program = found.as_deref().unwrap_or(Path::new(&command.program)).as_os_str().to_string_lossy();
    let mut process = process::Command::new(program.replace('/', r"\"));
    process.args(&command.args);
    if let Some(rest) = &command.verbatim {
        process.raw_arg(rest);
    }
    if let Some(folder) = &command.cwd {
        if !folder.is_dir() {
            bail!("cannot run {}: the working directory {} does not exist", command.name(), folder.display());
        }
        process.current_dir(folder);
    }
    environment::apply(&mut process);
    if command.clean_env {
        // Without it many programs cannot load their libraries.
        process.env_clear().envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    }
    process.envs(command.env.iter().cloned());
    Ok(process)
}
