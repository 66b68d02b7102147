//! `gem`: Ruby's packages.

use brine_data::args::Unsupported;
use brine_data::{Arguments, Map, Result, Value, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::process::{Command, operand};

use super::cmd::{as_user, cannot_look};
use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "gem",
    functions: &[INSTALL, UNINSTALL, UPDATE, LIST, VERSION, SOURCES_LIST, SOURCES_ADD, SOURCES_REMOVE],
    states: &[INSTALLED, REMOVED, SOURCE_PRESENT, SOURCE_ABSENT],
}];

#[derive(Arguments)]
struct Gem {
    _ruby: Unsupported,
    /// The `gem` program.
    #[arg(default = "gem")]
    gem_bin: String,
    /// The user to run it as.
    runas: Option<String>,
    /// Another name for `runas`.
    user: Option<String>,
}

#[derive(Arguments)]
struct Manner {
    /// A version, or a requirement such as `~> 1.2`.
    version: Option<String>,
    /// Generates HTML documentation.
    #[arg(default)]
    rdoc: bool,
    /// Generates documentation for `ri`.
    #[arg(default)]
    ri: bool,
    /// Allows versions that are not final.
    #[arg(default)]
    pre_releases: bool,
    proxy: Option<String>,
    /// The server to fetch from.
    source: Option<String>,
}

/// Installs gems, whose names have spaces between them. Returns what `gem` printed.
#[function]
fn install(job: &Writer, gems: String, #[arg(flatten)] gem: Gem, #[arg(flatten)] manner: Manner) -> Result<String> {
    let documents = Vec::from_iter(
        [("rdoc", manner.rdoc), ("ri", manner.ri)].into_iter().filter(|(_, on)| *on).map(|(kind, _)| kind),
    );
    let install = (gem.command(job, "install")?.args(names(&gems)?))
        .arg(if documents.is_empty() {
            "--no-document".to_owned()
        } else {
            format!("--document={}", documents.join(","))
        })
        .args(manner.version.map(|version| format!("--version={version}")))
        .args(manner.proxy.map(|url| format!("--http-proxy={url}")))
        .args(manner.source.map(|url| format!("--source={url}")))
        .arg_if(manner.pre_releases, "--prerelease");
    run(job, install)
}

/// Removes all versions of gems, and their programs.
#[function]
fn uninstall(job: &Writer, gems: String, #[arg(flatten)] gem: Gem) -> Result<String> {
    run(job, gem.command(job, "uninstall")?.args(names(&gems)?).args(["--all", "--executables"]))
}

/// Upgrades gems.
#[function]
fn update(job: &Writer, gems: String, #[arg(flatten)] gem: Gem) -> Result<String> {
    run(job, gem.command(job, "update")?.args(names(&gems)?))
}

/// The installed versions of each gem whose name begins with `prefix`.
#[function]
fn list(job: &Reader, #[arg(default)] prefix: String, #[arg(flatten)] gem: Gem) -> Result<Map> {
    let printed = gem.command(job, "list")?.query()?.success()?;
    let entries = printed.lines().filter_map(|line| line.strip_suffix(')')?.split_once(" ("));
    let versions =
        |listed: &str| Value::from_iter(listed.split(", ").map(|version| version.trim_start_matches("default: ")));
    Ok(entries.filter(|(name, _)| name.starts_with(&prefix)).map(|(name, listed)| (name, versions(listed))).collect())
}

/// The version of `gem` itself.
#[function]
fn version(job: &Reader, #[arg(flatten)] gem: Gem) -> Result<String> {
    Ok(gem.command(job, "--version")?.query()?.success()?.trim().to_owned())
}

/// The servers that gems are fetched from.
#[function]
fn sources_list(job: &Reader, #[arg(flatten)] gem: Gem) -> Result<Vec<String>> {
    gem.sources(job)
}

