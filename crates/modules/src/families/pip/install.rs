//! One call of `pip install`, and whether it would do anything.

use std::path::Path;

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Arguments, Context, FromValue, Result, Value, bail};
use brine_system::process::{Command, Output, Script, operand};

use super::requirement::{Requirement, normalized};
use super::{Packages, Pip};
use crate::families::cmd::CommaList;
use crate::{Reader, Writer, sources};

/// How deep requirements files in the tree may include each other.
const MOST_INCLUDES: usize = 10;

/// Where packages come from. `virtualenv.managed` has these too.
#[derive(Arguments, Clone, Default)]
pub(crate) struct Sourcing {
    /// Requirements files, as local or `salt://` paths.
    pub requirements: CommaList,
    index_url: Option<String>,
    extra_index_url: CommaList,
    /// Uses no index, only `find_links`.
    #[arg(default)]
    no_index: bool,
    /// Folders or pages with package files.
    find_links: CommaList,
    /// Hosts to use without valid HTTPS.
    trusted_host: CommaList,
    /// A bundle of certificate authorities.
    cert: Option<String>,
    /// By default the minion's `proxy_host`, unless this is `False`.
    proxy: Option<Value>,
    /// Seconds to wait for the network.
    timeout: Option<u32>,
    /// Allows versions that are not final.
    #[arg(default)]
    pre_releases: bool,
    /// Leaves out what the packages depend on.
    #[arg(default)]
    no_deps: bool,
    /// Packages to build from source, or `:all:`.
    no_binary: CommaList,
    saltenv: Option<String>,
    _use_wheel: Unsupported,
    _no_use_wheel: Unsupported,
    _process_dependency_links: Unsupported,
}

#[derive(Arguments, Clone, Default)]
pub(crate) struct Installation {
    /// Requirements such as `django >= 4, < 5`, URLs or paths.
    pub pkgs: Option<Value>,
    #[arg(flatten)]
    pub sourcing: Sourcing,
    #[arg(flatten)]
    pub pip: Pip,
    /// Paths or URLs to install in editable mode.
    pub editable: CommaList,
    /// Upgrades packages that are installed.
    #[arg(default)]
    pub upgrade: bool,
    #[arg(default)]
    pub force_reinstall: bool,
    /// Installs over what is there.
    #[arg(default)]
    pub ignore_installed: bool,
    /// What to do with a checkout that is in the way: `s`witch, `i`gnore, `w`ipe or `b`ack up.
    pub exists_action: Option<String>,
    /// A folder to install into.
    pub target: Option<String>,
    /// The folder for the checkouts of editable packages.
    pub source: Option<String>,
    /// A file for pip's log.
    pub log: Option<String>,
    pub cache_dir: Option<String>,
    #[arg(default)]
    pub no_cache_dir: bool,
    pub global_options: CommaList,
    pub install_options: CommaList,
    /// Further arguments for pip, each a word or a mapping from an option to its value.
    pub extra_args: OneOrMany<Value>,
    /// The check is always off.
    pub _disable_version_check: NoEffect,
    #[arg(flatten)]
    pub _obsolete: Obsolete,
}

#[derive(Arguments)]
pub(super) struct Removal {
    pub pkgs: Option<Value>,
    /// Requirements files, as local or `salt://` paths.
    requirements: CommaList,
    #[arg(flatten)]
    pub pip: Pip,
    /// A file for pip's log.
    log: Option<String>,
    saltenv: Option<String>,
    /// Further arguments for pip.
    extra_args: OneOrMany<String>,
    _proxy: NoEffect,
    _timeout: NoEffect,
}

/// Options that pip itself has dropped.
#[derive(Arguments, Clone, Default)]
pub(crate) struct Obsolete {
    _repo: Unsupported,
    _mirrors: Unsupported,
    _build: Unsupported,
    _download: Unsupported,
    _download_cache: Unsupported,
    _no_install: Unsupported,
    _no_download: Unsupported,
    _allow_all_external: Unsupported,
    _allow_external: Unsupported,
    _allow_unverified: Unsupported,
}

/// Whether pip has work to do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    No,
    /// None that can be seen without running it.
    Unlikely,
    Yes,
}

