//! `pkg`: the host's packages, whichever manager it has.

mod actions;
mod arguments;
mod downloads;
mod groups;
mod holds;
mod install;
mod patches;
mod queries;
mod remove;
mod states;
mod verify;

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use brine_data::{Error, Map, Result, Value, error, map};
use brine_state::Outcome;
use brine_system::packages::{self, Database, Kind, Manager, Offer, Options, Versions};

use super::order::in_order;
use crate::{Module, Reader, Writer};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "pkg",
    functions: &[
        queries::VERSION,
        queries::VERSION_CMP,
        queries::NORMALIZE_NAME,
        queries::LIST_PKGS,
        queries::LATEST_VERSION,
        queries::UPGRADE_AVAILABLE,
        in_order!(queries::LIST_UPGRADES, "refresh dist_upgrade"),
        queries::LIST_REPO_PKGS,
        queries::INFO_INSTALLED,
        queries::FILE_LIST,
        queries::FILE_DICT,
        queries::OWNER,
        queries::SHOW,
        verify::VERIFY,
        downloads::LIST_DOWNLOADED,
        patches::LIST_PATCHES,
        patches::LIST_INSTALLED_PATCHES,
        groups::GROUP_LIST,
        groups::GROUP_INFO,
        groups::GROUP_DIFF,
        groups::GROUP_INSTALL,
        in_order!(actions::REFRESH_DB, "cache_valid_time failhard"),
        in_order!(
            actions::INSTALL,
            "name refresh fromrepo skip_verify debconf pkgs sources reinstall downloadonly ignore_epoch normalize",
            on_host = order_of_install
        ),
        in_order!(actions::REMOVE, "name pkgs"),
        in_order!(actions::PURGE, "name pkgs"),
        in_order!(actions::UPGRADE, "refresh dist_upgrade", on_host = order_of_upgrade),
        in_order!(actions::UPDATE, "name pkgs refresh skip_verify normalize minimal obsoletes"),
        actions::AUTOREMOVE,
        in_order!(holds::HOLD, "name pkgs sources"),
        in_order!(holds::UNHOLD, "name pkgs sources"),
        holds::LIST_HOLDS,
        holds::GET_SELECTIONS,
        holds::SET_SELECTIONS,
    ],
    states: &[
        states::INSTALLED,
        states::LATEST,
        states::UPTODATE,
        states::REMOVED,
        states::PURGED,
        downloads::DOWNLOADED,
        patches::PATCH_INSTALLED,
        patches::PATCH_DOWNLOADED,
        groups::GROUP_INSTALLED,
        holds::HELD,
        holds::UNHELD,
    ],
}];

/// Salt has a module for each manager, and each has an order of its own.
fn order_of_install(job: &Reader) -> Result<Option<&'static str>> {
    Ok(match kind(job)? {
        Kind::Apt => None,
        Kind::Dnf => Some(
            "name refresh skip_verify pkgs sources downloadonly reinstall normalize update_holds saltenv ignore_epoch",
        ),
        Kind::Zypper => Some(
            "name refresh fromrepo pkgs sources downloadonly skip_verify version ignore_repo_failure no_recommends root",
        ),
        Kind::Pacman => Some("name refresh sysupgrade pkgs sources"),
    })
}

fn order_of_upgrade(job: &Reader) -> Result<Option<&'static str>> {
    Ok(match kind(job)? {
        Kind::Apt => None,
        Kind::Dnf => Some("name pkgs refresh skip_verify normalize minimal obsoletes diff_attr"),
        Kind::Zypper => Some(
            "name pkgs refresh dryrun dist_upgrade fromrepo novendorchange skip_verify no_recommends root diff_attr",
        ),
        Kind::Pacman => Some("refresh root"),
    })
}

pub(crate) fn kind(job: &Reader) -> Result<Kind> {
    Kind::of(&job.grain::<Option<String>>("os_family")?.unwrap_or_default())
}

fn manager(job: &Reader) -> Result<&'static dyn Manager> {
    kind(job).map(Kind::manager)
}

