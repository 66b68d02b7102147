//! Locks on files that others still read. For a file with nothing in it, `File::lock` will do.

use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::Path;
use std::time::Duration;

use brine_data::{Context, Result};
use windows_sys::Win32::Foundation::{
    ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, GENERIC_READ, INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY,
    LockFileEx, ReOpenFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::{ffi, private};

pub fn exclusive(file: &File) -> io::Result<()> {
    lock_far_byte(file, 0)
}

pub fn try_exclusive(file: &File) -> Result<(), TryLockError> {
    lock_far_byte(file, LOCKFILE_FAIL_IMMEDIATELY).map_err(|error| match ffi::is(&error, ERROR_LOCK_VIOLATION) {
        true => TryLockError::WouldBlock,
        false => TryLockError::Error(error),
    })
}

/// Nobody else can read a byte that is locked, so this takes one far beyond the end. `File::lock` takes all of them,
/// and so still meets it.
#[allow(unsafe_code)]
fn lock_far_byte(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the file is not open for overlapped use, so the call is done with `place` when it returns.
    ffi::check(unsafe { LockFileEx(file.as_raw_handle(), flags | LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &mut place) })
}

/// `private::create_new`, for a file that is *held* while this handle or a copy of it is open, also in another
/// process. A lock would stay with this process. The right to delete goes with the handle, and shows to others.
pub fn create_held(path: &Path) -> Result<File> {
    let created = private::create(path, GENERIC_READ | private::APPEND | DELETE, CREATE_NEW);
    created.context(|| format!("cannot create {}", path.display()))
}

/// `file` must have been opened apart from the holder's.
#[allow(unsafe_code)]
pub fn is_held(file: &File) -> bool {
    // SAFETY: the handle is open for as long as `file` is borrowed.
    let again = unsafe { ReOpenFile(file.as_raw_handle(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, 0) };
    if again == INVALID_HANDLE_VALUE {
        return ffi::is(&io::Error::last_os_error(), ERROR_SHARING_VIOLATION);
    }
    // SAFETY: the handle is new, and nothing else owns it.
    drop(unsafe { File::from_raw_handle(again) });
    false
}

pub fn wait_until_released(file: &File) {
    while is_held(file) {
        std::thread::sleep(Duration::from_millis(50));
    }
}
