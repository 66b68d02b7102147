//! The small runners that reactions and orchestrations call between their real work.

use std::time::Duration;

use brine_data::args::{NoEffect, Unsupported};
use brine_data::{Args, Arguments, Map, Result, Value};
use brine_engine::Return;

use super::orchestrate::on_master;
use super::{Run, Runner, runner};

pub(super) const RUNNERS: &[Runner] = &[
    runner!("test.sleep", sleep, "Waits for some seconds."),
    runner!("http.query", query, "Makes a request from the master, as the execution function of this name does."),
    runner!("saltutil.sync_all", sync_all, "Names no module, since the master always uses those in the tree."),
    runner!(
        "saltutil.sync_modules"
            | "saltutil.sync_states"
            | "saltutil.sync_grains"
            | "saltutil.sync_utils"
            | "saltutil.sync_runners"
            | "saltutil.sync_pillar",
        sync_kind,
        "Names no module, since the master always uses those in the tree."
    ),
    runner!("cache.clear_pillar", clear_pillar, "Has nothing to drop, since no stale pillar is ever served."),
];

const KINDS: [&str; 6] = ["modules", "states", "grains", "utils", "runners", "pillar"];

#[derive(Arguments)]
struct Pause {
    #[arg(default = Duration::from_secs(10))]
    s_time: Duration,
}

#[derive(Arguments)]
struct Request {
    url: String,
    _output: NoEffect,
    #[arg(extra)]
    kwargs: Map,
}

#[derive(Arguments)]
struct Choice {
    _saltenv: NoEffect,
    _extmod_whitelist: Unsupported,
    _extmod_blacklist: Unsupported,
}

#[derive(Arguments)]
struct Whose {
    _tgt: NoEffect,
    _tgt_type: NoEffect,
}

fn sleep(_: &Run, Pause { s_time }: Pause) -> Result<Value> {
    std::thread::sleep(s_time);
    Ok(true.into())
}

fn query(run: &Run, Request { url, kwargs, .. }: Request) -> Result<Return> {
    on_master(run, "http.query", Args::named(kwargs).with("url", url), false)
}

fn sync_all(_: &Run, _: Choice) -> Result<Value> {
    Ok(KINDS.into_iter().map(|kind| (kind, Value::List(Vec::new()))).collect::<Map>().into())
}

fn sync_kind(_: &Run, _: Choice) -> Result<Value> {
    Ok(Value::List(Vec::new()))
}

fn clear_pillar(_: &Run, _: Whose) -> Result<Value> {
    Ok(true.into())
}
