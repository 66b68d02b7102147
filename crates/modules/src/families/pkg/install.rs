//! Finding which of the wanted packages are lacking, and installing those.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use brine_data::args::NoEffect;
use brine_data::{Args, Arguments, Result, Value, bail, error};
use brine_system::packages::version::Requirement;
use brine_system::packages::{Kind, Move, Offer, Options, Target};

use super::arguments::{Selection, Settings, Version, Wanted, names};
use super::verify::Verification;
use super::{Transaction, change, database, kind, listed, manager, newer_offers, offers, version_of};
use crate::{Reader, Writer, sources};

#[derive(Arguments)]
pub(super) struct Manner {
    /// Package files, each a mapping from the package's name to a `salt://`, HTTP(S) or local path.
    sources: Option<Value>,
    /// Installs packages again that are installed already.
    #[arg(default)]
    reinstall: bool,
    /// Is content with a newer version than the exact one given.
    #[arg(default)]
    allow_updates: bool,
    /// Lifts holds for as long as it takes. With apt that is always done.
    #[arg(default)]
    update_holds: bool,
    /// Is content with a package that provides the name, even if there is one that has it.
    #[arg(default)]
    resolve_capabilities: bool,
    /// A file of answers to give debconf first.
    debconf: Option<String>,
    saltenv: Option<String>,
    /// Certificates are always checked.
    _verify_ssl: NoEffect,
    #[arg(flatten)]
    pub settings: Settings,
}

pub(super) struct Installation {
    pub wanted: Vec<Wanted>,
    pub options: Options,
    pub reinstall: bool,
    verification: Option<Verification>,
    update_holds: bool,
    resolve_capabilities: bool,
    debconf: Option<String>,
    saltenv: Option<String>,
}

impl Installation {
    pub fn new(job: &Reader, selection: &Selection, manner: Manner) -> Result<Installation> {
        if manner.settings.has_advisories() {
            bail!("give either packages or 'advisory_ids', not both");
        }
        let mut wanted = selection.wanted(job, manner.sources)?;
        for package in wanted.iter_mut().filter(|_| manner.allow_updates) {
            if let Version::Matching(requirement) = &mut package.version {
                *requirement = requirement.clone().or_newer();
            }
        }
        Ok(Installation {
            wanted,
            verification: manner.settings.pkg_verify.0.clone(),
            options: manner.settings.options(job)?,
            reinstall: manner.reinstall,
            update_holds: manner.update_holds || kind(job)? == Kind::Apt,
            resolve_capabilities: manner.resolve_capabilities,
            debconf: manner.debconf,
            saltenv: manner.saltenv,
        })
    }

    /// The packages that are not installed as wanted, judged by the package lists as they are.
    pub fn lacking(&self, job: &Reader) -> Result<Vec<Wanted>> {
        let (manager, database) = (manager(job)?, database(job)?);
        let scheme = manager.kind().scheme();
        let newest = self.wanted.iter().filter(|package| matches!(package.version, Version::Latest));
        let newer = newer_offers(job, &Vec::from_iter(newest.map(|package| package.name.clone())), &self.options)?;
        let mut lacking = Vec::new();
        for package in &self.wanted {
            let present = database.installed.get(&manager.normalize(job.host(), &package.name)?);
            let satisfied = match (&package.version, present) {
                (_, None) if self.options.only_upgrade => true,
                (Version::Any | Version::Latest, None) => self.has_stand_in(job, &package.name)?,
                (_, None) => false,
                (Version::Any, Some(_)) => true,
                (Version::Latest, Some(_)) => !newer.contains_key(&package.name),
                (Version::Matching(wish), Some(present)) => present.iter().any(|version| wish.accepts(scheme, version)),
                (Version::Of(source), Some(present)) => {
                    present.contains(&manager.inspect(&sources::fetch(job, source, self.saltenv.clone())?)?.1)
                }
            };
            lacking.extend((!satisfied).then(|| package.clone()));
        }
        Ok(lacking)
    }

    /// Whether `pkg_verify` finds fault with an installed package.
    pub fn is_altered(&self, job: &Reader, package: &Wanted) -> Result<bool> {
        let Some(verification) = &self.verification else { return Ok(false) };
        Ok(database(job)?.installed.contains_key(&package.name)
            && !verification.altered_files(job, std::slice::from_ref(&package.name))?.is_empty())
    }

