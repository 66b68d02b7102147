//! `config`: one look-up across the minion's configuration, its grains and its pillar.

use brine_data::merge::{self, Lists, Strategy};
use brine_data::{Arguments, Map, Result, Value, glob, map, path};
use brine_render::Table;

use crate::families::pillar::masked;
use crate::{Caller, Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "config",
    functions: &[GET, OPTION, MERGE, DOT_VALS, ITEMS, BACKUP_MODE, MANAGE_MODE, VALID_FILEPROTO],
    states: &[],
}];

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Options,
    Grains,
    Pillar,
    /// The pillar's `master` key.
    Master,
    Defaults,
}

/// Earlier ones win.
const SOURCES: [Source; 5] = [Source::Options, Source::Grains, Source::Pillar, Source::Master, Source::Defaults];

impl Source {
    fn table(self) -> Option<Table> {
        match self {
            Source::Options => Some(Table::Options),
            Source::Grains => Some(Table::Grains),
            Source::Pillar => Some(Table::Pillar),
            Source::Master | Source::Defaults => None,
        }
    }

    fn all(self, job: &Reader) -> Result<Map> {
        match self.table() {
            Some(table) => job.table(table),
            None if self == Source::Master => {
                Ok(job.entry(Table::Pillar, "master")?.and_then(|master| master.as_map().cloned()).unwrap_or_default())
            }
            None => Ok(
                map! { "test.foo" => "unconfigured", "hosts.file" => "/etc/hosts", "aliases.file" => "/etc/aliases" },
            ),
        }
    }

    /// As in Salt, a list or mapping from the pillar is masked for a user, and a single value is not.
    fn lookup(self, job: &Reader, key: &str, delimiter: &str) -> Result<Option<Value>> {
        let found = match self.table() {
            Some(table) => job.lookup(table, key, delimiter)?,
            None => path::get_in(&self.all(job)?, key, delimiter).cloned(),
        };
        let is_secret = matches!(self, Source::Pillar | Source::Master) && job.scope().caller == Caller::User;
        Ok(found.map(
            |value| if is_secret && matches!(value, Value::List(_) | Value::Map(_)) { masked(value) } else { value },
        ))
    }
}

/// The sources in order, without the omitted ones: options, grains, pillar, master.
fn without(omitted: [bool; 4]) -> Vec<Source> {
    SOURCES
        .into_iter()
        .zip(omitted.into_iter().chain([false]))
        .filter(|(_, omit)| !omit)
        .map(|(source, _)| source)
        .collect()
}

fn first(job: &Reader, sources: &[Source], key: &str, delimiter: &str) -> Result<Option<Value>> {
    sources.iter().find_map(|source| source.lookup(job, key, delimiter).transpose()).transpose()
}

/// What `config.option` gives for `key`, for functions whose settings may be in grains or pillar too.
pub(crate) fn setting(job: &Reader, key: &str) -> Result<Option<Value>> {
    first(job, &SOURCES, key, "")
}

#[derive(Arguments)]
struct Omissions {
    #[arg(default)]
    omit_opts: bool,
    #[arg(default)]
    omit_pillar: bool,
    /// Leave out the pillar's `master` key.
    #[arg(default)]
    omit_master: bool,
    #[arg(default)]
    omit_grains: bool,
}

/// The value at a key path in the configuration, else in the grains, else in the pillar, else `default`.
#[function(tracked)]
fn get(
    job: &Reader,
    key: String,
    #[arg(default = "")] default: Value,
    #[arg(default = ":")] delimiter: String,
    /// `recurse` or `overwrite`: merge what all of them hold, instead of taking the first.
    merge: Option<Value>,
    #[arg(flatten)] omit: Omissions,
) -> Result<Value> {
    let sources = without([omit.omit_opts, omit.omit_grains, omit.omit_pillar, omit.omit_master]);
    let found = match merge {
        None => first(job, &sources, &key, &delimiter)?,
        Some(strategy) => {
            let strategy = if strategy.as_str() == Some("overwrite") { Strategy::Overwrite } else { Strategy::Recurse };
            merged(job, &sources, &key, &delimiter, strategy)?
        }
    };
    let Some(found) = found else { return Ok(default) };
    // A minion chooses its own grains, and must not use them to read the master's secrets.
    if job.is_on_master() && job.lookup(Table::Grains, &key, &delimiter)?.as_ref() == Some(&found) {
        return Ok(found);
    }
    Ok(super::sdb::fetch(job, &found)?.unwrap_or(found))
}

