//! `pip`: Python packages.

mod functions;
mod install;
mod requirement;
mod states;

use std::collections::BTreeMap;
use std::path::Path;

use brine_data::args::NoEffect;
use brine_data::{Arguments, Result, Value, bail, error, json};
use brine_system::process::{Command, is_executable};
use parking_lot::Mutex;

pub(crate) use install::{Installation, Need, Sourcing};
use requirement::normalized;

use super::cmd::{Variables, as_user};
use super::order::in_order;
use crate::{Module, Reader};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "pip",
    functions: &[
        in_order!(
            functions::INSTALL,
            "pkgs requirements bin_env use_wheel no_use_wheel log proxy timeout editable find_links index_url \
                 extra_index_url no_index mirrors build target download download_cache source upgrade \
                 force_reinstall ignore_installed exists_action no_deps no_install no_download global_options \
                 install_options user cwd pre_releases cert allow_all_external allow_external allow_unverified \
                 process_dependency_links saltenv env_vars use_vt trusted_host no_cache_dir extra_args cache_dir \
                 no_binary disable_version_check"
        ),
        in_order!(
            functions::UNINSTALL,
            "pkgs requirements bin_env log proxy timeout user cwd saltenv use_vt extra_args"
        ),
        in_order!(functions::UPGRADE, "bin_env user cwd use_vt"),
        functions::LIST,
        in_order!(functions::FREEZE, "bin_env user cwd use_vt env_vars"),
        functions::IS_INSTALLED,
        functions::LIST_UPGRADES,
        functions::UPGRADE_AVAILABLE,
        in_order!(
            functions::LIST_ALL_VERSIONS,
            "pkg bin_env include_alpha include_beta include_rc user cwd index_url extra_index_url"
        ),
        functions::NORMALIZE,
        in_order!(functions::VERSION, "bin_env cwd user"),
    ],
    states: &[states::INSTALLED, states::REMOVED, states::UPTODATE],
}];

/// Which pip to run, and how.
#[derive(Arguments, Clone, Default)]
pub(crate) struct Pip {
    /// A virtual environment, a Python or a pip. By default `python3` on the search path.
    pub bin_env: Option<String>,
    /// The user to run pip as.
    pub user: Option<String>,
    pub cwd: Option<String>,
    /// Variables for pip.
    pub env_vars: Variables,
    /// Another name for `bin_env`.
    pub pip_bin: Option<String>,
    pub _use_vt: NoEffect,
}

/// By normalized name.
type Packages = BTreeMap<String, Package>;

/// pip is slow to start, so what each command listed is kept until a program may have changed it.
#[derive(Default)]
struct Listings(Mutex<BTreeMap<String, Packages>>);

#[derive(Clone, PartialEq)]
struct Package {
    name: String,
    version: String,
}

impl Pip {
    fn command(&self, job: &Reader, verb: &str) -> Result<Command> {
        let python = |program: &Path| Command::new(program).args(["-m", "pip"]);
        let pip = match self.bin_env.iter().chain(&self.pip_bin).find(|path| !path.is_empty()).map(Path::new) {
            None => python(Path::new("python3")),
            Some(folder) if folder.is_dir() => {
                let mut programs = ["python", "bin/python", "bin/python3"].into_iter().map(|name| folder.join(name));
                let program = programs.find(|program| is_executable(program));
                python(&program.ok_or_else(|| error!("there is no Python in {}", folder.display()))?)
                    .env("VIRTUAL_ENV", folder)
            }
            Some(program) if !is_executable(program) => bail!("{} is no folder, Python or pip", program.display()),
            Some(program) if program.file_name().is_some_and(|name| name.to_string_lossy().contains("python")) => {
                python(program)
            }
            Some(program) => Command::new(program),
        };
        let pip = pip.arg(verb).envs([("PIP_DISABLE_PIP_VERSION_CHECK", "1"), ("PIP_NO_INPUT", "1")]);
        // `python -m` would import from the user's home, and builds need a locale that can spell their files.
        let cwd = self.cwd.clone().filter(|cwd| !cwd.is_empty()).unwrap_or_else(|| "/".to_owned());
        as_user(job, Command { keep_locale: true, ..pip.cwd(cwd).envs(self.env_vars.0.clone()) }, self.user.as_deref())
    }

    /// What is installed: in the folder `target`, if one is given.
    fn packages(&self, job: &Reader, target: Option<&str>) -> Result<Packages> {
        if target.is_some_and(|folder| !Path::new(folder).is_dir()) {
            return Ok(Packages::new());
        }
        let list = self.command(job, "list")?.option("--path", target);
        let (known, key) = (job.host().observed(|| Ok(Listings::default()))?, format!("{list:?}"));
        let remembered = known.0.lock().get(&key).cloned();
        let packages = remembered.map_or_else(|| listing(list, "version"), Ok)?;
        known.0.lock().insert(key, packages.clone());
        Ok(packages)
    }

    /// The newest version of each package that is not up to date.
    fn outdated(&self, job: &Reader) -> Result<Packages> {
        listing(self.command(job, "list")?.args(["--outdated", "--no-cache-dir"]), "latest_version")
    }

    pub fn frozen(&self, job: &Reader) -> Result<Vec<String>> {
        Ok(self.command(job, "freeze")?.arg("--all").query()?.success()?.lines().map(str::to_owned).collect())
    }
}

fn listing(command: Command, version_key: &str) -> Result<Packages> {
    let printed = command.arg("--format=json").query()?.success()?;
    let listed = json::parse("pip list", printed.lines().find(|line| line.starts_with('[')).unwrap_or_default())?;
    let package = |entry: &Value| {
        let (name, version) = (entry.get("name")?.to_string(), entry.get(version_key)?.to_string());
        Some((normalized(&name), Package { name, version }))
    };
    Ok(listed.as_list().unwrap_or_default().iter().filter_map(package).collect())
}
