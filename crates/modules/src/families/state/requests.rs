//! State runs that are tried now and left for someone on the minion to carry out.

use std::path::PathBuf;

use brine_data::{Args, Context, FromValue, Map, Result, Value, error, map, msgpack};
use brine_system::private::{self, Durability};

use crate::{Reader, Writer, function};

/// Does a dry run of `state.apply` with these arguments, and keeps them for `state.run_request`.
#[function(out = "highstate")]
fn request(
    job: &Writer,
    mods: Option<Value>,
    /// Tells several requests apart.
    #[arg(default = "default")]
    name: String,
    #[arg(extra)] kwargs: Map,
) -> Result<Value> {
    let args = Args { positional: vec![mods.clone().into()], named: kwargs }.with("test", true);
    let tried = job.dispatch("state.apply", args.clone())?;
    let mut shown = tried.clone();
    job.redact(&mut shown);
    let mut all = read(job)?;
    all.insert(name, map! { "test_run" => shown, "mods" => mods, "kwargs" => args.named });
    write(job, &all)?;
    Ok(tried)
}

/// The request `name`, or all by name.
#[function]
fn check_request(job: &Reader, name: Option<String>) -> Result<Value> {
    let all = read(job)?;
    let Some(name) = name else { return Ok(all.into()) };
    all.get(name.as_str()).cloned().ok_or_else(|| error!("there is no request '{name}'"))
}

/// Drops the request `name`, or all. False if there is none of that name.
#[function]
fn clear_request(job: &Writer, name: Option<String>) -> Result<bool> {
    let mut all = read(job)?;
    let found = all.is_empty() || name.as_deref().is_none_or(|name| all.contains_key(name));
    all.retain(|key, _| name.as_deref().is_some_and(|name| key.as_str() != Some(name)));
    write(job, &all).map(|()| found)
}

/// Carries out a request and drops it. Further arguments replace those that it was made with.
#[function(out = "highstate")]
fn run_request(job: &Writer, #[arg(default = "default")] name: String, #[arg(extra)] kwargs: Map) -> Result<Value> {
    let Some(request) = read(job)?.remove(name.as_str()) else { return Ok(Map::new().into()) };
    let part = |key| request.get(key).cloned().unwrap_or_default();
    let mut named = Map::from_value(part("kwargs"))?;
    named.remove("test");
    named.extend(kwargs);
    let is_trial = named.get("test").is_some_and(Value::is_truthy);
    let results = job.dispatch("state.apply", Args { positional: vec![part("mods")], named })?;
    if !is_trial && results.as_map().is_some() {
        clear_request(job, Some(name))?;
    }
    Ok(results)
}

fn path(job: &Reader) -> PathBuf {
    job.config().state_dir().join("state_requests.v1")
}

fn read(job: &Reader) -> Result<Map> {
    let path = path(job);
    match std::fs::read(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Map::new()),
        bytes => msgpack::decode(&bytes.context(|| format!("cannot read {}", path.display()))?),
    }
}

fn write(job: &Writer, all: &Map) -> Result<()> {
    private::write(&path(job), &msgpack::encode(all)?, Durability::Synced)
}
