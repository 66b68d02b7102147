//! `gitfs_remotes` and the remotes of the `git` external pillar, as the configuration gives them.

use std::sync::Arc;
use std::time::Duration;

use brine_cache::git::{Access, Layout, Mirrors, Placing, RefKind, Remote};
use brine_config::Config;
use brine_data::args::{NoEffect, OneOrMany, Strictness, Unsupported, bind};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value, bail, error};

const BASE: &str = "base";

/// The branch that stands for the job's pillar environment.
const JOBS_ENVIRONMENT: &str = "__env__";

/// The options of a remote that have a key for all remotes too, after `gitfs_` or `git_pillar_`.
const COMMON: &[&str] = &[
    "base",
    "root",
    "fallback",
    "user",
    "password",
    "insecure_auth",
    "privkey",
    "passphrase",
    "ssl_verify",
    "proxy",
    "update_interval",
];
const COMMON_TO_STATES: &[&str] =
    &["mountpoint", "ref_types", "disable_saltenv_mapping", "saltenv_whitelist", "saltenv_blacklist"];

#[derive(Arguments)]
struct Common {
    base: String,
    root: Option<String>,
    mountpoint: Option<String>,
    fallback: Option<String>,
    all_saltenvs: Option<String>,
    user: Option<String>,
    password: Option<String>,
    insecure_auth: bool,
    privkey: Option<String>,
    ssl_verify: bool,
    proxy: Option<String>,
    update_interval: Duration,
    _passphrase: Unsupported,
    /// ssh finds it beside the private key.
    _pubkey: NoEffect,
    /// Salt names its cache folder after it.
    _name: NoEffect,
}

#[derive(Arguments)]
struct ForStates {
    #[arg(flatten)]
    common: Common,
    ref_types: Vec<String>,
    disable_saltenv_mapping: bool,
    saltenv_whitelist: OneOrMany<String>,
    saltenv_blacklist: OneOrMany<String>,
    saltenv: Option<Value>,
}

#[derive(Arguments)]
struct ForPillar {
    #[arg(flatten)]
    common: Common,
    env: Option<String>,
}

#[derive(Arguments)]
struct ForEnvironment {
    #[arg(rename = "ref")]
    reference: Option<String>,
    root: Option<String>,
    mountpoint: Option<String>,
}

/// One entry of the `git` external pillar, for one job.
pub(crate) struct PillarRemote {
    pub remote: Arc<Remote>,
    pub environment: String,
    /// It follows the job's environment, for which there need not be a branch.
    pub is_optional: bool,
}

pub(super) fn state_remotes(config: &Config, mirrors: &Mirrors) -> Result<Vec<Arc<Remote>>> {
    let for_all = placings(config.get("gitfs_saltenv")?).map_err(|error| error.within("gitfs_saltenv"))?;
    let remote = |entry: Value| {
        let (url, options) = with_options::<ForStates>(entry, config, "gitfs", &[COMMON, COMMON_TO_STATES].concat())?;
        let kinds = options.ref_types.iter().filter(|_| !options.disable_saltenv_mapping).map(|name| ref_kind(name));
        let layout = Layout {
            mapped: kinds.collect::<Result<_>>()?,
            placings: laid_over(placings(options.saltenv.unwrap_or_default())?, &for_all),
            allowed: options.saltenv_whitelist.0,
            denied: options.saltenv_blacklist.0,
            ..options.common.layout()
        };
        Ok(Arc::new(Remote { mirror: mirrors.get(options.common.access(url, config)?), layout }))
    };
    let remotes: Result<_> = config.get::<Vec<Value>>("gitfs_remotes")?.into_iter().map(remote).collect();
    remotes.map_err(|error| error.within("gitfs_remotes"))
}

