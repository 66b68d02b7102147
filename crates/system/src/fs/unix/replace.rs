//! Replacing a file's contents so that readers see the old or the new, and a failure leaves the old.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::LazyLock;

use brine_data::{Context, Result};
use rustix::fs::{self as sys, AtFlags, CWD, FallocateFlags, FileType, Mode, OFlags, Stat, XattrFlags};
use rustix::io::Errno;

use super::place::{Place, kind, proc_path, set_owner};
use crate::Permit;
use crate::fs::{Attributes, Replacing, Status, passing_name};
use crate::process::Command;

/// A file without a name can only be given one through `/proc`.
static HAS_PROC: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").exists());
static HAS_SELINUX: LazyLock<bool> = LazyLock::new(|| Path::new("/sys/fs/selinux/enforce").exists());

/// `replace` with contents that `fill` writes. Extended attributes, and so ACLs and labels, carry over.
///
/// A file that cannot be swapped, such as a bind mount, is overwritten once the whole of the new contents is at hand.
pub fn replace_with(
    permit: &Permit,
    path: &Path,
    how: Replacing,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<Status> {
    let write = || -> io::Result<Status> {
        let place = Place::of(path, how.links)?;
        let old = old_file(&place)?;
        let status = write_through_draft(&place, old.as_ref(), how, fill)?;
        if old.is_none() && *HAS_SELINUX {
            // A new file has its directory's label, which the policy may not want for this name.
            let _ = Command::new("restorecon").arg("--").arg(&place.path).query();
        }
        Ok(status)
    };
    let status = write().context(|| format!("cannot write {}", path.display()))?;
    if ["/etc/passwd", "/etc/group", "/etc/nsswitch.conf"].iter().any(|database| path == Path::new(database)) {
        permit.host().forget_observations();
    }
    Ok(status)
}

fn old_file(place: &Place) -> io::Result<Option<Stat>> {
    let Some(stat) = place.stat()? else { return Ok(None) };
    match kind(&stat) {
        FileType::RegularFile => Ok(Some(stat)),
        FileType::Symlink => Ok(None),
        FileType::Directory => Err(Errno::ISDIR.into()),
        _ => Err(io::Error::other(format!("{} is not a regular file", place.path.display()))),
    }
}

fn write_through_draft(
    place: &Place,
    old: Option<&Stat>,
    how: Replacing,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<Status> {
    let attributes = final_attributes(how.attributes, old);
    let mut draft = match Draft::beside(place, attributes) {
        // The directory takes no new files, as under /sys or on a read-only root with files mounted into it.
        Err(Errno::ROFS | Errno::ACCESS | Errno::PERM | Errno::NOENT) if old.is_some() => {
            let mut staged = tempfile::tempfile()?;
            fill(&mut staged)?;
            return overwrite(place, &mut staged, how.attributes);
        }
        draft => draft?,
    };
    fill(&mut draft.file)?;
    if how.keep_hard_links && old.is_some_and(|old| old.st_nlink > 1) {
        return overwrite(place, &mut draft.file, how.attributes);
    }
    set_owner(&draft.file, attributes)?;
    if old.is_some() {
        copy_extended_attributes(place, &draft.file)?;
        // Without this a power cut could leave neither the old contents nor the new.
        draft.file.sync_data()?;
    }
    set_mode(&draft.file, attributes)?;
    match draft.take_place() {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::BUSY) => {
            overwrite(place, &mut draft.file, how.attributes)
        }
        outcome => outcome.and_then(|()| Ok(draft.file.metadata()?.into())),
    }
}

fn final_attributes(wanted: Attributes, old: Option<&Stat>) -> Attributes {
    let Some(old) = old else { return wanted };
    let (uid, gid) = (wanted.uid.unwrap_or(old.st_uid), wanted.gid.unwrap_or(old.st_gid));
    // As with chown, a new owner does not inherit setuid and setgid.
    let inherited = if (uid, gid) == (old.st_uid, old.st_gid) { 0o7777 } else { 0o1777 };
    Attributes { uid: Some(uid), gid: Some(gid), mode: wanted.mode.or(Some(old.st_mode & inherited)) }
}

fn set_mode(file: &File, attributes: Attributes) -> io::Result<()> {
    attributes.mode.map_or(Ok(()), |mode| Ok(sys::fchmod(file, Mode::from_raw_mode(mode))?))
}

/// The new file while it is written. Where the file system allows, it has no name, so a killed process leaves nothing.
struct Draft<'a> {
    place: &'a Place,
    file: File,
    name: Option<OsString>,
}

