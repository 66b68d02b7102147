//! Calling runners from pillar, templates and modules.

use brine_data::args::OneOrMany;
use brine_data::{Args, Map, Result, Value, bail, json, map};

use crate::families::salt::secrecy;
use crate::fleet::conductor::{Called, Family, Fate};
use crate::master::{self, Tool};
use crate::{Module, Writer, function};

pub(super) const MODULE: Module = Module { name: "saltutil", functions: &[RUNNER], states: &[] };

/// Calls one of the tree's `_runners`, or a runner of the master. That must be on this host, as it is for
/// orchestrations and for pillar that the master renders.
#[function]
fn runner(
    job: &Writer,
    name: String,
    arg: OneOrMany<Value>,
    kwarg: Option<Map>,
    /// Gives the return under `return`, beside `fun` and `success`.
    #[arg(default = false)]
    full_return: bool,
    /// Further named arguments for the runner.
    #[arg(extra)]
    more: Map,
) -> Result<Value> {
    let mut args = Args { positional: arg.0, named: kwarg.unwrap_or_default() };
    args.named.extend(more);
    let returned = call(job, name.clone(), args)?;
    let in_full = |returned| map! { "fun" => format!("runner.{name}"), "return" => returned, "success" => true }.into();
    Ok(if full_return { in_full(returned) } else { returned })
}

fn call(job: &Writer, name: String, args: Args) -> Result<Value> {
    if let Some(returned) = job.extensions().call_runner(job, &name, args.clone()) {
        return returned;
    }
    if name == "mine.get"
        && let Some(found) = crate::families::mine::as_runner(job, &args)
    {
        return found;
    }
    if let Some(conductor) = job.fleet().conductor() {
        return match conductor.call(Family::Runner, &name, args, secrecy(job))? {
            Called { value, fate: Fate::Raised, .. } => bail!("{value}"),
            called => Ok(called.value),
        };
    }
    let spelt = |value: &Value| json::write(value, json::Style::default());
    let named = args.named.iter().map(|(key, value)| format!("{key}={}", spelt(value)));
    let words = ["--".to_owned(), name].into_iter().chain(args.positional.iter().map(spelt)).chain(named);
    master::run(job, Tool::Run, words)
}
