//! The functions that ask about packages.

use brine_data::args::{NoEffect, Unsupported};
use brine_data::{Args, FromValue, Map, Result, Value, bail, glob, map};
use brine_system::packages::version::without_epoch;
use brine_system::packages::{self, Kind, Options};

use super::arguments::Settings;
use super::{database, kind, manager, newer_offers};
use crate::families::cmd::CommaList;
use crate::families::user::Given;
use crate::{Reader, Writer, function};

/// The installed version of a package, or empty text. For several names or a pattern, a mapping.
#[function(lenient)]
fn version(
    job: &Reader,
    #[arg(rest)] names: Vec<String>,
    #[arg(default)] versions_as_list: bool,
    _use_context: NoEffect,
    _root: Unsupported,
) -> Result<Value> {
    let (manager, database) = (manager(job)?, database(job)?);
    let mut found = Map::new();
    for name in &names {
        if name.contains('*') {
            let matching = database.installed.iter().filter(|(known, _)| glob::matches(name, known));
            found.extend(matching.map(|(name, versions)| (name, shown(versions, versions_as_list))));
        } else {
            let versions = database.installed.get(&manager.normalize(job.host(), name)?);
            found.insert(name, shown(versions.map_or(&[], Vec::as_slice), versions_as_list));
        }
    }
    Ok(if names.iter().any(|name| name.contains('*')) { found.into() } else { unwrapped(found) })
}

/// -1, 0 or 1, as the first version is older than the second, the same or newer.
#[function(lenient)]
fn version_cmp(job: &Reader, pkg1: String, pkg2: String, #[arg(default)] ignore_epoch: bool) -> Result<i32> {
    let [left, right] = [&pkg1, &pkg2].map(|version| if ignore_epoch { without_epoch(version) } else { version });
    Ok(kind(job)?.scheme().compare(left, right) as i32)
}

/// A package's name without the host's own architecture.
#[function]
fn normalize_name(job: &Reader, name: String) -> Result<String> {
    manager(job)?.normalize(job.host(), &name)
}

/// The version of each installed package.
#[function(lenient)]
fn list_pkgs(
    job: &Reader,
    #[arg(default)] versions_as_list: bool,
    /// Lists instead the packages that were removed and left their configuration files.
    #[arg(default)]
    removed: bool,
    /// apt: lists instead the installed packages that are selected for purging.
    #[arg(default)]
    purge_desired: bool,
    /// RPM: gives each version with its `arch` and any of `epoch`, `release`, `install_date` and
    /// `install_date_time_t`, or `all`.
    attr: Given<CommaList>,
    _root: Unsupported,
    _use_context: NoEffect,
    _includes: Unsupported,
) -> Result<Map> {
    if let Some(wanted) = attr.0.filter(|_| !removed && !purge_desired)
        && kind(job)?.has_rpm()
    {
        return Ok(packages::attributes(&wanted.0)?.into_iter().collect());
    }
    let database = database(job)?;
    let packages = match (removed, purge_desired) {
        (true, _) => &database.residual,
        (_, true) => &database.doomed,
        _ => &database.installed,
    };
    Ok(packages.iter().map(|(name, versions)| (name, shown(versions, versions_as_list))).collect())
}

/// The version that a package could be installed in or upgraded to, or empty text. For several names, a mapping.
#[function(lenient, alias = "available_version")]
fn latest_version(
    job: &Writer,
    #[arg(rest)] names: Vec<String>,
    /// Fetches the package lists first.
    #[arg(default = true)]
    refresh: bool,
    /// Gives the version even if it is installed.
    #[arg(default)]
    show_installed: bool,
    #[arg(flatten)] settings: Settings,
) -> Result<Value> {
    if names.is_empty() {
        return Ok("".into());
    }
    let (manager, options) = (manager(job)?, settings.options(job)?);
    if refresh {
        super::refresh(job, &options)?;
    }
    let known: Vec<String> = names.iter().map(|name| manager.normalize(job.host(), name)).collect::<Result<_>>()?;
    let offered = if show_installed {
        let offers = manager.offers(&known, &options)?.into_iter();
        offers.filter_map(|(name, offer)| Some((name, offer.candidate?))).collect()
    } else {
        newer_offers(job, &known, &options)?
    };
    let versions = known.iter().map(|name| offered.get(name).cloned().unwrap_or_default());
    Ok(unwrapped(names.iter().zip(versions).collect()))
}