impl Installation {
    /// A comma ends a requirement only if a name follows it, and not another bound.
    pub fn specs(&self) -> Result<Vec<String>> {
        let mut specs: Vec<String> = Vec::new();
        for item in OneOrMany::<Value>::from_value(self.pkgs.clone().unwrap_or_default())?.0 {
            let text = match item {
                Value::Map(pairs) => {
                    Vec::from_iter(pairs.iter().map(|(name, bound)| format!("{name} {bound}"))).join(",")
                }
                other => String::from_value(other)?,
            };
            for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
                let in_extras = |last: &String| last.matches('[').count() > last.matches(']').count();
                match specs.last_mut() {
                    Some(last) if part.starts_with(['<', '>', '=', '!', '~']) || in_extras(last) => {
                        *last += &format!(",{part}")
                    }
                    _ => specs.push(operand("requirement", part)?.to_owned()),
                }
            }
        }
        Ok(specs)
    }

    pub fn need(&self, job: &Reader) -> Result<Need> {
        let installed = self.installed(job)?;
        let mut need = Need::No;
        for spec in self.specs()? {
            need = need.max(self.need_of(job, &installed, &spec)?);
        }
        for file in &self.sourcing.requirements.0 {
            // A local file may be yet to come in a dry run, and pip will complain of one that is really missing.
            let Some(text) = self.requirements(job, file, 0)? else { return Ok(Need::Yes) };
            need = need.max(Need::Unlikely);
            for line in text
                .replace("\\\n", " ")
                .lines()
                .filter_map(|line| line.split(" #").next()?.split(" --").next())
                .map(str::trim)
            {
                let is_setting = line.starts_with('-')
                    && !["-e", "--editable", "-r", "--requirement"].iter().any(|option| line.starts_with(option));
                if !line.is_empty() && !line.starts_with('#') && !is_setting {
                    need = need.max(self.need_of(job, &installed, line)?);
                }
            }
        }
        Ok(if self.editable.0.is_empty() { need } else { Need::Yes })
    }

    pub(super) fn installed(&self, job: &Reader) -> Result<Packages> {
        self.pip.packages(job, self.target.as_deref())
    }

    fn need_of(&self, job: &Reader, installed: &Packages, spec: &str) -> Result<Need> {
        let Some(requirement) = Requirement::parse(spec) else { return Ok(Need::Yes) };
        let present =
            installed.get(&normalized(&requirement.name)).filter(|package| requirement.accepts(&package.version));
        let package = match present {
            Some(package) if !self.force_reinstall && !self.ignore_installed => package,
            None if requirement.is_conditional => return Ok(Need::Unlikely),
            _ => return Ok(Need::Yes),
        };
        if !self.upgrade {
            return Ok(Need::No);
        }
        let ask =
            self.sourcing.index_options(job, self.pip.command(job, "index")?.args(["versions", "--no-cache-dir"]))?;
        let answer = ask.arg(&requirement.name).query()?.text();
        Ok(match answer.lines().find_map(|line| line.strip_prefix("Available versions: ")) {
            Some(offered) if requirement.has_upgrade(&package.version, offered.split(", ")) => Need::Yes,
            Some(_) if !spec.contains("://") => Need::No,
            _ => Need::Unlikely,
        })
    }

    pub fn run(&self, job: &Writer) -> Result<Output> {
        let mut install = (self.sourcing.index_options(job, self.pip.command(job, "install")?)?)
            .arg_if(self.sourcing.no_deps, "--no-deps")
            .arg_if(self.upgrade, "--upgrade")
            .arg_if(self.force_reinstall, "--force-reinstall")
            .arg_if(self.ignore_installed, "--ignore-installed")
            .arg_if(self.no_cache_dir, "--no-cache-dir")
            .args(each("exists-action", &self.exists_action))
            .args(each("target", &self.target))
            .args(each("src", &self.source))
            .args(each("log", &self.log))
            .args(each("cache-dir", &self.cache_dir))
            .args(each("global-option", &self.global_options.0))
            .args(each("install-option", &self.install_options.0))
            .args(each("editable", &self.editable.0));
        for extra in &self.extra_args.0 {
            install = match extra {
                Value::Map(options) => {
                    install.args(options.iter().flat_map(|(name, value)| [name.to_string(), value.to_string()]))
                }
                word => install.arg(word.to_string()),
            };
        }
        self.with_requirements(job, install)
    }

    /// Runs `command` on the requirements. Files from the tree are copied for the user who runs it.
    fn with_requirements(&self, job: &Writer, mut command: Command) -> Result<Output> {
        let mut copies = Vec::new();
        for file in &self.sourcing.requirements.0 {
            command = command.arg("--requirement");
            match self.requirements(job, file, 0)?.filter(|_| file.starts_with("salt://")) {
                Some(text) => {
                    let copy = Script::new(text.as_bytes(), ".txt", None, command.user.as_deref())?;
                    command = command.arg(copy.path());
                    copies.push(copy);
                }
                None => command = command.arg(file),
            }
        }
        command.arg("--").args(self.specs()?).run(job.permit())
    }

    /// The text of a requirements file. One from the tree has those that it includes from there in their places.
    fn requirements(&self, job: &Reader, file: &str, depth: usize) -> Result<Option<String>> {
        let Some((folder, _)) = file.rsplit_once('/').filter(|_| file.starts_with("salt://")) else {
            return Ok(std::fs::read_to_string(Path::new(self.pip.cwd.as_deref().unwrap_or("/")).join(file)).ok());
        };
        if depth > MOST_INCLUDES {
            bail!("{file} includes itself");
        }
        let fetched = sources::fetch(job, file, self.sourcing.saltenv.clone())?;
        let mut text = String::new();
        for line in std::fs::read_to_string(fetched).context(|| format!("cannot read {file}"))?.lines() {
            let included = line
                .strip_prefix("--requirement")
                .or(line.strip_prefix("-r"))
                .map(|name| name.trim_matches([' ', '=']));
            match included.filter(|name| !name.starts_with('/') && !name.contains("://")) {
                Some(name) => text.extend(self.requirements(job, &format!("{folder}/{name}"), depth + 1)?),
                None => text += &format!("{line}\n"),
            }
        }
        Ok(Some(text))
    }
}

