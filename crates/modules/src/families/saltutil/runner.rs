//! Calling runners from pillar, templates and modules.

use brine_data::args::{OneOrMany, Unsupported};
use brine_data::{Args, Map, Result, Value, json};

use crate::master::{self, Tool};
use crate::{Module, Writer, function};

pub(super) const MODULE: Module = Module { name: "saltutil", functions: &[RUNNER], states: &[] };

/// Calls one of the tree's `_runners`, or a runner of the master. That must be on this host, as it is for pillar that
/// the master renders.
#[function]
fn runner(
    job: &Writer,
    name: String,
    arg: OneOrMany<Value>,
    kwarg: Option<Map>,
    _full_return: Unsupported,
    /// Further named arguments for the runner.
    #[arg(extra)]
    more: Map,
) -> Result<Value> {
    let mut args = Args { positional: arg.0, named: kwarg.unwrap_or_default() };
    args.named.extend(more);
    if let Some(returned) = job.extensions().call_runner(job, &name, args.clone()) {
        return returned;
    }
    if name == "mine.get"
        && let Some(found) = crate::families::mine::as_runner(job, &args)
    {
        return found;
    }
    let spelt = |value: &Value| json::write(value, json::Style::default());
    let named = args.named.iter().map(|(key, value)| format!("{key}={}", spelt(value)));
    let words = ["--".to_owned(), name].into_iter().chain(args.positional.iter().map(spelt)).chain(named);
    master::run(job, Tool::Run, words)
}
