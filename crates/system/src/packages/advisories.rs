//! The advisories of dnf and yum, which zypper calls patches.

use std::collections::BTreeMap;

use brine_data::{Result, Value, bail};

use super::{Kind, Options, dnf, tool, zypper};

pub struct Advisory {
    pub is_installed: bool,
    /// zypper also lists those that concern no installed package.
    pub is_needed: bool,
    /// zypper's text, or dnf's list of packages.
    pub summary: Value,
}

/// By id.
pub fn list(kind: Kind, options: &Options) -> Result<BTreeMap<String, Advisory>> {
    match kind {
        Kind::Dnf => of_dnf(options),
        Kind::Zypper => of_zypper(options),
        Kind::Apt | Kind::Pacman => bail!("advisories need dnf, yum or zypper"),
    }
}

fn of_dnf(options: &Options) -> Result<BTreeMap<String, Advisory>> {
    let mut found = BTreeMap::<String, (bool, Vec<String>)>::new();
    for line in tool::lines(dnf::dnf(options).args(["--quiet", "updateinfo", "list", "all"]))? {
        let (is_installed, id, package) = match Vec::from_iter(line.split_whitespace())[..] {
            ["i", id, _, package] => (true, id, package),
            [id, _, package] => (false, id, package),
            _ => continue,
        };
        let (is_needed, packages) = found.entry(id.to_owned()).or_default();
        *is_needed |= !is_installed;
        packages.push(package.to_owned());
    }
    let advisory = |is_needed: bool, summary| Advisory { is_installed: !is_needed, is_needed, summary };
    Ok(found.into_iter().map(|(id, (is_needed, packages))| (id, advisory(is_needed, packages.into()))).collect())
}

fn of_zypper(options: &Options) -> Result<BTreeMap<String, Advisory>> {
    let rows = zypper::table(&zypper::zypper(options).args(["list-patches", "--all"]), ["Name", "Status", "Summary"])?;
    let advisory = |[id, status, summary]: [String; 3]| {
        let is_needed = !["applied", "not needed"].contains(&status.as_str());
        (id, Advisory { is_installed: status == "applied", is_needed, summary: summary.into() })
    };
    Ok(rows.into_iter().map(advisory).collect())
}
