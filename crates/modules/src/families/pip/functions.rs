//! The `pip` functions.

use brine_data::{Map, Result, error, map};
use brine_system::process::operand;

use super::install::Removal;
use super::requirement::normalized;
use super::{Installation, Packages, Pip};
use crate::families::cmd::report;
use crate::{Reader, Writer, function};

/// Installs packages, and returns pip's `retcode`, `stdout` and `stderr`.
#[function(lenient)]
fn install(job: &Writer, #[arg(flatten)] installation: Installation) -> Result<Map> {
    if installation.specs()?.is_empty()
        && installation.sourcing.requirements.0.is_empty()
        && installation.editable.0.is_empty()
    {
        return Ok(map! { "retcode" => 0, "stdout" => "No packages were named" });
    }
    Ok(report(job, &installation.run(job)?))
}

/// Removes the packages in `pkgs` and `requirements`, and returns pip's `retcode`, `stdout` and `stderr`.
#[function]
fn uninstall(job: &Writer, #[arg(flatten)] removal: Removal) -> Result<Map> {
    Ok(report(job, &removal.run(job)?))
}

/// Upgrades all packages. Returns the `changes`, the `result` and a `comment`.
#[function]
fn upgrade(job: &Writer, #[arg(flatten)] pip: Pip) -> Result<Map> {
    let (changes, outcome) = upgrade_all(job, &pip)?;
    let comment = outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
    Ok(map! { "changes" => changes, "result" => outcome.is_ok(), "comment" => comment })
}

/// The version of each installed package whose name begins with `prefix`.
#[function(lenient)]
fn list(job: &Reader, prefix: Option<String>, #[arg(flatten)] pip: Pip) -> Result<Map> {
    let mut packages = pip.packages(job, None)?;
    packages.retain(|name, _| name.starts_with(&normalized(prefix.as_deref().unwrap_or_default())));
    Ok(versions(packages))
}

/// The installed packages as the lines of a requirements file.
#[function(lenient)]
fn freeze(job: &Reader, #[arg(flatten)] pip: Pip) -> Result<Vec<String>> {
    pip.frozen(job)
}

/// Whether a package is installed.
#[function]
fn is_installed(job: &Reader, pkgname: String, #[arg(flatten)] pip: Pip) -> Result<bool> {
    Ok(pip.packages(job, None)?.contains_key(&normalized(&pkgname)))
}

/// The newest version of each package that is not up to date.
#[function]
fn list_upgrades(job: &Reader, #[arg(flatten)] pip: Pip) -> Result<Map> {
    pip.outdated(job).map(versions)
}

/// Whether there is a newer version of a package.
#[function]
fn upgrade_available(job: &Reader, pkg: String, #[arg(flatten)] pip: Pip) -> Result<bool> {
    Ok(pip.outdated(job)?.contains_key(&normalized(&pkg)))
}

/// The versions in which the index has a package, oldest first, or `None`.
#[function]
fn list_all_versions(
    job: &Reader,
    pkg: String,
    #[arg(flatten)] pip: Pip,
    #[arg(default)] include_alpha: bool,
    #[arg(default)] include_beta: bool,
    #[arg(default)] include_rc: bool,
    index_url: Option<String>,
    extra_index_url: Option<String>,
) -> Result<Option<Vec<String>>> {
    let ask = pip.command(job, "index")?.args(["versions", "--pre", "--no-cache-dir"]).option("--index-url", index_url);
    let printed = ask.option("--extra-index-url", extra_index_url).arg(operand("package", &pkg)?).query()?.text();
    let marks = [("a", include_alpha), ("b", include_beta), ("rc", include_rc), ("dev", false)];
    let is_wanted = |version: &&str| marks.iter().all(|(mark, included)| *included || !version.contains(mark));
    let offered = printed.lines().filter_map(|line| line.strip_prefix("Available versions: "));
    let versions: Vec<String> =
        offered.flat_map(|list| list.rsplit(", ")).filter(is_wanted).map(String::from).collect();
    Ok(Some(versions).filter(|versions| !versions.is_empty()))
}

/// A package's name as indexes spell it.
#[function(tracked)]
fn normalize(name: String) -> Result<String> {
    Ok(normalized(&name))
}

/// pip's own version.
#[function]
fn version(job: &Reader, #[arg(flatten)] pip: Pip) -> Result<String> {
    let printed = pip.command(job, "--version")?.query()?.success()?;
    printed.split(' ').nth(1).map(str::to_owned).ok_or_else(|| error!("pip did not tell its version"))
}

/// What changed, and whether all went well.
pub(super) fn upgrade_all(job: &Writer, pip: &Pip) -> Result<(Map, Result<()>)> {
    let (before, outdated) = (pip.packages(job, None)?, pip.outdated(job)?);
    if outdated.is_empty() {
        return Ok((Map::new(), Ok(())));
    }
    let outcome =
        pip.command(job, "install")?.args(["--upgrade", "--"]).args(outdated.keys()).run(job.permit())?.success();
    Ok((differences(&before, &pip.packages(job, None)?), outcome.map(drop)))
}

pub(super) fn differences(before: &Packages, after: &Packages) -> Map {
    let changed = after.iter().filter(|(key, package)| before.get(*key) != Some(package));
    let old = |key| before.get(key).map_or("", |package| &package.version);
    changed.map(|(key, package)| (&package.name, map! { "old" => old(key), "new" => &package.version })).collect()
}

fn versions(packages: Packages) -> Map {
    packages.into_iter().map(|(name, package)| (name, package.version)).collect()
}
