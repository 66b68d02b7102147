use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use brine_data::{Context, Result, error};
use nix::unistd::{self, AccessFlags, Gid, Uid};

use super::{Belongings, Ownership};
use crate::accounts::{self, User};
use crate::{Host, daemon, private};

/// Gives a user the daemon's files, and starts this command line again as that user, under the same process id.
/// It returns only if there is nothing to do, because this process is not root or the user is.
pub fn restart_as(user: &str, belongings: &Belongings) -> Result<()> {
    if !Uid::effective().is_root() {
        return Ok(());
    }
    let missing = || error!("the user '{user}' does not exist").with_hint("create it, or remove the key 'user'");
    let user = accounts::user_named(&Host::default(), user)?.ok_or_else(missing)?;
    if user.uid == 0 {
        return Ok(());
    }
    belongings.folders.iter().try_for_each(|folder| give_folder(folder, &user))?;
    for file in &belongings.files {
        // The daemon can do without any of these, and names the one that it cannot write.
        let _ = give_file(file, &user);
    }
    assume(user.uid, user.gid, &accounts::group_ids(&user)?)?;
    // A new start gives the programs that the daemon runs, such as git and gpg, the user's home and not root's.
    let start = |program: &Path| {
        let mut words = std::env::args_os();
        let mut command = Command::new(program);
        command.arg0(words.next().unwrap_or_default()).args(words);
        command.env("HOME", &user.home).env("USER", &user.name).env("LOGNAME", &user.name).exec()
    };
    // By its path if the user can reach that, since a process is named after the path that started it.
    let _ = std::env::current_exe().map(|path| start(&path));
    Err(start(&daemon::running_program())).context(|| format!("cannot start as {}", user.name))
}

/// Makes root the user whose folder this is, so that the files which it writes there are that user's too.
pub fn become_owner_of(folder: &Path) -> Result<()> {
    let Some(found) = folder.metadata().ok().filter(|found| Uid::effective().is_root() && found.uid() != 0) else {
        return Ok(());
    };
    match accounts::user_with_id(&Host::default(), found.uid())? {
        Some(user) => assume(user.uid, user.gid, &accounts::group_ids(&user)?),
        None => assume(found.uid(), found.gid(), &[found.gid()]),
    }
}

/// `None` if it cannot be looked at.
pub fn of(path: &Path) -> Option<Ownership> {
    path.metadata().ok().map(|found| Ownership { uid: found.uid(), mode: found.mode() & 0o7777 })
}

/// Whether this process may write to a file, or create files in a folder.
pub fn may_write(path: &Path) -> bool {
    unistd::access(path, AccessFlags::W_OK).is_ok()
}

fn assume(uid: u32, gid: u32, groups: &[u32]) -> Result<()> {
    unistd::setgroups(&groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())
        .and_then(|()| unistd::setgid(Gid::from_raw(gid)))
        .and_then(|()| unistd::setuid(Uid::from_raw(uid)))
        .context(|| format!("cannot become user {uid}"))
}

/// Only a folder that is root's alone is given away. One such as `/tmp` is not the daemon's to take, and in one that
/// another user can write to, a link could be slipped in on the way.
fn give_folder(folder: &Path, user: &User) -> Result<()> {
    private::create_dir(folder)?;
    let give = || {
        let (folder, found) = (folder.canonicalize()?, folder.metadata()?);
        let is_unused = found.mode() & 0o022 == 0 && fs::read_dir(&folder)?.next().is_none();
        if found.uid() == 0 && (found.mode() & 0o066 == 0 || is_unused) { give_tree(&folder, user) } else { Ok(()) }
    };
    give().context(|| format!("cannot give {} to {}", folder.display(), user.name))
}

/// A folder changes hands after its contents, so the user gets in only when all is done.
fn give_tree(path: &Path, user: &User) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    if found.uid() == user.uid {
        return Ok(());
    }
    if found.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| give_tree(&entry?.path(), user))?;
    }
    lchown(path, Some(user.uid), Some(user.gid))
}

fn give_file(path: &Path, user: &User) -> io::Result<()> {
    let Some(folder) = path.parent().filter(|_| path.is_absolute()) else { return Ok(()) };
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    let mut options = OpenOptions::new();
    let file =
        options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let found = file.metadata()?;
    if found.is_file() && found.nlink() == 1 { fchown(&file, Some(user.uid), Some(user.gid)) } else { Ok(()) }
}
