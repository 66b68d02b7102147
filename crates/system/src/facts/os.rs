//! The distribution, under the names that Salt trees branch on.

use std::collections::HashMap;
use std::io::Read;

use brine_data::{Map, Value, map};

use super::{pairs, read};

/// The `os*` and `lsb_distrib_*` grains.
pub fn distribution() -> Map {
    let files = ReleaseFiles {
        os: read("/etc/os-release").or_else(|| read("/usr/lib/os-release")).unwrap_or_default(),
        lsb: read("/etc/lsb-release").unwrap_or_default(),
        centos: read("/etc/centos-release").unwrap_or_default(),
    };
    describe(&files)
}

/// The architecture as the package manager of `family` spells it.
pub fn package_architecture(family: &str, machine: &str) -> String {
    // dpkg's own header tells a 32-bit system on a 64-bit kernel apart, which the machine's name does not.
    let debian = (family == "Debian").then(|| debian_architecture(&elf_header("/usr/bin/dpkg")?)).flatten();
    debian.unwrap_or(machine).to_owned()
}

#[derive(Default)]
struct ReleaseFiles {
    os: String,
    lsb: String,
    centos: String,
}

struct Release(HashMap<String, String>);

impl Release {
    fn parse(text: &str) -> Release {
        let unquoted = |value: &str| shlex::split(value).map_or_else(|| value.to_owned(), |words| words.join(" "));
        Release(pairs(text, '=').map(|(key, value)| (key.to_owned(), unquoted(value))).collect())
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    fn id(&self) -> &str {
        self.get("ID").unwrap_or("linux")
    }

    fn name(&self) -> &str {
        self.get("NAME").unwrap_or("Linux").trim()
    }

    fn os(&self) -> String {
        let known = match self.id() {
            "rhel" => "RedHat",
            "ol" => "OEL",
            "amzn" => "Amazon",
            "almalinux" => "AlmaLinux",
            "cloudlinux" => "CloudLinux",
            "scientific" => "ScientificLinux",
            "archarm" => "Arch ARM",
            "linuxmint" => "Mint",
            "pop" => "Pop",
            "alinux" => "Alinux",
            "photon" => "VMware Photon OS",
            id if ["sles", "sled", "opensuse", "suse", "sle-", "sl-"].iter().any(|suse| id.starts_with(suse)) => "SUSE",
            _ => return self.name().replace(" GNU/Linux", "").replace(" Linux", ""),
        };
        known.to_owned()
    }

    fn family(&self) -> Option<&'static str> {
        let mut lineage = std::iter::once(self.id()).chain(self.get("ID_LIKE").unwrap_or_default().split_whitespace());
        lineage.find_map(|id| match id {
            "debian" | "ubuntu" => Some("Debian"),
            "rhel" | "fedora" | "centos" | "amzn" | "ol" | "photon" | "openEuler" => Some("RedHat"),
            "suse" | "opensuse" | "sles" => Some("Suse"),
            "arch" => Some("Arch"),
            "gentoo" => Some("Gentoo"),
            _ => None,
        })
    }

    fn codename(&self) -> &str {
        let bracketed = || Some(self.get("VERSION")?.split_once('(')?.1.split_once(')')?.0);
        let usual = || match self.id() {
            "rhel" | "rocky" | "almalinux" => bracketed(),
            _ => self.get("PRETTY_NAME"),
        };
        self.get("VERSION_CODENAME").or_else(usual).unwrap_or_default()
    }
}

