//! The `group` states.

use std::collections::BTreeSet;

use brine_data::{Arguments, Map, Result, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::accounts::{self, Database, Group, GroupChange, NewGroup};
use brine_system::process::operand;

use super::describe;
use crate::families::cmd::CommaList;
use crate::families::user::{Given, concluded};
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Members {
    /// Users to add. Other members stay.
    addusers: Option<CommaList>,
    /// Users to take out.
    delusers: Option<CommaList>,
    /// All of the members. It cannot be used with `addusers` or `delusers`.
    members: Option<CommaList>,
}

/// Makes sure that a group exists, with the given id and members.
#[state]
fn present(
    job: &Reader,
    name: String,
    gid: Given<u32>,
    /// Takes a new group's id from the range for services.
    #[arg(default)]
    system: bool,
    #[arg(flatten)] members: Members,
    /// Another group may have the same `gid`.
    #[arg(default)]
    non_unique: bool,
    /// Minds only `/etc/group`, and uses `lgroupadd`.
    #[arg(default)]
    local: bool,
) -> Result<Plan> {
    operand("group name", &name)?;
    let database = Database::new(None, local);
    let found = database.group(job.host(), &name)?;
    let gid = gid.0.filter(|gid| found.as_ref().is_none_or(|group| group.gid != *gid));
    if let Some(gid) = gid.filter(|_| !non_unique)
        && let Some(holder) = accounts::group_with_id(job.host(), gid)?
    {
        bail!("the gid {gid} belongs to the group {}; non_unique lets {name} share it", holder.name);
    }
    let steps = members.steps(found.as_ref().map_or(&[], |group| &group.members))?;
    let plan = match found {
        Some(group) => {
            let new_id = gid.map(|gid| GroupChange::Id { gid, shared: non_unique });
            plan_update(database, group, new_id.into_iter().chain(steps).collect())
        }
        None => plan_creation(database, NewGroup { name: name.clone(), gid, shared_gid: non_unique, system }, steps),
    };
    let names = std::iter::once(name).chain(gid.map(|gid| gid.to_string()));
    Ok(names.map(Foreseen::Group).fold(plan, Plan::foreseeing))
}

fn plan_creation(database: Database, new: NewGroup, steps: Vec<GroupChange>) -> Plan {
    Plan::change(format!("Group {} would be created", new.name), Map::new(), move |job| {
        database.add_group(job.permit(), &new)?;
        let work = steps.iter().try_for_each(|step| database.change_group(job.permit(), &new.name, step));
        let changes = describe(database.existing_group(job.host(), &new.name)?);
        Ok(concluded(work, format!("Group {} was created", new.name), changes))
    })
}

fn plan_update(database: Database, group: Group, steps: Vec<GroupChange>) -> Plan {
    if steps.is_empty() {
        return Plan::unchanged(format!("Group {} is as wanted", group.name));
    }
    let summary = steps.iter().map(summarize).collect::<Vec<_>>().join(", ");
    Plan::change(format!("Group {} would be updated: {summary}", group.name), Map::new(), move |job| {
        let work = steps.iter().try_for_each(|step| database.change_group(job.permit(), &group.name, step));
        let now = database.existing_group(job.host(), &group.name)?;
        let changes = match work {
            Ok(()) => map! { "Final" => summary },
            Err(_) if now == group => Map::new(),
            Err(_) => describe(now),
        };
        Ok(concluded(work, format!("Group {} was updated", group.name), changes))
    })
}

fn summarize(step: &GroupChange) -> String {
    match step {
        GroupChange::Id { gid, .. } => format!("gid {gid}"),
        GroupChange::Add(user) => format!("with {user}"),
        GroupChange::Remove(user) => format!("without {user}"),
        GroupChange::Members(users) if users.is_empty() => "no members".to_owned(),
        GroupChange::Members(users) => format!("members {}", users.join(" ")),
    }
}

impl Members {
    fn steps(self, current: &[String]) -> Result<Vec<GroupChange>> {
        let added = self.addusers.unwrap_or_default().0;
        let removed = self.delusers.unwrap_or_default().0;
        if let Some(CommaList(members)) = self.members {
            if !added.is_empty() || !removed.is_empty() {
                bail!("members cannot be used together with addusers or delusers");
            }
            let is_met = BTreeSet::from_iter(&members) == BTreeSet::from_iter(current);
            return Ok(if is_met { Vec::new() } else { vec![GroupChange::Members(members)] });
        }
        if let Some(user) = added.iter().find(|user| removed.contains(user)) {
            bail!("{user} is in both addusers and delusers");
        }
        let additions = added.into_iter().filter(|user| !current.contains(user)).map(GroupChange::Add);
        let removals = current.iter().filter(|user| removed.contains(user)).cloned().map(GroupChange::Remove);
        // Removals come first, so that a user who does not exist cannot leave another one in the group.
        Ok(removals.chain(additions).collect())
    }
}

/// Removes a group.
#[state]
fn absent(
    job: &Reader,
    name: String,
    /// Minds only `/etc/group`, and uses `lgroupdel`.
    #[arg(default)]
    local: bool,
) -> Result<Plan> {
    let database = Database::new(None, local);
    if database.group(job.host(), &name)?.is_none() {
        return Ok(Plan::unchanged(format!("There is no group {name}")));
    }
    Ok(Plan::change(format!("Group {name} would be removed"), Map::new(), move |job| {
        database.remove_group(job.permit(), &name)?;
        Ok(Outcome::changed(format!("Group {name} was removed"), map! { &name => "" }))
    }))
}
