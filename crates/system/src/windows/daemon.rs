//! What the two daemons and their workers need from Windows.

use std::fs::File;
use std::os::windows::io::{FromRawHandle, IntoRawHandle};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use brine_data::{Context, Result, bail};
use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_INPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::SystemInformation::GetTickCount64;
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

pub use super::supervised::as_service;
use super::{accounts, processes};

/// A clock that is never set, and that keeps counting while the host sleeps.
#[allow(unsafe_code)]
pub fn steady_time() -> Duration {
    // SAFETY: it takes nothing and gives a number.
    Duration::from_millis(unsafe { GetTickCount64() })
}

/// Whether this user may command a daemon that runs as ours.
pub fn is_owner(uid: u32) -> bool {
    uid == accounts::OWN_ID
}

/// There is no low limit to raise.
pub fn allow_many_files() {}

/// The system's heap returns large blocks by itself.
pub fn keep_heap_small() {}

/// The system's heap returns free pages by itself.
pub fn trim_heap() {}

pub fn running_program() -> PathBuf {
    std::env::current_exe().unwrap_or_default()
}

/// A worker has a hidden console of its own, so that Ctrl-C and a closed window leave jobs alone.
pub fn worker_command(subcommand: &str, stdin: File) -> Command {
    processes::keep_streams_private();
    let mut command = Command::new(running_program());
    command.arg(subcommand).stdin(stdin).stdout(Stdio::null());
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    command
}

/// Takes standard input away from the programs that this worker will start.
#[allow(unsafe_code)]
pub fn become_worker() -> Result<File> {
    processes::keep_streams_private();
    let nothing = File::open("NUL").context(|| "cannot open NUL")?;
    // SAFETY: once it is no longer the standard input, nothing else uses or closes the handle.
    unsafe {
        let input = GetStdHandle(STD_INPUT_HANDLE);
        if input.is_null() || input == INVALID_HANDLE_VALUE {
            bail!("only the minion daemon starts workers");
        }
        SetStdHandle(STD_INPUT_HANDLE, nothing.into_raw_handle());
        Ok(File::from_raw_handle(input))
    }
}

/// Signals have Linux's numbers, since a master of either kind may send them.
pub const KILL: i32 = 9;
pub const TERMINATE: i32 = 15;

/// Whether a signal is one with which people mean to end a process.
pub fn is_fatal_signal(number: i32) -> bool {
    matches!(number, 1..=3 | KILL | TERMINATE)
}

/// Ends a process and its descendants, which is all that a signal can mean here. False if the process is gone.
pub fn signal_tree(root: u32, number: i32) -> Result<bool> {
    if !is_fatal_signal(number) {
        return Err(crate::not_on_windows(format_args!("signal {number}")));
    }
    processes::end_tree(root).context(|| format!("cannot end process {root}"))
}
