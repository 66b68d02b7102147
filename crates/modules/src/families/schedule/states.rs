//! The `schedule` states.

use brine_data::{Arguments, Map, Result, Value, map};
use brine_state::Outcome;

use super::editing::switched;
use super::{build, find, is_on, listing, missing};
use crate::fleet::automation::listing::Listing;
use crate::{Module, Plan, Reader, state};

pub(super) const MODULE: Module =
    Module { name: "schedule", functions: &[], states: &[PRESENT, ABSENT, ENABLED, DISABLED] };

#[derive(Arguments)]
struct Manner {
    /// Saves the change in `minion.d/_schedule.conf`.
    #[arg(default = true)]
    persist: bool,
    /// Leaves the pillar and the daemon's memory out of account.
    #[arg(default)]
    offline: bool,
}

impl Manner {
    /// `done` is a word such as `added`.
    fn plan(self, listing: Listing, name: String, entry: Value, done: &'static str, change: Value) -> Plan {
        let changes = map! { &name => change };
        Plan::change(format!("Job {name} would be {done}"), changes.clone(), move |job| {
            listing.put(job, &name, entry, self.persist)?;
            Ok(Outcome::changed(format!("Job {name} is {done}"), changes))
        })
    }
}

/// The schedule has the job `name`. It takes the keys of an entry, with `job_args` and `job_kwargs` for the
/// function's arguments.
#[state]
fn present(job: &Reader, name: String, #[arg(flatten)] manner: Manner, #[arg(extra)] kwargs: Map) -> Result<Plan> {
    let listing = listing(job, manner.offline)?;
    let new = build(job, &listing.whens, &name, kwargs)?;
    Ok(match find(&listing, &name) {
        None => manner.plan(listing, name, new, "added", "added".into()),
        Some(old) if old == new => Plan::unchanged(format!("Job {name} is as it should be")),
        Some(old) => manner.plan(listing, name, new.clone(), "modified", map! { "old" => old, "new" => new }.into()),
    })
}

/// The schedule has no job `name`.
#[state(lenient)]
fn absent(job: &Reader, name: String, #[arg(flatten)] manner: Manner) -> Result<Plan> {
    let listing = listing(job, manner.offline)?;
    Ok(match find(&listing, &name) {
        None => Plan::unchanged(missing(&name)),
        Some(_) => manner.plan(listing, name, Value::Null, "removed", "removed".into()),
    })
}

/// The job `name` is enabled, if there is one.
#[state(lenient)]
fn enabled(job: &Reader, name: String, #[arg(flatten)] manner: Manner) -> Result<Plan> {
    switch(job, name, manner, true)
}

/// The job `name` is disabled, if there is one.
#[state(lenient)]
fn disabled(job: &Reader, name: String, #[arg(flatten)] manner: Manner) -> Result<Plan> {
    switch(job, name, manner, false)
}

fn switch(job: &Reader, name: String, manner: Manner, on: bool) -> Result<Plan> {
    let (listing, done) = (listing(job, manner.offline)?, if on { "enabled" } else { "disabled" });
    Ok(match find(&listing, &name) {
        None => Plan::unchanged(missing(&name)),
        Some(entry) if is_on(&entry) == on => Plan::unchanged(format!("Job {name} is {done} already")),
        Some(entry) => manner.plan(listing, name, switched(entry, on), done, done.into()),
    })
}
