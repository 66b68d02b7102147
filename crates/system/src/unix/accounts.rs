//! Looking users and groups up in the system's name services.

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt::Display;
use std::hash::Hash;

use brine_data::{Context, Result};
use nix::errno::Errno;
use nix::unistd::{self, Gid, Uid};
use parking_lot::Mutex;

use crate::Host;
use crate::accounts::{Group, User, getent};

pub fn user_named(host: &Host, name: &str) -> Result<Option<User>> {
    remembered(host, name.to_owned(), |name| {
        found("user", name, unistd::User::from_name(name), |key| getent::user(key, |user| user.name == key))
    })
}

pub fn user_with_id(host: &Host, uid: u32) -> Result<Option<User>> {
    remembered(host, uid, |&uid| {
        found("user", uid, unistd::User::from_uid(Uid::from_raw(uid)), |key| getent::user(key, |user| user.uid == uid))
    })
}

pub fn group_named(host: &Host, name: &str) -> Result<Option<Group>> {
    remembered(host, name.to_owned(), |name| {
        found("group", name, unistd::Group::from_name(name), |key| getent::group(key, |group| group.name == key))
    })
}

pub fn group_with_id(host: &Host, gid: u32) -> Result<Option<Group>> {
    remembered(host, gid, |&gid| {
        let answer = unistd::Group::from_gid(Gid::from_raw(gid));
        found("group", gid, answer, |key| getent::group(key, |group| group.gid == gid))
    })
}

/// The ids of all groups that `user` is in, the primary one included.
pub fn group_ids(user: &User) -> Result<Vec<u32>> {
    let doing = || format!("cannot list the groups of {}", user.name);
    let name = CString::new(user.name.as_str()).context(doing)?;
    let listed = unistd::getgrouplist(&name, Gid::from_raw(user.gid)).context(doing)?;
    let mut ids: Vec<u32> = listed.into_iter().map(Gid::as_raw).collect();
    let further: Vec<u32> = getent::group_ids(&user.name).into_iter().filter(|gid| !ids.contains(gid)).collect();
    ids.extend(further);
    Ok(ids)
}

/// The name of the user this process runs as, or the number if it has none.
pub fn current_user_name() -> String {
    let uid = Uid::effective().as_raw();
    user_with_id(&Host::default(), uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

/// Only accounts that exist are remembered: a state may add one by editing a file, with no program run.
fn remembered<K, T>(host: &Host, key: K, look_up: impl FnOnce(&K) -> Result<Option<T>>) -> Result<Option<T>>
where
    K: Hash + Eq + Send + 'static,
    T: Clone + Send + 'static,
{
    let known = host.observed(|| Ok(Mutex::new(HashMap::<K, T>::new())))?;
    if let Some(account) = known.lock().get(&key) {
        return Ok(Some(account.clone()));
    }
    let account = look_up(&key)?;
    known.lock().extend(account.clone().map(|account| (key, account)));
    Ok(account)
}

/// The C library's `answer`, or else what is found `elsewhere`.
fn found<Raw: Into<T>, T>(
    what: &str,
    key: impl Display,
    answer: nix::Result<Option<Raw>>,
    elsewhere: impl FnOnce(&str) -> Result<Option<T>>,
) -> Result<Option<T>> {
    match answer {
        // Some name services say "not found" with an error.
        Ok(None) | Err(Errno::ENOENT | Errno::ESRCH) => elsewhere(&key.to_string()),
        answer => Ok(answer.context(|| format!("cannot look up the {what} {key}"))?.map(Into::into)),
    }
}

impl From<unistd::User> for User {
    fn from(user: unistd::User) -> User {
        User {
            name: user.name,
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
            passwd: user.passwd.to_string_lossy().into_owned(),
            gecos: user.gecos.to_string_lossy().into_owned(),
            home: user.dir,
            shell: user.shell,
        }
    }
}

impl From<unistd::Group> for Group {
    fn from(group: unistd::Group) -> Group {
        let passwd = group.passwd.to_string_lossy().into_owned();
        Group { name: group.name, gid: group.gid.as_raw(), passwd, members: group.mem }
    }
}
