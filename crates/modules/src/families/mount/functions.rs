//! The `mount` execution functions.

use std::path::{Path, PathBuf};

use brine_data::{Arguments, FromValue, Map, Result, Value, bail, error, map};
use brine_system::accounts;
use brine_system::fs::{self, Attributes};
use brine_system::settings::fstab::{self, Edit, Entry, Fstab};
use brine_system::settings::mounts::{self, Mount, Swap};

use super::arguments::{self, MatchOn, Options};
use crate::{Function, Writer, function};

pub(super) const ALL: &[Function] = &[
    ACTIVE,
    IS_MOUNTED,
    GET_MOUNT_FROM_PATH,
    GET_DEVICE_FROM_PATH,
    FSTAB,
    SET_FSTAB,
    RM_FSTAB,
    MOUNT,
    REMOUNT,
    UMOUNT,
    SWAPS,
    SWAPON,
    SWAPOFF,
];

/// What is mounted, by mount point. `extended` adds ids, device numbers, UUIDs and labels.
#[function]
fn active(#[arg(default)] extended: bool) -> Result<Map> {
    let describe = |mount: Mount| {
        let mut details = map! {
            "device" => &mount.device,
            "alt_device" => mount.source(),
            "fstype" => &mount.fstype,
            "opts" => mount.all_options(),
        };
        let point = fstab::escape(&mount.point);
        if extended {
            details.extend(further_details(mount));
        }
        (point, details)
    };
    Ok(mounts::active()?.into_iter().map(describe).collect())
}

fn further_details(mount: Mount) -> Map {
    let device = Some(Path::new(&mount.device)).filter(|device| device.starts_with("/dev"));
    let tag = |tag| mounts::device_tag(device?, tag).ok()?;
    map! {
        "mountid" => mount.id,
        "parentid" => mount.parent_id,
        "major" => mount.numbers.0.to_string(),
        "minor" => mount.numbers.1.to_string(),
        "root" => mount.root,
        "opts" => mount.options,
        "superopts" => mount.super_options,
        "device_uuid" => tag("UUID").map(|uuid| uuid.to_lowercase()),
        "device_label" => tag("LABEL"),
    }
}

/// Whether something is mounted at `name`.
#[function]
fn is_mounted(name: PathBuf) -> Result<bool> {
    Ok(mounts::at(&name)?.is_some())
}

/// The mount point of the file system that `path` is on.
#[function]
fn get_mount_from_path(path: PathBuf) -> Result<String> {
    Ok(mounts::holding(&path)?.map_or("/".into(), |mount| mount.point))
}

/// The device of the file system that `path` is on.
#[function]
fn get_device_from_path(path: PathBuf) -> Result<Option<String>> {
    Ok(mounts::holding(&path)?.map(|mount| mount.device))
}

/// The entries of the fstab, by mount point. One that is repeated gets an underscore at its end.
#[function]
fn fstab(#[arg(default = "/etc/fstab")] config: PathBuf) -> Result<Map> {
    let mut listing = Map::new();
    for Entry { device, point, fstype, options, dump, pass } in Fstab::read(config)?.entries() {
        let mut key = fstab::escape(&point);
        while listing.contains_key(&key) {
            key.push('_');
        }
        let device = fstab::escape(&device);
        listing.insert(
            key,
            map! { "device" => device, "fstype" => fstype, "opts" => options, "dump" => dump, "pass" => pass },
        );
    }
    Ok(listing)
}

#[derive(Arguments)]
struct Line {
    name: String,
    device: String,
    fstype: String,
    #[arg(default = "defaults")]
    opts: Options,
    #[arg(default = 0)]
    dump: u32,
    #[arg(default = 0)]
    pass_num: u32,
}

/// Adds or updates an entry in the fstab. Returns `present`, `new` or `change`.
#[function(lenient)]
fn set_fstab(
    job: &Writer,
    #[arg(flatten)] line: Line,
    #[arg(default = "/etc/fstab")] config: PathBuf,
    /// Only say what would happen.
    #[arg(default)]
    test: bool,
    #[arg(default = "auto")] match_on: MatchOn,
    /// Leave an entry that is there as it is.
    #[arg(default)]
    not_change: bool,
) -> Result<&'static str> {
    let entry = arguments::entry(&line.name, &line.device, line.fstype, line.opts);
    let entry = arguments::numbered(entry, line.dump, line.pass_num);
    let mut fstab = Fstab::read(config)?;
    let answer = match fstab.set(&entry, &match_on.fields(&entry))? {
        Edit::New => "new",
        Edit::Changed if !not_change => "change",
        Edit::Changed | Edit::Present => return Ok("present"),
    };
    if !test {
        fstab.0.save(job.permit())?;
    }
    Ok(answer)
}

