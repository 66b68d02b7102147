//! The step that waits for events.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use brine_data::args::OneOrMany;
use brine_data::{ErrorKind, Map, Result, Value, error, map};
use brine_state::Outcome;
use parking_lot::Mutex;

use super::{conductor, offer};
use crate::{Plan, Reader, Writer, state};

/// The events, each with an id in it, that earlier waits of the run have used up. Without that, the wait after a
/// second reboot would be content with the first.
#[derive(Default)]
struct Spent(Mutex<HashSet<(u64, String)>>);

/// Waits until an event whose tag matches the glob `name` has come for each of `id_list`. Events count from the start
/// of the orchestration, except those that ended an earlier wait.
#[state]
fn wait_for_event(
    job: &Reader,
    name: String,
    id_list: OneOrMany<String>,
    /// The key of the event's data that holds an id, or a list of them.
    #[arg(default = "id")]
    event_id: String,
    /// In seconds.
    #[arg(default = Duration::from_secs(300))]
    timeout: Duration,
    /// Only `master`.
    #[arg(default = "master")]
    node: String,
) -> Result<Plan> {
    conductor(job)?;
    if node != "master" {
        return Err(error!("an orchestration can wait only on the master's bus").of_kind(ErrorKind::Usage));
    }
    let comment = format!("Would wait for the event '{name}'");
    Ok(Plan::change(comment, Map::new(), move |job| wait(job, &name, id_list.0, &event_id, timeout)))
}

fn wait(job: &Writer, tag: &str, mut awaited: Vec<String>, key: &str, timeout: Duration) -> Result<Outcome> {
    let (spent, began) = (job.host().note::<Spent>(), Instant::now());
    // Waits that run side by side may share an event, so only those that are over by now count.
    let earlier = spent.0.lock().clone();
    let (mut seen, mut used) = (Map::new(), Vec::new());
    if !awaited.is_empty() {
        conductor(job)?.listen(tag, timeout, &mut |number, data| {
            let named = data.get(key).filter(|id| !id.is_null()).or_else(|| data.get("data")?.get(key));
            let ids = named.map_or(&[][..], |named| named.as_list().unwrap_or(std::slice::from_ref(named)));
            for id in ids.iter().map(Value::to_string) {
                if awaited.contains(&id) && !earlier.contains(&(number, id.clone())) {
                    awaited.retain(|other| *other != id);
                    seen.insert(&id, data.clone());
                    used.push((number, id));
                }
            }
            if awaited.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
    }
    let changes = if seen.is_empty() {
        Map::new()
    } else {
        map! { "minions_seen" => seen.keys().collect::<Value>() }
    };
    let mut outcome = if awaited.is_empty() {
        spent.0.lock().extend(used);
        Outcome::unchanged(format!("All events seen in {:.3} seconds.", began.elapsed().as_secs_f64()))
    } else {
        Outcome::failed(format!("Timeout value reached. No event came for: {}", awaited.join(", ")))
    };
    outcome.changes = changes;
    offer(job, &mut outcome, || seen.into());
    Ok(outcome)
}
