//! Feeding a running program and gathering its output. Pipes cannot be polled here, so each has a thread.

use std::io::{self, PipeReader, Read, Write};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::Child;
use std::ptr::null;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use brine_data::{Context, Result};
use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::JobObjects::{AssignProcessToJobObject, CreateJobObjectW, TerminateJobObject};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

use super::launch::Running;
use crate::process::{Command, Output};
use crate::windows::processes;

/// How long output is still gathered after the program has ended, for helpers such as `tee`.
const GRACE: Duration = Duration::from_millis(500);

pub fn output(command: &Command, running: Running) -> Result<Output> {
    let Running { mut child, streams, code_page: _until_the_end } = running;
    let (sender, chunks) = mpsc::channel();
    let follow = || {
        let family = command.timeout.and_then(|_| Family::around(&child));
        for (index, stream) in streams.into_iter().enumerate().filter_map(|(index, stream)| Some((index, stream?))) {
            let sender = sender.clone();
            thread::Builder::new().spawn(move || pass_on(index, stream, &sender))?;
        }
        drop(sender);
        if let Some((mut input, bytes)) = child.stdin.take().zip(command.stdin.clone()) {
            // A program need not read all that it is offered.
            thread::Builder::new().spawn(move || input.write_all(&bytes))?;
        }
        let timed_out = !ends_within(&child, command.timeout);
        if timed_out {
            let ended = processes::end_tree(child.id());
            family.inspect(Family::end);
            ended?;
        }
        io::Result::Ok((child.wait()?, timed_out))
    };
    let ending = follow().inspect_err(|_| _ = processes::end_tree(child.id()));
    let (status, timed_out) = ending.context(|| format!("cannot follow {}", command.name()))?;

    let (mut gathered, until) = ([Vec::new(), Vec::new()], Instant::now() + GRACE);
    while let Ok((index, read_at, chunk)) = chunks.recv_timeout(until.saturating_duration_since(Instant::now()))
        && read_at <= until
    {
        gathered[index].extend(chunk);
    }
    let [stdout, stderr] = gathered;
    Ok(Output { program: command.name(), pid: child.id(), code: status.code().unwrap_or(1), stdout, stderr, timed_out })
}

/// It goes on reading when nobody listens any more, so that a program left behind can go on writing.
fn pass_on(index: usize, mut stream: PipeReader, chunks: &Sender<(usize, Instant, Vec<u8>)>) {
    let mut chunk = vec![0; 1 << 16];
    while let Ok(length @ 1..) = stream.read(&mut chunk) {
        let _ = chunks.send((index, Instant::now(), chunk[..length].to_vec()));
    }
}

#[allow(unsafe_code)]
fn ends_within(child: &Child, limit: Option<Duration>) -> bool {
    let milliseconds = limit.and_then(|limit| u32::try_from(limit.as_millis()).ok()).unwrap_or(INFINITE);
    // SAFETY: the handle is open for as long as `child` is borrowed.
    unsafe { WaitForSingleObject(child.as_raw_handle(), milliseconds) != WAIT_TIMEOUT }
}

/// A job object, through which a time-out reaches orphans too.
struct Family(OwnedHandle);

#[allow(unsafe_code)]
impl Family {
    fn around(child: &Child) -> Option<Family> {
        // SAFETY: a handle that is not null is new and unowned, and the child's is open.
        unsafe {
            let job =
                OwnedHandle::from_raw_handle(Some(CreateJobObjectW(null(), null())).filter(|job| !job.is_null())?);
            (AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) != 0).then_some(Family(job))
        }
    }

    fn end(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}
