//! `npm`: packages for Node.js, in a folder or for the whole host.

use std::path::PathBuf;

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, Map, Result, Value, json, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::process::{Command, operand};

use super::cmd::{Variables, as_user, cannot_look};
use super::order::in_order;
use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "npm",
    functions: &[
        in_order!(INSTALL, ".. runas registry env dry_run silent"),
        in_order!(UNINSTALL, ".. runas env"),
        in_order!(LIST, ".. runas env depth"),
        CACHE_PATH,
        CACHE_CLEAN,
    ],
    states: &[INSTALLED, REMOVED, BOOTSTRAP],
}];

#[derive(Arguments, Clone)]
struct Npm {
    /// The project's folder. Without it, packages are global.
    dir: Option<PathBuf>,
    /// The user to run npm as.
    runas: Option<String>,
    /// Another name for `runas`.
    user: Option<String>,
    /// The registry's URL.
    registry: Option<String>,
    /// Variables for npm.
    env: Variables,
}

/// Installs `pkg` or `pkgs`, or else what the project in `dir` depends on. Returns npm's report.
#[function]
fn install(
    job: &Writer,
    pkg: Option<String>,
    pkgs: OneOrMany<String>,
    #[arg(flatten)] npm: Npm,
    /// Only reports what would be done.
    #[arg(default)]
    dry_run: bool,
    /// npm is asked for a report either way.
    _silent: NoEffect,
) -> Result<Value> {
    let specs = pkg.map_or(pkgs.0, |only| vec![only]);
    let printed = npm
        .command(job, "install", &specs)?
        .env("npm_config_dry_run", dry_run.to_string())
        .run(job.permit())?
        .success()?;
    let report = printed.find('{').and_then(|start| json::parse("npm install", &printed[start..]).ok());
    Ok(report.unwrap_or_else(|| printed.into()))
}

/// Removes a package. Returns `True`.
#[function]
fn uninstall(job: &Writer, pkg: String, #[arg(flatten)] npm: Npm) -> Result<bool> {
    npm.change(job, "uninstall", &[pkg]).map(|()| true)
}

/// The installed packages, or one of them, with their versions.
#[function]
fn list(job: &Reader, pkg: Option<String>, #[arg(flatten)] npm: Npm, #[arg(default)] depth: u32) -> Result<Map> {
    npm.list(job, pkg.as_slice(), depth)
}

/// The folder of npm's cache.
#[function]
fn cache_path(job: &Reader, runas: Option<String>, env: Variables) -> Result<String> {
    let ask = Command::new("npm").args(["config", "get", "cache"]).envs(env.0);
    Ok(as_user(job, ask, runas.as_deref())?.query()?.success()?.trim_end().to_owned())
}

/// Empties npm's cache, which needs `force`, or removes one entry of it.
#[function]
fn cache_clean(
    job: &Writer,
    path: Option<String>,
    runas: Option<String>,
    env: Variables,
    #[arg(default)] force: bool,
) -> Result<bool> {
    let clean = Command::new("npm").args(["cache", "clean"]).arg_if(force, "--force").arg("--").args(path).envs(env.0);
    Ok(super::user::succeeded(job, as_user(job, clean, runas.as_deref())?.run(job.permit())?.success().map(drop)))
}

/// Installs the package `name`, or those in `pkgs`. Each may have a version or a range after `@`, or be a URL or a path.
#[state]
fn installed(
    job: &Reader,
    name: String,
    pkgs: Option<Vec<String>>,
    #[arg(flatten)] npm: Npm,
    /// Installs packages again that are installed already.
    #[arg(default)]
    force_reinstall: bool,
) -> Result<Plan> {
    let specs = pkgs.unwrap_or_else(|| vec![name]);
    specs.iter().try_for_each(|spec| operand("package", spec).map(drop))?;
    let before = match npm.list(job, &[], 0) {
        Ok(packages) => packages,
        Err(cause) => return cannot_look(job, npm.user(), cause),
    };
    let mut lacking = Vec::new();
    for spec in specs {
        if force_reinstall || !npm.satisfies(job, &before, &spec)? {
            lacking.push(spec);
        }
    }
    if lacking.is_empty() {
        return Ok(Plan::unchanged("The npm packages are already installed"));
    }
    let changes = map! { "old" => Value::List(Vec::new()), "new" => lacking.clone() };
    let plan = Plan::change(format!("npm would install {}", lacking.join(", ")), changes.clone(), move |job| {
        npm.change(job, "install", &lacking)?;
        let changed = force_reinstall || npm.list(job, &[], 0)? != before;
        Ok(Outcome::changed(
            format!("npm installed {}", lacking.join(", ")),
            if changed { changes } else { Map::new() },
        ))
    });
    Ok(plan.foreseeing(Foreseen::Anything))
}

