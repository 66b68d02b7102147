//! `virtualenv`: Python's virtual environments.

use std::path::{Path, PathBuf};

use brine_data::args::{NoEffect, Unsupported};
use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_render::Table;
use brine_state::Outcome;
use brine_system::process::{Command, Output, which};
use brine_system::{Foreseen, fs};

use super::cmd::{CommaList, Variables, as_user, cannot_look, report};
use super::order::in_order;
use super::pip::{Installation, Need, Pip, Sourcing};
use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "virtualenv",
    functions: &[
        in_order!(
            CREATE,
            ".. system_site_packages distribute clear python extra_search_dir never_download prompt pip \
                 symlinks upgrade user use_vt saltenv"
        ),
        GET_SITE_PACKAGES,
    ],
    states: &[MANAGED],
}];

#[derive(Arguments)]
struct Creation {
    /// `virtualenv` or its path, or `venv` or a Python for the module `venv`. By default the pillar's or the option
    /// `venv_bin`, then `virtualenv` if it is installed, then `venv`.
    venv_bin: Option<String>,
    /// Lets the environment see the system's packages.
    #[arg(default)]
    system_site_packages: bool,
    /// Empties an environment that exists.
    #[arg(default)]
    clear: bool,
    /// The Python to make it for.
    python: Option<String>,
    /// virtualenv: folders with the wheels of pip and setuptools.
    extra_search_dir: CommaList,
    /// virtualenv: whether to keep to the pip and setuptools that it brings.
    never_download: Option<bool>,
    prompt: Option<String>,
    /// venv: links to Python instead of copying it.
    #[arg(default)]
    symlinks: bool,
    /// venv: moves the environment to the present version of Python.
    #[arg(default)]
    upgrade: bool,
    /// The user to make it as.
    user: Option<String>,
    /// Every environment gets pip.
    _pip: NoEffect,
    _distribute: NoEffect,
    _use_vt: NoEffect,
}

#[derive(Arguments)]
struct Contents {
    /// Requirements to install.
    pip_pkgs: Option<Value>,
    #[arg(flatten)]
    sourcing: Sourcing,
    /// Upgrades the packages that are named.
    #[arg(default)]
    pip_upgrade: bool,
    #[arg(default)]
    pip_ignore_installed: bool,
    pip_exists_action: Option<String>,
    #[arg(default)]
    pip_no_cache_dir: bool,
    pip_cache_dir: Option<String>,
    /// Where pip runs.
    cwd: Option<String>,
    /// Variables for pip.
    env_vars: Variables,
    _pip_download: Unsupported,
    _pip_download_cache: Unsupported,
}

/// Makes a virtual environment, and returns the tool's `retcode`, `stdout` and `stderr`.
#[function(lenient)]
fn create(job: &Writer, path: PathBuf, #[arg(flatten)] creation: Creation, _saltenv: NoEffect) -> Result<Map> {
    Ok(report(job, &creation.run(job, &path)?))
}

/// The folder of an environment's packages.
#[function]
fn get_site_packages(venv: PathBuf) -> Result<String> {
    let ask = Command::new(python_of(&venv)).args(["-Ic", "import sysconfig; print(sysconfig.get_path('purelib'))"]);
    Ok(ask.query()?.success()?.trim_end().to_owned())
}

/// Makes a virtual environment in the folder `name`, and installs packages in it.
#[state(lenient, alias = "manage")]
fn managed(
    job: &Reader,
    name: PathBuf,
    #[arg(flatten)] creation: Creation,
    #[arg(flatten)] contents: Contents,
) -> Result<Plan> {
    let installation = contents.installation(&name, creation.user.clone());
    let has_packages = !installation.specs()?.is_empty() || !installation.sourcing.requirements.0.is_empty();
    let creates = creation.clear || !python_of(&name).exists();
    let need = match (!creates && has_packages).then(|| installation.need(job)).transpose() {
        Ok(need) => need.unwrap_or(Need::No),
        Err(cause) => return cannot_look(job, creation.user.as_deref(), cause),
    };
    let shown = name.display().to_string();
    let settled = format!("The virtual environment {shown} is as wanted");
    let comment = settled.clone();
    let apply = move |job: &Writer| {
        let mut changes = Map::new();
        if creates {
            if python_of(&name).exists() {
                changes.extend(map! { "cleared_packages" => installation.pip.frozen(job)?, "old" => version(&name)? });
            }
            creation.run(job, &name)?.success()?;
            changes.insert("new", version(&name)?);
        }
        let outcome = if has_packages { fill(job, &installation, &mut changes) } else { Ok(()) };
        let comment =
            if changes.is_empty() { settled } else { format!("The virtual environment {} was set up", name.display()) };
        Ok(outcome.map_or_else(Outcome::failed, |()| Outcome::unchanged(comment)).with_changes(changes))
    };
    let planned = match need {
        _ if creates => format!("The virtual environment {shown} would be made"),
        Need::Yes => format!("Packages would be installed in {shown}"),
        Need::Unlikely => return Ok(Plan::provisional(comment, apply)),
        Need::No => return Ok(Plan::unchanged(comment)),
    };
    Ok(Plan::change(planned, Map::new(), apply).foreseeing(Foreseen::Anything))
}

