//! `sdb`: values that are named by `sdb://PROFILE/KEY` and kept in the environment or in YAML files.

use std::path::PathBuf;

use brine_data::merge::{self, Lists, Strategy};
use brine_data::{FromValue, Map, Result, Value, bail, error, path, text, yaml};
use brine_render::Table;
use brine_system::fs;
use brine_system::process::environment;

use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module { name: "sdb", functions: &[GET], states: &[] }];

/// The value at `sdb://PROFILE/KEY`. The profile is a key of the configuration or the pillar, with the `driver`
/// `env` or `yaml`.
#[function]
fn get(
    job: &Reader,
    uri: Value,
    /// Fails for a value that is not the address of a known profile. Otherwise that is returned as it is.
    #[arg(default)]
    strict: bool,
) -> Result<Value> {
    match fetch(job, &uri)? {
        Some(found) => Ok(found),
        None if strict => bail!("expected sdb://PROFILE/KEY, with a profile that has a driver"),
        None => Ok(uri),
    }
}

/// `None` if `uri` is not the address of a value in a known profile.
pub(crate) fn fetch(job: &Reader, uri: &Value) -> Result<Option<Value>> {
    let address = uri.as_str().and_then(|uri| uri.strip_prefix("sdb://")?.split_once('/'));
    let Some((name, key)) = address.filter(|(_, key)| !key.is_empty()) else { return Ok(None) };
    let profile = match job.entry(Table::Options, name)?.filter(Value::is_truthy) {
        Some(configured) => configured,
        None => job.entry(Table::Pillar, name)?.unwrap_or_default(),
    };
    let Some(driver) = profile.get("driver") else { return Ok(None) };
    job.untracked("sdb");
    let found = match driver.as_str() {
        Some("env") => Ok(environment::get(key).map(|value| value.to_string_lossy().into_owned()).into()),
        Some("yaml") => from_files(job, &profile).map(|all| path::get_in(&all, key, ":").cloned().unwrap_or_default()),
        _ => Err(error!("brine does not have the driver '{driver}'").with_hint("it has env and yaml")),
    };
    found.map(Some).map_err(|error| error.within(format_args!("the sdb profile '{name}'")))
}

fn from_files(job: &Reader, profile: &Value) -> Result<Map> {
    if profile.get("gpg").is_some_and(Value::is_truthy) {
        bail!("brine does not support 'gpg'");
    }
    let setting = |name: &str| path::get(profile, name, ":").cloned().unwrap_or_default();
    let strategy = Option::<Strategy>::from_value(setting("merge:strategy"))?.unwrap_or_default();
    let lists = Lists::from_value(setting("merge:merge_lists"))?;
    let mut values = Map::new();
    for file in Option::<Vec<PathBuf>>::from_value(setting("files"))?.unwrap_or_default() {
        let name = file.display().to_string();
        let Some(bytes) = fs::read_if_exists(&file)? else {
            job.warn(error!("the sdb file {name} does not exist"));
            continue;
        };
        let parsed = Option::<Map>::from_value(yaml::parse(&name, &text::decode(&name, &bytes)?)?);
        merge::merge(&mut values, &parsed.map_err(|error| error.within(&name))?.unwrap_or_default(), strategy, lists);
    }
    Ok(values)
}
