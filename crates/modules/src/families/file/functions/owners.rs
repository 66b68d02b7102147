//! Owners, modes and inode flags.

use brine_data::args::Unsupported;
use brine_data::{Map, Result, Value, bail};
use brine_system::accounts;
use brine_system::fs::{self, Attributes, Links, Status};

use super::look::status_of;
use super::paths;
use crate::families::file::wanted::{Mode, Wanted, group_name, user_name};
use crate::{Reader, Writer, function};

#[derive(brine_data::Arguments)]
struct Subject {
    path: String,
    #[arg(default = true)]
    follow_symlinks: bool,
}

impl Subject {
    fn status(&self, job: &Reader) -> Result<Status> {
        status_of(&paths::expand(job, &self.path)?, self.follow_symlinks)
    }
}

/// The name of a file's owner.
#[function]
fn get_user(job: &Reader, #[arg(flatten)] file: Subject) -> Result<Value> {
    user_name(job, file.status(job)?.uid)
}

/// The id of a file's owner.
#[function]
fn get_uid(job: &Reader, #[arg(flatten)] file: Subject) -> Result<u32> {
    Ok(file.status(job)?.uid)
}

/// The name of a file's group.
#[function]
fn get_group(job: &Reader, #[arg(flatten)] file: Subject) -> Result<Value> {
    group_name(job, file.status(job)?.gid)
}

/// The id of a file's group.
#[function]
fn get_gid(job: &Reader, #[arg(flatten)] file: Subject) -> Result<u32> {
    Ok(file.status(job)?.gid)
}

/// A file's mode in four octal digits.
#[function]
fn get_mode(job: &Reader, #[arg(flatten)] file: Subject) -> Result<Mode> {
    Ok(Mode(file.status(job)?.mode))
}

/// The name of the user with an id, or the id if there is none.
#[function]
fn uid_to_user(job: &Reader, uid: u32) -> Result<Value> {
    user_name(job, uid)
}

/// The name of the group with an id, or the id if there is none.
#[function]
fn gid_to_group(job: &Reader, gid: String) -> Result<Value> {
    match gid.parse() {
        Ok(gid) => group_name(job, gid),
        Err(_) => Ok(accounts::group_named(job.host(), &gid)?.map(|group| group.name).unwrap_or_default().into()),
    }
}

/// A user's id, or empty text if there is no such user.
#[function]
fn user_to_uid(job: &Reader, user: Value) -> Result<Value> {
    match user {
        Value::Null => Ok(fs::own_attributes().uid.into()),
        Value::Str(name) => Ok(accounts::user_named(job.host(), &name)?.map_or("".into(), |user| user.uid.into())),
        id => Ok(id),
    }
}

/// A group's id, or empty text if there is no such group.
#[function]
fn group_to_gid(job: &Reader, group: Value) -> Result<Value> {
    match group {
        Value::Null => Ok("".into()),
        Value::Str(name) => Ok(accounts::group_named(job.host(), &name)?.map_or("".into(), |group| group.gid.into())),
        id => Ok(id),
    }
}

/// Sets a file's mode and gives the mode that it then has.
#[function]
fn set_mode(job: &Writer, path: String, mode: Mode) -> Result<Mode> {
    let path = paths::expand(job, &path)?;
    fs::set_attributes(job.permit(), &path, Attributes { mode: Some(mode.0), ..Attributes::default() }, Links::Follow)?;
    Ok(Mode(paths::existing(&path, Links::Follow)?.mode))
}

/// Sets a file's owner and group. What is None or empty stays.
#[function]
fn chown(job: &Writer, path: String, user: Value, group: Value) -> Result<()> {
    give(job, &path, [user, group], Links::Follow)
}

/// `file.chown` for a link itself.
#[function]
fn lchown(job: &Writer, path: String, user: Value, group: Value) -> Result<()> {
    give(job, &path, [user, group], Links::Keep)
}

/// Sets a file's group.
#[function]
fn chgrp(job: &Writer, path: String, group: Value) -> Result<()> {
    give(job, &path, [Value::Null, group], Links::Follow)
}

fn give(job: &Writer, path: &str, [user, group]: [Value; 2], links: Links) -> Result<()> {
    let path = paths::expand(job, path)?;
    let attributes = Wanted::new(job, Some(user), Some(group), None)?.attributes()?;
    fs::set_attributes(job.permit(), &path, attributes, if path.exists() { links } else { Links::Keep })
}

/// The letters of `lsattr` for a file, or for each entry of a directory.
#[function]
fn lsattr(job: &Reader, path: String) -> Result<Map> {
    let path = paths::expand(job, &path)?;
    let files = if paths::existing(&path, Links::Follow)?.is_dir() {
        let entries = fs::list(&path)?.into_iter().filter(|entry| entry.status.is_file() || entry.status.is_dir());
        entries.map(|entry| entry.path).collect()
    } else {
        vec![path]
    };
    let letters = |file: &_| Ok(fs::flags::get(file)?.chars().map(String::from).collect::<Value>());
    files.iter().map(|file| Ok((file, letters(file.as_path())?))).collect::<Result<Map>>()
}

/// Adds or removes inode flags, such as `i` for immutable.
#[function]
fn chattr(
    job: &Writer,
    #[arg(rest)] files: Vec<String>,
    /// `add` or `remove`.
    operator: String,
    attributes: String,
    /// Options of `chattr`: `R` takes in all that is in a directory. `V` and `f` change nothing.
    #[arg(default)]
    flags: String,
    _version: Unsupported,
) -> Result<bool> {
    let (add, remove) = match operator.as_str() {
        "add" => (attributes.as_str(), ""),
        "remove" => ("", attributes.as_str()),
        _ => bail!("'operator' is add or remove"),
    };
    if !flags.chars().all(|flag| "RVf".contains(flag)) {
        bail!("'flags' may hold R, V and f");
    }
    for file in files {
        let path = paths::expand(job, &file)?;
        let below = if flags.contains('R') && path.is_dir() { fs::walk(&path, None)? } else { Vec::new() };
        let below = below.into_iter().filter(|entry| entry.status.is_file() || entry.status.is_dir());
        for path in below.map(|entry| entry.path).chain([path]) {
            fs::flags::change(job.permit(), &path, add, remove)?;
        }
    }
    Ok(true)
}
