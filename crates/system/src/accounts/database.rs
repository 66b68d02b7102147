//! Where accounts are looked up: the name service, or the files under one root.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_data::{Result, error};

use super::{Group, User};
use crate::process::{Command, which};
use crate::{Host, fs};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Database {
    /// All that the name service knows, directories included.
    #[default]
    System,
    /// This host's files alone. Accounts are added and removed with libuser's tools, which ask no directory.
    Local,
    /// The files of another system, mounted here.
    Under(PathBuf),
}

impl Database {
    pub fn new(root: Option<PathBuf>, local: bool) -> Database {
        match root {
            _ if local => Database::Local,
            Some(root) => Database::Under(root),
            None => Database::System,
        }
    }

    pub fn user(&self, host: &Host, name: &str) -> Result<Option<User>> {
        match self {
            Database::System => super::user_named(host, name),
            _ => Ok(self.users()?.into_iter().find(|user| user.name == name)),
        }
    }

    pub fn group(&self, host: &Host, name: &str) -> Result<Option<Group>> {
        match self {
            Database::System => super::group_named(host, name),
            _ => Ok(self.groups()?.into_iter().find(|group| group.name == name)),
        }
    }

    pub fn existing_user(&self, host: &Host, name: &str) -> Result<User> {
        self.user(host, name)?.ok_or_else(|| error!("the user '{name}' does not exist"))
    }

    pub fn existing_group(&self, host: &Host, name: &str) -> Result<Group> {
        self.group(host, name)?.ok_or_else(|| error!("the group '{name}' does not exist"))
    }

    pub fn users(&self) -> Result<Vec<User>> {
        Ok(self.listing("passwd")?.lines().filter_map(parse_user).collect())
    }

    pub fn groups(&self) -> Result<Vec<Group>> {
        Ok(self.listing("group")?.lines().filter_map(parse_group).collect())
    }

    /// Every name of every group that `user` is in, sorted.
    pub fn group_names(&self, host: &Host, user: &User) -> Result<Vec<String>> {
        let listed: Vec<Group> = self.file("group")?.lines().filter_map(parse_group).collect();
        if let Database::Under(_) = self {
            let joined = listed.into_iter().filter(|group| group.gid == user.gid || group.members.contains(&user.name));
            return Ok(joined.map(|group| group.name).collect::<BTreeSet<_>>().into_iter().collect());
        }
        let mut names = BTreeSet::new();
        for gid in super::group_ids(user)? {
            names.extend(listed.iter().filter(|group| group.gid == gid).map(|group| group.name.clone()));
            names.extend(super::group_with_id(host, gid)?.map(|group| group.name));
        }
        Ok(names.into_iter().collect())
    }

    /// Whether `useradd` gives each user a group of the same name unless told otherwise.
    pub fn has_user_groups(&self) -> Result<bool> {
        Ok(self.file("login.defs")?.lines().any(|line| line.split_whitespace().eq(["USERGROUPS_ENAB", "yes"])))
    }

    fn listing(&self, table: &str) -> Result<String> {
        match self {
            Database::System if which("getent").is_some() => Command::new("getent").arg(table).query()?.success(),
            _ => self.file(table),
        }
    }

    pub(super) fn file(&self, name: &str) -> Result<String> {
        let path = self.root().unwrap_or(Path::new("/")).join("etc").join(name);
        Ok(String::from_utf8_lossy(&fs::read_if_exists(&path)?.unwrap_or_default()).into_owned())
    }

    pub(super) fn root(&self) -> Option<&Path> {
        if let Database::Under(root) = self { Some(root) } else { None }
    }
}

pub(super) fn parse_user(line: &str) -> Option<User> {
    let [name, passwd, uid, gid, gecos, home, shell] = line.splitn(7, ':').collect::<Vec<_>>().try_into().ok()?;
    Some(User {
        name: name.into(),
        uid: uid.parse().ok()?,
        gid: gid.parse().ok()?,
        passwd: passwd.into(),
        gecos: gecos.into(),
        home: home.into(),
        shell: shell.into(),
    })
}

pub(super) fn parse_group(line: &str) -> Option<Group> {
    let [name, passwd, gid, members] = line.splitn(4, ':').collect::<Vec<_>>().try_into().ok()?;
    let members = members.split(',').filter(|member| !member.is_empty()).map(str::to_owned).collect();
    Some(Group { name: name.into(), gid: gid.parse().ok()?, passwd: passwd.into(), members })
}