/// Whether a package could be installed or upgraded.
#[function(lenient)]
fn upgrade_available(
    job: &Writer,
    name: String,
    #[arg(default = true)] refresh: bool,
    #[arg(flatten)] settings: Settings,
) -> Result<bool> {
    Ok(latest_version(job, vec![name], refresh, false, settings)?.is_truthy())
}

/// The new version of each package that an upgrade would change. With apt, `dist_upgrade` is on by default.
#[function(lenient, alias = "list_updates")]
fn list_upgrades(
    job: &Writer,
    /// Fetches the package lists first.
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)] mut settings: Settings,
) -> Result<Map> {
    settings.dist_upgrade.get_or_insert(true);
    let options = settings.options(job)?;
    if refresh {
        super::refresh(job, &options)?;
    }
    Ok(manager(job)?.upgrades(&options)?.into_iter().collect())
}

/// The versions in which the repositories have the named packages, newest first.
#[function(lenient)]
fn list_repo_pkgs(
    job: &Writer,
    #[arg(rest)] args: Vec<String>,
    #[arg(flatten)] settings: Settings,
    /// dnf and zypper: gives them under each repository.
    #[arg(default)]
    byrepo: bool,
    /// Fetches the package lists first.
    #[arg(default)]
    refresh: bool,
) -> Result<Map> {
    if args.is_empty() {
        bail!("name the packages to look for");
    }
    let options = settings.options(job)?;
    if refresh {
        super::refresh(job, &options)?;
    }
    let versions = |options: &Options| -> Result<Map> {
        let offers = manager(job)?.offers(&args, options)?.into_iter();
        Ok(offers.map(|(name, offer)| (name, offer.versions)).filter(|(_, versions)| !versions.is_empty()).collect())
    };
    if !byrepo {
        return versions(&options);
    }
    if !kind(job)?.has_rpm() {
        bail!("'byrepo' needs dnf, yum or zypper");
    }
    let mut found = Map::new();
    for (id, repository) in Map::from_value(job.call("pkg.list_repos", Args::default())?)? {
        let (id, is_enabled) = (id.to_string(), repository.get("enabled").cloned().map_or(Ok(true), bool::from_value)?);
        let by_default = is_enabled && !options.disable_repos.contains(&id) || options.enable_repos.contains(&id);
        if options.from_repos.contains(&id) || options.from_repos.is_empty() && by_default {
            let offered = versions(&Options { from_repos: vec![id.clone()], ..options.clone() })?;
            found.extend((!offered.is_empty()).then_some((id, offered)));
        }
    }
    Ok(found)
}

/// apt: the fields of each version of the named packages, from the package lists.
#[function]
fn show(
    job: &Writer,
    #[arg(rest)] names: Vec<String>,
    /// The fields to give. By default all.
    filter: CommaList,
    /// Fetches the package lists first.
    #[arg(default)]
    refresh: bool,
) -> Result<Map> {
    if kind(job)? != Kind::Apt {
        bail!("pkg.show needs apt");
    }
    if refresh {
        super::refresh(job, &Options::default())?;
    }
    let mut found = Map::new();
    for mut fields in packages::records(&names)? {
        let Some((name, version)) = fields.remove("Package").zip(fields.remove("Version")) else { continue };
        let is_wanted = |key: &Value| filter.0.iter().any(|wanted| wanted.eq_ignore_ascii_case(&key.to_string()));
        fields.retain(|key, _| filter.0.is_empty() || is_wanted(key));
        if let Value::Map(versions) = found.entry(name).or_insert_with(|| Map::new().into()) {
            versions.insert(version, fields);
        }
    }
    Ok(found)
}