/// Removes the entry for `device` at `name` from the fstab.
#[function]
fn rm_fstab(
    job: &Writer,
    name: String,
    device: Option<String>,
    #[arg(default = "/etc/fstab")] config: PathBuf,
) -> Result<bool> {
    let mut fstab = Fstab::read(config)?;
    fstab.remove(&name, device.as_deref());
    fstab.0.save(job.permit()).map(|()| true)
}

pub(super) fn make_point(job: &Writer, point: &str, owner: Option<&str>) -> Result<()> {
    let find = |name| accounts::user_named(job.host(), name)?.ok_or_else(|| error!("there is no user '{name}'"));
    let uid = owner.map(find).transpose()?.map(|user| user.uid);
    fs::create_dirs(job.permit(), Path::new(point), Attributes { uid, ..Attributes::default() })
}

#[derive(Arguments)]
struct Mounting {
    name: String,
    /// Without it, the fstab says what to mount.
    #[arg(default)]
    device: Value,
    /// Create the mount point if it is missing.
    #[arg(default)]
    mkmnt: bool,
    #[arg(default = "")]
    fstype: String,
    #[arg(default = "defaults")]
    opts: Options,
    /// The user to mount as.
    user: Option<String>,
}

impl Mounting {
    fn prepare(self, job: &Writer) -> Result<(Entry, Option<String>)> {
        if self.mkmnt && !Path::new(&self.name).exists() {
            make_point(job, &self.name, self.user.as_deref())?;
        }
        let device = if self.device.is_truthy() { String::from_value(self.device)? } else { String::new() };
        Ok((arguments::entry(&self.name, &device, self.fstype, self.opts), self.user))
    }
}

fn check_util(util: &str) -> Result<()> {
    if util != "mount" {
        bail!("argument 'util': brine does not support '{util}'");
    }
    Ok(())
}

/// Mounts `device` at `name`.
#[function]
fn mount(job: &Writer, #[arg(flatten)] mounting: Mounting, #[arg(default = "mount")] util: String) -> Result<bool> {
    check_util(&util)?;
    let (entry, user) = mounting.prepare(job)?;
    mounts::mount(job.permit(), &entry, user).map(|()| true)
}

/// Mounts `device` at `name` again with these options, or for the first time.
#[function]
fn remount(job: &Writer, #[arg(flatten)] mounting: Mounting) -> Result<bool> {
    let (entry, user) = mounting.prepare(job)?;
    if entry.device.is_empty() {
        bail!("the argument 'device' is missing");
    }
    let act = if is_mounted(entry.point.as_str().into())? { mounts::remount } else { mounts::mount };
    act(job.permit(), &entry, user).map(|()| true)
}

/// Unmounts what is at `name`, or `device`.
#[function]
fn umount(
    job: &Writer,
    name: String,
    device: Option<String>,
    user: Option<String>,
    #[arg(default = "mount")] util: String,
    /// Detach it now, and finish when it is no longer in use.
    #[arg(default)]
    lazy: bool,
) -> Result<Value> {
    check_util(&util)?;
    if !is_mounted(name.as_str().into())? {
        return Ok(format!("Nothing is mounted at {name}").into());
    }
    mounts::unmount(job.permit(), &device.unwrap_or(name), user, lazy).map(|()| true.into())
}

pub(super) fn describe_swap(swap: Swap) -> Map {
    map! { "type" => swap.kind, "size" => swap.size, "used" => swap.used, "priority" => swap.priority }
}

/// The swap space in use, by device. Sizes are in KiB.
#[function]
fn swaps() -> Result<Map> {
    Ok(mounts::swaps()?.into_iter().map(|swap| (swap.device.clone(), describe_swap(swap))).collect())
}

/// Starts swapping to a device or file.
#[function]
fn swapon(job: &Writer, name: String, priority: Option<i32>) -> Result<Map> {
    let in_use = mounts::swap_on(&name)?;
    let is_new = in_use.is_none();
    let swap = in_use.map_or_else(|| mounts::start_swap(job.permit(), &name, priority), Ok)?;
    Ok(map! { "stats" => describe_swap(swap), "new" => is_new })
}

/// Stops swapping to a device or file. Returns nothing if it was not in use.
#[function]
fn swapoff(job: &Writer, name: String) -> Result<Option<bool>> {
    mounts::swap_on(&name)?.map(|_| mounts::stop_swap(job.permit(), &name).map(|()| true)).transpose()
}
