//! The `user` functions. With `root` they work on the files of a system mounted there.

use std::path::PathBuf;

use brine_data::args::NoEffect;
use brine_data::{FromValue, Map, Result, Value, bail};
use brine_system::accounts::{self, Database, NewUser, UserChange};

use super::gecos::Gecos;
use super::present::settle_groups;
use super::{Given, describe, succeeded};
use crate::families::cmd::CommaList;
use crate::{Reader, Writer, function};

/// A user's ids, groups, home, shell and comment fields. Empty for an unknown user.
#[function]
fn info(job: &Reader, name: String, root: Option<PathBuf>) -> Result<Map> {
    let database = Database::new(root, false);
    database.user(job.host(), &name)?.map_or(Ok(Map::new()), |user| describe(job, &database, &user))
}

/// `user.info` for every user.
#[function]
fn getent(job: &Reader, _refresh: NoEffect, root: Option<PathBuf>) -> Result<Vec<Map>> {
    let database = Database::new(root, false);
    database.users()?.iter().map(|user| describe(job, &database, user)).collect()
}

/// The names of all users, sorted.
#[function]
fn list_users(root: Option<PathBuf>) -> Result<Vec<String>> {
    let mut names: Vec<String> = Database::new(root, false).users()?.into_iter().map(|user| user.name).collect();
    names.sort();
    Ok(names)
}

/// The names of a user's groups, sorted.
#[function]
fn list_groups(job: &Reader, name: String) -> Result<Vec<String>> {
    let user = accounts::user_named(job.host(), &name)?;
    user.map_or(Ok(Vec::new()), |user| Database::System.group_names(job.host(), &user))
}

/// The name of a user's primary group.
#[function]
fn primary_group(job: &Reader, name: String) -> Result<String> {
    let gid = Database::System.existing_user(job.host(), &name)?.gid;
    Ok(accounts::group_with_id(job.host(), gid)?.map_or_else(|| gid.to_string(), |group| group.name))
}

/// Adds a user. The arguments are those of `user.present`.
#[function]
fn add(
    job: &Writer,
    name: String,
    uid: Given<u32>,
    gid: Given<String>,
    groups: CommaList,
    home: Given<String>,
    shell: Given<String>,
    #[arg(default = true)] unique: bool,
    #[arg(default)] system: bool,
    #[arg(flatten)] gecos: Gecos,
    #[arg(default = true)] createhome: bool,
    _loginclass: NoEffect,
    #[arg(default)] nologinit: bool,
    root: Option<PathBuf>,
    usergroup: Option<bool>,
    #[arg(default)] local: bool,
) -> Result<bool> {
    let database = Database::new(root, local);
    let mut new = NewUser {
        name,
        uid: uid.0,
        group: gid.0,
        own_group: usergroup,
        groups: groups.0,
        home: home.0,
        create_home: createhome,
        shell: shell.0,
        gecos: gecos.laid_over("")?,
        system,
        shared_uid: !unique,
        skip_login_records: nologinit,
    };
    settle_groups(job, &database, &mut new)?;
    Ok(succeeded(job, database.add_user(job.permit(), &new)))
}

/// Removes a user.
#[function]
fn delete(
    job: &Writer,
    name: String,
    /// Removes the home directory and the mail too.
    #[arg(default)]
    remove: bool,
    /// Removes the user even while logged in.
    #[arg(default)]
    force: bool,
    root: Option<PathBuf>,
    #[arg(default)] local: bool,
) -> Result<bool> {
    Ok(succeeded(job, Database::new(root, local).remove_user(job.permit(), &name, remove, force)))
}

/// Changes a user's name.
#[function]
fn rename(job: &Writer, name: String, new_name: String, root: Option<PathBuf>) -> Result<bool> {
    if Database::new(root.clone(), false).user(job.host(), &new_name)?.is_some() {
        bail!("there is already a user '{new_name}'");
    }
    change(job, &name, root, UserChange { name: Some(new_name), ..UserChange::default() })
}

/// Changes a user's id.
#[function]
fn chuid(job: &Writer, name: String, uid: u32, root: Option<PathBuf>) -> Result<bool> {
    change(job, &name, root, UserChange { uid: Some(uid), ..UserChange::default() })
}

/// Changes a user's primary group.
#[function]
fn chgid(job: &Writer, name: String, gid: String, root: Option<PathBuf>) -> Result<bool> {
    change(job, &name, root, UserChange { group: Some(gid), ..UserChange::default() })
}

/// Changes a user's shell.
#[function]
fn chshell(job: &Writer, name: String, shell: String, root: Option<PathBuf>) -> Result<bool> {
    change(job, &name, root, UserChange { shell: Some(shell), ..UserChange::default() })
}

/// Changes a user's home directory.
#[function]
fn chhome(
    job: &Writer,
    name: String,
    home: String,
    /// Moves the contents along.
    #[arg(default)]
    persist: bool,
    root: Option<PathBuf>,
) -> Result<bool> {
    change(job, &name, root, UserChange { home: Some(home), move_home: persist, ..UserChange::default() })
}

/// Sets a user's further groups.
#[function]
fn chgroups(
    job: &Writer,
    name: String,
    groups: Value,
    /// Keeps the groups that the user is in.
    #[arg(default)]
    append: bool,
    root: Option<PathBuf>,
) -> Result<bool> {
    // Required, unlike a `CommaList`: leaving it out must not take the user out of all groups.
    let CommaList(groups) = CommaList::from_value(groups)?;
    change(job, &name, root, UserChange { groups: Some(groups), keep_groups: append, ..UserChange::default() })
}

/// Changes a user's full name.
#[function]
fn chfullname(job: &Writer, name: String, fullname: String, root: Option<PathBuf>) -> Result<bool> {
    change_gecos(job, &name, root, Gecos { fullname: Some(fullname), ..Gecos::default() })
}

/// Changes a user's room number.
#[function]
fn chroomnumber(job: &Writer, name: String, roomnumber: String, root: Option<PathBuf>) -> Result<bool> {
    change_gecos(job, &name, root, Gecos { roomnumber: Some(roomnumber), ..Gecos::default() })
}

/// Changes a user's work phone number.
#[function]
fn chworkphone(job: &Writer, name: String, workphone: String, root: Option<PathBuf>) -> Result<bool> {
    change_gecos(job, &name, root, Gecos { workphone: Some(workphone), ..Gecos::default() })
}

/// Changes a user's home phone number.
#[function]
fn chhomephone(job: &Writer, name: String, homephone: String, root: Option<PathBuf>) -> Result<bool> {
    change_gecos(job, &name, root, Gecos { homephone: Some(homephone), ..Gecos::default() })
}

/// Changes the rest of a user's comment field.
#[function]
fn chother(job: &Writer, name: String, other: String, root: Option<PathBuf>) -> Result<bool> {
    change_gecos(job, &name, root, Gecos { other: Some(other), ..Gecos::default() })
}

fn change_gecos(job: &Writer, name: &str, root: Option<PathBuf>, fields: Gecos) -> Result<bool> {
    let user = Database::new(root.clone(), false).existing_user(job.host(), name)?;
    match fields.laid_over(&user.gecos)? {
        None => Ok(true),
        gecos => change(job, name, root, UserChange { gecos, ..UserChange::default() }),
    }
}

fn change(job: &Writer, name: &str, root: Option<PathBuf>, change: UserChange) -> Result<bool> {
    let database = Database::new(root, false);
    database.existing_user(job.host(), name)?;
    Ok(succeeded(job, database.change_user(job.permit(), name, &change)))
}