impl Removal {
    pub fn run(self, job: &Writer) -> Result<Output> {
        let uninstall =
            self.pip.command(job, "uninstall")?.arg("--yes").args(each("log", &self.log)).args(self.extra_args.0);
        let sourcing = Sourcing { requirements: self.requirements, saltenv: self.saltenv, ..Sourcing::default() };
        Installation { pkgs: self.pkgs, sourcing, pip: self.pip, ..Installation::default() }
            .with_requirements(job, uninstall)
    }
}

impl Sourcing {
    fn index_options(&self, job: &Reader, command: Command) -> Result<Command> {
        Ok(command
            .args(each("index-url", &self.index_url))
            .args(each("extra-index-url", &self.extra_index_url.0))
            .args(each("find-links", &self.find_links.0))
            .args(each("trusted-host", &self.trusted_host.0))
            .args(each("cert", &self.cert))
            .args(each("no-binary", &self.no_binary.0))
            .args(each("proxy", &self.proxy(job)?))
            .args(self.timeout.map(|seconds| format!("--timeout={seconds}")))
            .arg_if(self.no_index, "--no-index")
            .arg_if(self.pre_releases, "--pre"))
    }

    fn proxy(&self, job: &Reader) -> Result<Option<String>> {
        if let Some(given) = &self.proxy {
            return Ok(given.as_str().map(str::to_owned));
        }
        let setting = |key| job.option::<Value>(key).map(|value| value.is_truthy().then_some(value));
        let (Some(host), Some(port)) = (setting("proxy_host")?, setting("proxy_port")?) else { return Ok(None) };
        let login = setting("proxy_username")?
            .zip(setting("proxy_password")?)
            .map(|(user, password)| format!("{user}:{password}@"));
        Ok(Some(format!("http://{}{host}:{port}", login.unwrap_or_default())))
    }
}

fn each<'a>(option: &str, values: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    values.into_iter().filter(|value| !value.is_empty()).map(|value| format!("--{option}={value}")).collect()
}
