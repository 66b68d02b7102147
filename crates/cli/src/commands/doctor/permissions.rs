//! Whether a daemon can use its files, and nobody else can.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_data::{Error, error};
use brine_system::owner;
use brine_wire::key_folder;

use super::report::Findings;

const TOPIC: &str = "permissions";

/// False if this user cannot see enough for the other checks to mean anything.
pub fn examine(config: &Config, findings: &mut Findings) -> bool {
    let (origin, keys) = (config.origin(), key_folder(config.pki_dir()));
    if keys.read_dir().is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied) {
        let error = error!("this user cannot read {}, so nothing more is checked", keys.display());
        findings.problem(TOPIC, error.with_hint("run this as root, or as the daemon's user"));
        return false;
    }
    let folders = [&keys, config.state_dir(), config.cache_dir(), config.sock_dir()];
    let secret = keys.join(origin.role.name()).with_extension("pem");
    let settings = super::files(&origin.dir, origin.role);

    let mut faults: Vec<Error> =
        folders.iter().filter_map(|folder| unusable(folder).or_else(|| mixed(folder))).collect();
    faults.extend([&secret, &keys, config.state_dir()].into_iter().filter_map(exposed));
    faults.extend(settings.iter().chain([&origin.dir]).filter_map(|path| open_to_edits(path)));
    if faults.is_empty() && brine_system::WINDOWS {
        findings.fine(TOPIC, "no folder is blocked by a file; access lists are not checked");
    } else if faults.is_empty() {
        findings.fine(TOPIC, "keys and state are private, and the folders can be written");
    }
    faults.into_iter().for_each(|fault| findings.problem(TOPIC, fault));
    true
}

/// A folder that is missing is made by the daemon.
fn unusable(folder: &Path) -> Option<Error> {
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists())?;
    if !nearest.is_dir() {
        return Some(error!("{} is not a folder", nearest.display()).with_hint("move it out of the way"));
    }
    let hint = "run this as root, or give the folder to the daemon's user; a master that root starts makes its own";
    (!owner::may_write(nearest)).then(|| error!("cannot write to {}", folder.display()).with_hint(hint))
}

fn exposed(path: &Path) -> Option<Error> {
    let mode = owner::of(path)?.mode;
    let error = || error!("{} is open to other users (mode {mode:04o})", path.display());
    (mode & 0o066 != 0).then(|| error().with_hint(format!("chmod go= {}", path.display())))
}

fn open_to_edits(path: &Path) -> Option<Error> {
    let error = || error!("any user can change {}, and so what the daemon runs", path.display());
    (owner::of(path)?.mode & 0o002 != 0).then(|| error().with_hint(format!("chmod o-w {}", path.display())))
}

/// What root has copied into the folder of a daemon that has its own user is closed to that daemon.
fn mixed(folder: &Path) -> Option<Error> {
    let expected = owner::of(folder).filter(|found| found.uid != 0)?;
    let (stray, user) = (foreign(folder, expected.uid)?, expected.user());
    let error = error!("{} does not belong to {user}, as its folder does", stray.display());
    Some(error.with_hint(format!("chown -R {user}: {}", folder.display())))
}

fn foreign(folder: &Path, uid: u32) -> Option<PathBuf> {
    folder.read_dir().ok()?.flatten().find_map(|entry| match entry.file_type().ok()? {
        kind if kind.is_symlink() => None,
        _ if owner::of(&entry.path())?.uid != uid => Some(entry.path()),
        kind => kind.is_dir().then(|| foreign(&entry.path(), uid))?,
    })
}