fn describe(files: &ReleaseFiles) -> Map {
    let release = Release::parse(&files.os);
    let lsb = lsb_grains(&files.lsb);
    let os = release.os();
    let full_name = if release.name() == "openSUSE Leap" { "Leap" } else { release.name() };
    let version = version(&release, &lsb, &files.centos);
    let mut grains = map! {
        "os" => &os,
        "os_family" => release.family().unwrap_or(&os),
        "oscodename" => release.codename(),
        "osfullname" => full_name,
        "osrelease" => &version,
    };
    if !version.is_empty() {
        grains.extend(version_grains(&os, full_name, &version));
    }
    if !lsb.contains_key("lsb_distrib_id") {
        grains.insert("lsb_distrib_id", release.name());
        grains.extend(release.get("VERSION_ID").map(|version| ("lsb_distrib_release", version)));
        let codename = if release.id() == "rhel" { release.get("PRETTY_NAME") } else { Some(release.codename()) };
        grains.extend(codename.map(|codename| ("lsb_distrib_codename", codename)));
    }
    grains.extend(lsb);
    grains
}

fn lsb_grains(text: &str) -> Map {
    let release = Release::parse(text);
    let grain = |field: &str| {
        let value = release.get(&format!("DISTRIB_{}", field.to_uppercase()))?;
        Some((format!("lsb_distrib_{field}"), value))
    };
    ["id", "release", "codename", "description"].into_iter().filter_map(grain).collect()
}

fn version(release: &Release, lsb: &Map, centos: &str) -> String {
    // CentOS Linux keeps its minor version out of os-release.
    let precise = centos.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let precise = precise.filter(|_| release.name() == "CentOS Linux");
    let from_lsb = lsb.get("lsb_distrib_release").and_then(Value::as_str);
    precise.or(release.get("VERSION_ID")).or(from_lsb).unwrap_or_default().to_owned()
}

fn version_grains(os: &str, full_name: &str, version: &str) -> Map {
    let number = |part: &str| part.parse::<u64>().map_or_else(|_| Value::from(part), Value::from);
    let parts: Vec<Value> = version.split('.').map(number).collect();
    let major = parts.first().cloned().unwrap_or_default();
    let finger = match os {
        "Ubuntu" | "Pop" | "NixOS" => format!("{full_name}-{version}"),
        "Debian" | "Raspbian" | "AlmaLinux" => format!("{os}-{major}"),
        _ => format!("{full_name}-{major}"),
    };
    let mut grains = map! { "osrelease_info" => parts, "osfinger" => finger };
    grains.extend(major.as_i64().map(|major| ("osmajorrelease", major)));
    grains
}

fn elf_header(path: &str) -> Option<[u8; 40]> {
    let mut header = [0; 40];
    std::fs::File::open(path).ok()?.read_exact(&mut header).ok()?;
    header.starts_with(b"\x7fELF").then_some(header)
}

