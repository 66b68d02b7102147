//! The states of `acl`.

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, FromValue, Map, Result, Value, map};
use brine_state::Outcome;

use super::tools::{self, Class};
use crate::families::file::paths;
use crate::families::file::wanted::Wanted;
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Subject {
    /// A file or directory.
    name: String,
    /// `user`, `group`, `mask` or `other`, perhaps after `default:`.
    acl_type: String,
}

#[derive(Arguments)]
struct Grant {
    /// Letters of `rwx`. `X` lets only directories and executable files be executed.
    #[arg(default)]
    perms: String,
    #[arg(default)]
    recurse: bool,
    /// When a change is due, remove all other entries.
    #[arg(default)]
    force: bool,
}

/// Keeps an entry in the access control list of a file or directory.
#[state]
fn present(
    job: &Reader,
    #[arg(flatten)] subject: Subject,
    /// The user or group. By default the file's own.
    #[arg(default)]
    acl_name: String,
    #[arg(flatten)] grant: Grant,
) -> Result<Plan> {
    subject.plan_grant(job, &[acl_name], grant)
}

/// `acl.present` for several users or groups.
#[state]
fn list_present(
    job: &Reader,
    #[arg(flatten)] subject: Subject,
    acl_names: OneOrMany<String>,
    #[arg(flatten)] grant: Grant,
) -> Result<Plan> {
    subject.plan_grant(job, &acl_names.0, grant)
}

/// Removes an entry from the access control list of a file or directory.
#[state]
fn absent(
    job: &Reader,
    #[arg(flatten)] subject: Subject,
    #[arg(default)] acl_name: String,
    _perms: NoEffect,
    #[arg(default)] recurse: bool,
) -> Result<Plan> {
    subject.plan_removal(job, &[acl_name], recurse)
}

/// `acl.absent` for several users or groups.
#[state]
fn list_absent(
    job: &Reader,
    #[arg(flatten)] subject: Subject,
    acl_names: OneOrMany<String>,
    #[arg(default)] recurse: bool,
) -> Result<Plan> {
    subject.plan_removal(job, &acl_names.0, recurse)
}

impl Subject {
    fn plan_grant(self, job: &Reader, names: &[String], grant: Grant) -> Result<Plan> {
        let (path, class) = (paths::absolute(job, &self.name)?, self.class()?);
        if !path.exists() {
            return paths::awaiting(job, &path);
        }
        let entries =
            names.iter().map(|name| class.entry(name, Some(&grant.perms))).collect::<Result<Vec<_>>>()?.join(",");
        let mut all_exist = true;
        for name in names {
            let account = account(job, class, name)?;
            account.check_accounts(job)?;
            all_exist &= account.attributes().is_ok();
        }
        if names.is_empty() || all_exist && !tools::would_change(&["--modify", &entries], &path, grant.recurse)? {
            return Ok(self.settled());
        }
        let mut changes = map! { "new" => self.describe(names, &grant.perms) };
        let listings = tools::read(std::slice::from_ref(&path), false)?;
        let old =
            listings.iter().flat_map(|file| &file.entries).find(|old| old.class == class && names.contains(&old.name));
        changes.extend(old.map(|old| ("old", self.describe(names, &old.permissions))));
        Ok(Plan::change(format!("{} would get the entry {entries}", self.name), changes.clone(), move |job| {
            let options: Vec<&str> =
                grant.force.then_some("--remove-all").into_iter().chain(["--modify", &entries]).collect();
            tools::setfacl(&options, &path, grant.recurse)?.run(job.permit())?.success()?;
            Ok(Outcome::changed(format!("{} has the entry {entries}", self.name), changes))
        }))
    }

    fn plan_removal(self, job: &Reader, names: &[String], recurse: bool) -> Result<Plan> {
        let (path, class) = (paths::absolute(job, &self.name)?, self.class()?);
        if !path.exists() {
            return paths::awaiting(job, &path);
        }
        let mut entries = Vec::new();
        for name in names {
            // No entry can name an account that does not exist.
            if account(job, class, name)?.attributes().is_ok() {
                entries.push(class.entry(name, None)?);
            }
        }
        let entries = entries.join(",");
        if entries.is_empty() || !tools::would_change(&["--remove", &entries], &path, recurse)? {
            return Ok(self.settled());
        }
        let changes = map! { "old" => map! { "acl_name" => names.join(", "), "acl_type" => &self.acl_type } };
        Ok(Plan::change(format!("{} would lose the entry {entries}", self.name), changes.clone(), move |job| {
            tools::setfacl(&["--remove", &entries], &path, recurse)?.run(job.permit())?.success()?;
            Ok(Outcome::changed(format!("{} no longer has the entry {entries}", self.name), changes))
        }))
    }

    fn class(&self) -> Result<Class> {
        Class::from_value(Value::from(&self.acl_type)).map_err(|error| error.within("acl_type"))
    }

    fn describe(&self, names: &[String], permissions: &str) -> Map {
        map! { "acl_name" => names.join(", "), "acl_type" => &self.acl_type, "perms" => permissions }
    }

    fn settled(&self) -> Plan {
        Plan::unchanged(format!("The access control list of {} is in the correct state", self.name))
    }
}

fn account(job: &Reader, class: Class, name: &str) -> Result<Wanted> {
    let named = |tag: &str| (class.tag == tag).then(|| name.into());
    Wanted::new(job, named("user"), named("group"), None)
}
