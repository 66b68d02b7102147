//! The rest of the name service, for a program that is linked against musl. musl reads only the files in `/etc`, and
//! knows nothing of directories such as LDAP. With any other C library there is nothing more to find.

use brine_data::Result;

use super::database::{parse_group, parse_user};
use super::{Group, User};
use crate::process::{Command, which};

const NOT_FOUND: i32 = 2;

/// `getent` takes a key of digits for an id, so the caller says which answer it meant.
pub(crate) fn user(key: &str, is_meant: impl Fn(&User) -> bool) -> Result<Option<User>> {
    Ok(ask("passwd", key)?.lines().filter_map(parse_user).find(is_meant))
}

pub(crate) fn group(key: &str, is_meant: impl Fn(&Group) -> bool) -> Result<Option<Group>> {
    Ok(ask("group", key)?.lines().filter_map(parse_group).find(is_meant))
}

/// Only glibc's `getent` has this table. A host with another has no directories either.
pub(crate) fn group_ids(user: &str) -> Vec<u32> {
    let answer = ask("initgroups", user).unwrap_or_default();
    answer.strip_prefix(user).unwrap_or_default().split_whitespace().filter_map(|gid| gid.parse().ok()).collect()
}

fn ask(table: &str, key: &str) -> Result<String> {
    let is_name = !key.is_empty() && !key.starts_with('-') && !key.contains(char::is_control);
    if !cfg!(target_env = "musl") || !is_name || which("getent").is_none() {
        return Ok(String::new());
    }
    let output = Command::new("getent").args([table, key]).query()?;
    if output.code == NOT_FOUND { Ok(String::new()) } else { output.success() }
}
