//! The standard streams, which may be closed, full or non-blocking. `println!` would panic on any of those.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};

use brine_data::{Context, Result};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// Whether anybody still reads what is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Present,
    Gone,
}

/// A line on standard output. That its reader has left, as `head` does, is no error.
pub fn print(line: impl Display) -> Result<()> {
    write(&format!("{line}\n")).map(|_| ())
}

pub fn write(text: &str) -> Result<Reader> {
    match write_all(io::stdout().lock().as_fd(), text.as_bytes()) {
        Err(Errno::EPIPE) => Ok(Reader::Gone),
        written => written.map(|()| Reader::Present).map_err(io::Error::from).context(|| "cannot write the output"),
    }
}

/// A line on standard error, made harmless to the terminal.
pub fn note(line: impl Display) {
    note_painted(&harmless(&line.to_string()));
}

/// A line on standard error whose only control sequences are our own.
pub fn note_painted(line: &str) {
    prompt(&format!("{line}\n"));
}

/// Our own words on standard error, with no line end added.
pub fn prompt(text: &str) {
    // There is nowhere left to report a failure.
    let _ = write_all(io::stderr().lock().as_fd(), text.as_bytes());
}

/// A line of standard input, or `None` at its end.
pub fn read_line() -> Result<Option<String>> {
    let mut line = String::new();
    loop {
        match io::stdin().read_line(&mut line) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait(io::stdin().as_fd(), PollFlags::POLLIN),
            read => {
                read.context(|| "cannot read standard input")?;
                return Ok((!line.is_empty()).then(|| line.trim_end_matches(['\r', '\n']).to_owned()));
            }
        }
    }
}

/// Whether `stream` is a terminal that understands more than plain text.
pub fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn wants_color(stream: &impl IsTerminal) -> bool {
    is_capable(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Replaces the control characters with which a minion could redraw or retitle the operator's terminal.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let is_harmful = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if text.contains(is_harmful) { text.replace("\r\n", "\n").replace(is_harmful, "?").into() } else { text.into() }
}

fn write_all(stream: BorrowedFd<'_>, mut bytes: &[u8]) -> nix::Result<()> {
    while !bytes.is_empty() {
        match nix::unistd::write(stream, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::EAGAIN) => wait(stream, PollFlags::POLLOUT),
            Err(Errno::EINTR) => {}
            Err(other) => return Err(other),
        }
    }
    Ok(())
}

/// If waiting fails, the next attempt to use the stream says why.
fn wait(stream: BorrowedFd<'_>, ready: PollFlags) {
    let _ = poll(&mut [PollFd::new(stream, ready)], PollTimeout::NONE);
}
