//! The ways in which users name packages and steer their manager.

use std::time::Duration;

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Arguments, FromValue, Result, Value, bail};
use brine_system::packages::version::Requirement;
use brine_system::packages::{Fetching, Kind, Options};

use super::verify::Verification;
use super::{kind, manager};
use crate::Reader;
use crate::families::cmd::{CommaList, Variables};
use crate::families::user::Given;

#[derive(Arguments)]
pub(super) struct Selection {
    /// The package, unless `pkgs` or `sources` is given.
    pub name: Option<String>,
    /// An exact version, a pattern such as `1.2*`, a range such as `>=1.2,<2`, or `latest`.
    pub version: Option<String>,
    /// Several packages, each a name or a mapping from a name to a version.
    pub pkgs: Option<Value>,
    /// Drops the host's own architecture from names.
    #[arg(default = true)]
    normalize: bool,
    /// Compares versions without their epochs. By default that is done for an exact version that has none.
    ignore_epoch: Option<bool>,
}

#[derive(Arguments)]
pub(super) struct Settings {
    /// Takes packages from this repository alone. For apt, from this release by preference.
    fromrepo: CommaList,
    /// Another name for `fromrepo`.
    repo: CommaList,
    /// dnf: repositories to use although they are disabled.
    enablerepo: CommaList,
    /// dnf: repositories to leave out.
    disablerepo: CommaList,
    /// dnf: `all`, `main` or a repository, whose `exclude` lines are not to count.
    disableexcludes: Option<String>,
    /// dnf: settings, as `name=value`.
    setopt: CommaList,
    /// Accepts packages whose signatures cannot be checked.
    #[arg(default)]
    skip_verify: bool,
    /// Whether recommended packages come too. By default the manager's own setting decides.
    install_recommends: Option<bool>,
    /// The opposite of `install_recommends`.
    #[arg(default)]
    no_recommends: bool,
    /// Installs nothing that is not installed already.
    #[arg(default)]
    only_upgrade: bool,
    /// Fetches packages without installing them.
    #[arg(default)]
    downloadonly: bool,
    /// Another name for `downloadonly`.
    #[arg(default)]
    download_only: bool,
    /// apt: goes on where it would downgrade, change a held package or remove an essential one.
    #[arg(default)]
    force_yes: bool,
    /// apt: replaces configuration files that were changed on the host.
    #[arg(default)]
    force_conf_new: bool,
    /// apt: lets an upgrade go back to older versions.
    #[arg(default)]
    allow_downgrades: bool,
    /// apt and zypper: lets an upgrade add and remove packages.
    pub dist_upgrade: Option<bool>,
    /// pacman: upgrades the whole system along with an installation.
    #[arg(default)]
    sysupgrade: bool,
    /// apt: does not fetch package lists that are younger than this many seconds.
    cache_valid_time: Option<Duration>,
    /// Variables for the package manager.
    env: Variables,
    /// Names are never looked up in advance.
    _skip_suggestions: NoEffect,
    /// The database is read again whenever it may have changed.
    _use_context: NoEffect,
    _watch_flags: NoEffect,
    _root: Unsupported,
    /// yum: the branch to take packages from, where a plugin provides such.
    branch: Given<String>,
    /// RPM: reports changes with these attributes, as `attr` of `pkg.list_pkgs` does.
    diff_attr: Given<CommaList>,
    /// Reinstalls packages whose files have been altered. A list may hold `ignore_types` and `verify_options`, as for
    /// `pkg.verify`.
    pub pkg_verify: Given<Verification>,
    /// zypper: keeps each package's vendor in an upgrade.
    #[arg(default)]
    novendorchange: bool,
    /// zypper: has `pkg.upgrade` only say what it would do.
    #[arg(default)]
    pub dryrun: bool,
    /// dnf: upgrades no further than to the versions that fix something.
    #[arg(default)]
    minimal: bool,
    /// dnf: takes only security updates.
    #[arg(default)]
    security: bool,
    /// dnf: patterns of packages to leave out.
    exclude: Given<CommaList>,
    /// dnf and zypper: has `pkg.install` and `pkg.upgrade` apply these advisories.
    advisory_ids: Given<CommaList>,
    /// dnf: whether an upgrade replaces obsolete packages.
    pub obsoletes: Option<bool>,
    /// dnf: does not fetch package lists, even if they have expired.
    #[arg(default)]
    cacheonly: bool,
    /// A repository that zypper cannot reach never fails an installation.
    _ignore_repo_failure: NoEffect,
    _split_arch: NoEffect,
    _report_reboot_exit_codes: NoEffect,
    _beacon: Unsupported,
}

#[derive(Clone)]
pub(super) struct Wanted {
    pub name: String,
    pub version: Version,
}

#[derive(Clone)]
pub(super) enum Version {
    Any,
    Latest,
    Matching(Requirement),
    /// That of the package file at this source.
    Of(String),
}

impl Selection {
    pub fn names_any(&self) -> bool {
        self.name.is_some() || self.pkgs.as_ref().is_some_and(Value::is_truthy)
    }

