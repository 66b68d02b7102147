//! The state `mount.mounted`.

use std::path::{Path, PathBuf};

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Map, Result, bail, error, map};
use brine_system::Foreseen;
use brine_system::settings::fstab::{Edit, Entry, Fstab};
use brine_system::settings::mounts::{self, Mount};

use super::arguments::{self, MatchOn, Options};
use super::functions::make_point;
use super::options::Comparison;
use super::steps::Steps;
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Request {
    name: String,
    /// A path, `UUID=...`, `LABEL=...`, or a server's share.
    device: String,
    fstype: String,
    /// Create the mount point if it is missing.
    #[arg(default)]
    mkmnt: bool,
    /// A list, or text with commas.
    #[arg(default = "defaults")]
    opts: Options,
    #[arg(default = 0)]
    dump: u32,
    #[arg(default = 0)]
    pass_num: u32,
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
    /// Keep an entry in the fstab.
    #[arg(default = true)]
    persist: bool,
    /// If false, only the fstab and the mount point are seen to.
    #[arg(default = true)]
    mount: bool,
    /// The user to mount as.
    user: Option<String>,
    /// The fields that pick the entry to update: `name`, `device`, `fstype`, `opts`, `dump` or `pass_num`.
    #[arg(default = "auto")]
    match_on: MatchOn,
    /// Patterns for other devices that may stay mounted here.
    device_name_regex: OneOrMany<String>,
    #[arg(flatten)]
    comparison: Comparison,
    _bind_mount_copy_active_opts: NoEffect,
}

/// Ensures that `device` is mounted at `name` with these options, and is in the fstab.
///
/// Another device that is mounted there is unmounted. A change in a watched state remounts it.
#[state(lenient, on_watch = remounted)]
fn mounted(job: &Reader, #[arg(flatten)] request: Request) -> Result<Plan> {
    let wanted = request.entry()?;
    let fields = request.match_on.fields(&wanted);
    let mut fstab = Fstab::read(request.config.clone())?;
    let earlier = fstab.find(&wanted, &fields).filter(|_| request.persist).unwrap_or_default();

    let mut steps = Steps::default();
    match mounts::at(Path::new(&wanted.point))? {
        Some(_) if !request.mount => {}
        Some(active) if request.accepts(job, &active, &wanted)? => {
            let differences = request.comparison.differences(job, &active, &wanted, &earlier.options)?;
            if !differences.is_empty() {
                request.remount(&mut steps, &wanted, &format!("its options ({}) changed", differences.join(",")));
            }
        }
        Some(other) => {
            request.unmount(&mut steps, &other, format!("Unmounted {}, which is not {}", other.device, wanted.device));
            request.mount(&mut steps, &wanted);
        }
        None => {
            request.prepare_point(job, &mut steps, &wanted.point)?;
            if request.mount {
                request.mount(&mut steps, &wanted);
            }
        }
    }
    if request.persist {
        let edit = fstab.set(&wanted, &fields)?;
        steps.save(fstab, if edit == Edit::New { "new" } else { "update" });
    }
    let settled = if request.mount { "is already mounted" } else { "needs no change" };
    Ok(steps.into_plan(format!("{} {settled}", wanted.point)).foreseeing(Foreseen::Directory(wanted.point.into())))
}

fn remounted(_job: &Reader, request: Request) -> Result<Plan> {
    let (wanted, mut steps) = (request.entry()?, Steps::default());
    if request.mount {
        request.remount(&mut steps, &wanted, "a watched state changed");
    }
    Ok(steps.into_plan(format!("{} is not to be mounted", wanted.point)))
}

impl Request {
    fn entry(&self) -> Result<Entry> {
        if !self.name.starts_with('/') || self.device.is_empty() || self.fstype.is_empty() {
            bail!("a mount needs an absolute path as its name, a device and an fstype");
        }
        let entry = arguments::entry(&self.name, &self.device, self.fstype.clone(), Options(self.opts.0.clone()));
        Ok(arguments::numbered(entry, self.dump, self.pass_num))
    }

    fn accepts(&self, job: &Reader, active: &Mount, wanted: &Entry) -> Result<bool> {
        for pattern in &self.device_name_regex.0 {
            if Regex::new(pattern, Flags::default())?.match_start(&active.device)?.is_some() {
                return Ok(true);
            }
        }
        match active.is_of(wanted) {
            Err(_) if job.host().foresees(&Foreseen::File(wanted.device.as_str().into())) => Ok(false),
            answer => answer,
        }
    }

    fn prepare_point(&self, job: &Reader, steps: &mut Steps, point: &str) -> Result<()> {
        if Path::new(point).exists() || job.host().foresees(&Foreseen::Directory(point.into())) && !self.mkmnt {
            return Ok(());
        }
        if self.mkmnt {
            let (point, user, is_all) = (point.to_owned(), self.user.clone(), !self.mount);
            steps.add(format!("create {point}"), move |job| {
                make_point(job, &point, user.as_deref())?;
                Ok(if is_all {
                    map! { "mkmnt" => true }
                } else {
                    Map::new()
                })
            });
        } else if self.mount {
            return Err(error!("the mount point {point} does not exist").with_hint("set mkmnt to have it created"));
        }
        Ok(())
    }

    fn mount(&self, steps: &mut Steps, wanted: &Entry) {
        let (entry, user) = (wanted.clone(), self.user.clone());
        steps.add(format!("mount {} at {}", entry.device, entry.point), move |job| {
            mounts::mount(job.permit(), &entry, user)?;
            // With `nofail`, a device that is missing is no error to `mount`.
            if mounts::at(Path::new(&entry.point))?.is_none() {
                return if entry.has_option("nofail") { Ok(Map::new()) } else { Err(error!("nothing was mounted")) };
            }
            Ok(map! { "mount" => true })
        });
    }

    fn unmount(&self, steps: &mut Steps, active: &Mount, change: String) {
        let (point, user) = (active.point.clone(), self.user.clone());
        steps.add(format!("unmount {}", active.device), move |job| {
            mounts::unmount(job.permit(), &point, user, false).map(|()| map! { "umount" => change })
        });
    }

    /// Network and FUSE file systems take new options only when they are mounted anew.
    fn remount(&self, steps: &mut Steps, wanted: &Entry, reason: &str) {
        let (entry, user, change) = (wanted.clone(), self.user.clone(), format!("Mounted again because {reason}"));
        steps.add(format!("mount {} again because {reason}", entry.point), move |job| {
            if ["nfs", "cvfs", "fuse"].iter().any(|kind| entry.fstype.starts_with(kind)) {
                let unmount = |lazy| mounts::unmount(job.permit(), &entry.point, user.clone(), lazy);
                unmount(false).or_else(|_| unmount(true))?;
                mounts::mount(job.permit(), &entry, user)?;
            } else {
                mounts::remount(job.permit(), &entry, user)?;
            }
            Ok(map! { "umount" => change })
        });
    }
}