/// Removes a package.
#[state]
fn removed(job: &Reader, name: String, #[arg(flatten)] npm: Npm) -> Result<Plan> {
    match npm.list(job, &[], 0) {
        Ok(packages) if packages.contains_key(&name) => {}
        Ok(_) => return Ok(Plan::unchanged(format!("{name} is not installed"))),
        Err(cause) => return cannot_look(job, npm.user(), cause),
    }
    Ok(Plan::change(format!("{name} would be removed"), Map::new(), move |job| {
        npm.change(job, "uninstall", std::slice::from_ref(&name))?;
        Ok(Outcome::changed(format!("{name} was removed"), map! { &name => "Removed" }))
    }))
}

/// Installs what the project in the folder `name` depends on.
#[state]
fn bootstrap(job: &Reader, name: String, user: Option<String>, _silent: NoEffect) -> Result<Plan> {
    let npm = Npm { dir: Some(name.as_str().into()), runas: None, user, registry: None, env: Variables::default() };
    // `npm list` fails if a dependency is missing or in the wrong version.
    match npm.command(job, "list", &[]).and_then(|list| list.arg("--all").query()) {
        Ok(listed) if listed.succeeded() => return Ok(Plan::unchanged(format!("{name} has what it depends on"))),
        Ok(_) => {}
        Err(cause) => return cannot_look(job, npm.user(), cause),
    }
    Ok(Plan::change(format!("npm would install what {name} depends on"), Map::new(), move |job| {
        npm.change(job, "install", &[])?;
        Ok(Outcome::changed(format!("npm installed what {name} depends on"), map! { &name => "Bootstrapped" }))
    }))
}

impl Npm {
    fn user(&self) -> Option<&str> {
        self.user.as_deref().or(self.runas.as_deref())
    }

    fn command(&self, job: &Reader, verb: &str, specs: &[String]) -> Result<Command> {
        let specs: Vec<&str> = specs.iter().map(|spec| operand("package", spec)).collect::<Result<_>>()?;
        let npm =
            Command::new("npm").args([verb, "--json", "--no-update-notifier"]).arg_if(verb == "list", "--logs-max=0");
        // Without a prefix npm would go up from the folder to any project above it.
        let npm = match &self.dir {
            Some(folder) => npm.arg("--prefix").arg(folder).cwd(folder),
            None => npm.arg("--global").cwd("/"),
        };
        let npm = npm.args(self.registry.as_ref().map(|url| format!("--registry={url}"))).args(specs);
        as_user(job, npm.envs(self.env.0.clone()), self.user())
    }

    fn change(&self, job: &Writer, verb: &str, specs: &[String]) -> Result<()> {
        self.command(job, verb, specs)?.run(job.permit())?.success().map(drop)
    }

    fn list(&self, job: &Reader, specs: &[String], depth: u32) -> Result<Map> {
        let output =
            self.command(job, "list", specs)?.args([format!("--depth={depth}"), "--long=false".to_owned()]).query()?;
        // The status only says whether the project has all that it should.
        let report = json::parse("npm list", &output.text()).or_else(|cause| output.success().and(Err(cause)))?;
        let mut packages = report.get("dependencies").and_then(Value::as_map).cloned().unwrap_or_default();
        packages.retain(|_, details| details.get("version").is_some());
        Ok(packages)
    }

    fn satisfies(&self, job: &Reader, packages: &Map, spec: &str) -> Result<bool> {
        if spec.contains(':') || spec.starts_with(['/', '.']) {
            let is_from_there = |origin: &str| origin == spec || origin.split('#').next() == Some(spec);
            return Ok(packages.values().filter_map(|details| details.get("resolved")?.as_str()).any(is_from_there));
        }
        let (name, wanted) = spec.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((spec, ""));
        let Some(version) = packages.get(name).and_then(|details| details.get("version")?.as_str()) else {
            return Ok(false);
        };
        // Only the registry knows what a tag such as `latest` stands for.
        let is_range = !wanted.starts_with(|first: char| first.is_ascii_alphabetic());
        Ok(wanted.is_empty()
            || wanted == version
            || (is_range && self.list(job, &[spec.to_owned()], 0)?.contains_key(name)))
    }
}