/// Details of the named installed packages, or of all.
#[function(lenient)]
fn info_installed(
    job: &Reader,
    #[arg(rest)] names: Vec<String>,
    /// Fails for a package that is not installed, instead of leaving it out.
    #[arg(default = true)]
    failhard: bool,
    /// The details to give. By default all.
    attr: CommaList,
    /// RPM: gives a list with the details of each installed version.
    #[arg(default)]
    all_versions: bool,
    _errors: NoEffect,
    _root: Unsupported,
) -> Result<Map> {
    let database = database(job)?;
    let describe = |package: &str| -> Result<Map> {
        let mut details = manager(job)?.describe(package)?;
        details.retain(|key, _| attr.0.is_empty() || attr.0.contains(&key.to_string()));
        Ok(details)
    };
    let mut found = Map::new();
    for name in named_or_all(job, names)? {
        if let Some(versions) = database.installed.get(&name) {
            let details = if all_versions && kind(job)?.has_rpm() {
                let each = versions.iter().map(|version| describe(&packages::rpm_label(&name, version)));
                Value::from(each.collect::<Result<Vec<Map>>>()?)
            } else {
                describe(&name)?.into()
            };
            found.insert(name, details);
        } else if failhard {
            bail!("the package {name} is not installed");
        }
    }
    Ok(found)
}

/// The `files` of the named packages or of all, and the `errors` met.
#[function(lenient)]
fn file_list(job: &Reader, #[arg(rest)] packages: Vec<String>) -> Result<Map> {
    let (errors, by_package) = files(job, packages)?;
    let files: Vec<String> = by_package.into_iter().flat_map(|(_, files)| files).collect();
    Ok(map! { "errors" => errors, "files" => files })
}

/// The files of each of the named `packages` or of all, and the `errors` met.
#[function(lenient)]
fn file_dict(job: &Reader, #[arg(rest)] packages: Vec<String>) -> Result<Map> {
    let (errors, by_package) = files(job, packages)?;
    Ok(map! { "errors" => errors, "packages" => Map::from_iter(by_package) })
}

/// The package that a file belongs to, or empty text. For several paths, a mapping.
#[function(lenient)]
fn owner(job: &Reader, #[arg(rest)] paths: Vec<String>) -> Result<Value> {
    let manager = manager(job)?;
    let owners = paths.iter().map(|path| Ok((path, manager.owner(path)?.unwrap_or_default())));
    Ok(if paths.is_empty() { "".into() } else { unwrapped(owners.collect::<Result<_>>()?) })
}

type FilesByPackage = Vec<(String, Vec<String>)>;

fn files(job: &Reader, packages: Vec<String>) -> Result<(Vec<String>, FilesByPackage)> {
    let (mut errors, mut found) = (Vec::new(), Vec::new());
    for name in named_or_all(job, packages)? {
        match manager(job)?.files(&name) {
            Ok(files) => found.push((name, files)),
            Err(error) => errors.push(error.to_string()),
        }
    }
    Ok((errors, found))
}

fn named_or_all(job: &Reader, names: Vec<String>) -> Result<Vec<String>> {
    Ok(if names.is_empty() { database(job)?.installed.keys().cloned().collect() } else { names })
}

fn shown(versions: &[String], as_list: bool) -> Value {
    if as_list { versions.iter().collect() } else { versions.join(",").into() }
}

/// The answer about one name comes without the name.
fn unwrapped(answers: Map) -> Value {
    match answers.values().next() {
        Some(only) if answers.len() == 1 => only.clone(),
        _ => answers.into(),
    }
}