impl<'a> Draft<'a> {
    fn beside(place: &'a Place, attributes: Attributes) -> rustix::io::Result<Draft<'a>> {
        let mode = Mode::from_raw_mode(if attributes.mode.is_some() { 0o600 } else { 0o666 });
        let flags = OFlags::RDWR | OFlags::CLOEXEC;
        if *HAS_PROC && let Ok(file) = sys::openat(&place.dir, ".", flags | OFlags::TMPFILE, mode) {
            return Ok(Draft { place, file: file.into(), name: None });
        }
        let name = passing_name();
        let file = sys::openat(&place.dir, &name, flags | OFlags::CREATE | OFlags::EXCL, mode)?;
        Ok(Draft { place, file: file.into(), name: Some(name) })
    }

    fn take_place(&mut self) -> io::Result<()> {
        let Place { dir, name: final_name, .. } = self.place;
        let Some(name) = &self.name else {
            let link = |name: &OsStr| sys::linkat(CWD, proc_path(&self.file), dir, name, AtFlags::SYMLINK_FOLLOW);
            return match link(final_name) {
                Err(Errno::EXIST) => self.place.swap_in(|passing| Ok(link(passing)?)),
                linked => Ok(linked?),
            };
        };
        sys::renameat(dir, name, dir, final_name)?;
        self.name = None;
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            let _ = sys::unlinkat(&self.place.dir, name, AtFlags::empty());
        }
    }
}

fn copy_extended_attributes(old: &Place, new: &File) -> io::Result<()> {
    /// The kernel's limit for a list of names and for one value.
    const LARGEST: usize = 64 * 1024;
    /// These vouch for the old contents.
    const SEALS: [&[u8]; 2] = [b"security.ima", b"security.evm"];

    // The draft may have inherited an ACL from its directory that the old file does not have.
    let _ = sys::fremovexattr(new, "system.posix_acl_access");
    let old = match old.open(OFlags::RDONLY | OFlags::NONBLOCK) {
        Err(Errno::ACCESS) => return Ok(()),
        opened => opened?,
    };
    let (mut names, mut value) = (vec![0; LARGEST], vec![0; LARGEST]);
    let length = match sys::flistxattr(&old, &mut names[..]) {
        Err(Errno::NOTSUP) => return Ok(()),
        listed => listed?,
    };
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty() && !SEALS.contains(name)) {
        let length = sys::fgetxattr(&old, name, &mut value[..])?;
        match sys::fsetxattr(new, name, &value[..length], XattrFlags::empty()) {
            // A file system mounted with one label for all shows it on each file, but takes none.
            Ok(()) | Err(Errno::NOTSUP) => {}
            Err(error) => {
                return Err(io::Error::other(format!("cannot keep {}: {error}", String::from_utf8_lossy(name))));
            }
        }
    }
    Ok(())
}

/// Copies `new` into the very file at `place`. Room is reserved first, so a full disk is found before any harm.
fn overwrite(place: &Place, new: &mut File, attributes: Attributes) -> io::Result<Status> {
    let mut file = File::from(place.open(OFlags::WRONLY | OFlags::NONBLOCK)?);
    let length = new.metadata()?.len();
    if let Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) =
        sys::fallocate(&file, FallocateFlags::KEEP_SIZE, 0, length)
    {
        return Err(error.into());
    }
    set_owner(&file, attributes)?;
    set_mode(&file, attributes)?;
    new.rewind()?;
    io::copy(new, &mut file)?;
    file.set_len(length)?;
    // Writing may have cleared setuid.
    set_mode(&file, attributes)?;
    Ok(file.metadata()?.into())
}
