//! The standard streams, which may be closed, full or non-blocking.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

pub fn write_output(text: &str) -> io::Result<()> {
    write_all(io::stdout().lock().as_fd(), text.as_bytes())
}

pub fn write_error(text: &str) -> io::Result<()> {
    write_all(io::stderr().lock().as_fd(), text.as_bytes())
}

/// For when reading standard input has failed with `WouldBlock`.
pub fn wait_for_input() {
    wait(io::stdin().as_fd(), PollFlags::POLLIN);
}

/// Whether a terminal obeys the control sequences for colours and the cursor.
pub fn takes_sequences() -> bool {
    std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

fn write_all(stream: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match nix::unistd::write(stream, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::EAGAIN) => wait(stream, PollFlags::POLLOUT),
            Err(Errno::EINTR) => {}
            Err(other) => return Err(other.into()),
        }
    }
    Ok(())
}

/// If waiting fails, the next attempt to use the stream says why.
fn wait(stream: BorrowedFd<'_>, ready: PollFlags) {
    let _ = poll(&mut [PollFd::new(stream, ready)], PollTimeout::NONE);
}
