//! A change made of several steps, which reports those that were done even if a later one fails.

use brine_data::{Map, Result, map};
use brine_state::Outcome;
use brine_system::settings::fstab::Fstab;

use crate::{Plan, Writer};

type Act = Box<dyn FnOnce(&Writer) -> Result<Map> + Send>;

#[derive(Default)]
pub(super) struct Steps(Vec<(String, Act)>);

impl Steps {
    /// `what` reads as an order, such as "mount /srv". `act` returns its changes.
    pub fn add(&mut self, what: String, act: impl FnOnce(&Writer) -> Result<Map> + Send + 'static) {
        self.0.push((what, Box::new(act)));
    }

    /// Saves the fstab if it was edited. `change` is what the state's changes call that.
    pub fn save(&mut self, fstab: Fstab, change: &'static str) {
        if fstab.0.is_changed() {
            self.add(format!("update {}", fstab.0.path.display()), move |job| {
                fstab.0.save(job.permit()).map(|()| map! { "persist" => change })
            });
        }
    }

    pub fn into_plan(self, if_empty: String) -> Plan {
        if self.0.is_empty() {
            return Plan::unchanged(if_empty);
        }
        let summary = self.0.iter().map(|(what, _)| what.as_str()).collect::<Vec<_>>().join(", then ");
        Plan::change(format!("Would {summary}"), Map::new(), move |job| {
            let mut changes = Map::new();
            for (what, act) in self.0 {
                match act(job) {
                    Ok(more) => changes.extend(more),
                    Err(cause) => {
                        return Ok(Outcome::failed(cause.within(format!("cannot {what}"))).with_changes(changes));
                    }
                }
            }
            Ok(Outcome::changed(format!("Done: {summary}"), changes))
        })
    }
}
