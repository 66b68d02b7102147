//! The package groups of dnf and yum.

use std::collections::{BTreeMap, BTreeSet};

use brine_data::{Result, bail};

use super::dnf::dnf;
use super::{Options, tool};
use crate::process::operand;

pub const RANKS: [&str; 4] = ["mandatory", "optional", "default", "conditional"];

#[derive(Debug, Default)]
pub struct Group {
    pub name: String,
    pub id: Option<String>,
    pub description: String,
    /// Its members are groups.
    pub is_environment: bool,
    /// In the order of [`RANKS`].
    pub members: [BTreeSet<String>; 4],
}

impl Group {
    pub fn named(name: &str, options: &Options) -> Result<Group> {
        let info = dnf(options).args(["--quiet", "group", "info", operand("group name", name)?]);
        let group = Group::parse(&info.query()?.success()?);
        if group.name.is_empty() {
            bail!("there is no group '{name}'");
        }
        Ok(group)
    }

    /// With the packages of an environment's groups in place of those. Its optional groups bring optional packages.
    pub fn expanded(mut self, options: &Options) -> Result<Group> {
        let groups = if self.is_environment { std::mem::take(&mut self.members) } else { Default::default() };
        for (rank_of_group, names) in groups.iter().enumerate() {
            for name in names {
                for (rank, packages) in Group::named(name, options)?.members.into_iter().enumerate() {
                    self.members[if RANKS[rank_of_group] == "optional" { rank_of_group } else { rank }]
                        .extend(packages);
                }
            }
        }
        Ok(self)
    }

    /// dnf 4 and yum put members below their heading. dnf 5 puts the first beside it, and a colon before each.
    fn parse(printed: &str) -> Group {
        let (mut group, mut rank) = (Group::default(), None);
        for line in printed.lines() {
            let (key, value) = line.split_once(':').unwrap_or(("", line));
            let (key, value) = (key.trim().to_lowercase(), value.trim());
            if let Some((word, kind)) = key.split_once(' ').filter(|(_, kind)| matches!(*kind, "packages" | "groups")) {
                rank = RANKS.iter().position(|rank| *rank == word);
                group.is_environment |= kind == "groups";
            } else if !key.is_empty() {
                rank = None;
            }
            match (key.as_str(), rank) {
                ("group" | "environment group" | "name", _) if !group.name.is_empty() => break,
                ("group" | "environment group" | "name", _) => group.name = value.to_owned(),
                ("group-id" | "environment-id" | "id", _) => group.id = Some(value.to_owned()),
                ("description", _) => group.description = value.to_owned(),
                // yum marks whether each is installed.
                (_, Some(rank)) if !value.is_empty() => {
                    group.members[rank].insert(value.trim_start_matches(['+', '-', '=']).to_owned());
                }
                _ => {}
            }
        }
        group
    }
}

/// The groups that are `installed` and `available`, and the same for `environments`.
pub fn list() -> Result<BTreeMap<&'static str, Vec<String>>> {
    let titles = ["installed", "available", "installed environments", "available environments"];
    let (mut lists, mut section) = (BTreeMap::from(titles.map(|title| (title, Vec::new()))), None);
    for line in tool::lines(dnf(&Options::default()).args(["--quiet", "group", "list", "--hidden"]))? {
        let (title, name) = match Vec::from_iter(line.split_whitespace())[..] {
            [.., "Groups:"] => {
                let heading =
                    line.to_lowercase().replace(" environment groups:", " environments").replace(" groups:", "");
                section = titles.into_iter().find(|title| *title == heading);
                continue;
            }
            // dnf 5 prints a table.
            [id, .., "yes"] if section.is_none() => (Some("installed"), id),
            [id, .., "no"] if section.is_none() => (Some("available"), id),
            _ => (section.filter(|_| line.starts_with(' ')), line.trim()),
        };
        title.into_iter().for_each(|title| lists.entry(title).or_default().push(name.to_owned()));
    }
    Ok(lists)
}
