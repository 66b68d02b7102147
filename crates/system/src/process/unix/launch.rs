//! Starting a program with its environment, identity and streams.

use std::io::{self, PipeReader, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Stdio};
use std::time::Duration;

use brine_data::{Context, Result, bail};

use super::identity::Identity;
use super::{Command, set_umask, which};

const LOCALE_VARIABLES: [&str; 13] = [
    "LANGUAGE",
    "LC_ADDRESS",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

pub struct Running {
    pub child: Child,
    /// Standard output, then standard error unless it is merged.
    pub streams: [Option<PipeReader>; 2],
}

pub fn piped(command: &Command) -> Result<Running> {
    let mut process = prepare(command)?;
    let mut start = || -> io::Result<Running> {
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = match command.merge_stderr {
            true => (None, stdout_end.try_clone()?),
            false => io::pipe().map(|(reader, writer)| (Some(reader), writer))?,
        };
        process.stdin(if command.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        process.stdout(stdout_end).stderr(stderr_end);
        // A group of its own lets a time-out reach orphans too. Without one, Ctrl-C has to reach the program.
        if command.timeout.is_some() {
            process.process_group(0);
        }
        Ok(Running { child: spawn(&mut process)?, streams: [Some(stdout), stderr] })
    };
    start().context(|| format!("cannot run {}", command.name()))
}

pub fn background(command: &Command) -> Result<u32> {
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
        process.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        spawn(&mut process).map(abandon)
    };
    start().context(|| format!("cannot run {}", command.name()))
}

/// Leaves `child` running, and reaps it if it ends before this process does.
pub fn abandon(mut child: Child) -> u32 {
    let pid = child.id();
    if let Err(cause) = std::thread::Builder::new().spawn(move || child.wait()) {
        tracing::debug!("process {pid} will not be reaped: {cause}");
    }
    pid
}

pub(super) fn prepare(command: &Command) -> Result<process::Command> {
    tracing::debug!("running {}", command.name());
    let own_path = command.env.iter().any(|(name, _)| name == "PATH");
    let found = command.program.to_str().filter(|name| !own_path && !name.contains('/')).and_then(which);
    let mut process = process::Command::new(found.map_or_else(|| command.program.clone(), Into::into));
    process.arg0(command.alias.as_ref().unwrap_or(&command.program)).args(&command.args);
    if let Some(folder) = &command.cwd {
        if !folder.is_dir() {
            bail!("cannot run {}: the working directory {} does not exist", command.name(), folder.display());
        }
        process.current_dir(folder);
    }

    super::environment::apply(&mut process);
    if command.clean_env {
        process.env_clear();
    }
    // Only the daemon itself may report to its service manager.
    process.env_remove("NOTIFY_SOCKET");
    if !command.keep_locale {
        process.envs(LOCALE_VARIABLES.map(|name| (name, "C")));
    }
    let identity = Identity::of(command.user.as_deref(), command.group.as_deref())?;
    process.envs(identity.variables()).envs(command.env.iter().cloned());

    let umask = command.umask;
    if identity.differs() || umask.is_some() {
        let enter = move || {
            umask.map(set_umask);
            identity.assume()
        };
        // SAFETY: between fork and exec the closure makes plain system calls on data prepared before the fork.
        // It neither allocates nor locks.
        #[allow(unsafe_code)]
        unsafe {
            process.pre_exec(enter)
        };
    }
    Ok(process)
}

/// A script that was just written counts as busy while a child forked by another thread still holds it open.
fn spawn(process: &mut process::Command) -> io::Result<Child> {
    for _ in 0..50 {
        match process.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(10));
            }
            started => return started,
        }
    }
    process.spawn()
}
