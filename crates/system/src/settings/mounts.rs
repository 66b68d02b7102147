//! Mounted file systems and swap space.

use std::path::{Path, PathBuf};

use brine_data::{Context, Result, bail};

use super::fstab::{self, Entry};
use crate::Permit;
use crate::fs::{self, Links};
use crate::process::{self, Command};

/// Their device is any word at all.
const DEVICELESS: [&str; 9] =
    ["tmpfs", "ramfs", "proc", "sysfs", "devpts", "hugetlbfs", "mqueue", "debugfs", "cgroup2"];
const TAGS: [&str; 4] = ["UUID", "LABEL", "PARTUUID", "PARTLABEL"];

#[derive(Clone, Debug)]
pub struct Mount {
    pub id: String,
    pub parent_id: String,
    /// The major and minor number of the device.
    pub numbers: (u32, u32),
    /// The folder of the file system that shows at `point`.
    pub root: String,
    pub point: String,
    pub options: Vec<String>,
    pub fstype: String,
    pub device: String,
    /// Those of the file system, which all its mounts share.
    pub super_options: Vec<String>,
}

fn kernel_list(path: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&std::fs::read(path).context(|| format!("cannot read {path}"))?).into_owned())
}

/// Of two mounts at one point, the later hides the earlier.
pub fn active() -> Result<Vec<Mount>> {
    Ok(kernel_list("/proc/self/mountinfo")?.lines().filter_map(Mount::parse).collect())
}

pub fn at(point: &Path) -> Result<Option<Mount>> {
    // Resolving a path can hang on a server that is gone, so the name as given is tried first.
    let mounts = active()?;
    let find = |point: &Path| mounts.iter().rfind(|mount| Path::new(&mount.point) == point).cloned();
    Ok(find(point).or_else(|| find(&point.canonicalize().ok()?)))
}

/// The mount that `path` is on.
pub fn holding(path: &Path) -> Result<Option<Mount>> {
    let path = path.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_else(|| path.to_owned());
    Ok(active()?.into_iter().filter(|mount| path.starts_with(&mount.point)).max_by_key(|mount| mount.point.len()))
}

impl Mount {
    fn parse(line: &str) -> Option<Mount> {
        let (own, shared) = line.split_once(" - ")?;
        let (own, shared): (Vec<&str>, Vec<&str>) = (own.split(' ').collect(), shared.split(' ').collect());
        let ([id, parent_id, numbers, root, point, options, ..], [fstype, device, super_options, ..]) =
            (own.as_slice(), shared.as_slice())
        else {
            return None;
        };
        let (major, minor) = numbers.split_once(':')?;
        Some(Mount {
            id: (*id).to_owned(),
            parent_id: (*parent_id).to_owned(),
            numbers: (major.parse().ok()?, minor.parse().ok()?),
            root: fstab::unescape(root),
            point: fstab::unescape(point),
            options: fstab::split_options(options),
            fstype: (*fstype).to_owned(),
            device: fstab::unescape(device),
            super_options: fstab::split_options(super_options),
        })
    }

    /// As `/proc/mounts` shows them.
    pub fn all_options(&self) -> Vec<String> {
        let is_read_only = self.super_options.iter().any(|option| option == "ro");
        let own = self.options.iter().map(|option| if is_read_only && option == "rw" { "ro" } else { option });
        let shared = self.super_options.iter().map(String::as_str).filter(|option| !matches!(*option, "ro" | "rw"));
        own.chain(shared).map(str::to_owned).collect()
    }

    /// The device, or the file behind it if it is a loop device.
    pub fn source(&self) -> String {
        let backing = self.device.strip_prefix("/dev/").map(|name| format!("/sys/block/{name}/loop/backing_file"));
        let file = backing.and_then(|path| std::fs::read_to_string(path).ok());
        file.map_or_else(|| self.device.clone(), |file| file.trim_end().to_owned())
    }

