//! Feeding a running program and gathering its output, on one thread and without blocking on either.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, ChildStdin, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use brine_data::{Context, Result};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};

use super::launch::{Running, abandon};
use super::{Command, Output, tree};

/// How often to look whether a program has ended while something else holds its pipes open.
const TICK_MILLISECONDS: u16 = 50;
/// How long output is still gathered after the program has ended, for helpers such as `tee`.
const GRACE: Duration = Duration::from_millis(500);

pub fn output(command: &Command, running: Running) -> Result<Output> {
    let Running { mut child, streams } = running;
    let input = child.stdin.take();
    let mut pipes =
        Pipes { input, unsent: command.stdin.as_deref().unwrap_or_default(), streams, gathered: Default::default() };
    let deadline = command.timeout.and_then(|limit| Instant::now().checked_add(limit));
    let ending = follow(&mut child, &mut pipes, deadline);
    if ending.is_err() {
        kill(&mut child).ok();
    }
    let (status, timed_out) = ending.context(|| format!("cannot follow {}", command.name()))?;
    pipes.streams.into_iter().flatten().for_each(discard_the_rest);
    let [stdout, stderr] = pipes.gathered;
    let code = status.code().unwrap_or_else(|| -status.signal().unwrap_or(1));
    Ok(Output { program: command.name(), pid: child.id(), code, stdout, stderr, timed_out })
}

/// The program's status, and whether it was killed for being late.
fn follow(child: &mut Child, pipes: &mut Pipes, deadline: Option<Instant>) -> io::Result<(ExitStatus, bool)> {
    if let Some(input) = &pipes.input {
        fcntl(input, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    }
    let mut pause = Duration::from_micros(100);
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            break (status, false);
        }
        match deadline {
            Some(deadline) if Instant::now() >= deadline => break (kill(child)?, true),
            _ if pipes.are_open() => pipes.exchange()?,
            None => break (child.wait()?, false),
            Some(_) => {
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(TICK_MILLISECONDS.into()));
            }
        }
    };
    pipes.input = None;
    let ended = Instant::now();
    while pipes.are_open() {
        pipes.exchange()?;
        if ended.elapsed() > GRACE {
            break;
        }
    }
    Ok(ending)
}

fn kill(child: &mut Child) -> io::Result<ExitStatus> {
    tree::kill(child.id());
    child.wait()
}

/// A daemon that the program left behind still holds this pipe, and would die of SIGPIPE if nobody read it.
fn discard_the_rest(stream: PipeReader) {
    let mut sink = process::Command::new("cat");
    sink.stdin(stream).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/").process_group(0);
    if let Err(cause) = sink.spawn().map(abandon) {
        tracing::warn!("nothing reads the output of a process that was left running: {cause}");
    }
}

struct Pipes<'a> {
    input: Option<ChildStdin>,
    unsent: &'a [u8],
    streams: [Option<PipeReader>; 2],
    gathered: [Vec<u8>; 2],
}

impl Pipes<'_> {
    fn are_open(&self) -> bool {
        self.input.is_some() || self.streams.iter().any(Option::is_some)
    }

    /// Waits a moment for any pipe to be ready, and serves those that are.
    fn exchange(&mut self) -> io::Result<()> {
        let readers = self.streams.iter().flatten().map(|stream| PollFd::new(stream.as_fd(), PollFlags::POLLIN));
        let writer = self.input.iter().map(|input| PollFd::new(input.as_fd(), PollFlags::POLLOUT));
        let mut watched: Vec<PollFd> = readers.chain(writer).collect();
        match poll(&mut watched, TICK_MILLISECONDS) {
            Err(Errno::EINTR) => return Ok(()),
            outcome => outcome?,
        };
        let ready: Vec<bool> = watched.iter().map(|pipe| pipe.any().unwrap_or(true)).collect();
        let mut ready = ready.into_iter();

        let mut chunk = [0; 1 << 16];
        for (slot, gathered) in self.streams.iter_mut().zip(&mut self.gathered) {
            let Some(stream) = slot else { continue };
            if ready.next() == Some(true) {
                match stream.read(&mut chunk)? {
                    0 => *slot = None,
                    length => gathered.extend_from_slice(&chunk[..length]),
                }
            }
        }
        if ready.next() == Some(true) {
            self.feed();
        }
        Ok(())
    }

    fn feed(&mut self) {
        let Some(input) = &mut self.input else { return };
        match input.write(self.unsent) {
            Ok(length) => self.unsent = &self.unsent[length..],
            Err(cause) if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            // A program need not read all that it is offered.
            Err(_) => self.unsent = &[],
        }
        if self.unsent.is_empty() {
            self.input = None;
        }
    }
}
