//! `group`: groups and their members. With `root` the functions work on the files of a system mounted there.

mod states;

use std::path::PathBuf;

use brine_data::args::NoEffect;
use brine_data::{FromValue, Map, Result, Value, map};
use brine_system::accounts::{Database, Group, GroupChange, NewGroup};

use super::cmd::CommaList;
use super::user::{Given, succeeded};
use crate::{Module, Reader, Writer, function};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "group",
    functions: &[INFO, GETENT, ADD, DELETE, CHGID, ADDUSER, DELUSER, MEMBERS],
    states: &[states::PRESENT, states::ABSENT],
}];

/// A group's id and members. Empty for an unknown group.
#[function]
fn info(job: &Reader, name: String, root: Option<PathBuf>) -> Result<Map> {
    Ok(Database::new(root, false).group(job.host(), &name)?.map(describe).unwrap_or_default())
}

/// `group.info` for every group.
#[function]
fn getent(_refresh: NoEffect, root: Option<PathBuf>) -> Result<Vec<Map>> {
    Ok(Database::new(root, false).groups()?.into_iter().map(describe).collect())
}

/// Adds a group. The arguments are those of `group.present`.
#[function]
fn add(
    job: &Writer,
    name: String,
    gid: Given<u32>,
    #[arg(default)] system: bool,
    root: Option<PathBuf>,
    #[arg(default)] non_unique: bool,
    #[arg(default)] local: bool,
) -> Result<bool> {
    let group = NewGroup { name, gid: gid.0, shared_gid: non_unique, system };
    Ok(succeeded(job, Database::new(root, local).add_group(job.permit(), &group)))
}

/// Removes a group.
#[function]
fn delete(job: &Writer, name: String, root: Option<PathBuf>, #[arg(default)] local: bool) -> Result<bool> {
    Ok(succeeded(job, Database::new(root, local).remove_group(job.permit(), &name)))
}

/// Changes a group's id.
#[function]
fn chgid(
    job: &Writer,
    name: String,
    gid: u32,
    root: Option<PathBuf>,
    #[arg(default)] non_unique: bool,
) -> Result<bool> {
    Ok(change(job, &name, root, GroupChange::Id { gid, shared: non_unique }))
}

/// Adds a user to a group.
#[function]
fn adduser(job: &Writer, name: String, username: String, root: Option<PathBuf>) -> Result<bool> {
    Ok(change(job, &name, root, GroupChange::Add(username)))
}

/// Takes a user out of a group.
#[function]
fn deluser(job: &Writer, name: String, username: String, root: Option<PathBuf>) -> Result<bool> {
    let group = Database::new(root.clone(), false).group(job.host(), &name)?;
    let is_member = group.is_some_and(|group| group.members.contains(&username));
    Ok(!is_member || change(job, &name, root, GroupChange::Remove(username)))
}

/// Replaces a group's members.
#[function]
fn members(
    job: &Writer,
    name: String,
    /// Names with commas between them.
    members_list: Value,
    root: Option<PathBuf>,
) -> Result<bool> {
    Ok(change(job, &name, root, GroupChange::Members(CommaList::from_value(members_list)?.0)))
}

fn change(job: &Writer, name: &str, root: Option<PathBuf>, change: GroupChange) -> bool {
    succeeded(job, Database::new(root, false).change_group(job.permit(), name, &change))
}

fn describe(group: Group) -> Map {
    map! { "name" => group.name, "passwd" => group.passwd, "gid" => group.gid, "members" => group.members }
}