fn fill(job: &Writer, installation: &Installation, changes: &mut Map) -> Result<()> {
    let before = installation.pip.frozen(job)?;
    let outcome = installation.run(job)?.success();
    let after = installation.pip.frozen(job)?;
    let only_in = |these: &[String], those: &[String]| {
        let lines = Value::from_iter(these.iter().filter(|line| !those.contains(line)));
        if lines.is_truthy() { lines } else { "".into() }
    };
    if before != after {
        changes.insert("packages", map! { "new" => only_in(&after, &before), "old" => only_in(&before, &after) });
    }
    outcome.map(drop)
}

impl Creation {
    fn run(&self, job: &Writer, folder: &Path) -> Result<Output> {
        if !folder.is_absolute() {
            bail!("{} is not an absolute path", folder.display());
        }
        let command = (self.tool(job)?)
            .args(self.prompt.as_ref().map(|prompt| format!("--prompt={prompt}")))
            .arg_if(self.clear, "--clear")
            .arg_if(self.system_site_packages, "--system-site-packages");
        let was_there = folder.symlink_metadata().is_ok();
        let output = as_user(job, command.arg(folder).cwd("/"), self.user.as_deref())?.run(job.permit())?;
        // Half an environment would pass for a whole one on the next run.
        if !output.succeeded() && !was_there {
            fs::remove(job.permit(), folder)?;
        }
        Ok(output)
    }

    fn tool(&self, job: &Reader) -> Result<Command> {
        let configured =
            || -> Result<_> { Ok(job.entry(Table::Pillar, "venv_bin")?.or(job.entry(Table::Options, "venv_bin")?)) };
        let named = match &self.venv_bin {
            Some(name) => Some(name.clone()),
            None => configured()?.filter(Value::is_truthy).map(|name| name.to_string()),
        };
        let tool =
            named.unwrap_or_else(|| if which("virtualenv").is_some() { "virtualenv" } else { "venv" }.to_owned());
        let python = self.python.as_deref().filter(|python| !python.trim().is_empty());
        let file_name = tool.rsplit('/').next().unwrap_or_default();
        let venv = match file_name {
            "venv" => Command::new(python.unwrap_or("python3")).args(["-m", "venv"]),
            _ if file_name.starts_with("python") || file_name.starts_with("pypy") => {
                Command::new(&tool).args(["-m", "venv"])
            }
            _ if file_name.starts_with("pyvenv") => Command::new(&tool),
            _ if self.symlinks || self.upgrade => bail!("'symlinks' and 'upgrade' are for venv, not virtualenv"),
            _ => {
                return Ok(Command::new(&tool)
                    .args(python.map(|python| format!("--python={python}")))
                    .args(self.extra_search_dir.0.iter().map(|folder| format!("--extra-search-dir={folder}")))
                    .args(self.never_download.map(|never| if never { "--never-download" } else { "--download" })));
            }
        };
        if !self.extra_search_dir.0.is_empty()
            || self.never_download == Some(false)
            || (python.is_some() && file_name != "venv")
        {
            bail!("'extra_search_dir', 'never_download' and 'python' are for virtualenv, not for {tool}");
        }
        Ok(venv.arg_if(self.symlinks, "--symlinks").arg_if(self.upgrade, "--upgrade"))
    }
}

impl Contents {
    fn installation(self, folder: &Path, user: Option<String>) -> Installation {
        let bin_env = Some(folder.to_string_lossy().into_owned());
        Installation {
            pkgs: self.pip_pkgs,
            sourcing: self.sourcing,
            pip: Pip { bin_env, user, cwd: self.cwd, env_vars: self.env_vars, ..Pip::default() },
            upgrade: self.pip_upgrade,
            ignore_installed: self.pip_ignore_installed,
            exists_action: self.pip_exists_action,
            no_cache_dir: self.pip_no_cache_dir,
            cache_dir: self.pip_cache_dir,
            ..Installation::default()
        }
    }
}

fn python_of(folder: &Path) -> PathBuf {
    folder.join("bin/python")
}

/// From the environment's own record, which spares running a Python that another user may own.
fn version(folder: &Path) -> Result<String> {
    let settings =
        String::from_utf8_lossy(&fs::read_if_exists(&folder.join("pyvenv.cfg"))?.unwrap_or_default()).into_owned();
    let number = settings.lines().find_map(|line| line.strip_prefix("version")?.split_once('=')).unwrap_or_default().1;
    Ok(format!("Python {}", Vec::from_iter(number.trim().split('.').take(3)).join(".")))
}
