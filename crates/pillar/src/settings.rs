//! The configuration that steers a pillar's compilation.

use brine_data::merge::{self, Lists, Strategy};
use brine_data::{Args, FromValue, Map, Result, Value, bail};
use serde::{Deserialize, Serialize};

pub struct Settings {
    pub shared: Shared,
    /// `pillarenv`: use this environment alone.
    pub environment: Option<String>,
    pub environment_order: Vec<String>,
    pub top_file: String,
    pub nodegroups: Map,
    pub includes_override: bool,
    /// `pillar_local`: globs of the units that minions render, whatever they hold.
    pub unsealed: Vec<String>,
    pub external: Vec<(String, Args)>,
    pub external_first: bool,
    pub placement: Placement,
}

/// The master's settings that a minion needs in order to get the master's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shared {
    pub strategy: Strategy,
    pub lists: Lists,
    pub renderer: String,
    pub jinja_options: Map,
    pub allow_undefined: bool,
    /// `pillar_secrets`: globs over key paths.
    pub secret_keys: Vec<String>,
}

/// Where units are rendered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// On the minion if their source may be shown to it.
    Minion,
    /// On the master, which sends only the merged result.
    Master,
    /// On the spot, because the minion holds the tree.
    Masterless,
}

impl Settings {
    /// `options` is the configuration of whoever holds the tree.
    pub fn read(options: &Map, environment: Option<String>, placement: Placement) -> Result<Settings> {
        let shared = Shared {
            strategy: setting::<Option<_>>(options, "pillar_source_merging_strategy")?.unwrap_or_default(),
            lists: setting(options, "pillar_merge_lists")?,
            renderer: setting(options, "renderer")?,
            jinja_options: setting::<Option<_>>(options, "jinja_sls_env")?.unwrap_or_default(),
            allow_undefined: setting(options, "allow_undefined")?,
            secret_keys: setting::<Option<_>>(options, "pillar_secrets")?.unwrap_or_default(),
        };
        let top_file: String = setting(options, "state_top")?;
        let external = setting::<Option<Vec<Map>>>(options, "ext_pillar")?.unwrap_or_default();
        Ok(Settings {
            shared,
            environment,
            environment_order: setting::<Option<_>>(options, "env_order")?.unwrap_or_default(),
            top_file: top_file.trim_start_matches("salt://").trim_start_matches('/').to_owned(),
            nodegroups: setting::<Option<_>>(options, "nodegroups")?.unwrap_or_default(),
            includes_override: setting(options, "pillar_includes_override_sls")?,
            unsealed: setting(options, "pillar_local")?,
            external: external
                .into_iter()
                .flatten()
                .map(|(name, given)| (name.to_string(), arguments(given)))
                .collect(),
            external_first: setting(options, "ext_pillar_first")?,
            placement,
        })
    }

    /// Why the whole pillar is rendered by the holder of the tree, if it is.
    pub(crate) fn reason_to_seal_all(&self) -> Option<&'static str> {
        if self.placement == Placement::Master {
            return Some("pillar_render is master");
        }
        (!self.external.is_empty()).then_some("ext_pillar is configured, and is given all that comes before it")
    }
}

impl Shared {
    pub fn merge(&self, base: &mut Map, newer: &Map) {
        merge::merge(base, newer, self.strategy, self.lists);
    }
}

/// From `pillar_render`.
impl FromValue for Placement {
    fn from_value(value: Value) -> Result<Placement> {
        match String::from_value(value)?.as_str() {
            "auto" => Ok(Placement::Minion),
            "master" => Ok(Placement::Master),
            other => bail!("expected auto or master, found '{other}'"),
        }
    }
}

fn setting<T: FromValue>(options: &Map, key: &str) -> Result<T> {
    let value = options.get(key).cloned().unwrap_or_default();
    T::from_value(value).map_err(|error| error.within(format_args!("configuration key '{key}'")))
}

fn arguments(given: Value) -> Args {
    match given {
        Value::Map(named) => Args::named(named),
        Value::List(positional) => Args::positional(positional),
        single => Args::positional([single]),
    }
}
