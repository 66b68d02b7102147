//! The states that install, upgrade and remove packages.

use std::collections::BTreeMap;

use brine_data::{Map, Result, Value, error};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::packages::{Move, Options, Removal, Target};

use super::arguments::{Selection, Settings, Version, Wanted, names};
use super::install::{Installation, Manner};
use super::{Transaction, change, database, holds, listed, manager, refresh_is_due, remove, version_of};
use crate::{Plan, Reader, Writer, state};

/// Installs packages that are missing, or that are not in the wanted version.
#[state(lenient)]
fn installed(
    job: &Reader,
    #[arg(flatten)] selection: Selection,
    /// Whether to fetch the package lists before installing. By default they are fetched once in a run.
    refresh: Option<bool>,
    /// Whether the packages are to be held. By default that is left as it is.
    hold: Option<bool>,
    #[arg(flatten)] manner: Manner,
) -> Result<Plan> {
    let installation = Installation::new(job, &selection, manner)?;
    Installing { installation, refresh, hold, upgrading: false }.plan(job)
}

/// Installs packages, and upgrades them when there is a newer version. A dry run does not fetch the package lists.
#[state(lenient)]
fn latest(
    job: &Reader,
    #[arg(flatten)] selection: Selection,
    /// Whether to fetch the package lists first. By default they are fetched once in a run.
    refresh: Option<bool>,
    #[arg(flatten)] manner: Manner,
) -> Result<Plan> {
    let mut installation = Installation::new(job, &selection, manner)?;
    for package in &mut installation.wanted {
        if let Version::Of(_) = package.version {
            return Err(error!("pkg.latest takes no 'sources'").with_hint("use pkg.installed"));
        }
        package.version = Version::Latest;
    }
    Installing { installation, refresh, hold: None, upgrading: true }.plan(job)
}

/// Upgrades all installed packages, or those in `pkgs`. A dry run does not fetch the package lists.
#[state(lenient)]
fn uptodate(
    job: &Reader,
    _name: String,
    /// Fetches the package lists first.
    #[arg(default)]
    refresh: bool,
    pkgs: Option<Vec<String>>,
    #[arg(flatten)] settings: Settings,
) -> Result<Plan> {
    const CURRENT: &str = "The packages are up to date";
    let options = settings.options(job)?;
    let waiting = upgrades(job, pkgs.as_deref(), &options)?;
    let apply = move |job: &Writer| {
        if refresh {
            super::refresh(job, &options)?;
        }
        let waiting = upgrades(job, pkgs.as_deref(), &options)?;
        if waiting.is_empty() {
            return Ok(Outcome::unchanged(CURRENT));
        }
        let targets = Vec::from_iter(waiting.into_keys().map(|name| Target::Named { name, version: None }));
        let transaction = Transaction::of(job, &options, || match pkgs {
            None => manager(job)?.upgrade(job.permit(), &options),
            Some(_) => manager(job)?.install(
                job.permit(),
                Move::Install,
                &targets,
                &Options { only_upgrade: true, ..options.clone() },
            ),
        })?;
        Ok(transaction.into_outcome("The packages were upgraded".to_owned()))
    };
    if waiting.is_empty() {
        return Ok(if refresh { Plan::provisional(CURRENT, apply) } else { Plan::unchanged(CURRENT) });
    }
    let installed = &database(job)?.installed;
    let changes = waiting.iter().map(|(name, new)| (name, change(version_of(installed, name), new))).collect();
    let comment = format!("Would upgrade {}", listed(waiting.keys()));
    Ok(Plan::change(comment, changes, apply).foreseeing(Foreseen::Anything))
}

/// Removes packages, or with `version` only those versions of them.
#[state(lenient)]
fn removed(job: &Reader, #[arg(flatten)] selection: Selection, #[arg(flatten)] settings: Settings) -> Result<Plan> {
    uninstalling(job, Removal::Remove, selection.wanted(job, None)?, settings.options(job)?)
}

/// Removes packages with their configuration files.
#[state(lenient)]
fn purged(job: &Reader, #[arg(flatten)] selection: Selection, #[arg(flatten)] settings: Settings) -> Result<Plan> {
    uninstalling(job, Removal::Purge, selection.wanted(job, None)?, settings.options(job)?)
}

struct Installing {
    installation: Installation,
    refresh: Option<bool>,
    hold: Option<bool>,
    /// The state is `latest`, whose dry run shows old versions too.
    upgrading: bool,
}

