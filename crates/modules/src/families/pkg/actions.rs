//! The functions that change packages.

use std::time::Duration;

use brine_data::{Map, Result, Value, bail, glob};
use brine_system::packages::{self, Fetching, Kind, Options, Removal};

use super::arguments::{Selection, Settings, Wanted};
use super::install::{Installation, Manner};
use super::{Transaction, database, kind, manager};
use crate::families::cmd::CommaList;
use crate::{Writer, function};

/// Fetches the package lists.
#[function(lenient, alias = "clean_metadata")]
fn refresh_db(
    job: &Writer,
    #[arg(flatten)] settings: Settings,
    /// apt: fails if any repository cannot be reached.
    #[arg(default)]
    failhard: bool,
    /// apt: seconds after which to give up.
    timeout: Option<Duration>,
    /// dnf: if false, only marks the lists as expired.
    #[arg(default = true)]
    check_update: bool,
    /// zypper: if false, fetches only the lists that have changed.
    #[arg(default = true)]
    force: bool,
    /// zypper: trusts the keys that sign the repositories.
    #[arg(default)]
    gpgautoimport: bool,
    /// zypper: only these repositories.
    repos: CommaList,
) -> Result<Value> {
    let fetching = Fetching {
        repositories: repos.0,
        only_if_outdated: !force,
        only_expire: !check_update,
        import_keys: gpgautoimport,
        timeout: timeout.filter(|limit| !limit.is_zero()),
    };
    let options = Options { every_repo_needed: failhard, fetching, ..settings.options(job)? };
    super::refresh(job, &options)
}

/// Installs packages, or upgrades them if they are installed. Returns the old and new version of each that changed.
#[function(lenient)]
fn install(
    job: &Writer,
    #[arg(flatten)] selection: Selection,
    /// Fetches the package lists first.
    #[arg(default)]
    refresh: bool,
    #[arg(flatten)] manner: Manner,
) -> Result<Map> {
    if manner.settings.has_advisories() && !selection.names_any() {
        return upgrade_all(job, refresh, manner.settings.options(job)?);
    }
    let mut installation = Installation::new(job, &selection, manner)?;
    installation.wanted = apart(installation.wanted);
    if refresh {
        super::refresh(job, &installation.options)?;
    }
    installation.install(job, &installation.wanted)?.into_changes()
}

/// Removes packages. A name may be a pattern.
#[function(lenient)]
fn remove(job: &Writer, #[arg(flatten)] selection: Selection, #[arg(flatten)] settings: Settings) -> Result<Map> {
    uninstall(job, Removal::Remove, &selection, settings)
}

/// Removes packages with their configuration files. A name may be a pattern.
#[function(lenient)]
fn purge(job: &Writer, #[arg(flatten)] selection: Selection, #[arg(flatten)] settings: Settings) -> Result<Map> {
    uninstall(job, Removal::Purge, &selection, settings)
}

/// Upgrades all packages, or those that are named.
#[function(lenient)]
fn upgrade(
    job: &Writer,
    /// Fetches the package lists first.
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)] selection: Selection,
    #[arg(flatten)] mut manner: Manner,
) -> Result<Value> {
    if selection.names_any() {
        return upgrade_named(job, refresh, &selection, manner).map(Value::from);
    }
    let only_rehearse = kind(job)? == Kind::Zypper && std::mem::take(&mut manner.settings.dryrun);
    let options = manner.settings.options(job)?;
    if !only_rehearse {
        return upgrade_all(job, refresh, options).map(Value::from);
    }
    if refresh {
        super::refresh(job, &options)?;
    }
    packages::rehearse_upgrade(&options).map(Value::from)
}

/// `pkg.upgrade`, but by default dnf leaves obsolete packages in place.
#[function(lenient)]
fn update(
    job: &Writer,
    #[arg(default = true)] refresh: bool,
    #[arg(flatten)] selection: Selection,
    #[arg(flatten)] mut manner: Manner,
) -> Result<Value> {
    manner.settings.obsoletes.get_or_insert(false);
    upgrade(job, refresh, selection, manner)
}

fn upgrade_all(job: &Writer, refresh: bool, options: Options) -> Result<Map> {
    if refresh {
        super::refresh(job, &options)?;
    }
    Transaction::of(job, &options, || manager(job)?.upgrade(job.permit(), &options))?.into_changes()
}

fn upgrade_named(job: &Writer, refresh: bool, selection: &Selection, manner: Manner) -> Result<Map> {
    let mut installation = Installation::new(job, selection, manner)?;
    installation.options.only_upgrade = true;
    if refresh {
        super::refresh(job, &installation.options)?;
    }
    let database = database(job)?;
    let mut named = apart(installation.wanted.clone());
    named.retain(|package| database.installed.contains_key(&package.name));
    installation.install(job, &named)?.into_changes()
}

/// apt: removes the packages that came as dependencies and that nothing needs any more.
#[function]
fn autoremove(
    job: &Writer,
    /// Only names them.
    #[arg(default)]
    list_only: bool,
    /// Removes their configuration files too.
    #[arg(default)]
    purge: bool,
) -> Result<Value> {
    if kind(job)? != Kind::Apt {
        bail!("pkg.autoremove needs apt");
    }
    if list_only {
        return Ok(packages::unneeded()?.into());
    }
    let removal = if purge { Removal::Purge } else { Removal::Remove };
    Transaction::of(job, &Options::default(), || packages::autoremove(job.permit(), removal))?
        .into_changes()
        .map(Value::from)
}

fn uninstall(job: &Writer, removal: Removal, selection: &Selection, settings: Settings) -> Result<Map> {
    let database = database(job)?;
    let mut unwanted = Vec::new();
    for Wanted { name: pattern, version } in apart(selection.wanted(job, None)?) {
        let known = database.installed.keys().chain(database.residual.keys());
        let matching = known.filter(|name| glob::matches(&pattern, name));
        unwanted.extend(matching.map(|name| Wanted { name: name.clone(), version: version.clone() }));
    }
    let targets = super::remove::present(job, removal, &unwanted)?;
    if targets.is_empty() {
        return Ok(Map::new());
    }
    super::remove::remove(job, removal, &targets, &settings.options(job)?)?.into_changes()
}

/// On a command line one name may stand for several, with commas between them.
fn apart(wanted: Vec<Wanted>) -> Vec<Wanted> {
    let split = |package: Wanted| -> Vec<Wanted> {
        let part = |name: &str| Wanted { name: name.trim().to_owned(), version: package.version.clone() };
        package.name.split(',').map(part).collect()
    };
    wanted.into_iter().flat_map(split).collect()
}
