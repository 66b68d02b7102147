//! `file.accumulated`: text that several states contribute to one file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::{Map, Result, Value, bail};
use parking_lot::Mutex;

use crate::families::file::paths;
use crate::{Plan, Reader, state};

#[derive(Default)]
struct Gathered(Mutex<HashMap<PathBuf, Vec<Accumulator>>>);

#[derive(Default)]
struct Accumulator {
    name: String,
    items: Vec<Value>,
    /// The ids of the states that it is meant for.
    consumers: Vec<Value>,
}

/// Adds `text` to the list `name`, which the template of `filename` reads as `accumulator[name]` and which
/// `file.blockreplace` puts in its block. It needs a `require_in` or `watch_in` on that state.
#[state(lenient)]
fn accumulated(job: &Reader, name: String, filename: String, text: OneOrMany<Value>) -> Result<Plan> {
    if text.0.is_empty() {
        bail!("there is no text to add to '{name}'");
    }
    let consumers = consumers(job);
    if consumers.is_empty() {
        bail!("nothing reads '{name}': give it a require_in or watch_in on the state of {filename}");
    }
    let gathered = job.host().note::<Gathered>();
    let mut files = gathered.0.lock();
    let accumulators = files.entry(paths::expand(job, &filename)?).or_default();
    if !accumulators.iter().any(|accumulator| accumulator.name == name) {
        accumulators.push(Accumulator { name: name.clone(), ..Accumulator::default() });
    }
    if let Some(accumulator) = accumulators.iter_mut().find(|accumulator| accumulator.name == name) {
        accumulator.consumers.extend(consumers);
        for item in text.0 {
            if !accumulator.items.contains(&item) {
                accumulator.items.push(item);
            }
        }
    }
    Ok(Plan::unchanged(format!("Added to the accumulator {name} of {filename}")))
}

fn consumers(job: &Reader) -> Vec<Value> {
    let requisites = ["require_in", "watch_in"].into_iter().filter_map(|key| job.scope().state.as_ref()?.get(key));
    let target = |entry: &Value| entry.as_map().and_then(|map| map.values().next()).unwrap_or(entry).clone();
    requisites.filter_map(Value::as_list).flatten().map(target).collect()
}

pub(super) fn for_template(job: &Reader, path: &Path) -> Option<Map> {
    let gathered = job.host().note::<Gathered>();
    let files = gathered.0.lock();
    Some(files.get(path)?.iter().map(|accumulator| (&accumulator.name, accumulator.items.clone())).collect())
}

/// The lines meant for the running state, or all of the file's if none names it.
pub(crate) fn for_block(job: &Reader, path: &Path) -> Vec<String> {
    let gathered = job.host().note::<Gathered>();
    let files = gathered.0.lock();
    let all = files.get(path).map_or(&[][..], Vec::as_slice);
    let id = job.scope().state.as_ref().and_then(|state| state.get("__id__"));
    let is_ours = |accumulator: &Accumulator| id.is_some_and(|id| accumulator.consumers.contains(id));
    let any_ours = all.iter().any(is_ours);
    let chosen = all.iter().filter(|accumulator| !any_ours || is_ours(accumulator));
    chosen.flat_map(|accumulator| accumulator.items.iter().map(Value::to_string)).collect()
}
