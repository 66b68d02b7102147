//! The calls behind [`crate::services::windows`].

use std::ffi::c_void;
use std::io;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::ERROR_MORE_DATA;
use windows_sys::Win32::Storage::FileSystem::DELETE;
use windows_sys::Win32::System::Services as api;

use super::ffi;
use crate::services::windows::{Listed, Order, Record, Settings, Standing};

/// The most that the manager gives for one service.
const LARGEST_RECORD: u32 = 8192;

struct Handle(api::SC_HANDLE);

#[allow(unsafe_code)]
impl Handle {
    fn new(handle: api::SC_HANDLE) -> io::Result<Handle> {
        ffi::check((!handle.is_null()).into()).map(|()| Handle(handle))
    }

    fn manager(access: u32) -> io::Result<Handle> {
        // SAFETY: null stands for this host and its active database.
        Handle::new(unsafe { api::OpenSCManagerW(null(), null(), access | api::SC_MANAGER_CONNECT) })
    }

    fn service(name: &str, access: u32) -> io::Result<Handle> {
        let (manager, name) = (Handle::manager(0)?, ffi::wide(name)?);
        // SAFETY: the name ends in a NUL.
        Handle::new(unsafe { api::OpenServiceW(manager.0, name.as_ptr(), access) })
    }

    /// One of the optional settings, or `None` where the system does not keep it.
    fn optional(&self, level: u32) -> Option<Vec<u64>> {
        let mut room = ffi::room(LARGEST_RECORD);
        // SAFETY: the call writes no more bytes than it is told there are.
        let found =
            unsafe { api::QueryServiceConfig2W(self.0, level, room.as_mut_ptr().cast(), LARGEST_RECORD, &mut 0) };
        (found != 0).then_some(room)
    }

    fn set_optional(&self, settings: &Settings) -> io::Result<()> {
        // SAFETY: each level is given its own structure, and the text in it ends in a NUL.
        let set = |level, value: *const c_void| ffi::check(unsafe { api::ChangeServiceConfig2W(self.0, level, value) });
        if let Some(mut text) = optional_text(&settings.description)? {
            let description = api::SERVICE_DESCRIPTIONW { lpDescription: text.as_mut_ptr() };
            set(api::SERVICE_CONFIG_DESCRIPTION, (&raw const description).cast())?;
        }
        if let Some(delayed) = settings.delayed.filter(|delayed| *delayed != self.is_delayed()) {
            let delay = api::SERVICE_DELAYED_AUTO_START_INFO { fDelayedAutostart: delayed.into() };
            set(api::SERVICE_CONFIG_DELAYED_AUTO_START_INFO, (&raw const delay).cast())?;
        }
        if let Some(pause) = settings.revival {
            let mut restart = api::SC_ACTION { Type: api::SC_ACTION_RESTART, Delay: pause.as_millis() as u32 };
            let actions =
                api::SERVICE_FAILURE_ACTIONSW { cActions: 1, lpsaActions: &mut restart, ..Default::default() };
            set(api::SERVICE_CONFIG_FAILURE_ACTIONS, (&raw const actions).cast())?;
        }
        Ok(())
    }

    fn is_delayed(&self) -> bool {
        self.optional(api::SERVICE_CONFIG_DELAYED_AUTO_START_INFO).is_some_and(|room| room[0] as u32 != 0)
    }
}

impl Drop for Handle {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is closed only here.
        unsafe { api::CloseServiceHandle(self.0) };
    }
}

#[allow(unsafe_code)]
pub fn list() -> io::Result<Vec<Listed>> {
    const SIZE: u32 = 64 << 10;
    let (manager, mut room) = (Handle::manager(api::SC_MANAGER_ENUMERATE_SERVICE)?, ffi::room(SIZE));
    let (mut all, mut resume) = (Vec::new(), 0);
    loop {
        let (start, mut count) = (room.as_mut_ptr().cast::<api::ENUM_SERVICE_STATUSW>(), 0);
        let (kinds, states) = (api::SERVICE_WIN32, api::SERVICE_STATE_ALL);
        // SAFETY: the call writes `count` entries at the start of the room, and their names behind them.
        unsafe {
            let listed =
                api::EnumServicesStatusW(manager.0, kinds, states, start, SIZE, &mut 0, &mut count, &mut resume);
            let has_more = match ffi::check(listed) {
                Err(error) if ffi::is(&error, ERROR_MORE_DATA) && count > 0 => true,
                listed => listed.map(|()| false)?,
            };
            all.extend(std::slice::from_raw_parts(start, count as usize).iter().map(|entry| Listed {
                name: ffi::text_at(entry.lpServiceName),
                display_name: ffi::text_at(entry.lpDisplayName),
            }));
            if !has_more {
                return Ok(all);
            }
        }
    }
}

#[allow(unsafe_code)]
pub fn standing(name: &str) -> io::Result<Standing> {
    let (service, mut status) = (Handle::service(name, api::SERVICE_QUERY_STATUS)?, api::SERVICE_STATUS::default());
    // SAFETY: the call fills the one structure.
    ffi::check(unsafe { api::QueryServiceStatus(service.0, &mut status) })?;
    Ok(Standing {
        state: status.dwCurrentState,
        orders_taken: status.dwControlsAccepted,
        exit_code: status.dwWin32ExitCode,
        own_exit_code: status.dwServiceSpecificExitCode,
        checkpoint: status.dwCheckPoint,
        wait_hint: status.dwWaitHint,
    })
}

