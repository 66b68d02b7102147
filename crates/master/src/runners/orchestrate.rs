//! `state` and `salt`: states and execution functions on the master, with the fleet at their call.

use std::ops::ControlFlow;
use std::sync::Arc;

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Args, Arguments, Map, Result, Value, map};
use brine_engine::fleet::conductor::{Conductor, Fate, Order, Secrecy};
use brine_engine::{Call, OnMasterCall, Return};

use super::{Run, Runner, runner};
use crate::orchestrate::Podium;

pub(super) const RUNNERS: &[Runner] = &[
    runner!(
        "state.orchestrate" | "state.orch" | "state.sls",
        orchestrate,
        "Applies SLS files on the master. Their salt.* states run jobs on minions."
    ),
    runner!("state.orchestrate_single", single, "Applies one state on the master."),
    runner!("state.orchestrate_high", high, "Applies high data on the master."),
    runner!("state.orchestrate_show_sls" | "state.orch_show_sls", show, "What an orchestration renders to."),
    runner!("state.pause" | "state.set_pause", pause, "Holds an orchestration before a step, or before each."),
    runner!("state.resume" | "state.rm_pause", resume, "Lets a paused orchestration go on."),
    runner!("state.soft_kill", soft_kill, "Ends an orchestration before a step, or before its next one."),
    runner!("salt.cmd", cmd, "Calls an execution function on the master."),
    runner!("salt.execute", execute, "Calls a function on minions, and gives the returns of those that answer."),
];

#[derive(Arguments)]
struct Orchestration {
    /// SLS names, as a list or with commas between them.
    mods: Value,
    saltenv: Option<String>,
    /// Only reports what would change.
    test: Option<Value>,
    /// SLS names or IDs to leave out.
    exclude: Option<Value>,
    /// Values for the orchestration's templates.
    pillar: Option<Value>,
    pillarenv: Option<String>,
    pillar_enc: Option<String>,
    /// For the steps that have none of their own.
    timeout: Option<f64>,
    _orchestration_jid: NoEffect,
}

#[derive(Arguments)]
struct Shown {
    mods: Value,
    saltenv: Option<String>,
    test: Option<Value>,
    _queue: NoEffect,
    pillar: Option<Value>,
    pillarenv: Option<String>,
    pillar_enc: Option<String>,
}

#[derive(Arguments)]
struct Manner {
    /// Only reports what would change.
    test: Option<Value>,
    _queue: NoEffect,
    pillar: Option<Value>,
    #[arg(extra)]
    more: Map,
}

#[derive(Arguments)]
struct Single {
    /// Such as salt.function. Further named arguments are the state's.
    fun: String,
    name: String,
    #[arg(flatten)]
    manner: Manner,
}

#[derive(Arguments)]
struct High {
    data: Map,
    #[arg(flatten)]
    manner: Manner,
}

#[derive(Arguments)]
struct Place {
    jid: String,
    /// The ID of a step.
    state_id: Option<String>,
}

#[derive(Arguments)]
struct Pause {
    #[arg(flatten)]
    place: Place,
    /// The most seconds to wait.
    duration: Option<u64>,
}

#[derive(Arguments)]
struct Command {
    fun: String,
    #[arg(rest)]
    args: Vec<Value>,
    /// Gives it the master's own pillar.
    #[arg(default = false)]
    with_pillar: bool,
    #[arg(extra)]
    kwargs: Map,
}

#[derive(Arguments)]
struct Execution {
    tgt: Value,
    fun: String,
    #[arg(default)]
    arg: OneOrMany<Value>,
    /// Seconds to wait for a target that is out of contact.
    timeout: Option<f64>,
    #[arg(default = "glob")]
    tgt_type: String,
    _ret: Unsupported,
    _jid: Unsupported,
    kwarg: Option<Map>,
}

fn orchestrate(run: &Run, given: Orchestration) -> Result<Return> {
    let Orchestration { mods, saltenv, test, exclude, pillar, pillarenv, pillar_enc, timeout, .. } = given;
    let mut named = view(saltenv, test, pillar, pillarenv, pillar_enc);
    named.extend(exclude.map(|exclude| ("exclude", exclude)));
    let mut podium = Podium::new(run.master, run.grant.user(), run.occasion)?;
    podium.timeout = timeout;
    let returned = by_host(run, from_podium(run, podium, "state.sls", Args { positional: vec![mods], named }, true));
    if !returned.success {
        return Ok(returned);
    }
    let value = map! { "data" => returned.value, "outputter" => "highstate", "retcode" => returned.retcode };
    Ok(Return { value: value.into(), ..returned })
}

