//! `pillar`: reading the minion's pillar. What a user asks for directly is masked unless `unmask=True`.

mod explain;

use std::path::Path;

use brine_data::args::NoEffect;
use brine_data::merge::{self, Lists};
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, path, python};
use brine_render::Table;

use crate::families::grains::select;
use crate::{Caller, Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "pillar",
    functions: &[GET, ITEM, ITEMS, RAW, KEYS, LS, OBFUSCATE, FILTER_BY, FILE_EXISTS, explain::EXPLAIN],
    states: &[],
}];

const MASK: &str = "**********";

#[derive(Arguments)]
struct View {
    /// Read the pillar of this environment.
    pillarenv: Option<String>,
    /// Stands for `pillarenv` where the option `pillarenv_from_saltenv` is set.
    saltenv: Option<String>,
    /// Show the values. Templates and states always get them.
    unmask: Option<bool>,
}

impl View {
    /// The job as it would be with this view's environment.
    fn of(&self, job: &Reader) -> Result<Reader> {
        let follows_saltenv = self.saltenv.is_some() && job.option("pillarenv_from_saltenv")?;
        let Some(environment) = self.pillarenv.as_ref().or(self.saltenv.as_ref().filter(|_| follows_saltenv)) else {
            return Ok(job.clone());
        };
        job.untracked("pillar of another environment");
        let mut scope = job.scope().clone();
        scope.options.insert("pillarenv", environment);
        Ok(job.with_scope(scope))
    }

    fn show(&self, job: &Reader, value: Value) -> Value {
        if self.unmask.unwrap_or(job.scope().caller == Caller::Code) { value } else { masked(value) }
    }
}

/// Keeps the keys and the shape. Empty and false values give nothing away, and stay.
pub(crate) fn masked(value: Value) -> Value {
    with_leaves(value, &|leaf| if leaf.is_truthy() { MASK.into() } else { leaf })
}

fn with_leaves(value: Value, replace: &dyn Fn(Value) -> Value) -> Value {
    match value {
        Value::List(items) => items.into_iter().map(|item| with_leaves(item, replace)).collect(),
        Value::Map(map) => Value::Map(map.into_iter().map(|(key, value)| (key, with_leaves(value, replace))).collect()),
        leaf => replace(leaf),
    }
}

/// Tells a default of `None` from no default at all.
struct Fallback(Option<Value>);

impl brine_data::FromValue for Fallback {
    fn from_value(value: Value) -> Result<Fallback> {
        Ok(Fallback(Some(value)))
    }
}

/// The value at a key path such as `app:port`.
#[function(tracked, alias = "fetch")]
fn get(
    job: &Reader,
    key: Value,
    /// For a missing key. Without it the answer is empty text, or an error under `pillar_raise_on_missing`.
    #[arg(default = Fallback(None))]
    default: Fallback,
    /// Merge the value into `default`, if both are mappings or both are lists.
    #[arg(default)]
    merge: bool,
    /// Join lists while merging. By default as the option `pillar_merge_lists` says.
    merge_nested_lists: Option<Lists>,
    #[arg(default = ":")] delimiter: String,
    #[arg(flatten)] view: View,
) -> Result<Value> {
    let value = match (select::lookup(&view.of(job)?, Table::Pillar, &key, &delimiter)?, default.0) {
        (Some(Value::Map(found)), Some(Value::Map(mut base))) if merge => {
            let lists = merge_nested_lists.map_or_else(|| job.option("pillar_merge_lists"), Ok)?;
            merge::update(&mut base, &found, lists);
            base.into()
        }
        (Some(Value::List(found)), Some(Value::List(mut base))) if merge => {
            merge::append_missing(&mut base, &found);
            base.into()
        }
        (Some(value), _) | (None, Some(value)) => value,
        (None, None) if job.option("pillar_raise_on_missing")? => bail!("the pillar has no key '{key}'"),
        (None, None) => "".into(),
    };
    Ok(view.show(job, value))
}

/// The value at each of the given key paths.
#[function(tracked)]
fn item(
    job: &Reader,
    #[arg(rest)] keys: Vec<Value>,
    default: Option<Value>,
    #[arg(default = ":")] delimiter: String,
    #[arg(flatten)] view: View,
) -> Result<Value> {
    let values = select::each(&view.of(job)?, Table::Pillar, keys, &default.unwrap_or("".into()), &delimiter)?;
    Ok(view.show(job, values.into()))
}

