//! The edition of Windows, under the names that Salt trees branch on.

use brine_data::{Map, Value, map};
use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Win32::System::SystemInformation::OSVERSIONINFOEXW;

use super::text;

/// The first build of Windows 11, which still calls itself Windows 10 in the registry.
const WINDOWS_11: u32 = 22000;
const WORKSTATION: u8 = 1;

/// Unlike `GetVersionEx`, it tells the truth to a program without a manifest.
#[allow(unsafe_code)]
fn versions() -> OSVERSIONINFOEXW {
    let mut found =
        OSVERSIONINFOEXW { dwOSVersionInfoSize: size_of::<OSVERSIONINFOEXW>() as u32, ..Default::default() };
    // SAFETY: the call fills the structure up to the size that it states.
    unsafe { RtlGetVersion((&raw mut found).cast()) };
    found
}

/// Such as `10.0.20348`.
pub(super) fn version() -> String {
    let found = versions();
    format!("{}.{}.{}", found.dwMajorVersion, found.dwMinorVersion, found.dwBuildNumber)
}

/// The `os*` grains.
pub fn distribution() -> Map {
    let found = versions();
    let product =
        text(r"SOFTWARE\Microsoft\Windows NT\CurrentVersion", "ProductName").unwrap_or_else(|| "Windows".into());
    let mut name = format!("Microsoft {}", product.trim_start_matches("Microsoft "));
    if found.dwBuildNumber >= WINDOWS_11 {
        name = name.replace("Windows 10", "Windows 11");
    }
    let number = name.split(' ').find(|word| word.starts_with(|letter: char| letter.is_ascii_digit()));
    let number = number.map_or_else(|| found.dwMajorVersion.to_string(), str::to_owned);
    let second = name.contains(" R2").then_some(2);
    let (release, parts): (_, Vec<u32>) = match found.wProductType {
        WORKSTATION => (number.clone(), number.split('.').flat_map(str::parse).collect()),
        _ => {
            let release = format!("{number}Server{}", if second.is_some() { "R2" } else { "" });
            (release, number.parse().into_iter().chain(second).collect())
        }
    };
    map! {
        "os" => "Windows",
        "os_family" => "Windows",
        "osfullname" => name,
        "osmanufacturer" => "Microsoft Corporation",
        "osfinger" => format!("Windows-{release}"),
        "osrelease" => release,
        "osrelease_info" => parts.into_iter().collect::<Value>(),
        "osversion" => version(),
        "osservicepack" => (found.wServicePackMajor > 0).then(|| format!("SP{}", found.wServicePackMajor)),
    }
}

pub fn package_architecture(_family: &str, machine: &str) -> String {
    machine.to_owned()
}