impl Installing {
    fn plan(self, job: &Reader) -> Result<Plan> {
        let due = self.due(job)?;
        let mut changes = Map::new();
        let mut comments = Vec::new();
        if let Some(held) = self.hold {
            let names = holds::differing(job, &names(&self.installation.wanted), held)?;
            changes = holds::changes(job, &names, held)?;
            let verb = if held { "hold" } else { "unhold" };
            comments.extend((!names.is_empty()).then(|| format!("Would {verb} {}", listed(&names))));
        }
        if due.is_empty() && changes.is_empty() {
            let comment = self.nothing_to_do();
            let may_change = refresh_is_due(job, self.refresh) && self.installation.depends_on_lists(job)?;
            return Ok(match may_change {
                true => Plan::provisional(comment, move |job| self.apply(job)),
                false => Plan::unchanged(comment),
            });
        }
        if !due.is_empty() {
            comments.insert(0, format!("Would install {}", listed(names(&due))));
        }
        let (mut versions, database) = (self.installation.versions(job, &due)?, database(job)?);
        for Wanted { name, .. } in &due {
            let old = if self.upgrading { version_of(&database.installed, name) } else { String::new() };
            changes.insert(name, change(old, versions.remove(name).unwrap_or_else(|| "installed".to_owned())));
        }
        Ok(Plan::change(comments.join("\n"), changes, move |job| self.apply(job)).foreseeing(Foreseen::Anything))
    }

    fn apply(&self, job: &Writer) -> Result<Outcome> {
        let installation = &self.installation;
        let needs_lists = !self.due(job)?.is_empty() || installation.depends_on_lists(job)?;
        if needs_lists && refresh_is_due(job, self.refresh) {
            super::refresh(job, &installation.options)?;
        }
        let due = self.due(job)?;
        let mut transaction = Transaction { changes: Map::new(), failure: None };
        let mut comment = self.nothing_to_do();
        if !due.is_empty() {
            transaction = self.install(job, &due)?;
            comment = format!("Installed {}", listed(names(&due)));
        }
        if let (Some(held), None) = (self.hold, &transaction.failure) {
            match holds::set(job, &names(&installation.wanted), held) {
                Ok(changes) => add_holds(&mut transaction.changes, changes),
                Err(failure) => transaction.failure = Some(failure),
            }
        }
        Ok(transaction.into_outcome(comment))
    }

    fn install(&self, job: &Writer, due: &[Wanted]) -> Result<Transaction> {
        let installation = &self.installation;
        let mut transaction = installation.install(job, due)?;
        if transaction.failure.is_none() && !installation.options.download_only {
            let lacking = names(&installation.lacking(job)?);
            let failure = error!("the package manager ran, but did not install {} as wanted", listed(&lacking));
            transaction.failure = (!lacking.is_empty()).then_some(failure);
            for package in due {
                if installation.is_altered(job, package)? {
                    let altered = error!("files of {} are still altered after installing it", package.name);
                    transaction.failure.get_or_insert(altered.with_hint("'ignore_types: [config]' passes over some"));
                }
            }
        }
        Ok(transaction)
    }

    fn due(&self, job: &Reader) -> Result<Vec<Wanted>> {
        if self.installation.reinstall {
            return Ok(self.installation.wanted.clone());
        }
        let mut due = self.installation.lacking(job)?;
        for package in &self.installation.wanted {
            if due.iter().all(|lacking| lacking.name != package.name) && self.installation.is_altered(job, package)? {
                let version = if let Version::Latest = package.version { &Version::Any } else { &package.version };
                due.push(Wanted { name: package.name.clone(), version: version.clone() });
            }
        }
        Ok(due)
    }

    fn nothing_to_do(&self) -> String {
        match names(&self.installation.wanted).as_slice() {
            [] => "No packages were named".to_owned(),
            names if self.upgrading => format!("Already up to date: {}", listed(names)),
            names => format!("Already installed: {}", listed(names)),
        }
    }
}

/// Salt shows a new hold on a line below the new version.
fn add_holds(changes: &mut Map, holds: Map) {
    for (name, hold) in holds {
        let Some(Value::Map(versions)) = changes.get_mut(&name) else {
            changes.insert(name, hold);
            continue;
        };
        for (key, version) in versions.iter_mut() {
            let lines = [Some(&*version), key.as_str().and_then(|key| hold.get(key))].into_iter().flatten();
            *version =
                Vec::from_iter(lines.filter_map(Value::as_str).filter(|line| !line.is_empty())).join("\n").into();
        }
    }
}

fn upgrades(job: &Reader, only: Option<&[String]>, options: &Options) -> Result<BTreeMap<String, String>> {
    let mut waiting = manager(job)?.upgrades(options)?;
    waiting.retain(|name, _| only.is_none_or(|only| only.contains(name)));
    Ok(waiting)
}

fn uninstalling(job: &Reader, removal: Removal, unwanted: Vec<Wanted>, options: Options) -> Result<Plan> {
    let targets = remove::present(job, removal, &unwanted)?;
    if targets.is_empty() {
        return Ok(Plan::unchanged("None of the packages is installed"));
    }
    let done = if removal == Removal::Purge { "purged" } else { "removed" };
    let names = remove::names(&targets);
    let changes = names.iter().map(|name| (name, change("", done))).collect();
    Ok(Plan::change(format!("Would be {done}: {}", listed(&names)), changes, move |job| {
        let mut transaction = remove::remove(job, removal, &targets, &options)?;
        let left = remove::names(&remove::present(job, removal, &unwanted)?);
        if transaction.failure.is_none() && !left.is_empty() {
            transaction.failure = Some(error!("the package manager ran, but left {}", listed(left)));
        }
        Ok(transaction.into_outcome(format!("Now {done}: {}", listed(names))))
    }))
}