#[derive(Arguments)]
struct Selection {
    /// Only these key paths.
    #[arg(rest)]
    keys: Vec<Value>,
    /// Values to merge over the pillar.
    pillar: Option<Map>,
    /// `gpg` if those values are encrypted.
    pillar_enc: Option<String>,
    #[arg(flatten)]
    view: View,
}

impl Selection {
    fn read(&self, job: &Reader) -> Result<Map> {
        let mut job = self.view.of(job)?;
        if let Some(extra) = &self.pillar {
            job.untracked("pillar with an override");
            let mut scope = job.scope().clone();
            let extra = super::state::decrypted(&job, &extra.clone().into(), self.pillar_enc.as_deref())?;
            merge::update(&mut scope.pillar_override, &Map::from_value(extra)?, Lists::Replace);
            job = job.with_scope(scope);
        }
        match self.keys.as_slice() {
            [] => job.table(Table::Pillar),
            keys => select::each(&job, Table::Pillar, keys.to_vec(), &"".into(), path::DELIMITER),
        }
    }
}

/// The whole pillar.
#[function(tracked, alias = "data")]
fn items(job: &Reader, #[arg(flatten)] mut selection: Selection) -> Result<Value> {
    if !job.option::<bool>("pillar_mask_output")? {
        selection.view.unmask.get_or_insert(true);
    }
    Ok(selection.view.show(job, selection.read(job)?.into()))
}

/// The pillar's top-level keys.
#[function(tracked)]
fn ls(job: &Reader, #[arg(flatten)] selection: Selection) -> Result<Value> {
    Ok(selection.read(job)?.keys().collect())
}

/// The pillar with each value replaced by the name of its type.
#[function(tracked)]
fn obfuscate(job: &Reader, #[arg(flatten)] selection: Selection) -> Result<Value> {
    Ok(with_leaves(items(job, selection)?, &|leaf| format!("<{}>", python::type_name(&leaf)).into()))
}

/// The whole pillar or one top-level entry, not masked unless `unmask=False`.
#[function(tracked)]
fn raw(job: &Reader, key: Option<String>, #[arg(default = true)] unmask: bool) -> Result<Value> {
    let value = match key.filter(|key| !key.is_empty()) {
        Some(key) => job.entry(Table::Pillar, &key)?.unwrap_or(Map::new().into()),
        None => job.table(Table::Pillar)?.into(),
    };
    Ok(if unmask { value } else { masked(value) })
}

/// The keys of the mapping at a key path.
#[function(tracked)]
fn keys(job: &Reader, key: Value, #[arg(default = ":")] delimiter: String, _unmask: NoEffect) -> Result<Value> {
    match select::lookup(job, Table::Pillar, &key, &delimiter)? {
        Some(Value::Map(map)) => Ok(map.keys().collect()),
        Some(other) => bail!("the pillar key '{key}' holds {}, not a mapping", other.kind()),
        None => bail!("the pillar has no key '{key}'"),
    }
}

/// The entry of `lookup_dict` whose key, a glob, matches the pillar value at the key path `pillar`.
#[function(tracked)]
fn filter_by(job: &Reader, lookup_dict: Map, pillar: Value, #[arg(flatten)] layers: select::Layers) -> Result<Value> {
    select::filter_by(&lookup_dict, select::lookup(job, Table::Pillar, &pillar, path::DELIMITER)?, layers)
}

/// Whether this host's `pillar_roots` hold the file `path`: for pillar templates, which a master renders.
#[function]
fn file_exists(job: &Reader, path: String, saltenv: Option<String>) -> Result<bool> {
    let environments: Map = job.config().get("pillar_roots")?;
    let chosen =
        environments.iter().filter(|(name, _)| saltenv.as_deref().is_none_or(|asked| name.as_str() == Some(asked)));
    let mut roots = chosen.filter_map(|(_, roots)| roots.as_list()).flatten().filter_map(Value::as_str);
    Ok(roots.any(|root| Path::new(root).join(&path).is_file()))
}
