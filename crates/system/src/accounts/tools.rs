//! Changing accounts with the system's own tools, which lock the files and keep them in step.

use brine_data::{Result, bail};

use super::Database;
use crate::Permit;
use crate::process::{Command, operand};

#[derive(Clone, Debug, Default)]
pub struct NewUser {
    pub name: String,
    pub uid: Option<u32>,
    /// A name or a number.
    pub group: Option<String>,
    /// Whether to make a group of the user's name. Without it the system's setting decides.
    pub own_group: Option<bool>,
    pub groups: Vec<String>,
    pub home: Option<String>,
    pub create_home: bool,
    pub shell: Option<String>,
    pub gecos: Option<String>,
    pub system: bool,
    pub shared_uid: bool,
    pub skip_login_records: bool,
}

/// What is `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UserChange {
    pub name: Option<String>,
    pub uid: Option<u32>,
    pub shared_uid: bool,
    pub group: Option<String>,
    pub groups: Option<Vec<String>>,
    /// `groups` are joined, and no other is left.
    pub keep_groups: bool,
    pub home: Option<String>,
    pub move_home: bool,
    pub shell: Option<String>,
    pub gecos: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct NewGroup {
    pub name: String,
    pub gid: Option<u32>,
    pub shared_gid: bool,
    pub system: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupChange {
    Id { gid: u32, shared: bool },
    Add(String),
    Remove(String),
    Members(Vec<String>),
}

impl Database {
    pub fn add_user(&self, permit: &Permit, user: &NewUser) -> Result<()> {
        let libuser = *self == Database::Local;
        let command = self
            .adding_or_removing("useradd")
            .option("-u", user.uid.map(|uid| uid.to_string()))
            .arg_if(user.shared_uid && user.uid.is_some() && !libuser, "-o")
            .option("-g", user.group.as_ref())
            .arg_if(user.group.is_none() && user.own_group == Some(true) && !libuser, "-U")
            .arg_if(user.own_group == Some(false), if libuser { "-n" } else { "-N" })
            .option("-d", user.home.as_ref())
            .arg_if(user.create_home && !libuser, "-m")
            .arg_if(!user.create_home, "-M")
            .option("-s", user.shell.as_ref())
            .option("-c", user.gecos.as_ref())
            .arg_if(user.system, "-r")
            .arg_if(user.skip_login_records && !libuser, "-l");
        if user.groups.is_empty() {
            return finish(permit, command, "user name", &user.name);
        }
        if !libuser {
            return finish(permit, command.arg("-G").arg(list("group name", &user.groups)?), "user name", &user.name);
        }
        finish(permit, command, "user name", &user.name)?;
        self.change_user(permit, &user.name, &UserChange { groups: Some(user.groups.clone()), ..UserChange::default() })
    }

    pub fn change_user(&self, permit: &Permit, name: &str, change: &UserChange) -> Result<()> {
        let command = self
            .tool("usermod")
            .option("-l", change.name.as_deref().map(|name| operand("user name", name)).transpose()?)
            .option("-u", change.uid.map(|uid| uid.to_string()))
            .arg_if(change.shared_uid && change.uid.is_some(), "-o")
            .option("-g", change.group.as_ref())
            .option("-G", change.groups.as_ref().map(|groups| list("group name", groups)).transpose()?)
            .arg_if(change.keep_groups && change.groups.is_some(), "-a")
            .option("-d", change.home.as_ref())
            .arg_if(change.move_home && change.home.is_some(), "-m")
            .option("-s", change.shell.as_ref())
            .option("-c", change.gecos.as_ref());
        finish(permit, command, "user name", name)
    }

    pub fn remove_user(&self, permit: &Permit, name: &str, with_home: bool, force: bool) -> Result<()> {
        let force = force && *self != Database::Local;
        let command = self.adding_or_removing("userdel").arg_if(with_home, "-r").arg_if(force, "-f");
        finish(permit, command, "user name", name)
    }

    pub fn add_group(&self, permit: &Permit, group: &NewGroup) -> Result<()> {
        let command = self
            .adding_or_removing("groupadd")
            .option("-g", group.gid.map(|gid| gid.to_string()))
            .arg_if(group.shared_gid && group.gid.is_some() && *self != Database::Local, "-o")
            .arg_if(group.system, "-r");
        finish(permit, command, "group name", &group.name)
    }

    pub fn change_group(&self, permit: &Permit, name: &str, change: &GroupChange) -> Result<()> {
        let gpasswd = || Command::new("gpasswd").option("--root", self.root());
        let command = match change {
            GroupChange::Id { gid, shared } => {
                self.tool("groupmod").arg_if(*shared, "-o").arg("-g").arg(gid.to_string())
            }
            GroupChange::Add(user) => gpasswd().args(["-a", operand("user name", user)?]),
            GroupChange::Remove(user) => gpasswd().args(["-d", operand("user name", user)?]),
            GroupChange::Members(users) => gpasswd().arg("-M").arg(list("user name", users)?),
        };
        finish(permit, command, "group name", name)
    }

    pub fn remove_group(&self, permit: &Permit, name: &str) -> Result<()> {
        finish(permit, self.adding_or_removing("groupdel"), "group name", name)
    }

    pub(super) fn tool(&self, program: &str) -> Command {
        Command::new(program).option("-R", self.root())
    }

    fn adding_or_removing(&self, program: &str) -> Command {
        if *self == Database::Local { Command::new(format!("l{program}")) } else { self.tool(program) }
    }
}

fn finish(permit: &Permit, command: Command, what: &str, name: &str) -> Result<()> {
    command.args(["--", operand(what, name)?]).run(permit)?.success().map(drop)
}

fn list(what: &str, names: &[String]) -> Result<String> {
    for name in names {
        if operand(what, name)?.contains(',') {
            bail!("{name:?} is not a valid {what}");
        }
    }
    Ok(names.join(","))
}
