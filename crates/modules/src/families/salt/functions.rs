//! What the templates and modules of an orchestration call to reach minions and the master.

use std::ops::ControlFlow;

use brine_data::args::{OneOrMany, Unsupported};
use brine_data::{Args, Map, Result, Value, bail, map};

use super::{conductor, secrecy};
use crate::fleet::conductor::{Called, Family, Fate, Order};
use crate::{Writer, function};

/// In an orchestration, calls a function on minions. Gives `ret` and `retcode` by minion.
#[function]
fn cmd(
    job: &Writer,
    tgt: Value,
    fun: String,
    #[arg(default)] arg: OneOrMany<Value>,
    timeout: Option<f64>,
    #[arg(default = "glob")] tgt_type: String,
    _ret: Unsupported,
    kwarg: Option<Map>,
    _ssh: Unsupported,
    batch: Option<String>,
    subset: Option<usize>,
    /// Lists the targets that do not answer, with `failed`.
    #[arg(default = false)]
    expect_minions: bool,
) -> Result<Map> {
    let order = Order {
        target: tgt,
        target_type: tgt_type,
        function: fun,
        args: Args { positional: arg.0, named: kwarg.unwrap_or_default() },
        timeout,
        batch,
        batch_wait: 0.0,
        max_failures: None,
        subset,
        secrecy: secrecy(job),
    };
    let mut returns = Map::new();
    let jid = conductor(job)?.publish(order, &mut |answer| {
        let entry = match answer.fate {
            Fate::Silent => expect_minions.then(|| map! { "failed" => true }),
            fate => Some(map! { "ret" => answer.value, "retcode" => i32::from(fate != Fate::Succeeded) }),
        };
        returns.extend(entry.map(|entry| (answer.minion, entry)));
        ControlFlow::Continue(())
    })?;
    returns.values_mut().filter_map(Value::as_map_mut).for_each(|entry| drop(entry.insert("jid", jid.clone())));
    Ok(returns)
}

/// In an orchestration, calls a wheel function. Gives its `return`, `success` and `jid`.
#[function]
fn wheel(job: &Writer, name: String, #[arg(rest)] args: Vec<Value>, #[arg(extra)] kwargs: Map) -> Result<Map> {
    let Called { jid, value, fate } =
        conductor(job)?.call(Family::Wheel, &name, Args { positional: args, named: kwargs }, secrecy(job))?;
    if fate == Fate::Raised {
        bail!("{value}");
    }
    Ok(map! { "fun" => format!("wheel.{name}"), "jid" => jid, "return" => value, "success" => true })
}

/// Calls the runner `salt.cmd`: the execution function `fun`, on the master.
#[function(name = "cmd")]
fn salt_cmd(job: &Writer, #[arg(rest)] args: Vec<Value>, #[arg(extra)] kwargs: Map) -> Result<Value> {
    job.call("saltutil.runner", Args::positional(["salt.cmd"]).with("arg", args).with("kwarg", kwargs))
}

/// Calls the runner `salt.execute`: the function `fun`, on the minions that `tgt` matches.
#[function]
fn execute(job: &Writer, #[arg(rest)] args: Vec<Value>, #[arg(extra)] kwargs: Map) -> Result<Value> {
    job.call("saltutil.runner", Args::positional(["salt.execute"]).with("arg", args).with("kwarg", kwargs))
}
