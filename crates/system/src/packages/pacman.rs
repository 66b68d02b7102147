//! pacman, on Arch and its relatives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use brine_data::{Map, Result, Value, bail, error};

use super::tool::{self, Operands};
use super::{Database, Kind, Manager, Move, Offer, Options, Removal, Target};
use crate::process::{Command, operand};
use crate::{Host, Permit};

pub struct Pacman;

impl Manager for Pacman {
    fn kind(&self) -> Kind {
        Kind::Pacman
    }

    fn database(&self, host: &Host) -> Result<Arc<Database>> {
        host.observed(|| {
            let listed = listing(["--query"])?;
            let packages = listed.lines().filter_map(|line| line.split_once(' '));
            let installed = packages.map(|(name, version)| (name.to_owned(), vec![version.to_owned()])).collect();
            Ok(Database { installed, ..Database::default() })
        })
    }

    fn normalize(&self, _host: &Host, name: &str) -> Result<String> {
        Ok(name.to_owned())
    }

    fn is_provided(&self, _host: &Host, name: &str) -> Result<bool> {
        Ok(Command::new("pacman").args(["--deptest", tool::name(name)?]).query()?.succeeded())
    }

    fn offers(&self, names: &[String], options: &Options) -> Result<BTreeMap<String, Offer>> {
        let mut offers = BTreeMap::new();
        for line in listing(["--sync", "--list"])?.lines() {
            let [repository, name, version, ..] = Vec::from_iter(line.split(' '))[..] else { continue };
            let allowed = options.from_repos.is_empty() || options.from_repos.iter().any(|only| only == repository);
            // The first repository that has a package wins, whatever the versions.
            if allowed && names.iter().any(|wanted| wanted == name) {
                let offer = Offer { candidate: Some(version.to_owned()), versions: vec![version.to_owned()] };
                offers.entry(name.to_owned()).or_insert(offer);
            }
        }
        Ok(offers)
    }

    fn upgrades(&self, _options: &Options) -> Result<BTreeMap<String, String>> {
        let upgrade = |line: &str| match Vec::from_iter(line.split(' '))[..] {
            [name, _, "->", version] => Some((name.to_owned(), version.to_owned())),
            _ => None,
        };
        Ok(listing(["--query", "--upgrades"])?.lines().filter_map(upgrade).collect())
    }

    fn holds(&self, _host: &Host) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    fn inspect(&self, file: &Path) -> Result<(String, String)> {
        let shown = Command::new("pacman").args(["--query", "--file"]).arg(file).query()?.success()?;
        let (name, version) =
            shown.trim().split_once(' ').ok_or_else(|| error!("{} has no version", file.display()))?;
        Ok((name.to_owned(), version.to_owned()))
    }

    fn describe(&self, name: &str) -> Result<Map> {
        let shown = tool::lines(Command::new("pacman").args(["--query", "--info", tool::name(name)?]))?;
        let fields = shown.iter().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split_once(" : "));
        Ok(fields.map(|(title, value)| (title.trim().to_lowercase().replace(' ', "_"), value)).collect())
    }

    fn files(&self, name: &str) -> Result<Vec<String>> {
        tool::lines(Command::new("pacman").args(["--query", "--list", "--quiet", tool::name(name)?]))
    }

    fn owner(&self, path: &str) -> Result<Option<String>> {
        let found = Command::new("pacman").args(["--query", "--owns", "--quiet", operand("path", path)?]).query()?;
        Ok(found.text().lines().next().map(str::to_owned))
    }

    fn refresh(&self, permit: &Permit, options: &Options) -> Result<Value> {
        let printed = tool::run(permit, changing(options).args(["--sync", "--refresh"]))?.success()?;
        let repository = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
            [name, "downloading..."] => Some((name.to_owned(), true)),
            [name, "is", "up", "to", "date"] => Some((name.to_owned(), false)),
            _ => None,
        };
        Ok(printed.lines().filter_map(repository).collect::<Map>().into())
    }

    fn install(&self, permit: &Permit, step: Move, targets: &[Target], options: &Options) -> Result<()> {
        let repository = options.from_repos.first().map(|name| operand("repository name", name)).transpose()?;
        let repository = repository.map(|name| format!("{name}/")).unwrap_or_default();
        let operands = Operands::new(targets, "pkg.tar", |name, version| {
            Ok(format!("{repository}{name}{}", version.map(|version| format!("={version}")).unwrap_or_default()))
        })?;
        let from_files = targets.iter().any(|target| matches!(target, Target::File(_)));
        let command = changing(options)
            .arg(if from_files { "--upgrade" } else { "--sync" })
            .arg_if(options.full_upgrade && !from_files, "--sysupgrade")
            .arg_if(options.download_only, "--downloadonly")
            .arg_if(step == Move::Install, "--needed");
        tool::run(permit, command.args(&operands.words))?.success().map(drop)
    }

    fn remove(&self, permit: &Permit, removal: Removal, targets: &[Target], options: &Options) -> Result<()> {
        let operands = Operands::new(targets, "pkg.tar", |name, _| Ok(name.to_owned()))?;
        let command = changing(options).arg("--remove").arg_if(removal == Removal::Purge, "--recursive");
        tool::run(permit, command.args(&operands.words))?.success().map(drop)
    }

    fn upgrade(&self, permit: &Permit, options: &Options) -> Result<()> {
        let command =
            changing(options).args(["--sync", "--sysupgrade"]).arg_if(options.download_only, "--downloadonly");
        tool::run(permit, command)?.success().map(drop)
    }

    fn set_held(&self, _permit: &Permit, _names: &[String], _held: bool) -> Result<()> {
        bail!("pacman has no command to hold a package: set IgnorePkg in /etc/pacman.conf")
    }
}

fn changing(options: &Options) -> Command {
    Command::new("pacman").args(["--noconfirm", "--noprogressbar"]).envs(options.env.iter().cloned())
}

/// pacman ends with status 1 when a list is empty.
fn listing<const N: usize>(args: [&str; N]) -> Result<String> {
    let output = Command::new("pacman").args(args).query()?;
    if output.code == 1 && !output.complaint().contains("error:") { Ok(output.text()) } else { output.success() }
}
