//! zypper, on SUSE.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use brine_data::{Map, Result, Value, bail};

use super::tool::{self, Operands};
use super::{Database, Kind, Manager, Move, Offer, Options, Removal, Target, rpm};
use crate::process::{Command, Output, operand};
use crate::{Host, Permit};

/// Statuses that only inform: of updates, of a restart being due, of a repository that was skipped.
const NOTICES: [i32; 5] = [100, 101, 102, 103, 106];
const NOTHING_FOUND: i32 = 104;
const NO_REPOSITORIES: i32 = 6;

pub struct Zypper;

impl Manager for Zypper {
    fn kind(&self) -> Kind {
        Kind::Zypper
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
        let search = zypper(options).args(["search", "--details", "--match-exact", "--type", "package"]);
        let bare = tool::names(names)?.into_iter().map(|name| rpm::split_architecture(name).0);
        let rows = table(&search.args(repos("--repo", options)).args(bare), ["Name", "Arch", "Version"])?;
        Ok(tool::newest_first(
            rows.iter().map(|[name, architecture, version]| rpm::listed(name, architecture, version)),
        ))
    }

    fn upgrades(&self, options: &Options) -> Result<BTreeMap<String, String>> {
        let list = zypper(options).arg("list-updates").args(repos("--repo", options));
        let rows = table(&list, ["Name", "Arch", "Available Version"])?;
        Ok(rows.iter().map(|[name, architecture, version]| rpm::listed(name, architecture, version)).collect())
    }

    fn holds(&self, _host: &Host) -> Result<BTreeSet<String>> {
        let rows = table(&zypper(&Options::default()).arg("locks"), ["Name", "Type"])?;
        Ok(rows.into_iter().filter(|[_, kind]| kind == "package").map(|[name, _]| name).collect())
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
        let refresh = Command::new("zypper").arg("--non-interactive").arg_if(options.skip_verify, "--no-gpg-checks");
        let refresh = (refresh.arg_if(options.fetching.import_keys, "--gpg-auto-import-keys").arg("refresh"))
            .arg_if(!options.fetching.only_if_outdated, "--force")
            .args(options.fetching.repositories.iter().map(|name| format!("--repo={name}")));
        let output = tool::run(permit, refresh.envs(options.env.iter().cloned()))?;
        let printed = if output.code == NO_REPOSITORIES { String::new() } else { accepted(output)? };
        let built = printed.lines().filter_map(|line| line.strip_prefix("Building repository '")?.split('\'').next());
        Ok(built.map(|repository| (repository, true)).collect::<Map>().into())
    }

    fn install(&self, permit: &Permit, step: Move, targets: &[Target], options: &Options) -> Result<()> {
        let verb = if options.only_upgrade && step == Move::Install { "update" } else { "install" };
        let command = installing(verb, options)
            .args(repos(if verb == "update" { "--repo" } else { "--from" }, options))
            .arg_if(step == Move::Downgrade, "--oldpackage")
            .arg_if(step == Move::Reinstall, "--force");
        change(permit, command, targets)
    }

    fn remove(&self, permit: &Permit, _removal: Removal, targets: &[Target], options: &Options) -> Result<()> {
        change(permit, zypper(options).arg("remove"), targets)
    }

    fn upgrade(&self, permit: &Permit, options: &Options) -> Result<()> {
        change(permit, upgrading(options), &[])
    }

    fn set_held(&self, permit: &Permit, names: &[String], held: bool) -> Result<()> {
        let lock = zypper(&Options::default()).arg(if held { "addlock" } else { "removelock" });
        accepted(tool::run(permit, lock.args(tool::names(names)?))?).map(drop)
    }
}

/// Fetches a repository's metadata, and trusts the key that signs it.
pub fn import_key(permit: &Permit, alias: &str) -> Result<()> {
    let refresh = ["--non-interactive", "--gpg-auto-import-keys", "refresh", operand("repository name", alias)?];
    accepted(tool::run(permit, Command::new("zypper").args(refresh))?).map(drop)
}

/// What zypper prints of an upgrade that it does not carry out.
pub fn rehearse_upgrade(options: &Options) -> Result<String> {
    Ok(accepted(upgrading(options).arg("--dry-run").query()?)?.trim().to_owned())
}

fn upgrading(options: &Options) -> Command {
    if !options.advisories.is_empty() {
        return installing("install", options).args(options.advisories.iter().map(|id| format!("patch:{id}")));
    }
    let (verb, flag) = if options.full_upgrade { ("dist-upgrade", "--from") } else { ("update", "--repo") };
    installing(verb, options).args(repos(flag, options)).arg_if(options.keep_vendors, "--no-allow-vendor-change")
}

pub(super) fn zypper(options: &Options) -> Command {
    let command = Command::new("zypper").args(["--non-interactive", "--no-refresh", "--no-abbrev"]);
    // Even a query takes the lock, so it has to wait as well.
    command
        .arg_if(options.skip_verify, "--no-gpg-checks")
        .env("ZYPP_LOCK_TIMEOUT", "900")
        .envs(options.env.iter().cloned())
}

fn installing(verb: &str, options: &Options) -> Command {
    zypper(options)
        .args([verb, "--auto-agree-with-licenses"])
        .args(options.recommends.map(|wanted| if wanted { "--recommends" } else { "--no-recommends" }))
        .arg_if(options.download_only, "--download-only")
}

fn repos(flag: &str, options: &Options) -> Vec<String> {
    options.from_repos.iter().map(|repository| format!("{flag}={repository}")).collect()
}

fn change(permit: &Permit, command: Command, targets: &[Target]) -> Result<()> {
    let operands = Operands::new(targets, "rpm", |name, version| {
        // These signs would turn an installation into a removal, or the other way round.
        if name.starts_with(['!', '+', '~']) {
            bail!("{name:?} is not a valid package name");
        }
        Ok(version.map_or_else(|| name.to_owned(), |version| format!("{name}={version}")))
    })?;
    accepted(tool::run(permit, command.args(&operands.words))?).map(drop)
}

fn accepted(output: Output) -> Result<String> {
    if NOTICES.contains(&output.code) { Ok(output.text()) } else { output.success() }
}

/// The named columns of the table that `command` prints.
pub(super) fn table<const N: usize>(command: &Command, columns: [&str; N]) -> Result<Vec<[String; N]>> {
    let output = command.query()?;
    let printed =
        if [NOTHING_FOUND, NO_REPOSITORIES].contains(&output.code) { String::new() } else { accepted(output)? };
    let mut rows =
        printed.lines().filter(|line| line.contains('|')).map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let Some(header) = rows.next() else { return Ok(Vec::new()) };
    let places = columns.map(|column| header.iter().position(|title| *title == column));
    let cell = |row: &[&str], place: Option<usize>| {
        place.and_then(|place| row.get(place)).copied().unwrap_or_default().to_owned()
    };
    Ok(rows.map(|row| places.map(|place| cell(&row, place))).collect())
}
