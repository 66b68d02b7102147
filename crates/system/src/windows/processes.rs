//! Finding and ending processes.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::Once;

use windows_sys::Win32::Foundation::{
    ERROR_INVALID_PARAMETER, FILETIME, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation, WAIT_TIMEOUT,
};
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
    TerminateProcess, WaitForSingleObject,
};

use super::ffi;

/// A child inherits every handle that allows it, as this process's own streams do. Whoever reads those would then
/// wait for the child too. Streams that are given to a child on purpose are copied for it.
#[allow(unsafe_code)]
pub fn keep_streams_private() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
            // SAFETY: the call checks the handle, and changes only a flag.
            unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
        }
    });
}

/// While it is open, its id is not given to another process.
struct Process {
    id: u32,
    handle: OwnedHandle,
    started: u64,
}

#[allow(unsafe_code)]
impl Process {
    fn open(id: u32) -> io::Result<Process> {
        let mut times = [FILETIME::default(); 4];
        let [started, ended, kernel, user] = &mut times;
        // SAFETY: a handle that is not null is new and unowned, and each time has its own place.
        let handle = unsafe {
            let handle =
                OpenProcess(PROCESS_TERMINATE | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, id);
            ffi::check((!handle.is_null()).into())?;
            let handle = OwnedHandle::from_raw_handle(handle);
            ffi::check(GetProcessTimes(handle.as_raw_handle(), started, ended, kernel, user))?;
            handle
        };
        Ok(Process { id, handle, started: u64::from(started.dwHighDateTime) << 32 | u64::from(started.dwLowDateTime) })
    }

    fn is_running_after(&self, milliseconds: u32) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.handle.as_raw_handle(), milliseconds) == WAIT_TIMEOUT }
    }

    fn end(&self) {
        if self.id != std::process::id() {
            // SAFETY: the handle is open.
            unsafe { TerminateProcess(self.handle.as_raw_handle(), 1) };
        }
    }
}

/// Ends a process and its descendants. False if it is gone.
pub fn end_tree(root: u32) -> io::Result<bool> {
    let root = match Process::open(root) {
        Err(error) if ffi::is(&error, ERROR_INVALID_PARAMETER) => return Ok(false),
        opened => opened?,
    };
    if !root.is_running_after(0) {
        return Ok(false);
    }
    // Each is ended before its children are looked for, so that it cannot slip a new one past.
    let (mut tree, mut kinship) = (vec![root], ids_and_parents());
    let mut ended = 0;
    while ended < tree.len() {
        tree[ended..].iter().for_each(Process::end);
        ended = tree.len();
        kinship.extend(ids_and_parents());
        for (id, parent) in &kinship {
            let parent = tree.iter().find(|known| known.id == *parent).map(|parent| parent.started);
            if let Some(parent_started) = parent.filter(|_| tree.iter().all(|known| known.id != *id)) {
                // One that is older had another parent with the same id.
                tree.extend(Process::open(*id).ok().filter(|child| child.started >= parent_started));
            }
        }
    }
    // Their files stay in use until they are quite gone.
    tree.iter()
        .filter(|process| process.id != std::process::id())
        .for_each(|process| _ = process.is_running_after(2000));
    Ok(true)
}

#[allow(unsafe_code)]
fn ids_and_parents() -> Vec<(u32, u32)> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let mut found = Vec::new();
    // SAFETY: a valid snapshot is new and unowned, and the calls fill `entry` up to the size that it states.
    unsafe {
        let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
        if snapshot == INVALID_HANDLE_VALUE {
            return found;
        }
        let snapshot = OwnedHandle::from_raw_handle(snapshot);
        let mut more = Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while more != 0 {
            found.push((entry.th32ProcessID, entry.th32ParentProcessID));
            more = Process32NextW(snapshot.as_raw_handle(), &mut entry);
        }
    }
    found
}