    /// `sources` maps names to package files, and takes the place of `pkgs`.
    pub fn wanted(&self, job: &Reader, sources: Option<Value>) -> Result<Vec<Wanted>> {
        let sources = entries(sources.unwrap_or_default()).map_err(|error| error.within("sources"))?;
        let pkgs = entries(self.pkgs.clone().unwrap_or_default()).map_err(|error| error.within("pkgs"))?;
        if !sources.is_empty() && !pkgs.is_empty() {
            bail!("give either 'pkgs' or 'sources', not both");
        }
        if !sources.is_empty() {
            let file = |(name, source): (String, Option<String>)| match source {
                Some(source) => Ok(Wanted { name: self.spelling(job, &name)?, version: Version::Of(source) }),
                None => bail!("the entry {name} of 'sources' does not map a name to a package file"),
            };
            return sources.into_iter().map(file).collect();
        }
        // An empty list comes from a template with nothing to list. The state's id is not a package then.
        let entries = match (&self.pkgs, &self.name) {
            (Some(Value::List(_)), _) => pkgs,
            _ if !pkgs.is_empty() => pkgs,
            (_, Some(name)) => vec![(name.clone(), self.version.clone())],
            (_, None) => bail!("give one of 'name', 'pkgs' and 'sources'"),
        };
        entries.into_iter().map(|(name, version)| self.package(job, &name, version.as_deref())).collect()
    }

    fn package(&self, job: &Reader, name: &str, version: Option<&str>) -> Result<Wanted> {
        let (name, version) = match name.split_once('=') {
            Some((name, pinned)) if version.is_none() => (name, pinned),
            _ => (name, version.unwrap_or_default()),
        };
        let version = match version {
            "" => Version::Any,
            "latest" => Version::Latest,
            text => {
                let mut requirement = Requirement::parse(text).map_err(|error| error.within(name))?;
                requirement.ignore_epoch = self.ignore_epoch;
                Version::Matching(requirement)
            }
        };
        Ok(Wanted { name: self.spelling(job, name)?, version })
    }

    fn spelling(&self, job: &Reader, name: &str) -> Result<String> {
        if self.normalize { manager(job)?.normalize(job.host(), name) } else { Ok(name.to_owned()) }
    }
}

/// A list of names and of mappings from names to text.
fn entries(list: Value) -> Result<Vec<(String, Option<String>)>> {
    let mut entries = Vec::new();
    for item in OneOrMany::<Value>::from_value(list)?.0.into_iter().filter(Value::is_truthy) {
        match item {
            Value::Map(pairs) => {
                for (name, text) in pairs {
                    let text = text.is_truthy().then(|| String::from_value(text)).transpose()?;
                    entries.push((String::from_value(name)?, text));
                }
            }
            name => entries.push((String::from_value(name)?, None)),
        }
    }
    Ok(entries)
}

impl Settings {
    pub fn options(self, job: &Reader) -> Result<Options> {
        self.check_limits(kind(job)?)?;
        let items = |list: Given<CommaList>| list.0.unwrap_or_default().0;
        Ok(Options {
            from_repos: if self.fromrepo.0.is_empty() { self.repo.0 } else { self.fromrepo.0 },
            enable_repos: self.enablerepo.0,
            disable_repos: self.disablerepo.0,
            disable_excludes: self.disableexcludes.filter(|which| !which.is_empty()),
            settings: self.setopt.0,
            skip_verify: self.skip_verify,
            recommends: if self.no_recommends { Some(false) } else { self.install_recommends },
            only_upgrade: self.only_upgrade,
            download_only: self.downloadonly || self.download_only,
            force: self.force_yes,
            new_config_files: self.force_conf_new,
            allow_downgrades: self.allow_downgrades,
            full_upgrade: if kind(job)? == Kind::Pacman { self.sysupgrade } else { self.dist_upgrade == Some(true) },
            fresh_for: self.cache_valid_time.unwrap_or_default(),
            every_repo_needed: false,
            env: self.env.0,
            excluded: items(self.exclude),
            only_security: self.security,
            advisories: items(self.advisory_ids),
            minimal: self.minimal,
            obsoletes: self.obsoletes,
            keep_vendors: self.novendorchange,
            branch: self.branch.0,
            cache_only: self.cacheonly,
            reported_attributes: items(self.diff_attr),
            fetching: Fetching::default(),
        })
    }

    pub fn has_advisories(&self) -> bool {
        self.advisory_ids.0.is_some()
    }

    /// These hold a change back. A manager that passed over one would do more than was asked.
    fn check_limits(&self, kind: Kind) -> Result<()> {
        let for_dnf = [("minimal", self.minimal), ("security", self.security), ("exclude", self.exclude.0.is_some())];
        if let Some((name, _)) = for_dnf.iter().find(|(_, is_set)| *is_set && kind != Kind::Dnf) {
            bail!("'{name}' needs dnf or yum");
        }
        if self.has_advisories() && !kind.has_rpm() {
            bail!("'advisory_ids' needs dnf, yum or zypper");
        }
        if self.dryrun {
            bail!("'dryrun' is only for pkg.upgrade of all packages with zypper");
        }
        Ok(())
    }
}

pub(super) fn names(wanted: &[Wanted]) -> Vec<String> {
    wanted.iter().map(|package| package.name.clone()).collect()
}
