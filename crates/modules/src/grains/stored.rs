//! The `grains` file beside the minion's configuration.

use std::path::PathBuf;

use brine_data::{Context, Error, Location, Map, Result, Value, text, yaml};
use brine_system::fs::{self, Attributes};
use brine_system::private;

use crate::{Reader, Writer};

fn path(job: &Reader) -> PathBuf {
    job.config().origin().dir.join("grains")
}

/// A broken file is an error: without its roles, a minion would quietly match the wrong states.
pub(super) fn read(job: &Reader) -> Result<Map> {
    let path = path(job);
    let Some(bytes) = fs::read_if_exists(&path)? else { return Ok(Map::new()) };
    let name = path.display().to_string();
    match yaml::parse(&name, &text::decode(&name, &bytes)?)? {
        Value::Null => Ok(Map::new()),
        Value::Map(grains) => Ok(grains),
        other => {
            Err(Error::new(format!("the grains file holds {}, not a mapping", other.kind())).at(Location::file(name)))
        }
    }
}

/// Sets top-level grains in the `grains` file, or removes those that are `None`. It then refreshes grains and
/// pillar and tells the master.
pub(crate) fn store(job: &Writer, changes: Vec<(String, Option<Value>)>) -> Result<()> {
    // Two jobs that set different grains at once must not lose each other's.
    let lock = private::open(&job.config().state_dir().join("grains.lock"))?;
    lock.lock().context(|| "cannot lock the grains file")?;
    let mut grains = read(job)?;
    for (name, value) in changes {
        match value {
            Some(value) => grains.insert(name, value),
            None => grains.remove(&name),
        };
    }
    let contents = yaml::write(&grains.into(), yaml::Style::default())?;
    fs::create_dirs(job.permit(), &job.config().origin().dir, Attributes::default())?;
    fs::replace(job.permit(), &path(job), contents.as_bytes(), Attributes::default())?;
    drop(lock);
    super::announce_change(job)
}