fn merged(job: &Reader, sources: &[Source], key: &str, delimiter: &str, strategy: Strategy) -> Result<Option<Value>> {
    let top = path::split(key, delimiter).next().unwrap_or_default();
    let lists: Lists = job.option("pillar_merge_lists")?;
    let mut all = Map::new();
    for source in sources.iter().rev() {
        let layer = source.lookup(job, top, "")?.map(|value| (top, value)).into_iter().collect();
        merge::merge(&mut all, &layer, strategy, lists);
    }
    Ok(path::get_in(&all, key, delimiter).cloned())
}

#[derive(Arguments)]
struct OptionOmissions {
    #[arg(default)]
    omit_opts: bool,
    #[arg(default)]
    omit_grains: bool,
    #[arg(default)]
    omit_pillar: bool,
    #[arg(default)]
    omit_master: bool,
    #[arg(default)]
    omit_all: bool,
}

/// The top-level key `value` in the configuration, else in the grains, else in the pillar, else `default`.
#[function(tracked)]
fn option(
    job: &Reader,
    value: String,
    default: Option<Value>,
    #[arg(flatten)] omit: OptionOmissions,
    /// Take `value` as a glob, and return every key that it matches.
    #[arg(default)]
    wildcard: bool,
) -> Result<Value> {
    let omitted = [omit.omit_opts, omit.omit_grains, omit.omit_pillar, omit.omit_master];
    let sources = without(omitted.map(|omitted| omitted || omit.omit_all));
    if !wildcard {
        return Ok(first(job, &sources, &value, "")?.or(default).unwrap_or("".into()));
    }
    let found = matching(job, &sources, |key| glob::matches(&value, key))?;
    Ok(default.filter(|_| found.is_empty()).unwrap_or(found.into()))
}

fn matching(job: &Reader, sources: &[Source], is_wanted: impl Fn(&str) -> bool) -> Result<Map> {
    let mut found = Map::new();
    for source in sources.iter().rev() {
        for key in source.all(job)?.keys().filter_map(Value::as_str).filter(|key| is_wanted(key)) {
            found.insert(key, source.lookup(job, key, "")?);
        }
    }
    Ok(found)
}

/// The top-level key `value` of the configuration and the pillar together: lists are joined, and mappings gain
/// the keys that they lack.
#[function(tracked)]
fn merge(
    job: &Reader,
    value: String,
    #[arg(default = "")] default: Value,
    #[arg(default)] omit_opts: bool,
    #[arg(default)] omit_master: bool,
    #[arg(default)] omit_pillar: bool,
) -> Result<Value> {
    let sources = [(Source::Options, omit_opts), (Source::Master, omit_master), (Source::Pillar, omit_pillar)];
    let mut joined = Value::Null;
    for (source, _) in sources.into_iter().filter(|(_, omit)| !omit) {
        joined = match (joined, source.lookup(job, &value, "")?.unwrap_or_default()) {
            (Value::Null, later) => later,
            (Value::List(earlier), Value::List(later)) => earlier.into_iter().chain(later).collect(),
            (Value::Map(earlier), Value::Map(later)) => Value::Map(later.into_iter().chain(earlier).collect()),
            (earlier, _) => earlier,
        };
    }
    Ok(if joined.is_null() { Source::Defaults.lookup(job, &value, "")?.unwrap_or(default) } else { joined })
}

/// Every configuration key that starts with `value` and a dot.
#[function(tracked)]
fn dot_vals(job: &Reader, value: String) -> Result<Map> {
    let prefix = format!("{value}.");
    matching(job, &[Source::Options, Source::Master], |key| key.starts_with(&prefix))
}

/// The minion's whole configuration.
#[function(tracked)]
fn items(job: &Reader) -> Result<Map> {
    job.table(Table::Options)
}

/// `backup`, or if that is empty the option `backup_mode`.
#[function(tracked)]
fn backup_mode(job: &Reader, #[arg(default = "")] backup: Value) -> Result<Value> {
    Ok(if backup.is_truthy() { backup } else { setting(job, "backup_mode")?.unwrap_or("".into()) })
}

/// A file mode as text of four digits.
#[function(tracked)]
fn manage_mode(mode: Option<String>) -> Result<Option<String>> {
    Ok(mode.map(|mode| format!("{:0>4}", mode.replace("0o", "0").trim_matches(['"', '\'']).trim_start_matches('0'))))
}

/// Whether `uri` has one of the schemes that Salt knows for a file's source.
#[function(tracked)]
fn valid_fileproto(uri: String) -> Result<bool> {
    const SCHEMES: [&str; 7] = ["salt", "file", "http", "https", "ftp", "swift", "s3"];
    Ok(uri.split_once(':').is_some_and(|(scheme, _)| SCHEMES.contains(&scheme.to_lowercase().as_str())))
}