fn database(job: &Reader) -> Result<Arc<Database>> {
    manager(job)?.database(job.host())
}

/// Whether this job has fetched the package lists since a repository last changed.
#[derive(Default)]
struct ListsFetched(AtomicBool);

/// A state that does not say whether to fetch the package lists has them fetched once in a run.
fn refresh_is_due(job: &Reader, asked: Option<bool>) -> bool {
    asked.unwrap_or_else(|| !job.host().note::<ListsFetched>().0.load(Relaxed))
}

pub(crate) fn refresh(job: &Writer, options: &Options) -> Result<Value> {
    let report = manager(job)?.refresh(job.permit(), options)?;
    job.host().note::<ListsFetched>().0.store(true, Relaxed);
    Ok(report)
}

/// Has the next state that needs the package lists fetch them, because a repository has changed.
pub(crate) fn outdate_lists(job: &Reader) {
    job.host().note::<ListsFetched>().0.store(false, Relaxed);
}

/// What a package manager did. One that fails has often changed something first.
struct Transaction {
    changes: Map,
    failure: Option<Error>,
}

impl Transaction {
    fn of(job: &Writer, options: &Options, work: impl FnOnce() -> Result<()>) -> Result<Transaction> {
        if !options.reported_attributes.is_empty() && kind(job)?.has_rpm() {
            let before = packages::attributes(&options.reported_attributes)?;
            let failure = work().err();
            let after = packages::attributes(&options.reported_attributes)?;
            let shown = |details: Option<&Vec<Map>>| details.cloned().map_or("".into(), Value::from);
            let changed = before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
            let changes = changed.map(|name| (name, change(shown(before.get(name)), shown(after.get(name))))).collect();
            return Ok(Transaction { changes, failure });
        }
        let before = database(job)?;
        let failure = work().err();
        Ok(Transaction { changes: differences(&before.installed, &database(job)?.installed), failure })
    }

    fn into_changes(self) -> Result<Map> {
        match self.failure {
            None => Ok(self.changes),
            Some(failure) if self.changes.is_empty() => Err(failure),
            Some(failure) => Err(error!("{failure}\nChanged before that: {}", Value::from(self.changes))),
        }
    }

    fn into_outcome(self, success: String) -> Outcome {
        match self.failure {
            None => Outcome::changed(success, self.changes),
            Some(failure) => Outcome::failed(failure).with_changes(self.changes),
        }
    }
}

fn differences(before: &Versions, after: &Versions) -> Map {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let changed = names.into_iter().filter(|name| before.get(*name) != after.get(*name));
    changed.map(|name| (name, change(version_of(before, name), version_of(after, name)))).collect()
}

fn change(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}

/// Empty for a package that is not there, and with commas for one that is there several times.
fn version_of(packages: &Versions, name: &str) -> String {
    packages.get(name).map(|versions| versions.join(",")).unwrap_or_default()
}

/// A repository that `fromrepo` names may be unknown only because the package lists have not been fetched yet.
fn offers(job: &Reader, names: &[String], options: &Options) -> Result<BTreeMap<String, Offer>> {
    match manager(job)?.offers(names, options) {
        Err(_) if !options.from_repos.is_empty() && refresh_is_due(job, None) => Ok(BTreeMap::new()),
        offers => offers,
    }
}

/// For each of `names` that the repositories have in a newer version than the host, that version.
fn newer_offers(job: &Reader, names: &[String], options: &Options) -> Result<BTreeMap<String, String>> {
    let (scheme, database) = (kind(job)?.scheme(), database(job)?);
    let mut newer = BTreeMap::new();
    for (name, offer) in offers(job, names, options)? {
        let Some(candidate) = offer.candidate else { continue };
        let mut present = database.installed.get(&name).into_iter().flatten();
        if present.all(|version| scheme.compare(version, &candidate) == Ordering::Less) {
            newer.insert(name, candidate);
        }
    }
    Ok(newer)
}

fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}
