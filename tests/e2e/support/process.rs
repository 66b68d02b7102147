//! Running the binary and looking at what it did.

use std::fmt;
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use brine_data::regex::{Flags, Regex};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::eventually;

/// What differs from run to run, and what stands for it in snapshots.
const VOLATILE: [(&str, &str); 5] = [
    (r"\b\d{20}\b", "[JID]"),
    (r"\d\d:\d\d:\d\d\.\d+", "[TIME]"),
    (r" +\d+\.\d+ m?s\b", " [DURATION]"),
    (r#"("duration": )[\d.]+"#, r"\1[DURATION]"),
    (r#"(pid"?:\s+)\d+"#, r"\1[PID]"),
];

/// The binary, with none of the caller's settings.
pub fn brine() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_brine"));
    for variable in ["SALT_CONFIG_DIR", "SUDO_USER", "NO_COLOR"] {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null());
    command
}

/// A process in a group of its own, which is killed when this is dropped.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    root: Option<PathBuf>,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let writer = |file: &NamedTempFile| File::options().append(true).open(file.path()).unwrap();
        let root = command.get_current_dir().map(Path::to_owned);
        let child = command.stdout(writer(&stdout)).stderr(writer(&stderr)).process_group(0).spawn().unwrap();
        Running { child, stdout, stderr, root }
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let status = eventually("the command to end", || self.child.try_wait().unwrap());
        let code = status.code().or(status.signal().map(|signal| -signal)).unwrap();
        Outcome { code, stdout: self.stdout(), stderr: self.stderr(), root: self.root.take() }
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.has_ended() {
            let _ = killpg(self.pid(), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

/// Its `Display` is for snapshots: the status and both streams, with times, ids and the temporary folder blanked.
#[derive(Debug)]
pub struct Outcome {
    /// Negative for a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    root: Option<PathBuf>,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command) -> Outcome {
        Running::start(command).finish()
    }

    #[track_caller]
    pub fn success(self) -> Outcome {
        assert_eq!(self.code, 0, "{self}");
        self
    }

    #[track_caller]
    pub fn failure(self) -> Outcome {
        assert!(self.code > 0, "{self}");
        self
    }

    /// Asserts that one of the streams holds `text`.
    #[track_caller]
    pub fn mentioning(self, text: &str) -> Outcome {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no mention of {text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in\n{self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("exit {}\n{}", self.code, self.stdout);
        if !self.stderr.is_empty() {
            text += &format!("-- stderr --\n{}", self.stderr);
        }
        if let Some(root) = &self.root {
            text = text.replace(root.to_str().unwrap(), "[ROOT]");
        }
        for (pattern, blank) in VOLATILE {
            text = Regex::new(pattern, Flags::default()).unwrap().substitute(&text, blank, 0).unwrap().0;
        }
        text.lines().try_for_each(|line| writeln!(f, "{}", line.trim_end()))
    }
}
