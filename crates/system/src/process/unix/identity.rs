//! Running as another user or group.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_data::{Result, bail, error};
use nix::unistd::{Gid, Uid, getegid, geteuid, setgid, setgroups, setuid};

use super::Command;
use crate::Host;
use crate::accounts::{self, User};

/// Profiles are the user's own code, and may wait for a terminal that is not there.
const LOGIN_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Identity {
    user: Option<User>,
    /// `None` when the ids are this process's own.
    ids: Option<(Uid, Gid, Vec<Gid>)>,
}

impl Identity {
    pub fn of(user: Option<&str>, group: Option<&str>) -> Result<Identity> {
        if user.is_none() && group.is_none() {
            return Ok(Identity::default());
        }
        let host = Host::default();
        let user = user.map(|name| find_user(&host, name)).transpose()?;
        let uid = user.as_ref().map_or(geteuid(), |user| user.uid.into());
        let gid = match group {
            Some(name) => accounts::group_named(&host, name)?.ok_or_else(|| error!("there is no group '{name}'"))?.gid,
            None => user.as_ref().map_or(getegid().as_raw(), |user| user.gid),
        };
        if !geteuid().is_root() {
            if uid != geteuid() || (group.is_some() && gid != getegid().as_raw()) {
                bail!("only root can run a command as another user or group");
            }
            return Ok(Identity { user, ids: None });
        }
        let groups = user.as_ref().map_or(Ok(vec![gid]), accounts::group_ids)?;
        Ok(Identity { user, ids: Some((uid, gid.into(), groups.into_iter().map(Gid::from_raw).collect())) })
    }

    pub fn differs(&self) -> bool {
        self.ids.is_some()
    }

    pub fn variables(&self) -> Vec<(&'static str, &OsStr)> {
        let Some(user) = &self.user else { return Vec::new() };
        vec![("HOME", user.home.as_ref()), ("USER", user.name.as_ref()), ("LOGNAME", user.name.as_ref())]
    }

    /// Called between fork and exec, so it must not allocate.
    pub fn assume(&self) -> io::Result<()> {
        if let Some((uid, gid, groups)) = &self.ids {
            setgroups(groups)?;
            setgid(*gid)?;
            setuid(*uid)?;
        }
        Ok(())
    }
}

fn find_user(host: &Host, name: &str) -> Result<User> {
    accounts::user_named(host, name)?.ok_or_else(|| error!("there is no user '{name}'"))
}

/// The home of `user`, or of the current one. It is `/` where that does not exist.
pub fn home_of(host: &Host, user: Option<&str>) -> Result<PathBuf> {
    let home = match (user, std::env::var_os("HOME")) {
        (Some(name), _) => Some(find_user(host, name)?.home),
        (None, Some(home)) => Some(home.into()),
        (None, None) => accounts::user_with_id(host, geteuid().as_raw())?.map(|user| user.home),
    };
    Ok(home.filter(|home| home.is_absolute() && home.read_dir().is_ok()).unwrap_or_else(|| "/".into()))
}

/// The variables that `user` has after logging in with `shell`: those from PAM and from the profiles, which is where
/// version managers put their `PATH`. It is empty if the login fails.
pub fn login_environment(host: &Host, user: &str, shell: &Path) -> Result<Vec<(OsString, OsString)>> {
    let user = find_user(host, user)?;
    if !geteuid().is_root() {
        return Ok(Vec::new());
    }
    // Profiles may print, on the way in and on the way out.
    let marker = format!("{:032x}", fastrand::u128(..));
    let line = format!("printf {marker}; env -0; printf {marker}");
    let su = Command::new("su").arg("-s").arg(shell).args(["-c", &line, "-", super::operand("user name", &user.name)?]);
    let printed = su.cwd("/").timeout(LOGIN_LIMIT).query().map(|output| output.stdout).unwrap_or_default();
    let mut marks = (0..printed.len()).filter(|at| printed[*at..].starts_with(marker.as_bytes()));
    let Some(listing) = marks.next().zip(marks.next()).and_then(|(start, end)| printed.get(start + marker.len()..end))
    else {
        tracing::warn!("cannot read the login environment of {}", user.name);
        return Ok(Vec::new());
    };
    let variables = listing.split(|byte| *byte == 0).filter_map(|entry| {
        let mut parts = entry.splitn(2, |byte| *byte == b'=').map(|part| OsStr::from_bytes(part).to_owned());
        parts.next().zip(parts.next())
    });
    let about_the_login_shell = |name: &OsStr| ["_", "PWD", "OLDPWD", "SHLVL"].iter().any(|own| name == *own);
    Ok(variables.filter(|(name, _)| !about_the_login_shell(name)).collect())
}