fn debian_architecture(header: &[u8; 40]) -> Option<&'static str> {
    let little_endian = header[5] == 1;
    let machine = [header[18], header[19]];
    let hard_float = header[37] & 0x04 != 0;
    Some(match if little_endian { u16::from_le_bytes(machine) } else { u16::from_be_bytes(machine) } {
        3 => "i386",
        21 if little_endian => "ppc64el",
        22 => "s390x",
        40 if hard_float => "armhf",
        40 => "armel",
        62 => "amd64",
        183 => "arm64",
        243 => "riscv64",
        258 => "loong64",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `fields` is an os-release file with `;` for its line breaks.
    fn summary(fields: &str) -> String {
        let centos = "CentOS Linux release 7.9.2009 (Core)".to_owned();
        let grains = describe(&ReleaseFiles { os: fields.replace(';', "\n"), centos, ..Default::default() });
        let shown = |name| grains.get(name).map_or("-".to_owned(), Value::to_string);
        ["os", "os_family", "osrelease", "osmajorrelease", "osfinger", "oscodename"].map(shown).join("|")
    }

    #[test]
    fn distributions_go_by_the_names_that_trees_expect() {
        let samples = [
            (
                "NAME='Debian GNU/Linux';ID=debian;VERSION_ID=\"12\";VERSION_CODENAME=bookworm",
                "Debian|Debian|12|12|Debian-12|bookworm",
            ),
            ("NAME='Debian GNU/Linux';ID=debian;VERSION_CODENAME=sid", "Debian|Debian||-|-|sid"),
            (
                "NAME=Ubuntu;ID=ubuntu;ID_LIKE=debian;VERSION_ID=24.04;VERSION_CODENAME=noble",
                "Ubuntu|Debian|24.04|24|Ubuntu-24.04|noble",
            ),
            (
                "NAME='Linux Mint';ID=linuxmint;ID_LIKE='ubuntu debian';VERSION_ID=21.3;VERSION_CODENAME=virginia",
                "Mint|Debian|21.3|21|Linux Mint-21|virginia",
            ),
            (
                "NAME='Red Hat Enterprise Linux';ID=rhel;VERSION='9.4 (Plow)';VERSION_ID=9.4",
                "RedHat|RedHat|9.4|9|Red Hat Enterprise Linux-9|Plow",
            ),
            (
                "NAME='Rocky Linux';ID=rocky;ID_LIKE='rhel centos';VERSION='9.3 (Blue Onyx)';VERSION_ID=9.3",
                "Rocky|RedHat|9.3|9|Rocky Linux-9|Blue Onyx",
            ),
            (
                "NAME=AlmaLinux;ID=almalinux;ID_LIKE=rhel;VERSION='8.9 (Midnight Oncilla)';VERSION_ID=8.9",
                "AlmaLinux|RedHat|8.9|8|AlmaLinux-8|Midnight Oncilla",
            ),
            (
                "NAME='CentOS Linux';ID=centos;VERSION_ID=7;PRETTY_NAME='CentOS Linux 7 (Core)'",
                "CentOS|RedHat|7.9.2009|7|CentOS Linux-7|CentOS Linux 7 (Core)",
            ),
            (
                "NAME='CentOS Stream';ID=centos;VERSION_ID=9;PRETTY_NAME='CentOS Stream 9'",
                "CentOS Stream|RedHat|9|9|CentOS Stream-9|CentOS Stream 9",
            ),
            ("NAME='Oracle Linux Server';ID=ol;VERSION_ID=9.3", "OEL|RedHat|9.3|9|Oracle Linux Server-9|"),
            ("NAME='Fedora Linux';ID=fedora;VERSION_ID=40;VERSION_CODENAME=''", "Fedora|RedHat|40|40|Fedora Linux-40|"),
            (
                "NAME='Amazon Linux';ID=amzn;VERSION_ID=2023;PRETTY_NAME='Amazon Linux 2023'",
                "Amazon|RedHat|2023|2023|Amazon Linux-2023|Amazon Linux 2023",
            ),
            ("NAME=SLES;ID=sles;ID_LIKE=suse;VERSION_ID=15.5", "SUSE|Suse|15.5|15|SLES-15|"),
            ("NAME='openSUSE Leap';ID=opensuse-leap;ID_LIKE=suse;VERSION_ID=15.6", "SUSE|Suse|15.6|15|Leap-15|"),
            ("NAME='Arch Linux';ID=arch;PRETTY_NAME='Arch Linux'", "Arch|Arch||-|-|Arch Linux"),
            ("NAME='Alpine Linux';ID=alpine;VERSION_ID=3.19.1", "Alpine|Alpine|3.19.1|3|Alpine Linux-3|"),
            ("", "Linux|Linux||-|-|"),
        ];
        for (fields, expected) in samples {
            assert_eq!(summary(fields), expected);
        }
    }

    #[test]
    fn lsb_release_gives_the_lsb_grains_and_a_missing_version() {
        let lsb = "DISTRIB_ID=Arch\nDISTRIB_RELEASE=rolling\nDISTRIB_DESCRIPTION=\"Arch Linux\"\n".to_owned();
        let grains = describe(&ReleaseFiles { os: "NAME='Arch Linux'\nID=arch".into(), lsb, ..Default::default() });
        assert_eq!(grains.get("osfinger"), Some(&"Arch Linux-rolling".into()));
        assert_eq!(grains.get("lsb_distrib_description"), Some(&"Arch Linux".into()));
    }
}
