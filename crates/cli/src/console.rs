//! The standard streams, which may be closed, full or non-blocking. `println!` would panic on any of those.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal};

use brine_data::{Context, Result};
use brine_system::console as streams;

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
    match streams::write_output(text) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        written => written.map(|()| Reader::Present).context(|| "cannot write the output"),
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
    let _ = streams::write_error(text);
}

/// A line of standard input, or `None` at its end.
pub fn read_line() -> Result<Option<String>> {
    let mut line = String::new();
    loop {
        match io::stdin().read_line(&mut line) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => streams::wait_for_input(),
            read => {
                read.context(|| "cannot read standard input")?;
                return Ok((!line.is_empty()).then(|| line.trim_end_matches(['\r', '\n']).to_owned()));
            }
        }
    }
}

/// Whether `stream` is a terminal that understands more than plain text.
pub fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && streams::takes_sequences()
}

pub fn wants_color(stream: &impl IsTerminal) -> bool {
    is_capable(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Replaces the control characters with which a minion could redraw or retitle the operator's terminal.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let is_harmful = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if text.contains(is_harmful) { text.replace("\r\n", "\n").replace(is_harmful, "?").into() } else { text.into() }
}