/// Adds a server to fetch gems from.
#[function]
fn sources_add(job: &Writer, source_uri: String, #[arg(flatten)] gem: Gem) -> Result<String> {
    run(job, gem.command(job, "sources")?.arg(format!("--add={source_uri}")))
}

/// Removes a server from those that gems are fetched from.
#[function]
fn sources_remove(job: &Writer, source_uri: String, #[arg(flatten)] gem: Gem) -> Result<String> {
    run(job, gem.command(job, "sources")?.arg(format!("--remove={source_uri}")))
}

/// Installs a gem, unless it is there in a version that will do.
#[state]
fn installed(job: &Reader, name: String, #[arg(flatten)] gem: Gem, #[arg(flatten)] manner: Manner) -> Result<Plan> {
    let is_due = gem.has(job, &name, manner.version.as_deref()).map(|has| !has);
    let plan = plan(job, is_due, name, gem, "Installed", |job, name, gem| install(job, name, gem, manner))?;
    Ok(plan.foreseeing(Foreseen::Anything))
}

/// Removes all versions of a gem.
#[state]
fn removed(job: &Reader, name: String, #[arg(flatten)] gem: Gem) -> Result<Plan> {
    plan(job, gem.has(job, &name, None), name, gem, "Removed", uninstall)
}

/// Adds the server `name` to those that gems are fetched from.
#[state(name = "sources_add")]
fn source_present(job: &Reader, name: String, #[arg(flatten)] gem: Gem) -> Result<Plan> {
    plan(job, gem.sources(job).map(|sources| !sources.contains(&name)), name, gem, "Installed", sources_add)
}

/// Removes the server `name` from those that gems are fetched from.
#[state(name = "sources_remove")]
fn source_absent(job: &Reader, name: String, #[arg(flatten)] gem: Gem) -> Result<Plan> {
    plan(job, gem.sources(job).map(|sources| sources.contains(&name)), name, gem, "Removed", sources_remove)
}

fn plan(
    job: &Reader,
    is_due: Result<bool>,
    name: String,
    gem: Gem,
    change: &'static str,
    act: impl FnOnce(&Writer, String, Gem) -> Result<String> + Send + 'static,
) -> Result<Plan> {
    let done = change.to_lowercase();
    match is_due {
        Err(cause) => cannot_look(job, gem.user(), cause),
        Ok(false) => Ok(Plan::unchanged(format!("{name} is already {done}"))),
        Ok(true) => Ok(Plan::change(format!("{name} would be {done}"), Map::new(), move |job| {
            act(job, name.clone(), gem)?;
            Ok(Outcome::changed(format!("{name} was {done}"), map! { &name => change }))
        })),
    }
}

impl Gem {
    fn user(&self) -> Option<&str> {
        self.user.as_deref().or(self.runas.as_deref())
    }

    /// It runs in `/`, because `gem install` prefers a file in the working directory to any server.
    fn command(&self, job: &Reader, verb: &str) -> Result<Command> {
        as_user(job, Command { keep_locale: true, ..Command::new(&self.gem_bin).arg(verb).cwd("/") }, self.user())
    }

    fn has(&self, job: &Reader, name: &str, version: Option<&str>) -> Result<bool> {
        let ask = self.command(job, "list")?.args(["--installed", "--exact", operand("gem", name)?]);
        let answer = ask.args(version.map(|version| format!("--version={version}"))).query()?;
        if answer.text().trim() == "false" { Ok(false) } else { answer.success().map(|_| true) }
    }

    fn sources(&self, job: &Reader) -> Result<Vec<String>> {
        let printed = self.command(job, "sources")?.query()?.success()?;
        Ok(printed.lines().filter(|line| line.contains("://")).map(str::to_owned).collect())
    }
}

fn names(gems: &str) -> Result<Vec<&str>> {
    gems.split_whitespace().map(|name| operand("gem", name)).collect()
}

fn run(job: &Writer, command: Command) -> Result<String> {
    Ok(command.run(job.permit())?.success()?.trim_end().to_owned())
}
