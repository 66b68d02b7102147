//! dnf and yum, on Red Hat and its relatives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use brine_data::{Map, Result, Value};

use super::tool::{self, Operands};
use super::{Database, Kind, Manager, Move, Offer, Options, Removal, Target, rpm};
use crate::process::{Command, operand, which};
use crate::{Host, Permit};

/// The status of `check-update` when there are updates.
const UPDATES_WAIT: i32 = 100;

pub struct Dnf;

impl Manager for Dnf {
    fn kind(&self) -> Kind {
        Kind::Dnf
    }

    fn database(&self, host: &Host) -> Result<Arc<Database>> {
        rpm::database(host)
    }

    fn normalize(&self, _host: &Host, name: &str) -> Result<String> {
        Ok(rpm::normalize(name))
    }

    fn is_provided(&self, _host: &Host, name: &str) -> Result<bool> {
        rpm::is_provided(name)
    }

    fn offers(&self, names: &[String], options: &Options) -> Result<BTreeMap<String, Offer>> {
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        // A first word such as `updates` would be taken for a kind of list, so a harmless name goes first.
        let list =
            dnf(options).args(["--quiet", "list", "--showduplicates", "rpm"]).args(tool::names(names)?).query()?;
        if list.complaint().to_lowercase().contains("no matching packages") {
            return Ok(BTreeMap::new());
        }
        Ok(tool::newest_first(parse_list(&list.success()?).into_iter().filter(|(name, _)| names.contains(name))))
    }

    fn upgrades(&self, options: &Options) -> Result<BTreeMap<String, String>> {
        let check = dnf(options).args(["--quiet", "check-update"]).args(upgrade_limits(options)).query()?;
        let printed = if check.code == UPDATES_WAIT { check.text() } else { check.success()? };
        Ok(parse_list(printed.split("Obsoleting").next().unwrap_or_default()).into_iter().collect())
    }

    fn holds(&self, _host: &Host) -> Result<BTreeSet<String>> {
        // Without the versionlock plugin the command fails, and nothing is held.
        let listed = dnf(&Options::default()).args(["--quiet", "versionlock", "list"]).query()?;
        Ok(listed.success().unwrap_or_default().lines().filter_map(locked_name).map(str::to_owned).collect())
    }

    fn inspect(&self, file: &Path) -> Result<(String, String)> {
        rpm::inspect(file)
    }

    fn describe(&self, name: &str) -> Result<Map> {
        rpm::describe(name)
    }

    fn files(&self, name: &str) -> Result<Vec<String>> {
        rpm::files(name)
    }

    fn owner(&self, path: &str) -> Result<Option<String>> {
        rpm::owner(path)
    }

    fn refresh(&self, permit: &Permit, options: &Options) -> Result<Value> {
        let expire = dnf(options).args(["--quiet", "clean", "expire-cache"]);
        tool::run(permit, expire)?;
        if options.fetching.only_expire {
            return Ok(Value::Null);
        }
        let check = tool::run(permit, dnf(options).args(["--quiet", "check-update"]))?;
        if check.code == UPDATES_WAIT { Ok(true.into()) } else { check.success().map(|_| Value::Null) }
    }

    fn install(&self, permit: &Permit, step: Move, targets: &[Target], options: &Options) -> Result<()> {
        let verb = match step {
            Move::Install if options.only_upgrade => upgrade_verb(options),
            Move::Install => "install",
            Move::Downgrade => "downgrade",
            Move::Reinstall => "reinstall",
        };
        change(permit, verb, targets, options)
    }

    fn remove(&self, permit: &Permit, _removal: Removal, targets: &[Target], options: &Options) -> Result<()> {
        change(permit, "remove", targets, options)
    }

    fn upgrade(&self, permit: &Permit, options: &Options) -> Result<()> {
        change(permit, upgrade_verb(options), &[], options)
    }

    fn set_held(&self, permit: &Permit, names: &[String], held: bool) -> Result<()> {
        let lock = dnf(&Options::default()).args(["versionlock", if held { "add" } else { "delete" }]);
        let outcome = tool::run(permit, lock.args(tool::names(names)?))?.success();
        outcome.map(drop).map_err(|error| error.with_hint("holding packages needs the versionlock plugin"))
    }
}

/// Adds the COPR project `owner/name`.
pub fn add_copr(permit: &Permit, project: &str) -> Result<()> {
    let enable = dnf(&Options::default()).args(["copr", "enable", operand("COPR project", project)?]);
    tool::run(permit, enable)?.success().map(drop)
}

