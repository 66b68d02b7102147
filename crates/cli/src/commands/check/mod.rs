//! `brine check`: what is wrong with a tree, and how much of it will run.

mod show;

use std::path::{Path, PathBuf};

use brine_config::{Config, Role};
use brine_data::{Context, FromValue, Map, Result, Value, bail, error, map, text, yaml};
use brine_engine::check::{Minion, check};

use crate::console;
use crate::exit::{Ending, Exit};
use crate::flags::{LogLevelFlag, SetupFlags};
use crate::invocation::Invocation;

/// Find what is wrong with a state tree, without changing anything or running its commands
#[derive(clap::Parser)]
pub(super) struct CheckFlags {
    /// The state tree; give several for a tree with formulas. Without one, the configured file_roots
    root: Vec<PathBuf>,
    /// The pillar tree; may be repeated. Without one, a folder 'pillar' in or beside ROOT
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// Render for the grains in this YAML or JSON file, such as the output of grains.items; may be repeated
    #[arg(long, value_name = "FILE")]
    grains: Vec<PathBuf>,
    /// Render for the grains that this minion last sent to the master; may be repeated
    #[arg(long, value_name = "ID")]
    minion: Vec<String>,
    /// Merge the values in this YAML or JSON file over the pillar
    #[arg(long, value_name = "FILE")]
    pillar: Option<PathBuf>,
    /// The minion id to use where the grains have none
    #[arg(long)]
    id: Option<String>,
    /// The form of the report
    #[arg(long = "out", alias = "output", value_name = "NAME", default_value = "text")]
    format: Format,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(invocation: &Invocation) -> Ending {
    let flags: CheckFlags = invocation.parse(&[])?;
    let config = flags.config(invocation)?;
    // What templates log is theirs, and not part of the report.
    flags.setup.start_log(&config, flags.log.log_level.as_deref().or(Some("quiet")))?;
    let minions = flags.minions(&config)?;
    let scope = show::Scope::of(&config, &minions)?;
    let report = check(config, minions)?;
    if report.files().total() == 0 && report.findings().next().is_none() {
        let error = error!("there are no state files in {}", scope.state_roots());
        return Err(error.with_hint("name the folder that holds them: brine check DIR").into());
    }
    console::print(match flags.format {
        Format::Text => console::harmless(&show::text(&scope, &report)).into_owned(),
        Format::Json => show::json(&scope, &report),
    })?;
    Ok(Exit::from_success(report.findings().next().is_none()))
}

impl CheckFlags {
    /// A master's configuration if there is one, since that is where the trees are.
    fn config(&self, invocation: &Invocation) -> Result<Config> {
        let overrides = self.overrides()?;
        let minion = self.setup.load(invocation, Role::Minion, overrides.clone())?;
        let has_master = ["master", "master.d"].iter().any(|name| minion.origin().dir.join(name).exists());
        if has_master || !self.minion.is_empty() {
            self.setup.load(invocation, Role::Master, overrides)
        } else {
            Ok(minion)
        }
    }

    fn overrides(&self) -> Result<Map> {
        let folders = |given: &[PathBuf]| given.iter().map(|path| folder(path)).collect::<Result<Vec<_>>>();
        let states: Vec<PathBuf> = folders(&self.root)?.into_iter().map(state_folder).collect();
        let mut pillar = folders(&self.pillar_root)?;
        if let Some(first) = states.first().filter(|_| pillar.is_empty()) {
            let near = first.ancestors().take(2).map(|folder| folder.join("pillar"));
            pillar.extend(near.filter(|folder| folder != first && folder.join("top.sls").is_file()).take(1));
        }
        let mut overrides: Map = self.id.iter().map(|id| ("id", id)).collect();
        if !states.is_empty() || !pillar.is_empty() {
            overrides.insert("pillar_roots", map! { "base" => pillar });
        }
        if !states.is_empty() {
            overrides.insert("file_roots", map! { "base" => states });
            overrides.insert("fileserver_backend", vec!["roots"]);
            overrides.insert("ext_pillar", Vec::<Value>::new());
        }
        Ok(overrides)
    }

    fn minions(&self, config: &Config) -> Result<Vec<Minion>> {
        let pillar = self.pillar.as_deref().map(read_mapping).transpose()?.unwrap_or_default();
        let mut described = Vec::new();
        for path in &self.grains {
            described.extend(grains_in(read_mapping(path)?));
        }
        for id in &self.minion {
            let mut grains = brine_master::cached_grains(config, id)?.ok_or_else(|| {
                error!("the master has no grains of '{id}'")
                    .with_hint("it keeps those of accepted minions that have connected")
            })?;
            grains.insert("id", id);
            described.push(grains);
        }
        if described.is_empty() {
            return Ok(vec![Minion { id: config.id().to_owned(), grains: None, pillar }]);
        }
        let minion = |mut grains: Map| {
            let id = grains.entry("id").or_insert_with(|| config.id().into()).to_string();
            Minion { id, grains: Some(grains), pillar: pillar.clone() }
        };
        Ok(described.into_iter().map(minion).collect())
    }
}

fn folder(path: &Path) -> Result<PathBuf> {
    let folder = path.canonicalize().context(|| format!("cannot read {}", path.display()))?;
    if !folder.is_dir() {
        bail!("{} is not a folder", path.display());
    }
    Ok(folder)
}

/// A repository often keeps its states in a folder beside `pillar`.
fn state_folder(root: PathBuf) -> PathBuf {
    let mut candidates = [root.clone(), root.join("salt"), root.join("states")].into_iter();
    candidates.find(|folder| folder.join("top.sls").is_file()).unwrap_or(root)
}

fn read_mapping(path: &Path) -> Result<Map> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).context(|| format!("cannot read {name}"))?;
    Map::from_value(yaml::parse(&name, &text::decode(&name, &bytes)?)?).map_err(|error| error.within(&name))
}

/// One minion's grains, or those of several by minion, as the commands print them.
fn grains_in(file: Map) -> Vec<Map> {
    let nested = |grains: &Value| {
        grains.as_map().filter(|grains| grains.contains_key("id") || grains.contains_key("os")).cloned()
    };
    let Some(several) = file.values().map(nested).collect::<Option<Vec<Map>>>().filter(|all| !all.is_empty()) else {
        return vec![file];
    };
    let named = |(id, mut grains): (&Value, Map)| {
        grains.entry("id").or_insert_with(|| id.clone());
        grains
    };
    file.keys().zip(several).map(named).collect()
}
