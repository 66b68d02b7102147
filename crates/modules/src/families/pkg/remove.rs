//! Finding which of the unwanted packages are there, and removing those.

use brine_data::{Result, map};
use brine_system::packages::{Kind, Options, Removal, Target};

use super::arguments::{Version, Wanted};
use super::{Transaction, database, differences, kind, manager};
use crate::{Reader, Writer};

pub(super) fn present(job: &Reader, removal: Removal, unwanted: &[Wanted]) -> Result<Vec<Target>> {
    let (scheme, database) = (kind(job)?.scheme(), database(job)?);
    let mut targets = Vec::new();
    for Wanted { name, version } in unwanted {
        let residual = database.residual.get(name).filter(|_| removal == Removal::Purge);
        let Some(versions) = database.installed.get(name).or(residual) else { continue };
        let target = |version: Option<&String>| Target::Named { name: name.clone(), version: version.cloned() };
        match version {
            Version::Matching(requirement) => {
                let matching = versions.iter().filter(|version| requirement.accepts(scheme, version));
                targets.extend(matching.map(Some).map(target));
            }
            _ => targets.push(target(None)),
        }
    }
    Ok(targets)
}

pub(super) fn remove(job: &Writer, removal: Removal, targets: &[Target], options: &Options) -> Result<Transaction> {
    let (manager, before) = (manager(job)?, database(job)?);
    let mut transaction = Transaction::of(job, options, || manager.remove(job.permit(), removal, targets, options))?;
    if removal == Removal::Purge && manager.kind() == Kind::Apt {
        let residue = differences(&before.residual, &database(job)?.residual);
        if !residue.is_empty() || !transaction.changes.is_empty() {
            transaction.changes = map! { "removed" => residue, "installed" => transaction.changes };
        }
    }
    Ok(transaction)
}

pub(super) fn names(targets: &[Target]) -> Vec<String> {
    let name = |target: &Target| match target {
        Target::Named { name, .. } => name.clone(),
        Target::File(file) => file.display().to_string(),
    };
    targets.iter().map(name).collect()
}
