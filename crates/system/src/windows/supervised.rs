//! Running a daemon as a service: telling the service manager how it stands, and hearing its orders.

use std::ffi::c_void;
use std::io;
use std::ptr::{null, null_mut};
use std::sync::mpsc;

use brine_data::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::Notify;
use windows_sys::Win32::Foundation::{ERROR_CALL_NOT_IMPLEMENTED, ERROR_SERVICE_SPECIFIC_ERROR, NO_ERROR};
use windows_sys::Win32::System::EventLog::{
    DeregisterEventSource, EVENTLOG_ERROR_TYPE, RegisterEventSourceW, ReportEventW,
};
use windows_sys::Win32::System::Services::{
    RegisterServiceCtrlHandlerExW, SERVICE_ACCEPT_PARAMCHANGE, SERVICE_ACCEPT_SHUTDOWN, SERVICE_ACCEPT_STOP,
    SERVICE_CONTROL_INTERROGATE, SERVICE_CONTROL_PARAMCHANGE, SERVICE_CONTROL_SHUTDOWN, SERVICE_CONTROL_STOP,
    SERVICE_RUNNING, SERVICE_START_PENDING, SERVICE_STATUS, SERVICE_STOP_PENDING, SERVICE_STOPPED,
    SERVICE_TABLE_ENTRYW, SERVICE_WIN32_OWN_PROCESS, SetServiceStatus, StartServiceCtrlDispatcherW,
};

use super::ffi;

/// How long the manager is to wait for a start or a stop.
const WAIT_MILLISECONDS: u32 = 60_000;

pub static STOP: Notify = Notify::const_new();
pub static RELOAD: Notify = Notify::const_new();
/// The manager's handle for this service, as a number, and the state last reported.
static STANDING: Mutex<Option<(usize, u32)>> = Mutex::new(None);
/// The manager calls plain functions, which have no other way to the thread that waits.
static REGISTERED: Mutex<Option<mpsc::Sender<io::Result<()>>>> = Mutex::new(None);

/// Does a daemon's work, on this thread, as the service that this process was started for.
pub fn as_service(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let (sender, registered) = mpsc::channel();
    *REGISTERED.lock() = Some(sender.clone());
    let dispatcher = std::thread::Builder::new().spawn(move || sender.send(dispatch()));
    let outcome = dispatcher.and_then(|_| registered.recv().map_err(io::Error::other)?);
    let outcome = outcome.context(|| "cannot reach the service manager");
    outcome.map_err(|error| error.with_hint("--service belongs in the command line of a service, not in a console"))?;
    let done = work().inspect_err(|error| log_failure(name, &error.to_string()));
    report(SERVICE_STOPPED, done.is_err());
    done
}

/// To the Application log: a service has no console, and one whose configuration is broken has no log file.
#[allow(unsafe_code)]
fn log_failure(name: &str, message: &str) {
    let (Ok(name), Ok(message)) = (ffi::wide(name), ffi::wide(message.replace('\0', " "))) else { return };
    // SAFETY: both texts end in a NUL, and the source is used only if it is open.
    unsafe {
        let source = RegisterEventSourceW(null(), name.as_ptr());
        if !source.is_null() {
            ReportEventW(source, EVENTLOG_ERROR_TYPE, 0, 0, null_mut(), 1, 0, &message.as_ptr(), null());
            DeregisterEventSource(source);
        }
    }
}

/// Does nothing outside a service, or once it has started.
pub fn report_running() {
    if STANDING.lock().is_some_and(|(_, state)| state == SERVICE_START_PENDING) {
        report(SERVICE_RUNNING, false);
    }
}

#[allow(unsafe_code)]
fn dispatch() -> io::Result<()> {
    // A service with a process of its own needs no name here.
    let mut name = [0];
    let entry = SERVICE_TABLE_ENTRYW { lpServiceName: name.as_mut_ptr(), lpServiceProc: Some(begin) };
    // SAFETY: the table ends in an empty entry, and lives until the call returns.
    ffi::check(unsafe { StartServiceCtrlDispatcherW([entry, SERVICE_TABLE_ENTRYW::default()].as_ptr()) })
}

#[allow(unsafe_code)]
unsafe extern "system" fn begin(_count: u32, arguments: *mut *mut u16) {
    // SAFETY: the first argument is always there, and is the service's name.
    let handle = unsafe { RegisterServiceCtrlHandlerExW(*arguments, Some(obey), null_mut()) };
    let registered = ffi::check((!handle.is_null()).into());
    if registered.is_ok() {
        *STANDING.lock() = Some((handle.expose_provenance(), SERVICE_START_PENDING));
        report(SERVICE_START_PENDING, false);
    }
    REGISTERED.lock().take().map(|waiting| waiting.send(registered));
}

extern "system" fn obey(order: u32, _kind: u32, _data: *mut c_void, _context: *mut c_void) -> u32 {
    match order {
        SERVICE_CONTROL_STOP | SERVICE_CONTROL_SHUTDOWN => {
            report(SERVICE_STOP_PENDING, false);
            STOP.notify_one();
        }
        SERVICE_CONTROL_PARAMCHANGE => RELOAD.notify_one(),
        SERVICE_CONTROL_INTERROGATE => {}
        _ => return ERROR_CALL_NOT_IMPLEMENTED,
    }
    NO_ERROR
}

#[allow(unsafe_code)]
fn report(state: u32, failed: bool) {
    let mut standing = STANDING.lock();
    let Some((handle, reported)) = standing.as_mut().filter(|(_, reported)| *reported != SERVICE_STOPPED) else {
        return;
    };
    *reported = state;
    let orders = SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN | SERVICE_ACCEPT_PARAMCHANGE;
    let status = SERVICE_STATUS {
        dwServiceType: SERVICE_WIN32_OWN_PROCESS,
        dwCurrentState: state,
        dwControlsAccepted: if state == SERVICE_RUNNING { orders } else { 0 },
        dwWin32ExitCode: if failed { ERROR_SERVICE_SPECIFIC_ERROR } else { NO_ERROR },
        dwServiceSpecificExitCode: failed.into(),
        dwCheckPoint: 0,
        dwWaitHint: if matches!(state, SERVICE_START_PENDING | SERVICE_STOP_PENDING) { WAIT_MILLISECONDS } else { 0 },
    };
    // SAFETY: the handle stays valid until the service has been reported as stopped.
    unsafe { SetServiceStatus(std::ptr::with_exposed_provenance_mut(*handle), &status) };
}
