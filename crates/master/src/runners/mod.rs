//! Functions that run on the master. They may block.

mod auth;
mod batch;
mod chores;
mod jobs;
mod manage;
mod mine;
mod misc;
mod orchestrate;
mod reactor;
mod record;
mod transfer;
mod trees;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use brine_data::args::{Arguments, Param, ParamKind, signature};
use brine_data::{Args, Error, ErrorKind, Map, Result, Value, error, map};
use brine_engine::fleet::conductor::Secrecy;
use brine_engine::{Return, Veil};
use brine_wire::Jid;
use brine_wire::local::Update;
use brine_wire::time::{calendar_micros, stamp};

pub use self::record::{AtWork, is_runner, own_id};
use crate::access::{self, Grant};
use crate::settings::Settings;
use crate::targeting::Survey;
use crate::{Master, audit, bus};

const FAMILIES: &[&[Runner]] = &[
    batch::RUNNERS,
    auth::RUNNERS,
    reactor::RUNNERS,
    chores::RUNNERS,
    orchestrate::RUNNERS,
    mine::RUNNERS,
    jobs::RUNNERS,
    manage::RUNNERS,
    misc::RUNNERS,
    transfer::RUNNERS,
    trees::RUNNERS,
];

/// What a runner is handed.
pub struct Run<'a> {
    master: &'a Master,
    settings: &'a Settings,
    survey: Survey<'a>,
    grant: &'a Grant<access::Runner>,
    occasion: &'a Occasion,
}

struct Runner {
    names: &'static [&'static str],
    doc: &'static str,
    params: fn() -> Vec<Param>,
    run: fn(&Run, Args) -> Result<Return>,
}

/// Declares `fn(&Run, impl Arguments) -> Result<Value or Return>` under one name or several.
macro_rules! runner {
    ($($name:literal)|+, $function:path, $doc:literal) => {
        $crate::runners::Runner {
            names: &[$($name),+],
            doc: $doc,
            params: || $crate::runners::params_of($function),
            run: |run, args| {
                let bound = brine_data::args::bind(args, brine_data::args::Strictness::Refuse, &drop)?;
                $function(run, bound).map(brine_engine::Return::from)
            },
        }
    };
}
use runner;

fn params_of<A: Arguments, R>(_: fn(&Run, A) -> R) -> Vec<Param> {
    signature::<A>()
}

/// One call of a runner.
#[derive(Clone)]
pub struct Occasion {
    pub jid: Jid,
    /// Whether it goes into the job store.
    pub recorded: bool,
    pub secrecy: Secrecy,
    /// Is told of each step and each of its targets as they finish.
    pub watcher: Option<Arc<dyn Fn(Update) + Send + Sync>>,
    /// How many runners it has been started through.
    pub depth: usize,
}

impl Occasion {
    fn recorded(jid: Jid) -> Occasion {
        Occasion { jid, recorded: true, secrecy: Secrecy::default(), watcher: None, depth: 0 }
    }
}

/// For a caller that waits for the return. Only an orchestration is stored, so that looking at jobs makes none.
pub fn run(master: &Master, grant: &Grant<access::Runner>) -> Return {
    run_as(master, grant, Jid::for_master())
}

pub fn run_as(master: &Master, grant: &Grant<access::Runner>, jid: Jid) -> Return {
    let recorded = matches!(
        grant.subject().call.function.as_str(),
        "state.orchestrate" | "state.orch" | "state.sls" | "state.orchestrate_single" | "state.orchestrate_high"
    );
    run_on(master, grant, &Occasion { recorded, ..Occasion::recorded(jid) })
}

/// Puts a runner into the job store ahead of [`run_on`], so that its id can be handed out and looked up.
pub fn enter(master: &Master, grant: &Grant<access::Runner>) -> Result<Occasion> {
    let occasion = Occasion::recorded(Jid::for_master());
    record::open(master, occasion.jid, grant.user(), grant.subject().call.clone()).map(|()| occasion)
}

