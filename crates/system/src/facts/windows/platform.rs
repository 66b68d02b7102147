//! The kernel, the domain, and the process that is asking.

use brine_data::{Map, Value, map};
use windows_sys::Win32::Globalization::{GetACP, GetUserDefaultLocaleName};
use windows_sys::Win32::NetworkManagement::NetManagement::{
    NetApiBufferFree, NetGetJoinInformation, NetSetupDomainName, NetSetupUnjoined, NetSetupWorkgroupName,
};
use windows_sys::Win32::System::SystemInformation::{ComputerNamePhysicalDnsHostname, GetComputerNameExW};

use super::os;
use crate::windows::{ffi, security};
use crate::{accounts, process};

pub fn kernel() -> Map {
    map! {
        "kernel" => "Windows",
        "nodename" => hostname(),
        "localhost" => hostname(),
        "kernelrelease" => os::version(),
        "kernelversion" => os::version(),
        "cpuarch" => std::env::var("PROCESSOR_ARCHITECTURE").unwrap_or_else(|_| "AMD64".to_owned()),
    }
}

#[allow(unsafe_code)]
pub fn hostname() -> String {
    let mut name = [0; 256];
    // SAFETY: the call writes no more units than it is told there are.
    let found =
        unsafe { GetComputerNameExW(ComputerNamePhysicalDnsHostname, name.as_mut_ptr(), &mut (name.len() as u32)) };
    if found == 0 { "localhost".to_owned() } else { ffi::text(&name) }
}

/// How services and processes are run, and where the host belongs.
#[allow(unsafe_code)]
pub fn system() -> Map {
    let (mut start, mut standing) = (std::ptr::null_mut(), 0);
    // SAFETY: the call leaves `start` null or allocates text that ends in a NUL, which is copied and then freed.
    let domain = unsafe {
        NetGetJoinInformation(std::ptr::null(), &mut start, &mut standing);
        let domain = ffi::text_at(start);
        NetApiBufferFree(start.cast());
        domain
    };
    let kinds = [(NetSetupUnjoined, "Unjoined"), (NetSetupWorkgroupName, "Workgroup"), (NetSetupDomainName, "Domain")];
    let kind = kinds.into_iter().find(|(number, _)| *number == standing).map_or("Unknown", |(_, kind)| kind);
    map! { "init" => "Windows", "ps" => "tasklist.exe", "windowsdomain" => domain, "windowsdomaintype" => kind }
}

pub fn identity() -> Map {
    map! { "username" => accounts::current_user_name(), "uid" => security::own_sid(), "pid" => std::process::id() }
}

pub fn environment() -> Map {
    let path = std::env::var("PATH").unwrap_or_default();
    map! {
        "cwd" => std::env::current_dir().ok(),
        "path" => &path,
        "systempath" => path.split(';').collect::<Value>(),
        "shell" => process::default_shell(),
    }
}

#[allow(unsafe_code)]
pub fn locale() -> Map {
    let mut name = [0; 85];
    // SAFETY: the first call writes no more units than it is told there are, and the second gives a number.
    let page = unsafe {
        GetUserDefaultLocaleName(name.as_mut_ptr(), name.len() as i32);
        GetACP()
    };
    map! {
        "defaultlanguage" => ffi::text(&name).replace('-', "_"),
        "defaultencoding" => format!("cp{page}"),
        "detectedencoding" => "utf-8",
        "timezone" => jiff::ZonedDateTime::now().strftime("%Z").to_string(),
    }
}
