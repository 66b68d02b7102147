//! Processors, memory, disks, graphics cards and firmware.

use std::path::Path;

use brine_data::{Map, Value, map};

use super::{exists, names_in, pairs, read, read_value};

pub fn processors() -> Map {
    let text = read("/proc/cpuinfo").unwrap_or_default();
    let field = |names: &[&str]| names.iter().find_map(|name| Some(pairs(&text, ':').find(|(key, _)| key == name)?.1));
    let listed = pairs(&text, ':').filter(|(key, _)| *key == "processor").count();
    map! {
        "num_cpus" => field(&["# processors"]).and_then(|count| count.parse().ok()).unwrap_or(listed),
        "cpu_model" => field(&["model name", "cpu", "Processor", "vendor_id"]).unwrap_or("Unknown"),
        "cpu_flags" => field(&["flags", "Features"]).unwrap_or_default().split_whitespace().collect::<Value>(),
    }
}

/// In MiB.
pub fn memory() -> Map {
    let text = read("/proc/meminfo").unwrap_or_default();
    let mebibytes = |name: &str| {
        let (_, amount) = pairs(&text, ':').find(|(key, _)| *key == name)?;
        Some(amount.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
    };
    map! { "mem_total" => mebibytes("MemTotal").unwrap_or(0), "swap_total" => mebibytes("SwapTotal").unwrap_or(0) }
}

pub fn disks() -> Map {
    let physical = |name: &String| {
        std::fs::read_link(format!("/sys/block/{name}")).is_ok_and(|target| !target.starts_with("../devices/virtual"))
    };
    let devices: Vec<String> = names_in("/sys/block").into_iter().filter(physical).collect();
    let rotating = |answer: &str| -> Value {
        let flag = |name: &String| read_value(format!("/sys/block/{name}/queue/rotational"));
        devices.iter().filter(|name| flag(name).as_deref() == Some(answer)).collect()
    };
    map! { "disks" => rotating("1"), "ssds" => rotating("0") }
}

/// Display controllers on the PCI bus. Models have names if the host has a PCI id list.
pub fn graphics() -> Map {
    let card = |slot: String| {
        let device = Path::new("/sys/bus/pci/devices").join(slot);
        let id = |name: &str| Some(read_value(device.join(name))?.trim_start_matches("0x").to_owned());
        id("class").filter(|class| class.starts_with("03") || class.starts_with("12"))?;
        Some((id("vendor")?, id("device")?))
    };
    let cards: Vec<_> = names_in("/sys/bus/pci/devices").into_iter().filter_map(card).collect();
    let lists = ["/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"];
    let list = if cards.is_empty() { None } else { lists.into_iter().find_map(read) }.unwrap_or_default();
    let described = cards.iter().map(|(vendor, device)| {
        let model = model_name(&list, vendor, device).map_or_else(|| format!("Device {device}"), str::to_owned);
        map! { "vendor" => vendor_name(vendor), "model" => model }
    });
    map! { "num_gpus" => cards.len(), "gpus" => described.collect::<Value>() }
}

fn vendor_name(id: &str) -> &'static str {
    match id {
        "10de" => "nvidia",
        "1002" | "1022" => "amd",
        "8086" => "intel",
        "15ad" => "vmware",
        "102b" => "matrox",
        "1a03" => "aspeed",
        _ => "unknown",
    }
}

fn model_name<'a>(list: &'a str, vendor: &str, device: &str) -> Option<&'a str> {
    let section = list.lines().skip_while(|line| !line.starts_with(vendor)).skip(1);
    let mut devices = section.take_while(|line| line.starts_with(['\t', '#']));
    devices.find_map(|line| line.strip_prefix('\t')?.strip_prefix(device)).map(str::trim)
}

pub(super) fn dmi(field: &str) -> Option<String> {
    read_value(Path::new("/sys/class/dmi/id").join(field))
}

/// What the firmware says of the machine. Some of it is for root alone.
pub fn firmware() -> Map {
    let from_device_tree = |field: &str| read_value(Path::new("/proc/device-tree").join(field));
    let fields = [
        ("biosversion", dmi("bios_version")),
        ("biosvendor", dmi("bios_vendor")),
        ("biosreleasedate", dmi("bios_date")),
        ("boardname", dmi("board_name")),
        ("manufacturer", dmi("sys_vendor")),
        ("productname", dmi("product_name").or_else(|| from_device_tree("model"))),
        ("serialnumber", dmi("product_serial").or_else(|| from_device_tree("serial-number"))),
        ("uuid", dmi("product_uuid").map(|uuid| uuid.to_lowercase())),
    ];
    let mut grains: Map = fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let secure_boot = std::fs::read("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c");
    grains.insert("efi", exists("/sys/firmware/efi/efivars") || exists("/sys/firmware/efi/vars"));
    grains.insert("efi-secure-boot", secure_boot.is_ok_and(|variable| variable.last() == Some(&1)));
    grains.insert("fibre_channel_host", exists("/sys/class/fc_host"));
    grains
}
