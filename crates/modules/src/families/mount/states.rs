//! States for unmounting, swap space, and entries in the fstab alone.

use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, error, map};
use brine_system::Foreseen;
use brine_system::settings::fstab::{Edit, Entry, Field, Fstab};
use brine_system::settings::mounts;

use super::arguments::{self, MatchOn, Options};
use super::functions::describe_swap;
use super::steps::Steps;
use crate::{Plan, Reader, state};

/// Ensures that nothing is mounted at `name`.
#[state(lenient)]
fn unmounted(
    name: String,
    /// Leave any other device alone.
    device: Option<String>,
    #[arg(default = "/etc/fstab")] config: PathBuf,
    /// Also remove it from the fstab.
    #[arg(default)]
    persist: bool,
    /// The user to unmount as.
    user: Option<String>,
) -> Result<Plan> {
    let mut steps = Steps::default();
    let is_meant = |active: &mounts::Mount| {
        let named = |device: &String| Entry { device: device.clone(), ..Entry::default() };
        let is_of = |entry: Entry| active.is_of(&entry).unwrap_or(false);
        let as_bind = |entry: Entry| Entry { options: vec!["bind".into()], ..entry };
        device.as_ref().is_none_or(|device| is_of(named(device)) || is_of(as_bind(named(device))))
    };
    if let Some(active) = mounts::at(Path::new(&name))?.filter(is_meant) {
        steps.add(format!("unmount {name}"), move |job| {
            mounts::unmount(job.permit(), &active.point, user, false).map(|()| map! { "umount" => true })
        });
    }
    if persist {
        let mut fstab = Fstab::read(config)?;
        fstab.remove(&name, device.as_deref());
        steps.save(fstab, "purged");
    }
    Ok(steps.into_plan(format!("{name} is already unmounted")))
}

/// Ensures that the device or file `name` is in use as swap space.
#[state]
fn swap(
    job: &Reader,
    name: String,
    /// Keep an entry in the fstab. One that is there keeps its options.
    #[arg(default = true)]
    persist: bool,
    #[arg(default = "/etc/fstab")] config: PathBuf,
) -> Result<Plan> {
    let mut steps = Steps::default();
    let in_use = match mounts::swap_on(&name) {
        Err(_) if job.host().foresees(&Foreseen::Anything) => None,
        answer => answer?,
    };
    if in_use.is_none() {
        let device = name.clone();
        steps.add(format!("start swapping to {name}"), move |job| {
            mounts::start_swap(job.permit(), &device, None).map(describe_swap)
        });
    }
    let entry = arguments::entry("none", &name, "swap".into(), Options::default());
    let mut fstab = Fstab::read(config)?;
    if persist && fstab.find(&entry, &[Field::Device, Field::Type]).is_none() {
        let edit = fstab.set(&entry, &[Field::Device])?;
        steps.save(fstab, if edit == Edit::New { "new" } else { "update" });
    }
    Ok(steps.into_plan(format!("{name} is already in use as swap space")))
}

/// `device` under the kind of name that `mount_by` asks for.
fn renamed(device: String, mount_by: Option<String>) -> Result<String> {
    let Some(tag) = mount_by.map(|kind| kind.to_uppercase()) else { return Ok(device) };
    if device.starts_with(&format!("{tag}=")) {
        return Ok(device);
    }
    let path = mounts::device_path(&device)?.ok_or_else(|| error!("{device} is not a block device"))?;
    if tag == "DEVICE" {
        return Ok(path.to_string_lossy().into_owned());
    }
    let value = mounts::device_tag(&path, &tag)?.ok_or_else(|| error!("{device} has no {tag}"))?;
    Ok(format!("{tag}={value}"))
}

#[derive(Arguments)]
struct Fields {
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    fs_vfstype: String,
    #[arg(default = "defaults")]
    fs_mntops: Options,
    #[arg(default = 0)]
    fs_freq: u32,
    #[arg(default = 0)]
    fs_passno: u32,
    /// Name the device by its `uuid`, `label`, `partuuid`, `partlabel` or `device` path.
    mount_by: Option<String>,
}

/// Ensures that the fstab has an entry for the device `name`.
#[state]
fn fstab_present(
    #[arg(flatten)] fields: Fields,
    #[arg(default = "/etc/fstab")] config: PathBuf,
    /// Mount it when the entry is new.
    #[arg(default = true)]
    mount: bool,
    #[arg(default = "auto")] match_on: MatchOn,
    /// Leave an entry that is there as it is.
    #[arg(default)]
    not_change: bool,
    _fs_mount: NoEffect,
) -> Result<Plan> {
    let device = renamed(fields.name, fields.mount_by)?;
    let entry = arguments::entry(&fields.fs_file, &device, fields.fs_vfstype, fields.fs_mntops);
    let entry = arguments::numbered(entry, fields.fs_freq, fields.fs_passno);
    let (mut fstab, mut steps, identity) = (Fstab::read(config)?, Steps::default(), match_on.fields(&entry));
    let settled = format!("{} is already in {}", entry.point, fstab.0.path.display());
    if not_change && fstab.find(&entry, &identity).is_some() {
        return Ok(Plan::unchanged(settled));
    }
    let is_new = fstab.set(&entry, &identity)? == Edit::New;
    steps.save(fstab, if is_new { "new" } else { "change" });
    if is_new && mount && entry.fstype != "swap" && mounts::at(Path::new(&entry.point))?.is_none() {
        steps.add(format!("mount {}", entry.point), move |job| {
            mounts::mount(job.permit(), &entry, None).map(|()| Map::new())
        });
    }
    Ok(steps.into_plan(settled))
}

/// Ensures that the fstab has no entry for the device `name` at the mount point `fs_file`.
#[state]
fn fstab_absent(
    name: String,
    fs_file: String,
    /// The kind of name that the entry has for the device: `uuid`, `label`, `partuuid`, `partlabel` or `device`.
    mount_by: Option<String>,
    #[arg(default = "/etc/fstab")] config: PathBuf,
) -> Result<Plan> {
    let (mut fstab, mut steps) = (Fstab::read(config)?, Steps::default());
    let settled = format!("{fs_file} is not in {}", fstab.0.path.display());
    if fstab.entries().any(|entry| Path::new(&entry.point) == Path::new(&fs_file)) {
        fstab.remove(&fs_file, Some(&renamed(name, mount_by)?));
        steps.save(fstab, "removed");
    }
    Ok(steps.into_plan(settled))
}
