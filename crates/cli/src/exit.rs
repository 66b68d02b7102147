//! How a command ends.

use std::process::ExitCode;

use brine_data::{Error, ErrorKind};

use crate::console;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(u8);

impl Exit {
    pub const SUCCESS: Exit = Exit(0);
    pub const FAILURE: Exit = Exit(1);
    pub const NO_TARGETS: Exit = Exit(2);
    pub const USAGE: Exit = Exit(64);
    pub const SOFTWARE: Exit = Exit(70);
    pub const INTERRUPTED: Exit = Exit(130);
    pub const NO_SUCH_FUNCTION: Exit = Exit(255);

    pub fn from_success(success: bool) -> Exit {
        if success { Exit::SUCCESS } else { Exit::FAILURE }
    }

    /// Ends the process from any thread.
    pub fn now(self) -> ! {
        std::process::exit(self.0.into())
    }

    /// A status has eight bits, and a failure such as 256 must not be cut down to success.
    pub fn from_retcode(retcode: i32) -> Exit {
        match retcode.to_le_bytes() {
            [0, ..] => Exit::from_success(retcode == 0),
            [low, ..] => Exit(low),
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        exit.0.into()
    }
}

/// Why a command ended before its work was done.
pub enum Stop {
    /// A wrong command line, or one that asks for help.
    Arguments(clap::Error),
    Usage(Error),
    NoTargets(Error),
    Failed(Error),
}

pub type Ending = Result<Exit, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

impl Stop {
    pub fn usage(message: impl Into<String>) -> Stop {
        Stop::Usage(Error::new(message))
    }

    /// As in Salt, a target that matches no minion has a status of its own.
    pub fn unpublished(error: Error) -> Stop {
        if error.kind() == ErrorKind::Unavailable { Stop::NoTargets(error) } else { Stop::Failed(error) }
    }

    pub fn report(self) -> Exit {
        let (message, exit) = match self {
            Stop::Arguments(help) if !help.use_stderr() => {
                return Exit::from_success(console::print(help.to_string().trim_end()).is_ok());
            }
            Stop::Arguments(error) => (error.to_string(), Exit::USAGE),
            Stop::Usage(error) => (format!("error: {error}"), Exit::USAGE),
            Stop::NoTargets(error) => (format!("error: {error}"), Exit::NO_TARGETS),
            Stop::Failed(error) => (format!("error: {error}"), Exit::FAILURE),
        };
        complain(message.trim_end());
        exit
    }
}

/// Shows why a command failed. The default folders are root's, which is what a newcomer runs into first.
pub fn complain(message: &str) {
    console::note(message);
    if message.contains("Permission denied") && !message.contains("hint:") && !brine_system::portable::is_privileged() {
        console::note(
            "  hint: run this as root, or use -c with a configuration whose root_dir is a folder of your own",
        );
    }
}
