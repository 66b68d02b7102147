//! Processors, memory and firmware.

use brine_data::{Map, map};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::GetActiveProcessorCount;

use super::text;

const BIOS: &str = r"HARDWARE\DESCRIPTION\System\BIOS";

#[allow(unsafe_code)]
pub fn processors() -> Map {
    const ALL_GROUPS: u16 = 0xffff;
    // SAFETY: it takes and gives a number.
    let count = unsafe { GetActiveProcessorCount(ALL_GROUPS) };
    let model = text(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0", "ProcessorNameString");
    map! { "num_cpus" => count, "cpu_model" => model }
}

/// In MiB.
#[allow(unsafe_code)]
pub fn memory() -> Map {
    let mut found = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the call fills the structure up to the size that it states.
    unsafe { GlobalMemoryStatusEx(&mut found) };
    let swap = found.ullTotalPageFile.saturating_sub(found.ullTotalPhys);
    map! { "mem_total" => found.ullTotalPhys >> 20, "swap_total" => swap >> 20 }
}

/// Only WMI tells of disks.
pub fn disks() -> Map {
    Map::new()
}

/// Only WMI tells of graphics cards.
pub fn graphics() -> Map {
    Map::new()
}

/// By the name that the field has under `/sys/class/dmi`.
pub(in crate::facts) fn dmi(field: &str) -> Option<String> {
    let names =
        [("sys_vendor", "SystemManufacturer"), ("product_name", "SystemProductName"), ("bios_vendor", "BIOSVendor")];
    text(BIOS, names.iter().find(|(known, _)| *known == field)?.1)
}

/// What the firmware says of the machine.
pub fn firmware() -> Map {
    let names = [
        ("biosversion", "BIOSVersion"),
        ("biosvendor", "BIOSVendor"),
        ("biosreleasedate", "BIOSReleaseDate"),
        ("boardname", "BaseBoardProduct"),
        ("manufacturer", "SystemManufacturer"),
        ("productname", "SystemProductName"),
    ];
    names.into_iter().map(|(grain, name)| (grain, text(BIOS, name))).collect()
}