pub(super) fn dnf(options: &Options) -> Command {
    let each =
        |flag: &str, values: &[String]| values.iter().map(|value| format!("--{flag}={value}")).collect::<Vec<_>>();
    let command = Command::new(if which("dnf").is_none() && which("yum").is_some() { "yum" } else { "dnf" }).arg("-y");
    let command = match options.from_repos.as_slice() {
        [] => command.args(each("disablerepo", &options.disable_repos)).args(each("enablerepo", &options.enable_repos)),
        only => command.arg("--disablerepo=*").args(each("enablerepo", only)),
    };
    command
        .args(each("disableexcludes", options.disable_excludes.as_slice()))
        .args(each("setopt", &options.settings))
        .args(options.obsoletes.map(|wanted| format!("--setopt=obsoletes={wanted}")))
        .args(each("exclude", &options.excluded))
        .args(each("branch", options.branch.as_slice()))
        .arg_if(options.cache_only, "--cacheonly")
        .envs(options.env.iter().cloned())
}

fn upgrade_verb(options: &Options) -> &'static str {
    if options.minimal { "upgrade-minimal" } else { "upgrade" }
}

fn upgrade_limits(options: &Options) -> impl Iterator<Item = String> {
    let advisories = options.advisories.iter().map(|id| format!("--advisory={id}"));
    advisories.chain(options.only_security.then(|| "--security".to_owned()))
}

fn change(permit: &Permit, verb: &str, targets: &[Target], options: &Options) -> Result<()> {
    let operands = Operands::new(targets, "rpm", |name, version| {
        let (bare, architecture) = rpm::split_architecture(name);
        Ok(version.map_or_else(|| name.to_owned(), |version| format!("{bare}-{version}{architecture}")))
    })?;
    let command = dnf(options)
        .args(options.recommends.map(|wanted| format!("--setopt=install_weak_deps={wanted}")))
        .arg_if(options.skip_verify, "--nogpgcheck")
        .arg(verb)
        .args(upgrade_limits(options).filter(|_| verb != "remove"))
        .arg_if(options.download_only, "--downloadonly");
    tool::run(permit, command.args(&operands.words))?.success().map(drop)
}

/// Rows of `name.arch version repository`, which are wrapped where a name is long, between headings.
fn parse_list(printed: &str) -> Vec<(String, String)> {
    let words: Vec<&str> = printed.split_whitespace().collect();
    let row = |pair: &[&str]| {
        let ((name, architecture), version) = (pair.first()?.rsplit_once('.')?, *pair.get(1)?);
        let is_architecture =
            architecture.starts_with(|first: char| first.is_ascii_alphabetic()) && architecture != "src";
        let is_version = version.contains('-') && version.starts_with(|first: char| first.is_ascii_digit());
        (is_architecture && is_version).then(|| rpm::listed(name, architecture, version))
    };
    let (mut rows, mut rest) = (Vec::new(), words.as_slice());
    while !rest.is_empty() {
        let found = row(rest);
        rest = rest.get(if found.is_some() { 3 } else { 1 }..).unwrap_or_default();
        rows.extend(found);
    }
    rows
}

/// dnf 4 lists `name-0:1.0-1.*`, yum `0:name-1.0-1.*` and dnf 5 `Package name: name`.
fn locked_name(line: &str) -> Option<&str> {
    if let Some(name) = line.strip_prefix("Package name: ") {
        return Some(name.trim());
    }
    let name = line.strip_suffix(".*").filter(|lock| !lock.starts_with('!'))?.rsplitn(3, '-').nth(2)?;
    name.rsplit(':').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_wrapped_rows() {
        let printed = "Installed Packages\npython3.11.x86_64  3.11.2-2.el9  @base\nAvailable Packages\n\
                       389-ds-base.noarch\n     1:2.0-1.el9_2   app.stream\n389-ds.src 2-1 source\n";
        let rows = [("python3.11", "3.11.2-2.el9"), ("389-ds-base", "1:2.0-1.el9_2")];
        assert_eq!(parse_list(printed), rows.map(|(name, version)| (name.to_owned(), version.to_owned())));
    }

    #[test]
    fn reads_the_locks_of_each_generation() {
        for line in ["demo-a-0:1.0-1.*", "0:demo-a-1.0-1.*", "Package name: demo-a"] {
            assert_eq!(locked_name(line), Some("demo-a"));
        }
    }
}
