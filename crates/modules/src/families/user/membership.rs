//! Which groups `user.present` wants a user in.

use std::collections::BTreeSet;

use brine_data::{Arguments, Result, bail};
use brine_system::Foreseen;
use brine_system::accounts::{self, Group, User};

use crate::Reader;
use crate::families::cmd::CommaList;

#[derive(Arguments)]
pub(super) struct Membership {
    /// Further groups, which must exist. An empty list takes the user out of all; without it they stay as they are.
    groups: Option<CommaList>,
    /// Further groups, of which those that do not exist are passed over.
    optional_groups: CommaList,
    /// Takes the user out of the groups that are not listed.
    #[arg(default = true)]
    remove_groups: bool,
}

pub(super) struct WantedGroups {
    /// The id is `None` for a group that an earlier state of a dry run would make.
    groups: Vec<(String, Option<u32>)>,
    pub exclusive: bool,
}

impl Membership {
    pub fn resolve(&self, job: &Reader) -> Result<WantedGroups> {
        let mut groups = Vec::new();
        for name in self.groups.iter().flat_map(|listed| &listed.0) {
            groups.push((name.clone(), required_group(job, name)?));
        }
        // A command might make any group, but that is no reason to expect this one.
        let is_unsure = job.host().foresees(&Foreseen::Anything);
        for name in &self.optional_groups.0 {
            let found = find_group(job, name)?;
            if found.is_some() || (!is_unsure && job.host().foresees(&Foreseen::Group(name.clone()))) {
                groups.push((name.clone(), found.map(|group| group.gid)));
            }
        }
        let exclusive = self.remove_groups && (self.groups.is_some() || !groups.is_empty());
        Ok(WantedGroups { groups, exclusive })
    }
}

impl WantedGroups {
    pub fn names(&self) -> Vec<String> {
        self.groups.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The groups to give `usermod`, or `None` if the user is in the right ones. Neither the primary group, old or
    /// new, nor one of the user's own name counts as unwanted.
    pub fn change(&self, job: &Reader, user: &User, primary: u32) -> Result<Option<Vec<String>>> {
        let further: Vec<_> = self.groups.iter().filter(|(_, gid)| *gid != Some(primary)).collect();
        let mut joined: BTreeSet<u32> = accounts::group_ids(user)?.into_iter().collect();
        joined.retain(|gid| ![primary, user.gid].contains(gid));
        let lacks_one = further.iter().any(|(_, gid)| gid.is_none_or(|gid| !joined.contains(&gid)));
        let namesake = accounts::group_named(job.host(), &user.name)?.map(|group| group.gid);
        let is_wanted = |gid: u32| Some(gid) == namesake || further.iter().any(|(_, wanted)| *wanted == Some(gid));
        let has_too_many = self.exclusive && !joined.into_iter().all(is_wanted);
        Ok((lacks_one || has_too_many).then(|| further.into_iter().map(|(name, _)| name.clone()).collect()))
    }
}

/// The id of a group given by name or number, or `None` if an earlier state of a dry run would make it.
pub(super) fn required_group(job: &Reader, name: &str) -> Result<Option<u32>> {
    match find_group(job, name)? {
        None if !job.host().foresees(&Foreseen::Group(name.to_owned())) => bail!("the group '{name}' does not exist"),
        found => Ok(found.map(|group| group.gid)),
    }
}

fn find_group(job: &Reader, name: &str) -> Result<Option<Group>> {
    match name.parse() {
        Ok(gid) => accounts::group_with_id(job.host(), gid),
        Err(_) => accounts::group_named(job.host(), name),
    }
}
