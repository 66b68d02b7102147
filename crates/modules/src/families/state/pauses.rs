//! Holding or ending another job's state run between two states.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use brine_data::args::OneOrMany;
use brine_data::{Context, FromValue, Map, Result, Value, json, map};
use brine_system::private::{self, Durability};
use parking_lot::Mutex;

use super::lock;
use crate::{Reader, Writer, function};

const EVERY_STATE: &str = "__all__";
const FRESH: Duration = Duration::from_micros(500);
const POLL: Duration = Duration::from_millis(200);

/// Makes the state run `jid` wait before the state `state_id`, or before each one, until `state.resume`.
#[function]
fn pause(
    job: &Writer,
    jid: String,
    state_id: Option<String>,
    /// The most seconds to wait.
    duration: Option<u64>,
) -> Result<Value> {
    let request = duration.map(|seconds| ("duration", seconds)).into_iter().collect::<Map>();
    amend(job, &jid, |all| drop(all.insert(state_id.as_deref().unwrap_or(EVERY_STATE), request)))
}

/// Lets a paused state run go on, at `state_id` or everywhere.
#[function]
fn resume(job: &Writer, jid: String, state_id: Option<String>) -> Result<Value> {
    amend(job, &jid, |all| all.retain(|id, _| state_id.as_deref().is_some_and(|resumed| id.as_str() != Some(resumed))))
}

/// Ends the state run `jid` before the state `state_id`, or before its next one.
#[function]
fn soft_kill(job: &Writer, jid: String, state_id: Option<String>) -> Result<Value> {
    amend(job, &jid, |all| drop(all.insert(state_id.as_deref().unwrap_or(EVERY_STATE), map! { "kill" => true })))
}

/// The pauses of the state run that is at work, by job id and state ID.
#[function]
fn get_pauses(job: &Reader, jid: OneOrMany<String>) -> Result<Map> {
    let holder = lock::holder(job).unwrap_or_default();
    let running =
        holder.rsplit(' ').next().filter(|running| jid.0.is_empty() || jid.0.iter().any(|jid| jid == running));
    Ok(running.and_then(|jid| Some((jid, read(&path(job, jid))?))).into_iter().collect())
}

/// One run's view of the requests that are made of it.
pub(super) struct Pauses {
    path: PathBuf,
    /// When there was last seen to be none. A converged state takes less time than looking does.
    none_at: Mutex<Option<Instant>>,
}

impl Pauses {
    pub fn of(job: &Reader) -> Pauses {
        Pauses { path: path(job, &job.info().jid), none_at: Mutex::default() }
    }

    /// Waits as long as it is asked to, and says whether the run goes on.
    pub fn observe(&self, id: &Value) -> bool {
        let since = Instant::now();
        if self.none_at.lock().is_some_and(|seen| since.duration_since(seen) < FRESH) {
            return true;
        } else if !self.path.exists() {
            *self.none_at.lock() = Some(since);
            return true;
        }
        while let Some(request) = read(&self.path).and_then(|all| all.get(id).or(all.get(EVERY_STATE)).cloned()) {
            let limit = request.get("duration").and_then(|seconds| Duration::from_value(seconds.clone()).ok());
            if request.get("kill").is_some() {
                return false;
            } else if limit.is_some_and(|limit| since.elapsed() >= limit) {
                break;
            }
            std::thread::sleep(POLL);
        }
        true
    }

    /// A state that did something may itself have made a request.
    pub fn look_again(&self) {
        *self.none_at.lock() = None;
    }
}

pub(super) fn path(job: &Reader, jid: &str) -> PathBuf {
    job.config().state_dir().join("state_pauses.v1").join(file_name(jid))
}

pub(super) fn file_name(jid: &str) -> String {
    jid.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

fn read(path: &Path) -> Option<Map> {
    Map::from_value(json::parse("pauses", &std::fs::read_to_string(path).ok()?).ok()?).ok()
}

fn amend(job: &Writer, jid: &str, change: impl FnOnce(&mut Map)) -> Result<Value> {
    let path = path(job, jid);
    let mut all = read(&path).unwrap_or_default();
    change(&mut all);
    if !all.is_empty() {
        private::write(&path, json::write(&all.into(), json::Style::default()).as_bytes(), Durability::Cached)?;
    } else if path.is_file() {
        std::fs::remove_file(&path).context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(Value::Null)
}
