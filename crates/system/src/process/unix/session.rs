//! A program that stays running and exchanges lines with this process, over a socket on its standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use brine_data::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Breakdown, Command, launch, tree};

/// How often to look whether the program has ended while a child of its own holds the socket open.
const TICK: Duration = Duration::from_millis(200);
const LONGEST_LINE: u64 = 1 << 30;
const OUTPUT_SHOWN: u64 = 8192;

pub struct Session {
    /// Taken when the session ends.
    child: Option<Child>,
    socket: BufReader<UnixStream>,
    /// Standard output and error. A file, so that a daemon the program leaves behind can go on writing.
    output: File,
    output_taken: u64,
}

impl Session {
    pub fn start(command: &Command) -> Result<Session> {
        let mut process = launch::prepare(command)?;
        let mut start = || -> io::Result<Session> {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(TICK))?;
            ours.set_write_timeout(Some(TICK))?;
            let output = tempfile::tempfile()?;
            process.stdin(OwnedFd::from(theirs)).stdout(output.try_clone()?).stderr(output.try_clone()?);
            Ok(Session { child: Some(process.spawn()?), socket: BufReader::new(ours), output, output_taken: 0 })
        };
        start().context(|| format!("cannot run {}", command.name()))
    }

    pub fn send(&mut self, line: &str, deadline: Option<Instant>) -> Result<(), Breakdown> {
        let line = [line.as_bytes(), b"\n"].concat();
        let mut unsent = line.as_slice();
        while !unsent.is_empty() {
            match self.socket.get_mut().write(unsent) {
                Ok(length) => unsent = &unsent[length..],
                Err(cause) => self.may_go_on(&cause, deadline)?,
            }
        }
        Ok(())
    }

    pub fn receive(&mut self, deadline: Option<Instant>) -> Result<String, Breakdown> {
        let mut line = Vec::new();
        loop {
            let room = LONGEST_LINE - line.len() as u64;
            match self.socket.by_ref().take(room).read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => break,
                Ok(_) if line.len() as u64 == LONGEST_LINE => return Err(Breakdown::Flooded),
                Ok(_) => return Err(Breakdown::Closed),
                Err(cause) => self.may_go_on(&cause, deadline)?,
            }
        }
        // A program that chatters without end never lets a read time out.
        if is_past(deadline) { Err(Breakdown::Late) } else { Ok(String::from_utf8_lossy(&line).into_owned()) }
    }

    /// The end of what the program has printed since this was last called.
    pub fn take_output(&mut self) -> String {
        let end = self.output.metadata().map_or(0, |file| file.len());
        let start = std::mem::replace(&mut self.output_taken, end).max(end.saturating_sub(OUTPUT_SHOWN));
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        let text = self.output.read_exact_at(&mut bytes, start).map(|()| String::from_utf8_lossy(&bytes));
        text.unwrap_or_default().trim().to_owned()
    }

    /// Sends `farewell`, leaves the program a moment to say where it stood, and kills it with all that it started.
    /// Gives its exit status, or minus the signal that ended it.
    fn end(&mut self, farewell: Option<Signal>) -> Option<i32> {
        let mut child = self.child.take()?;
        let mut status = child.try_wait().ok()?;
        if status.is_none() && farewell.is_some() {
            kill(Pid::from_raw(i32::try_from(child.id()).ok()?), farewell).ok();
        }
        let deadline = Instant::now() + TICK;
        while status.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
            status = child.try_wait().ok()?;
        }
        if status.is_none() {
            tree::kill(child.id());
        }
        let status = child.wait().ok()?;
        status.code().or(status.signal().map(|signal| -signal))
    }

    /// Ends a program that is late. It gets SIGUSR1 first, which it should answer by printing where it stands.
    pub fn interrupt(&mut self) {
        self.end(Some(Signal::SIGUSR1));
    }

    /// Collects the status of a program that has broken off.
    pub fn finish(&mut self) -> Option<i32> {
        self.end(None)
    }

    fn may_go_on(&mut self, cause: &io::Error, deadline: Option<Instant>) -> Result<(), Breakdown> {
        let waiting = matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted);
        let running = self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)));
        if !waiting || !running {
            return Err(Breakdown::Closed);
        }
        if is_past(deadline) { Err(Breakdown::Late) } else { Ok(()) }
    }
}

fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// The program sees the socket close, and ends in its own time.
impl Drop for Session {
    fn drop(&mut self) {
        self.child.take().map(launch::abandon);
    }
}
