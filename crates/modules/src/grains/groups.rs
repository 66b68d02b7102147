//! The core grains, in groups that each cost one look at the host.

use brine_data::{Map, Value, map};
use brine_system::facts::{dns, hardware, os, platform, virtualization};

use super::{network, programs};
use crate::Reader;

/// The release of Salt whose behaviour brine follows.
pub const SALT_VERSION: &str = "3008.4";
pub const SALT_VERSION_INFO: [u32; 2] = [3008, 4];

pub(super) struct Group {
    /// Every grain that the group may give.
    pub names: &'static [&'static str],
    pub gather: fn(&Reader) -> Map,
}

const DISTRIBUTION: &[&str] = &[
    "os",
    "os_family",
    "osarch",
    "oscodename",
    "osfinger",
    "osfullname",
    "osmajorrelease",
    "osmanufacturer",
    "osrelease",
    "osrelease_info",
    "osservicepack",
    "osversion",
    "lsb_distrib_id",
    "lsb_distrib_release",
    "lsb_distrib_codename",
    "lsb_distrib_description",
];

const SYSTEM: &[&str] =
    &["init", "selinux", "machine_id", "kernelparams", "ps", "transactional", "windowsdomain", "windowsdomaintype"];

const FIRMWARE: &[&str] = &[
    "biosversion",
    "biosvendor",
    "biosreleasedate",
    "boardname",
    "manufacturer",
    "productname",
    "serialnumber",
    "uuid",
    "efi",
    "efi-secure-boot",
    "fibre_channel_host",
];

pub(super) const GROUPS: &[Group] = &[
    Group {
        names: &["id", "master", "server_id", "append_domain", "saltversion", "saltversioninfo", "brineversion"],
        gather: minion,
    },
    Group {
        names: &["kernel", "nodename", "localhost", "kernelrelease", "kernelversion", "cpuarch"],
        gather: |_| platform::kernel(),
    },
    Group { names: DISTRIBUTION, gather: distribution },
    Group { names: SYSTEM, gather: |_| platform::system() },
    Group { names: &["virtual", "virtual_subtype"], gather: |_| virtualization::describe() },
    Group { names: &["num_cpus", "cpu_model", "cpu_flags"], gather: |_| hardware::processors() },
    Group { names: &["mem_total", "swap_total"], gather: |_| hardware::memory() },
    Group { names: &["disks", "ssds"], gather: |_| hardware::disks() },
    Group { names: &["num_gpus", "gpus"], gather: graphics },
    Group { names: FIRMWARE, gather: |_| hardware::firmware() },
    Group { names: &["username", "groupname", "uid", "gid", "pid"], gather: |_| platform::identity() },
    Group { names: &["cwd", "path", "systempath", "shell"], gather: |_| platform::environment() },
    Group { names: &["locale_info"], gather: |_| map! { "locale_info" => platform::locale() } },
    Group {
        names: &["ipv4", "ipv6", "ip_interfaces", "ip4_interfaces", "ip6_interfaces", "hwaddr_interfaces"],
        gather: network::interfaces,
    },
    Group { names: &["ip_gw", "ip4_gw", "ip6_gw"], gather: network::gateways },
    Group { names: &["dns"], gather: |_| dns::settings().map(|settings| ("dns", settings)).into_iter().collect() },
    Group { names: &["fqdn", "host", "domain"], gather: network::names },
    Group { names: &["fqdn_ip4"], gather: network::fqdn_ip4 },
    Group { names: &["fqdn_ip6"], gather: network::fqdn_ip6 },
    Group { names: &["fqdns"], gather: network::fqdns },
    Group { names: &["systemd"], gather: programs::systemd },
    Group { names: &["pythonexecutable", "pythonversion", "saltpath"], gather: programs::python },
];

fn minion(job: &Reader) -> Map {
    let config = job.config();
    let digest = ring::digest::digest(&ring::digest::SHA256, config.id().as_bytes());
    let tail = digest.as_ref().last_chunk().copied().unwrap_or_default();
    let mut grains = map! {
        "id" => config.id(),
        "master" => config.values().get("master").cloned().unwrap_or_else(|| "".into()),
        "server_id" => u32::from_be_bytes(tail) & 0x7fff_ffff,
        "saltversion" => SALT_VERSION,
        "saltversioninfo" => SALT_VERSION_INFO.to_vec(),
        "brineversion" => env!("CARGO_PKG_VERSION"),
    };
    grains.extend(config.values().get("append_domain").filter(|value| value.is_truthy()).map(|v| ("append_domain", v)));
    grains
}

fn distribution(_: &Reader) -> Map {
    let mut grains = os::distribution();
    let text = |grains: &Map, name: &str| grains.get(name).map(Value::to_string).unwrap_or_default();
    let architecture = os::package_architecture(&text(&grains, "os_family"), &text(&platform::kernel(), "cpuarch"));
    grains.insert("osarch", architecture);
    grains
}

fn graphics(job: &Reader) -> Map {
    match job.config().get("enable_gpu_grains") {
        Ok(Some(false)) => map! { "num_gpus" => 0, "gpus" => Value::List(Vec::new()) },
        _ => hardware::graphics(),
    }
}
