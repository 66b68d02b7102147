//! Running programs. Arguments are always a vector, never a line for a shell to split.
//!
//! A program stays in the session of the process that started it, so that whoever ends a job can find it.

pub mod environment;
mod shell;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use brine_data::{Result, bail};
pub use native::code_page::{decode_code_page, decode_output};
pub use native::{Script, Session, default_shell, home_of, is_executable, login_environment, set_umask, which};
use native::{collect, launch};
pub use shell::Dialect;
#[cfg(unix)]
use unix as native;
#[cfg(windows)]
use windows as native;

use crate::{Permit, WINDOWS};

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub program: OsString,
    /// Unix: the name that the program is told it was started under, if not its own.
    pub alias: Option<OsString>,
    pub args: Vec<OsString>,
    /// Windows: the rest of the command line, for a program that splits it in its own way.
    pub verbatim: Option<String>,
    /// Windows: the code page of the console while the program runs.
    pub code_page: Option<u32>,
    /// Laid over this process's environment. Later entries win.
    pub env: Vec<(OsString, OsString)>,
    /// Starts from an empty environment.
    pub clean_env: bool,
    /// Leaves the locale as it is. By default it is C, so that output can be parsed.
    pub keep_locale: bool,
    pub cwd: Option<PathBuf>,
    /// Without it the program reads from `/dev/null`.
    pub stdin: Option<Vec<u8>>,
    /// Sends standard error into standard output.
    pub merge_stderr: bool,
    /// The program gets this user's ids, groups, `HOME`, `USER` and `LOGNAME`.
    pub user: Option<String>,
    /// The primary group, if it is not to be the user's own.
    pub group: Option<String>,
    pub umask: Option<u32>,
    /// When it has passed, the program and all that it started are killed.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub program: String,
    pub pid: u32,
    /// The exit status, or minus the signal that ended the program.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
}

/// Why a session cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breakdown {
    Late,
    Closed,
    Flooded,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Command {
        Command { program: program.as_ref().to_owned(), ..Command::default() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Command {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn arg_if(self, wanted: bool, arg: impl AsRef<OsStr>) -> Command {
        self.args(wanted.then_some(arg))
    }

    /// Adds `flag` and `value` as two arguments, if there is a value.
    pub fn option(self, flag: &str, value: Option<impl AsRef<OsStr>>) -> Command {
        match value {
            Some(value) => self.arg(flag).arg(value),
            None => self,
        }
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Command {
        self.envs([(name, value)])
    }

    pub fn envs(mut self, pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Command {
        self.env.extend(pairs.into_iter().map(|(name, value)| (name.as_ref().to_owned(), value.as_ref().to_owned())));
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Command {
        Command { stdin: Some(input.into()), ..self }
    }

    pub fn cwd(self, folder: impl Into<PathBuf>) -> Command {
        Command { cwd: Some(folder.into()), ..self }
    }

    pub fn user(self, user: Option<String>) -> Command {
        Command { user, ..self }
    }

    pub fn timeout(self, limit: Duration) -> Command {
        Command { timeout: Some(limit), ..self }
    }

    /// Runs a program that only looks.
    pub fn query(&self) -> Result<Output> {
        collect::output(self, launch::piped(self)?)
    }

    /// Runs a program that may change the host.
    pub fn run(&self, permit: &Permit) -> Result<Output> {
        let output = self.query();
        permit.host().forget_observations();
        output
    }

    /// Starts a program and returns its process id without waiting. Its output is discarded.
    pub fn start(&self, permit: &Permit) -> Result<u32> {
        permit.host().forget_observations();
        launch::background(self)
    }

    fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}

impl Output {
    /// Standard output as text if the program succeeded, otherwise an error with its name, status and complaint.
    pub fn success(self) -> Result<String> {
        let ending = match self.code {
            _ if self.timed_out => "ran out of time and was killed".to_owned(),
            0 => return Ok(self.text()),
            status if WINDOWS && status < 0 => format!("failed with status {status:#x}"),
            signal if signal < 0 => format!("was ended by signal {}", -signal),
            status => format!("failed with status {status}"),
        };
        match self.complaint().as_str() {
            "" => bail!("{} {ending}", self.program),
            complaint => bail!("{} {ending}: {complaint}", self.program),
        }
    }

    pub fn succeeded(&self) -> bool {
        self.code == 0 && !self.timed_out
    }

    /// Standard output, with whatever cannot be decoded replaced.
    pub fn text(&self) -> String {
        decode_output(&self.stdout)
    }

    /// Standard error, or standard output if there was none.
    pub fn complaint(&self) -> String {
        let stream = if self.stderr.trim_ascii().is_empty() { &self.stdout } else { &self.stderr };
        decode_output(stream).trim_ascii().to_owned()
    }
}

/// `word`, unless a program would take it for an option. `what` says what it is, such as "package name".
pub fn operand<'a>(what: &str, word: &'a str) -> Result<&'a str> {
    if word.is_empty() || word.starts_with('-') || word.contains(char::is_control) {
        bail!("{word:?} is not a valid {what}");
    }
    Ok(word)
}

#[cfg(all(test, unix))]
mod tests;
