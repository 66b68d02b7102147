//! Users and groups.

pub mod crypt;
mod database;
#[cfg(unix)]
pub(crate) mod getent;
#[cfg(unix)]
pub mod pam;
mod shadow;
mod tools;

use std::path::PathBuf;

pub use database::Database;
pub use shadow::{Aging, Shadow};
pub use tools::{GroupChange, NewGroup, NewUser, UserChange};

pub use crate::native::accounts::{current_user_name, group_ids, group_named, group_with_id, user_named, user_with_id};
#[cfg(windows)]
pub use crate::windows::accounts::pam;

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