fn show(run: &Run, Shown { mods, saltenv, test, pillar, pillarenv, pillar_enc, .. }: Shown) -> Result<Return> {
    let args = Args { positional: vec![mods], named: view(saltenv, test, pillar, pillarenv, pillar_enc) };
    Ok(by_host(run, on_master(run, "state.show_sls", args, true)?))
}

fn single(run: &Run, Single { fun, name, manner }: Single) -> Result<Return> {
    if fun != "salt.state" || manner.pillar.is_none() {
        return manner.apply(run, "state.single", vec![fun.into(), name.into()]);
    }
    // That step has a `pillar` of its own, which is the one that is meant.
    let mut arguments = manner.more;
    arguments.insert("pillar", manner.pillar);
    let data = map! { name => map! { fun => vec![arguments] } };
    Manner { pillar: None, more: Map::new(), ..manner }.apply(run, "state.high", vec![data.into()])
}

fn high(run: &Run, High { data, manner }: High) -> Result<Return> {
    manner.apply(run, "state.high", vec![data.into()])
}

impl Manner {
    fn apply(self, run: &Run, function: &str, positional: Vec<Value>) -> Result<Return> {
        let mut named = view(None, self.test, self.pillar, None, None);
        named.extend(self.more);
        Ok(by_host(run, on_master(run, function, Args { positional, named }, true)?))
    }
}

fn pause(run: &Run, Pause { place, duration }: Pause) -> Result<Return> {
    place.steer(run, "state.pause", map! { "duration" => duration })
}

fn resume(run: &Run, place: Place) -> Result<Return> {
    place.steer(run, "state.resume", Map::new())
}

fn soft_kill(run: &Run, place: Place) -> Result<Return> {
    place.steer(run, "state.soft_kill", Map::new())
}

impl Place {
    fn steer(self, run: &Run, function: &str, named: Map) -> Result<Return> {
        if !self.jid.parse().is_ok_and(|jid| run.master.surroundings.runners.has(jid)) {
            brine_data::bail!("no orchestration with the id {} is at work", self.jid);
        }
        on_master(run, function, Args { positional: vec![self.jid.into(), self.state_id.into()], named }, false)
    }
}

fn cmd(run: &Run, Command { fun, args, with_pillar, kwargs }: Command) -> Result<Return> {
    on_master(run, &fun, Args { positional: args, named: kwargs }, with_pillar)
}

fn execute(run: &Run, Execution { tgt, fun, arg, timeout, tgt_type, kwarg, .. }: Execution) -> Result<Value> {
    let order = Order {
        target: tgt,
        target_type: tgt_type,
        function: fun,
        args: Args { positional: arg.0, named: kwarg.unwrap_or_default() },
        timeout,
        batch: None,
        batch_wait: 0.0,
        max_failures: None,
        subset: None,
        secrecy: Secrecy::default(),
    };
    let mut returns = std::collections::BTreeMap::new();
    Podium::new(run.master, run.grant.user(), run.occasion)?.publish(order, &mut |answer| {
        returns.extend((answer.fate != Fate::Silent).then_some((answer.minion, answer.value)));
        ControlFlow::Continue(())
    })?;
    Ok(returns.into_iter().collect::<Map>().into())
}

fn view(
    saltenv: Option<String>,
    test: Option<Value>,
    pillar: Option<Value>,
    pillarenv: Option<String>,
    pillar_enc: Option<String>,
) -> Map {
    let mut named = map! {
        "saltenv" => saltenv, "test" => test, "pillar" => pillar, "pillarenv" => pillarenv, "pillar_enc" => pillar_enc,
    };
    named.retain(|_, value| !value.is_null());
    named
}

pub(super) fn on_master(run: &Run, function: &str, args: Args, with_pillar: bool) -> Result<Return> {
    Ok(from_podium(run, Podium::new(run.master, run.grant.user(), run.occasion)?, function, args, with_pillar))
}

fn from_podium(run: &Run, podium: Podium, function: &str, args: Args, with_pillar: bool) -> Return {
    run.settings.trees.call_on_master(OnMasterCall {
        jid: run.occasion.jid.to_string(),
        call: Call { function: function.to_owned(), args },
        fleet: Arc::new(podium),
        secrecy: &run.occasion.secrecy,
        with_pillar,
    })
}

fn by_host(run: &Run, returned: Return) -> Return {
    if !returned.success {
        return returned;
    }
    let value = map! { run.settings.config.id() => returned.value }.into();
    Return { value, retcode: i32::from(returned.retcode != 0), ..returned }
}
