//! `slsutil`: helpers for templates: merging, rendering, serializing and looking around the tree.

mod banner;
mod ini;
pub(crate) mod serializers;
mod toml;
mod tree;

use brine_data::args::{Binary, NoEffect};
use brine_data::merge::{self, Lists, Strategy};
use brine_data::{Context, Map, Result, Value, bail, error, map};

use crate::{Module, Purpose, Reader, RenderRequest, function, sources};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "slsutil",
    functions: &[
        UPDATE,
        MERGE,
        MERGE_ALL,
        RENDERER,
        SERIALIZE,
        DESERIALIZE,
        BOOLSTR,
        banner::BANNER,
        tree::FILE_EXISTS,
        tree::DIR_EXISTS,
        tree::PATH_EXISTS,
        tree::FINDUP,
    ],
    states: &[],
}];

/// Merges `upd` into `dest` and returns the result. In a template `dest` itself changes.
#[function(tracked)]
fn update(
    mut dest: Map,
    upd: Map,
    /// Merge nested mappings too, instead of replacing them.
    #[arg(default = true)]
    recursive_update: bool,
    #[arg(default)] merge_lists: bool,
) -> Result<Map> {
    let strategy = if recursive_update { Strategy::Recurse } else { Strategy::Overwrite };
    merge::merge(&mut dest, &upd, strategy, Lists::extended_if(merge_lists));
    Ok(dest)
}

/// `obj_b` merged over a copy of `obj_a`.
#[function(tracked)]
fn merge(
    mut obj_a: Map,
    obj_b: Map,
    /// `smart`, `recurse`, `overwrite`, `aggregate`, `list` or `none`.
    #[arg(default = "smart")]
    strategy: Strategy,
    _renderer: NoEffect,
    #[arg(default)] merge_lists: bool,
) -> Result<Map> {
    merge::merge(&mut obj_a, &obj_b, strategy, Lists::extended_if(merge_lists));
    Ok(obj_a)
}

/// Each mapping of `lst` merged over those before it.
#[function(tracked)]
fn merge_all(
    lst: Vec<Map>,
    #[arg(default = "smart")] strategy: Strategy,
    _renderer: NoEffect,
    #[arg(default)] merge_lists: bool,
) -> Result<Map> {
    lst.into_iter().try_fold(Map::new(), |merged, next| merge(merged, next, strategy, NoEffect, merge_lists))
}

/// Renders a file or `string`, and returns the data or the text. Other named arguments become variables.
#[function(tracked)]
fn renderer(
    job: &Reader,
    /// A `salt://` address, a URL or a path on this host.
    path: Option<String>,
    string: Option<String>,
    /// The pipe to use unless the first line names one.
    #[arg(default = "jinja|yaml")]
    default_renderer: String,
    #[arg(extra)] kwargs: Map,
) -> Result<Value> {
    let environment = kwargs.get("saltenv").filter(|name| name.is_truthy()).map_or("base".into(), Value::to_string);
    let (name, source) = match (path.filter(|path| !path.is_empty()), string.filter(|string| !string.is_empty())) {
        (Some(path), None) => read(job, &path, &environment)?,
        (None, Some(string)) => ("<string>".into(), string.into_bytes()),
        _ => bail!("give either path or string"),
    };
    let mut variables = map! { "saltenv" => &environment, "sls" => "" };
    if let Some(Value::Map(context)) = kwargs.get("context") {
        variables.extend(context);
    }
    variables.extend(kwargs);
    let purpose = Purpose::Pipe(&default_renderer);
    Ok(job
        .render(RenderRequest {
            environment: &environment,
            path: &name,
            source: &source,
            variables: &variables,
            purpose,
        })?
        .value)
}

/// A file's name for messages and imports, and its contents.
fn read(job: &Reader, address: &str, environment: &str) -> Result<(String, Vec<u8>)> {
    if let Some(path) = address.strip_prefix("salt://") {
        let (path, environment) = path.split_once("?saltenv=").unwrap_or((path, environment));
        let contents = job.files().read(environment, path)?;
        return Ok((
            path.into(),
            contents.ok_or_else(|| error!("there is no salt://{path} in the environment '{environment}'"))?,
        ));
    }
    job.untracked(address);
    let local = sources::fetch(job, address, Some(environment.into()))?;
    Ok((address.into(), std::fs::read(&local).context(|| format!("cannot read {address}"))?))
}

/// `obj` written by `serializer`: `yaml`, `json`, `toml`, `configparser` or `msgpack`. Other named arguments are
/// the format's options, such as `indent`, `sort_keys` and `default_flow_style`.
#[function(tracked)]
fn serialize(serializer: String, obj: Value, #[arg(extra)] options: Map) -> Result<Value> {
    serializers::serialize(&serializer, &obj, options)
}

/// The data in `stream_or_string`, read by `serializer`: `yaml`, `json`, `toml`, `configparser` or `msgpack`.
#[function(tracked)]
fn deserialize(serializer: String, stream_or_string: Binary) -> Result<Value> {
    serializers::deserialize(&serializer, &stream_or_string.0)
}

/// One of two words, by whether `value` is true.
#[function(tracked)]
fn boolstr(
    value: Value,
    #[arg(default = "true")] true_: Value,
    #[arg(default = "false")] false_: Value,
) -> Result<Value> {
    Ok(if value.is_truthy() { true_ } else { false_ })
}
