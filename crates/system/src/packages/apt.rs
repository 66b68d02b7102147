//! apt, on Debian and its relatives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use brine_data::{Map, Result, Value, bail, error};

use super::tool::{self, Operands};
use super::{Database, Kind, Manager, Move, Offer, Options, Removal, Target, dpkg};
use crate::process::{Command, operand, which};
use crate::{Host, Permit};

const LISTS: &str = "/var/lib/apt/lists";
const UNATTENDED: [(&str, &str); 4] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("UCF_FORCE_CONFFOLD", "1"),
];

pub struct Apt;

impl Manager for Apt {
    fn kind(&self) -> Kind {
        Kind::Apt
    }

    fn database(&self, host: &Host) -> Result<Arc<Database>> {
        Ok(dpkg::status(host)?.database.clone())
    }

    fn normalize(&self, host: &Host, name: &str) -> Result<String> {
        Ok(match name.rsplit_once(':') {
            Some((bare, "all" | "any")) => bare,
            Some((bare, architecture)) if architecture == dpkg::status(host)?.architecture => bare,
            _ => name,
        }
        .to_owned())
    }

    fn is_provided(&self, host: &Host, name: &str) -> Result<bool> {
        Ok(dpkg::status(host)?.provided.contains(name))
    }

    fn offers(&self, names: &[String], options: &Options) -> Result<BTreeMap<String, Offer>> {
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let names: Vec<&str> = names.iter().map(|name| package(name)).collect::<Result<_>>()?;
        let policy = apt("apt-cache", options).arg("policy").args(names).query()?.success()?;
        Ok(parse_policy(&policy))
    }

    fn upgrades(&self, options: &Options) -> Result<BTreeMap<String, String>> {
        let trial = apt("apt-get", options).args(["--simulate", upgrade_verb(options)]);
        let upgrade = |line: &String| {
            let (name, rest) = line.strip_prefix("Conf ")?.split_once(" (")?;
            Some((name.to_owned(), rest.split(' ').next()?.to_owned()))
        };
        Ok(tool::lines(trial)?.iter().filter_map(upgrade).collect())
    }

    fn holds(&self, host: &Host) -> Result<BTreeSet<String>> {
        Ok(dpkg::status(host)?.held.clone())
    }

    fn inspect(&self, file: &Path) -> Result<(String, String)> {
        let show = Command::new("dpkg-deb").args(["--showformat", "${Package} ${Version}", "--show"]).arg(file);
        let shown = show.query()?.success()?;
        let (name, version) = shown.split_once(' ').ok_or_else(|| error!("{} has no version", file.display()))?;
        Ok((name.to_owned(), version.to_owned()))
    }

    fn describe(&self, name: &str) -> Result<Map> {
        dpkg::describe(name)
    }

    fn files(&self, name: &str) -> Result<Vec<String>> {
        let listed = tool::lines(Command::new("dpkg-query").args(["--listfiles", package(name)?]))?;
        Ok(listed.into_iter().filter(|line| line.starts_with('/')).collect())
    }

    fn owner(&self, path: &str) -> Result<Option<String>> {
        let found = Command::new("dpkg-query").args(["--search", operand("path", path)?]).query()?.text();
        let line = found.lines().find(|line| !line.contains("diversion "));
        Ok(line.and_then(|line| line.split([':', ',']).next()).map(str::to_owned))
    }

    fn refresh(&self, permit: &Permit, options: &Options) -> Result<Value> {
        let age = std::fs::metadata(LISTS).and_then(|lists| lists.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age < options.fresh_for) {
            return Ok(Map::new().into());
        }
        let update = Command::new("apt-get").args(["-q", "update"]).envs(options.env.iter().cloned());
        let update = Command { timeout: options.fetching.timeout, ..update };
        let printed =
            tool::run(permit, update.arg_if(options.every_repo_needed, "-oAPT::Update::Error-Mode=any"))?.success()?;
        let source = |line: &str| {
            let (verdict, source) = line.split_once(' ')?;
            let source = source.rsplit_once(" [").filter(|_| source.ends_with("B]")).map_or(source, |(bare, _)| bare);
            match verdict.split(':').next()? {
                "Get" => Some((source.to_owned(), Some(true))),
                "Hit" => Some((source.to_owned(), None)),
                "Ign" | "Err" => Some((source.to_owned(), Some(false))),
                _ => None,
            }
        };
        Ok(printed.lines().filter_map(source).collect::<Map>().into())
    }

    fn install(&self, permit: &Permit, step: Move, targets: &[Target], options: &Options) -> Result<()> {
        let operands = Operands::new(targets, "deb", |name, version| {
            Ok(format!("{}{}", package(name)?, version.map(|version| format!("={version}")).unwrap_or_default()))
        })?;
        let install = changing(options)
            .arg_if(step == Move::Downgrade, "--allow-downgrades")
            .arg_if(step == Move::Reinstall, "--reinstall")
            .arg_if(options.only_upgrade, "--only-upgrade");
        tool::run(permit, install.arg("install").args(&operands.words))?.success().map(drop)
    }