    /// Whether newer package lists could show that something is lacking after all.
    pub fn depends_on_lists(&self, job: &Reader) -> Result<bool> {
        let (manager, database) = (manager(job)?, database(job)?);
        for package in &self.wanted {
            let present = database.installed.contains_key(&manager.normalize(job.host(), &package.name)?);
            let stood_in_for = !present && !self.resolve_capabilities && !self.options.only_upgrade;
            if stood_in_for || matches!(package.version, Version::Latest) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The version that each package would get, where the package lists tell.
    pub fn versions(&self, job: &Reader, packages: &[Wanted]) -> Result<BTreeMap<String, String>> {
        let mut named = packages.to_vec();
        named.retain(|package| !matches!(package.version, Version::Of(_)));
        let offers = offers(job, &names(&named), &self.options)?;
        let kind = kind(job)?;
        let version = |package: Wanted| {
            let offer = offers.get(&package.name)?;
            let chosen = match &package.version {
                Version::Matching(requirement) => best(kind, offer, requirement),
                _ => offer.candidate.clone(),
            };
            Some((package.name, chosen?))
        };
        Ok(named.into_iter().filter_map(version).collect())
    }

    pub fn install(&self, job: &Writer, packages: &[Wanted]) -> Result<Transaction> {
        let manager = manager(job)?;
        let mut steps = BTreeMap::<Move, Vec<Target>>::new();
        for package in packages {
            let (step, target) = self.step(job, package)?;
            steps.entry(step).or_default().push(target);
        }
        if let Some(answers) = &self.debconf {
            job.call("debconf.set_file", Args::positional([answers]).with("saltenv", self.saltenv.clone()))?;
        }
        let held = if self.update_holds { manager.holds(job.host())? } else { Default::default() };
        let lifted: Vec<String> = names(packages).into_iter().filter(|name| held.contains(name)).collect();
        let set_held = |held| if lifted.is_empty() { Ok(()) } else { manager.set_held(job.permit(), &lifted, held) };
        let mut transaction = Transaction::of(job, &self.options, || {
            set_held(false)?;
            let mut steps = steps.iter();
            let outcome =
                steps.try_for_each(|(step, targets)| manager.install(job.permit(), *step, targets, &self.options));
            outcome.and(set_held(true))
        })?;
        if steps.contains_key(&Move::Reinstall) && transaction.failure.is_none() {
            let installed = &database(job)?.installed;
            for package in packages.iter().filter(|package| installed.contains_key(&package.name)) {
                let version = version_of(installed, &package.name);
                transaction.changes.entry(&package.name).or_insert_with(|| change(&version, &version).into());
            }
        }
        Ok(transaction)
    }

    fn step(&self, job: &Reader, package: &Wanted) -> Result<(Move, Target)> {
        let (manager, database) = (manager(job)?, database(job)?);
        let present = database.installed.get(&package.name).and_then(|versions| versions.last());
        let named = |version| Target::Named { name: package.name.clone(), version };
        let again = self.reinstall || self.is_altered(job, package)?;
        let (version, target) = match &package.version {
            Version::Any if self.reinstall => (present.cloned(), named(None)),
            Version::Any if again => (present.cloned(), named(present.cloned())),
            // Only dnf knows which version that leads to.
            Version::Any if self.options.only_upgrade && (self.options.minimal || self.options.only_security) => {
                (None, named(None))
            }
            // Given a bare name, dnf is content with whatever version is installed.
            Version::Any | Version::Latest if present.is_some() && manager.kind() == Kind::Dnf => {
                let mut newer = newer_offers(job, std::slice::from_ref(&package.name), &self.options)?;
                (None, named(newer.remove(&package.name)))
            }
            Version::Any | Version::Latest => (None, named(None)),
            Version::Matching(requirement) => {
                let version = self.resolve(job, &package.name, requirement)?;
                (Some(version.clone()), named(Some(version)))
            }
            Version::Of(source) => {
                let file = sources::fetch(job, source, self.saltenv.clone())?;
                let (name, version) = manager.inspect(&file).map_err(|error| error.within(source))?;
                if package.name.split(':').next() != Some(&name) && package.name != name {
                    bail!("{source} holds the package {name}, not {}", package.name);
                }
                (Some(version), Target::File(file))
            }
        };
        let step = match version.zip(present).map(|(new, old)| manager.kind().scheme().compare(&new, old)) {
            Some(Ordering::Less) => Move::Downgrade,
            Some(Ordering::Equal) if again => Move::Reinstall,
            _ => Move::Install,
        };
        Ok((step, target))
    }

    fn resolve(&self, job: &Reader, name: &str, requirement: &Requirement) -> Result<String> {
        let manager = manager(job)?;
        let offer = manager.offers(&[name.to_owned()], &self.options)?.remove(name).unwrap_or_default();
        best(manager.kind(), &offer, requirement).ok_or_else(|| match offer.versions.as_slice() {
            [] => error!("no repository has the package {name}"),
            versions => error!("no repository has {name} in version {requirement}, only in {}", listed(versions)),
        })
    }

    /// Whether `name` is that of a virtual package, and an installed one provides it.
    fn has_stand_in(&self, job: &Reader, name: &str) -> Result<bool> {
        let manager = manager(job)?;
        if !manager.is_provided(job.host(), name)? {
            return Ok(false);
        }
        let is_virtual = || -> Result<bool> {
            Ok(offers(job, &[name.to_owned()], &self.options)?.values().all(|offer| offer.candidate.is_none()))
        };
        Ok(self.resolve_capabilities || is_virtual()?)
    }
}

/// The version that the manager prefers if it will do, otherwise the newest that will.
fn best(kind: Kind, offer: &Offer, requirement: &Requirement) -> Option<String> {
    offer.candidate.iter().chain(&offer.versions).find(|version| requirement.accepts(kind.scheme(), version)).cloned()
}
