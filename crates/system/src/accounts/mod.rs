//! Users and groups.

use std::path::PathBuf;

use brine_data::Result;

use crate::Host;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub passwd: String,
    pub gecos: String,
    pub home: PathBuf,
    pub shell: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub passwd: String,
    pub members: Vec<String>,
}

pub fn user_named(_host: &Host, _name: &str) -> Result<Option<User>> {
    todo!()
}

pub fn user_with_id(_host: &Host, _uid: u32) -> Result<Option<User>> {
    todo!()
}

pub fn group_named(_host: &Host, _name: &str) -> Result<Option<Group>> {
    todo!()
}

pub fn group_with_id(_host: &Host, _gid: u32) -> Result<Option<Group>> {
    todo!()
}

/// The ids of all groups that `user` is in, the primary one included.
pub fn group_ids(_user: &User) -> Result<Vec<u32>> {
    todo!()
}

/// The name of the user this process runs as, or the number if it has none.
pub fn current_user_name() -> String {
    todo!()
}