    /// Whether this is a mount of `wanted`'s device, by whatever name. A device that cannot be found is an error,
    /// so that nothing is unmounted for the sake of it.
    pub fn is_of(&self, wanted: &Entry) -> Result<bool> {
        // FUSE mounts may be written `sshfs#user@host:`.
        let name = wanted.device.split_once('#').map_or(wanted.device.as_str(), |(_, name)| name);
        let is_deviceless = self.fstype == wanted.fstype && DEVICELESS.contains(&wanted.fstype.as_str());
        if !wanted.is_bind() && (is_deviceless || Path::new(name) == Path::new(&self.device)) {
            return Ok(true);
        }
        let Some(path) = device_path(name)? else { return Ok(false) };
        let Some(device) = fs::status(&path, Links::Follow)? else { bail!("there is no {}", path.display()) };
        let is_at = |path: &str| -> Result<bool> {
            Ok(fs::status(Path::new(path), Links::Follow)?.is_some_and(|found| found.is_same_file(&device)))
        };
        if wanted.is_bind() {
            return is_at(&self.point);
        }
        let source = self.source();
        Ok(device.numbers == self.numbers || (source.starts_with('/') && is_at(&source)?))
    }
}

/// `None` for a device that is no file, such as a server's share.
pub fn device_path(device: &str) -> Result<Option<PathBuf>> {
    match device.split_once('=') {
        Some((tag, value)) if TAGS.contains(&tag.to_uppercase().as_str()) => {
            let tagged = format!("{}={}", tag.to_uppercase(), value.trim_matches('"'));
            Ok(Some(Command::new("findfs").arg(tagged).query()?.success()?.trim_end().into()))
        }
        _ => Ok((device.starts_with('/') && !device.starts_with("//")).then(|| device.into())),
    }
}

/// A device's `UUID`, `LABEL` or the like, if it has one.
pub fn device_tag(device: &Path, tag: &str) -> Result<Option<String>> {
    let output = Command::new("blkid").args(["-o", "value", "-s", tag, "--"]).arg(device).query()?;
    Ok(Some(output.text().trim_end().to_owned()).filter(|value| !value.is_empty()))
}

/// Without a device, the fstab says what is to be mounted at the point.
pub fn mount(permit: &Permit, entry: &Entry, user: Option<String>) -> Result<()> {
    let mut command = Command::new("mount").user(user);
    if !entry.device.is_empty() {
        command = command
            .option("-o", Some(entry.options.join(",")).filter(|options| !options.is_empty()))
            .option("-t", Some(&entry.fstype).filter(|fstype| !fstype.is_empty()))
            .arg(process::operand("device", &entry.device)?);
    }
    command.arg(process::operand("mount point", &entry.point)?).run(permit)?.success().map(drop)
}

pub fn remount(permit: &Permit, entry: &Entry, user: Option<String>) -> Result<()> {
    let mut again = entry.clone();
    again.options.push("remount".into());
    mount(permit, &again, user)
}

/// `target` is a mount point or a device.
pub fn unmount(permit: &Permit, target: &str, user: Option<String>, lazy: bool) -> Result<()> {
    let command = Command::new("umount").user(user).arg_if(lazy, "-l").arg(process::operand("mount point", target)?);
    command.run(permit)?.success().map(drop)
}

#[derive(Clone, Debug)]
pub struct Swap {
    pub device: String,
    pub kind: String,
    pub size: String,
    pub used: String,
    pub priority: String,
}

pub fn swaps() -> Result<Vec<Swap>> {
    let row = |line: &str| {
        let mut fields = line.split_whitespace().map(fstab::unescape);
        let mut next = || fields.next();
        Some(Swap { device: next()?, kind: next()?, size: next()?, used: next()?, priority: next()? })
    };
    Ok(kernel_list("/proc/swaps")?.lines().skip(1).filter_map(row).collect())
}

/// The swap space in use on `device`, by whatever name.
pub fn swap_on(device: &str) -> Result<Option<Swap>> {
    let path = device_path(device)?.unwrap_or_else(|| device.into());
    let path = path.canonicalize().unwrap_or(path);
    Ok(swaps()?.into_iter().find(|swap| Path::new(&swap.device) == path))
}

pub fn start_swap(permit: &Permit, device: &str, priority: Option<i32>) -> Result<Swap> {
    let command = Command::new("swapon").option("-p", priority.map(|priority| priority.to_string()));
    command.arg(process::operand("device", device)?).run(permit)?.success()?;
    swap_on(device)?.ok_or_else(|| brine_data::error!("swapon succeeded, but {device} is not in use"))
}

pub fn stop_swap(permit: &Permit, device: &str) -> Result<()> {
    Command::new("swapoff").arg(process::operand("device", device)?).run(permit)?.success().map(drop)
}
