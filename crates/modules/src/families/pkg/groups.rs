//! The package groups of dnf and yum.

use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_system::Foreseen;
use brine_system::packages::groups::{self, Group, RANKS};
use brine_system::packages::{Kind, Move, Options, Target};

use super::arguments::Settings;
use super::{Transaction, database, kind, listed, manager, offers};
use crate::families::cmd::{CommaList, cannot_look};
use crate::{Plan, Reader, Writer, function, state};

#[derive(Arguments)]
struct Choice {
    /// Default packages of the group to leave out.
    skip: CommaList,
    /// Further packages, such as optional ones of the group.
    include: CommaList,
}

fn group(job: &Reader, name: &str, options: &Options) -> Result<Group> {
    require_dnf(job)?;
    Group::named(name, options)
}

fn require_dnf(job: &Reader) -> Result<()> {
    if kind(job)? != Kind::Dnf {
        bail!("package groups need dnf or yum");
    }
    Ok(())
}

/// dnf: the groups and environments that are installed and available.
#[function]
fn group_list(job: &Reader) -> Result<Map> {
    require_dnf(job)?;
    let mut lists: Map = groups::list()?.into_iter().collect();
    lists.insert("available languages", Map::new());
    Ok(lists)
}

/// dnf: a group's description, and its `mandatory`, `optional`, `default` and `conditional` members.
#[function(lenient)]
fn group_info(
    job: &Reader,
    name: String,
    /// Gives an environment's packages in place of its groups.
    #[arg(default)]
    expand: bool,
    /// Groups of the environment to leave out.
    ignore_groups: CommaList,
    #[arg(flatten)] settings: Settings,
) -> Result<Map> {
    let options = settings.options(job)?;
    let mut group = group(job, &name, &options)?;
    if expand && group.is_environment {
        group.members.iter_mut().for_each(|names| names.retain(|name| !ignore_groups.0.contains(name)));
        group = group.expanded(&options)?;
    }
    let kind = if group.is_environment { "environment group" } else { "package group" };
    let mut info = map! { "type" => kind, "group" => group.name, "id" => group.id, "description" => group.description };
    info.extend(RANKS.into_iter().zip(group.members.map(Value::from_iter)));
    Ok(info)
}

/// dnf: which of a group's packages are `installed` and `not installed`.
#[function(lenient)]
fn group_diff(job: &Reader, name: String, #[arg(flatten)] settings: Settings) -> Result<Map> {
    let (options, database) = (settings.options(job)?, database(job)?);
    let members = group(job, &name, &options)?.expanded(&options)?.members.map(|names| {
        let (present, absent): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| database.installed.contains_key(name));
        map! { "installed" => present, "not installed" => absent }
    });
    Ok(RANKS.into_iter().zip(members).collect())
}

/// dnf: installs the mandatory and default packages of groups.
#[function(lenient, alias = "groupinstall")]
fn group_install(
    job: &Writer,
    name: CommaList,
    #[arg(flatten)] choice: Choice,
    #[arg(flatten)] settings: Settings,
) -> Result<Map> {
    let options = settings.options(job)?;
    install(job, choice.lacking(job, &name.0, &options)?, &options)?.into_changes()
}

/// dnf: installs the mandatory and default packages of a group. Those that no repository has are passed over.
#[state(lenient)]
fn group_installed(
    job: &Reader,
    name: String,
    #[arg(flatten)] choice: Choice,
    #[arg(flatten)] settings: Settings,
) -> Result<Plan> {
    let options = settings.options(job)?;
    let lacking = match choice.lacking(job, std::slice::from_ref(&name), &options) {
        Ok(lacking) if lacking.is_empty() => {
            return Ok(Plan::unchanged(format!("Group '{name}' is already installed")));
        }
        Ok(lacking) => lacking,
        Err(cause) => return cannot_look(job, None, cause),
    };
    let plan = Plan::change(format!("Would install {}", listed(&lacking)), Map::new(), move |job| {
        Ok(install(job, lacking, &options)?.into_outcome(format!("Group '{name}' was installed")))
    });
    Ok(plan.foreseeing(Foreseen::Anything))
}

impl Choice {
    fn lacking(&self, job: &Reader, groups: &[String], options: &Options) -> Result<Vec<String>> {
        let (database, mut wanted) = (database(job)?, Vec::new());
        for name in groups {
            let [mandatory, _, default, _] = group(job, name, options)?.expanded(options)?.members;
            if let Some(package) = self.skip.0.iter().find(|package| mandatory.contains(*package)) {
                bail!("{package} is mandatory in the group '{name}', and cannot be skipped");
            }
            wanted.extend(mandatory.into_iter().chain(default).filter(|package| !self.skip.0.contains(package)));
        }
        wanted.retain(|package| !database.installed.contains_key(package));
        // A group names the packages of all architectures.
        let mut lacking = Vec::from_iter(offers(job, &wanted, options)?.into_keys());
        lacking.extend(self.include.0.iter().filter(|package| !database.installed.contains_key(*package)).cloned());
        Ok(lacking)
    }
}

fn install(job: &Writer, names: Vec<String>, options: &Options) -> Result<Transaction> {
    let targets = Vec::from_iter(names.into_iter().map(|name| Target::Named { name, version: None }));
    Transaction::of(job, options, || match targets.is_empty() {
        true => Ok(()),
        false => manager(job)?.install(job.permit(), Move::Install, &targets, options),
    })
}