pub fn run_on(master: &Master, grant: &Grant<access::Runner>, occasion: &Occasion) -> Return {
    let (settings, jid, veil) = (master.settings(), occasion.jid, Veil::new(&occasion.secrecy));
    let shown = veil.call(&grant.subject().call);
    let details = map! { "jid" => &jid, "calls" => audit::calls(std::slice::from_ref(&shown)) };
    settings.audit.note(grant.user(), "runner", details);
    let mut event = map! {
        "jid" => &jid,
        "fun" => format!("runner.{}", shown.function),
        "fun_args" => bus::trimmed(shown.args.to_list().into(), settings.max_event_size),
        "user" => grant.user(),
    };
    if occasion.recorded
        && let Err(error) = record::open(master, jid, grant.user(), shown)
    {
        return error.into();
    }
    master.bus.fire(&format!("salt/run/{jid}/new"), event.clone());
    let run = Run { master, settings: &settings, survey: Survey::new(master, &settings), grant, occasion };
    let returned = catch_unwind(AssertUnwindSafe(|| run.call()))
        .unwrap_or_else(|_| Err(error!("a bug in brine stopped this runner")))
        .unwrap_or_else(Return::from);
    let shown = if occasion.secrecy.is_none() { returned.clone() } else { veil.returned(returned.clone()) };
    let is_failed_run = returned.outputter.as_deref() == Some("highstate") && returned.retcode != 0;
    event.insert("success", returned.success && !is_failed_run);
    if occasion.recorded {
        let mut stored = event.clone();
        stored.extend(map! { "return" => &shown.value, "_stamp" => stamp(calendar_micros()) });
        record::close(master, jid, stored, &shown);
    }
    event.insert("return", bus::trimmed(shown.value, settings.max_event_size));
    master.bus.fire(&format!("salt/run/{jid}/ret"), event);
    returned
}

impl Run<'_> {
    fn call(&self) -> Result<Return> {
        let (call, runtime) = (&self.grant.subject().call, self.master.surroundings.runtime()?);
        let _within = runtime.enter();
        match all().find(|(name, _)| *name == call.function) {
            Some((name, runner)) => (runner.run)(self, call.args.clone()).map_err(|error| error.within(name)),
            None => self
                .settings
                .trees
                .run_custom_runner(&self.occasion.jid.to_string(), call, &self.occasion.secrecy)
                .ok_or_else(|| unknown(&call.function)),
        }
    }
}

/// Whether the runner has a use for this argument. One of the tree's own may have for any.
pub fn takes(function: &str, argument: &str) -> bool {
    let fits = |param: &Param| param.name == argument || param.kind == ParamKind::Extra;
    all().find(|(name, _)| *name == function).is_none_or(|(_, runner)| (runner.params)().iter().any(fits))
}

pub fn check_name(settings: &Settings, name: &str) -> Result<()> {
    if all().any(|(known, _)| known == name) {
        return Ok(());
    }
    settings.trees.check_custom_runner(name).unwrap_or_else(|| Err(unknown(name)))
}

fn unknown(name: &str) -> Error {
    let unknown = error!("there is no runner '{name}'").of_kind(ErrorKind::Unavailable);
    unknown.suggesting(name, all().map(|(known, _)| known))
}

fn all() -> impl Iterator<Item = (&'static str, &'static Runner)> {
    FAMILIES.iter().copied().flatten().flat_map(|runner| runner.names.iter().map(move |name| (*name, runner)))
}

/// The documentation of the runners whose names start with `topic`.
fn document(topic: &str) -> Map {
    let mut runners: Vec<_> = all().filter(|(name, _)| name.starts_with(topic)).collect();
    runners.sort_by_key(|(name, _)| *name);
    let page = |runner: &Runner| -> Value {
        let lines = (runner.params)().into_iter().filter_map(|Param { name, kind, doc }| match kind {
            ParamKind::Required | ParamKind::Rest | ParamKind::Extra => Some(format!("\n  {name}  {doc}")),
            ParamKind::Optional(default) => Some(format!("\n  {name}={default}  {doc}")),
            ParamKind::Unsupported | ParamKind::NoEffect => None,
        });
        (runner.doc.to_owned() + &lines.map(|line| line.trim_end().to_owned()).collect::<String>()).into()
    };
    runners.into_iter().map(|(name, runner)| (name, page(runner))).collect()
}