/// `entry` is `BRANCH URL`, perhaps with options. `wanted` is the job's pillar environment.
pub(crate) fn pillar_remote(
    entry: Value,
    wanted: Option<&str>,
    config: &Config,
    mirrors: &Mirrors,
) -> Result<PillarRemote> {
    let (line, ForPillar { common, env }) = with_options(entry, config, "git_pillar", COMMON)?;
    let (branch, url) = match line.trim().split_once(char::is_whitespace) {
        Some((branch, url)) => (branch.to_owned(), url.trim().to_owned()),
        None => (config.get("git_pillar_branch")?, line),
    };
    let is_optional = branch == JOBS_ENVIRONMENT;
    let (branch, environment) = match (is_optional, wanted.unwrap_or(BASE)) {
        (true, BASE) => (common.base.clone(), BASE.to_owned()),
        (true, wanted) => (wanted.to_owned(), wanted.to_owned()),
        (false, _) => {
            let named_after_branch = if branch == common.base { BASE.to_owned() } else { branch.clone() };
            let chosen = env.or(config.get("git_pillar_env")?).filter(|name| !name.is_empty());
            (branch, chosen.unwrap_or(named_after_branch))
        }
    };
    let layout = Layout { all: common.all_saltenvs.clone().or(Some(branch)), ..common.layout() };
    let remote = Arc::new(Remote { mirror: mirrors.get(common.access(url, config)?), layout });
    Ok(PillarRemote { remote, environment, is_optional })
}

impl Common {
    fn layout(&self) -> Layout {
        Layout {
            base: self.base.clone(),
            root: self.root.clone().unwrap_or_default(),
            mountpoint: self.mountpoint.clone().unwrap_or_default(),
            all: self.all_saltenvs.clone(),
            fallback: self.fallback.clone().filter(|name| !name.is_empty()),
            ..Layout::default()
        }
    }

    fn access(self, url: String, config: &Config) -> Result<Access> {
        let given = |option: Option<String>| option.filter(|text| !text.is_empty());
        let login = given(self.user).zip(given(self.password)).filter(|_| url.starts_with("http"));
        if login.is_some() && url.starts_with("http:") && !self.insecure_auth {
            return Err(error!("a password would be sent over plain HTTP")
                .with_hint("use an https URL, or set insecure_auth: True for that remote"));
        }
        Ok(Access {
            url,
            login,
            private_key: given(self.privkey),
            verify_tls: self.ssl_verify,
            proxy: given(self.proxy),
            interval: self.update_interval,
            timeout: config.get("git_fetch_timeout")?,
        })
    }
}

/// An entry is a line, or a mapping from the line to a list of options.
fn with_options<T: brine_data::args::Arguments>(
    entry: Value,
    config: &Config,
    prefix: &str,
    common: &[&str],
) -> Result<(String, T)> {
    let (line, own) = match entry {
        Value::Map(entry) if entry.len() == 1 => entry.into_iter().next().unwrap_or_default(),
        line => (line, Value::Null),
    };
    let mut options = Map::new();
    for name in common {
        options.insert(*name, config.get::<Value>(&format!("{prefix}_{name}"))?);
    }
    options.extend(repacked(own)?);
    Ok((String::from_value(line)?, bind(Args::named(options), Strictness::Refuse, &drop)?))
}

/// Salt writes a mapping as a list of mappings with one key each.
fn repacked(value: Value) -> Result<Map> {
    Ok(Option::<OneOrMany<Map>>::from_value(value)?.into_iter().flat_map(|list| list.0).flatten().collect())
}

fn placings(value: Value) -> Result<Vec<(String, Placing)>> {
    let placing = |(name, options): (Value, Value)| {
        let ForEnvironment { reference, root, mountpoint } =
            bind(Args::named(repacked(options)?), Strictness::Refuse, &drop)?;
        Ok((String::from_value(name)?, Placing { reference, root, mountpoint }))
    };
    repacked(value)?.into_iter().map(placing).collect()
}

fn laid_over(mut own: Vec<(String, Placing)>, for_all: &[(String, Placing)]) -> Vec<(String, Placing)> {
    for (name, general) in for_all.iter().cloned() {
        match own.iter_mut().find(|(own_name, _)| *own_name == name) {
            Some((_, placing)) => {
                placing.reference = placing.reference.take().or(general.reference);
                placing.root = placing.root.take().or(general.root);
                placing.mountpoint = placing.mountpoint.take().or(general.mountpoint);
            }
            None => own.push((name, general)),
        }
    }
    own
}

fn ref_kind(name: &str) -> Result<RefKind> {
    match name.to_lowercase().as_str() {
        "branch" => Ok(RefKind::Branch),
        "tag" => Ok(RefKind::Tag),
        "sha" => Ok(RefKind::Commit),
        _ => bail!("ref_types may hold branch, tag and sha, but not '{name}'"),
    }
}