#[allow(unsafe_code)]
pub fn record(name: &str) -> io::Result<Record> {
    let (service, mut room) = (Handle::service(name, api::SERVICE_QUERY_CONFIG)?, ffi::room(LARGEST_RECORD));
    let start = room.as_mut_ptr().cast::<api::QUERY_SERVICE_CONFIGW>();
    // SAFETY: each call writes a structure at the start of its room, and behind it the texts that it points to. The
    // list of dependencies ends in an empty text.
    unsafe {
        ffi::check(api::QueryServiceConfigW(service.0, start, LARGEST_RECORD, &mut 0))?;
        let (config, mut dependencies) = (&*start, Vec::new());
        let mut next = config.lpDependencies;
        while let Some(name) = Some(ffi::text_at(next)).filter(|name| !name.is_empty()) {
            next = next.add(name.encode_utf16().count() + 1);
            dependencies.push(name);
        }
        let described =
            |room: Vec<u64>| ffi::text_at((*room.as_ptr().cast::<api::SERVICE_DESCRIPTIONW>()).lpDescription);
        Ok(Record {
            command_line: ffi::text_at(config.lpBinaryPathName),
            display_name: ffi::text_at(config.lpDisplayName),
            description: service.optional(api::SERVICE_CONFIG_DESCRIPTION).map(described).unwrap_or_default(),
            kind: config.dwServiceType,
            start: config.dwStartType,
            delayed: service.is_delayed(),
            error_control: config.dwErrorControl,
            group: ffi::text_at(config.lpLoadOrderGroup),
            tag: config.dwTagId,
            dependencies,
            account: ffi::text_at(config.lpServiceStartName),
        })
    }
}

#[allow(unsafe_code)]
pub fn order(name: &str, order: Order) -> io::Result<()> {
    let access = match order {
        Order::Start => api::SERVICE_START,
        Order::Stop => api::SERVICE_STOP,
        Order::Reload => api::SERVICE_PAUSE_CONTINUE,
        Order::Delete => DELETE,
    };
    let (service, mut status) = (Handle::service(name, access)?, api::SERVICE_STATUS::default());
    // SAFETY: the handle is open, there are no arguments, and a control fills the one structure.
    ffi::check(unsafe {
        match order {
            Order::Start => api::StartServiceW(service.0, 0, null()),
            Order::Stop => api::ControlService(service.0, api::SERVICE_CONTROL_STOP, &mut status),
            Order::Reload => api::ControlService(service.0, api::SERVICE_CONTROL_PARAMCHANGE, &mut status),
            Order::Delete => api::DeleteService(service.0),
        }
    })
}

/// Changes a service, or with `is_new` creates it.
#[allow(unsafe_code)]
pub fn configure(name: &str, settings: &Settings, is_new: bool) -> io::Result<()> {
    let texts =
        [&settings.command_line, &settings.group, &settings.account, &settings.password, &settings.display_name];
    let texts = texts.into_iter().map(optional_text).collect::<io::Result<Vec<_>>>()?;
    let pointer = |text: &Option<Vec<u16>>| text.as_ref().map_or(null(), Vec::as_ptr);
    let [line, group, account, password, shown] = std::array::from_fn(|index| pointer(&texts[index]));
    let listed =
        |names: &Vec<String>| names.iter().map(ffi::wide).chain([Ok(vec![0, 0])]).collect::<io::Result<Vec<_>>>();
    let dependencies = settings.dependencies.as_ref().map(listed).transpose()?.map(|names| names.concat());
    let needs = pointer(&dependencies);
    let [kind, start, errors] =
        [settings.kind, settings.start, settings.error_control].map(|number| number.unwrap_or(api::SERVICE_NO_CHANGE));
    let to_revive = if settings.revival.is_some() { api::SERVICE_START } else { 0 };
    let (access, no_tag) = (api::SERVICE_CHANGE_CONFIG | api::SERVICE_QUERY_CONFIG | to_revive, null_mut());
    // SAFETY: every text is null or ends in a NUL, the list in two, and all of them outlive the call.
    let service = unsafe {
        if is_new {
            let (manager, name) = (Handle::manager(api::SC_MANAGER_CREATE_SERVICE)?, ffi::wide(name)?);
            let (manager, name) = (manager.0, name.as_ptr());
            Handle::new(api::CreateServiceW(
                manager, name, shown, access, kind, start, errors, line, group, no_tag, needs, account, password,
            ))?
        } else {
            let service = Handle::service(name, access)?;
            ffi::check(api::ChangeServiceConfigW(
                service.0, kind, start, errors, line, group, no_tag, needs, account, password, shown,
            ))?;
            service
        }
    };
    service.set_optional(settings)
}

fn optional_text(text: &Option<String>) -> io::Result<Option<Vec<u16>>> {
    text.as_ref().map(ffi::wide).transpose()
}
