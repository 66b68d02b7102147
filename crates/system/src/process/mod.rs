//! Running programs. Arguments are always a vector, never a line for a shell to split.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use brine_data::Result;

use crate::Permit;

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: Option<PathBuf>,
    pub stdin: Option<Vec<u8>>,
    pub user: Option<String>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub pid: u32,
    /// The exit status, or minus the signal that ended the program.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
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

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Command {
        self.env.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Command {
        Command { stdin: Some(input.into()), ..self }
    }

    /// Runs a program that only looks.
    pub fn query(&self) -> Result<Output> {
        todo!()
    }

    /// Runs a program that may change the host.
    pub fn run(&self, permit: &Permit) -> Result<Output> {
        let output = self.query();
        permit.host().forget_observations();
        output
    }
}

impl Output {
    /// Standard output as text if the program succeeded, otherwise an error with its name, status and complaint.
    pub fn success(self) -> Result<String> {
        todo!()
    }
}

/// Where `program` is on the search path.
pub fn which(_program: &str) -> Option<PathBuf> {
    todo!()
}

/// Sets this process's umask and returns the one before.
pub fn set_umask(_mask: u32) -> u32 {
    todo!()
}