    fn remove(&self, permit: &Permit, removal: Removal, targets: &[Target], options: &Options) -> Result<()> {
        let operands = Operands::new(targets, "deb", |name, _| package(name).map(str::to_owned))?;
        let verb = if removal == Removal::Purge { "purge" } else { "remove" };
        tool::run(permit, changing(options).arg(verb).args(&operands.words))?.success().map(drop)
    }

    fn upgrade(&self, permit: &Permit, options: &Options) -> Result<()> {
        tool::run(permit, changing(options).arg(upgrade_verb(options)))?.success().map(drop)
    }

    fn set_held(&self, permit: &Permit, names: &[String], held: bool) -> Result<()> {
        let names: Vec<&str> = names.iter().map(|name| package(name)).collect::<Result<_>>()?;
        let mark = apt("apt-mark", &Options::default()).arg(if held { "hold" } else { "unhold" });
        tool::run(permit, mark.args(names))?.success().map(drop)
    }
}

/// The packages that came as dependencies and that nothing needs any more.
pub fn unneeded() -> Result<Vec<String>> {
    let trial = tool::lines(apt("apt-get", &Options::default()).args(["--simulate", "autoremove"]))?;
    let names = trial.iter().filter_map(|line| line.strip_prefix("Remv ")?.split(' ').next());
    Ok(names.map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect())
}

/// The fields of each version of the named packages, from the package lists.
pub fn records(names: &[String]) -> Result<Vec<Map>> {
    let names: Vec<&str> = names.iter().map(|name| package(name)).collect::<Result<_>>()?;
    let printed = apt("apt-cache", &Options::default()).arg("show").args(names).query()?.text();
    let fields = |stanza: &str| {
        let lines = stanza.lines().filter(|line| !line.starts_with(' '));
        lines.filter_map(|line| line.split_once(':')).map(|(key, value)| (key, value.trim())).collect()
    };
    Ok(printed.split("\n\n").map(fields).collect())
}

pub fn autoremove(permit: &Permit, removal: Removal) -> Result<()> {
    let command = changing(&Options::default()).arg_if(removal == Removal::Purge, "--purge");
    tool::run(permit, command.arg("autoremove"))?.success().map(drop)
}

/// Adds `ppa:owner/name`, with the key that Launchpad names for it.
pub fn add_ppa(permit: &Permit, name: &str) -> Result<()> {
    if which("add-apt-repository").is_none() {
        return Err(error!("a PPA needs add-apt-repository").with_hint("install software-properties-common first"));
    }
    let add = Command::new("add-apt-repository").args(["--yes", "--no-update", operand("PPA", name)?]);
    tool::run(permit, add)?.success().map(drop)
}

/// To apt, other signs make a name into a pattern, and a final `-` turns an installation into a removal.
fn package(name: &str) -> Result<&str> {
    let plain = name.chars().all(|sign| sign.is_ascii_alphanumeric() || "+-._:".contains(sign));
    if !plain || !name.starts_with(|first: char| first.is_ascii_alphanumeric()) || name.ends_with('-') {
        bail!("{name:?} is not a valid package name");
    }
    Ok(name)
}

fn apt(program: &str, options: &Options) -> Command {
    // Otherwise a name that is not known is tried as a regular expression.
    let command = Command::new(program).args(["-q", "-o", "APT::Cmd::Pattern-Only=true"]);
    let release = options.from_repos.first().map(|release| format!("APT::Default-Release={release}"));
    command.option("-o", release).envs(UNATTENDED).envs(options.env.iter().cloned())
}

fn changing(options: &Options) -> Command {
    let config_files: &[&str] = if options.new_config_files { &["confnew"] } else { &["confold", "confdef"] };
    let forced = ["--allow-remove-essential", "--allow-change-held-packages"];
    apt("apt-get", options)
        .arg("-y")
        .args(config_files.iter().map(|choice| format!("-oDPkg::Options::=--force-{choice}")))
        .args(options.recommends.map(|wanted| if wanted { "--install-recommends" } else { "--no-install-recommends" }))
        .args(forced.into_iter().filter(|_| options.force))
        .arg_if(options.allow_downgrades || options.force, "--allow-downgrades")
        .arg_if(options.skip_verify || options.force, "--allow-unauthenticated")
        .arg_if(options.download_only, "--download-only")
}

fn upgrade_verb(options: &Options) -> &'static str {
    if options.full_upgrade { "dist-upgrade" } else { "upgrade" }
}

fn parse_policy(policy: &str) -> BTreeMap<String, Offer> {
    let mut offers: Vec<(String, Offer)> = Vec::new();
    for line in policy.lines() {
        let words: Vec<&str> = line.split_whitespace().filter(|word| *word != "***").collect();
        match (words.as_slice(), offers.last_mut()) {
            ([name], _) if !line.starts_with(' ') => offers.push((name.trim_end_matches(':').into(), Offer::default())),
            (["Candidate:", version], Some((_, offer))) if *version != "(none)" => {
                offer.candidate = Some((*version).into())
            }
            // A version and its priority. The lines below it, a priority and a place each, are indented further.
            ([version, priority], Some((_, offer))) if priority.parse::<i32>().is_ok() && !version.ends_with(':') => {
                offer.versions.push((*version).into());
            }
            _ => {}
        }
    }
    offers.into_iter().collect()
}
