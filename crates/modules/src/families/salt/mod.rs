//! `salt`: the steps of an orchestration.

mod calls;
mod events;
mod functions;
mod jobs;
mod tally;

use brine_data::{Result, Value, error};
use brine_state::{Outcome, REGISTERED, Register};

use crate::fleet::conductor::{Conductor, Secrecy};
use crate::{Module, Reader};

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "salt",
        functions: &[functions::SALT_CMD, functions::EXECUTE],
        states: &[
            jobs::STATE_STEP,
            jobs::FUNCTION_STEP,
            calls::RUNNER,
            calls::WHEEL,
            calls::PARALLEL_RUNNERS,
            events::WAIT_FOR_EVENT,
        ],
    },
    Module { name: "saltutil", functions: &[functions::CMD, functions::WHEEL], states: &[] },
];

fn conductor(job: &Reader) -> Result<&dyn Conductor> {
    job.fleet().conductor().ok_or_else(|| {
        error!("it works only in an orchestration").with_hint("on the master, use the runner state.orchestrate")
    })
}

/// For whatever `job` starts in its present scope.
pub(crate) fn secrecy(job: &Reader) -> Secrecy {
    Secrecy { texts: job.concealed(), result: is_secret(job) }
}

fn is_secret(job: &Reader) -> bool {
    job.scope().state.as_ref().is_some_and(Register::is_secret)
}

fn is_registered(job: &Reader) -> bool {
    job.scope().state.as_ref().is_some_and(|low| matches!(Register::of(low), Ok(Some(_))))
}

/// Says what a reference to this step sees. Of a secret result the changes show only where it came from.
fn offer(job: &Reader, outcome: &mut Outcome, result: impl FnOnce() -> Value) {
    if is_registered(job) {
        outcome.extra.insert(REGISTERED, result());
    }
    if is_secret(job) {
        outcome.changes.remove("out");
        outcome.changes.iter_mut().for_each(|(key, value)| match (key.as_str(), value) {
            (Some("ret"), Value::Map(by_source)) => by_source.values_mut().for_each(|one| *one = Secrecy::MASK.into()),
            (_, other) => *other = Secrecy::MASK.into(),
        });
    }
}
