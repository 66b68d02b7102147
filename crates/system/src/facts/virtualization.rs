//! Whether the host is a container or a virtual machine, and of which kind.

use brine_data::{Map, map};

use super::hardware::dmi;
use super::{exists, pairs, read, read_value};

/// The `virtual` and `virtual_subtype` grains.
pub fn describe() -> Map {
    let (kind, subtype) = container().or_else(machine).unwrap_or(("physical", None));
    let mut grains = map! { "virtual" => kind };
    grains.extend(in_chroot().then_some("chroot").or(subtype).map(|subtype| ("virtual_subtype", subtype)));
    grains
}

type Kind = (&'static str, Option<&'static str>);

fn container() -> Option<Kind> {
    let declared = read_value("/run/systemd/container").or_else(|| {
        let environment = read("/proc/1/environ")?;
        environment.split('\0').find_map(|variable| variable.strip_prefix("container=")).map(str::to_owned)
    });
    let groups = read("/proc/1/cgroup").unwrap_or_default();
    let subtype = match declared.as_deref() {
        _ if groups.contains("kubepods") => Some("kubernetes"),
        Some("lxc" | "lxc-libvirt") => Some("LXC"),
        Some("podman") => Some("Podman"),
        Some("docker") => Some("Docker"),
        _ if exists("/run/.containerenv") => Some("Podman"),
        _ if exists("/.dockerenv") || groups.contains("/docker") => Some("Docker"),
        _ if groups.contains(":/lxc/") => Some("LXC"),
        _ if exists("/proc/vz") => return Some((if exists("/proc/bc") { "openvzhn" } else { "openvzve" }, None)),
        Some(_) => None,
        None => return None,
    };
    Some(("container", subtype))
}

fn machine() -> Option<Kind> {
    let maker = ["sys_vendor", "product_name", "bios_vendor"].map(|field| dmi(field).unwrap_or_default()).join(" ");
    xen().or_else(|| by_maker(&maker)).or_else(|| {
        let cpu = read("/proc/cpuinfo")?;
        let (_, flags) = pairs(&cpu, ':').find(|(key, _)| *key == "flags")?;
        let clocks = read("/sys/devices/system/clocksource/clocksource0/available_clocksource").unwrap_or_default();
        let kind = if clocks.contains("kvm-clock") { "kvm" } else { "virtual" };
        flags.split_whitespace().any(|flag| flag == "hypervisor").then_some((kind, None))
    })
}

fn xen() -> Option<Kind> {
    read_value("/sys/hypervisor/type").filter(|kind| kind == "xen")?;
    let subtype = match read_value("/sys/hypervisor/guest_type").as_deref() {
        _ if read("/proc/xen/capabilities").is_some_and(|text| text.contains("control_d")) => "Xen Dom0",
        Some("HVM" | "PVH") => "Xen HVM DomU",
        _ => "Xen PV DomU",
    };
    Some(("xen", Some(subtype)))
}

fn by_maker(maker: &str) -> Option<Kind> {
    const MAKERS: &[(&str, Kind)] = &[
        ("Amazon EC2", ("Nitro", Some("Amazon EC2"))),
        ("Google Compute Engine", ("gce", None)),
        ("VMware", ("VMware", None)),
        ("VirtualBox", ("VirtualBox", None)),
        ("Parallels", ("Parallels", None)),
        ("Microsoft Corporation Virtual Machine", ("VirtualPC", None)),
        ("oVirt", ("kvm", Some("ovirt"))),
        ("RHEV", ("kvm", Some("rhev"))),
        ("Nutanix AHV", ("kvm", Some("Nutanix AHV"))),
        ("QEMU", ("kvm", None)),
        ("KVM", ("kvm", None)),
        ("BHYVE", ("bhyve", None)),
    ];
    MAKERS.iter().find(|(mark, _)| maker.contains(mark)).map(|(_, kind)| *kind)
}

fn in_chroot() -> bool {
    let identity = |path: &str| crate::portable::look(path.as_ref()).map(|(_, root)| (root.device, root.inode));
    exists("/proc/1") && matches!((identity("/"), identity("/proc/1/root/.")), (Ok(ours), Ok(first)) if ours != first)
}
