//! Functions that run on the master. They may block.

mod auth;
mod batch;
mod jobs;
mod manage;
mod mine;
mod misc;
mod orchestrate;
mod reactor;
mod transfer;
mod trees;

use brine_data::args::{Arguments, Param, ParamKind, signature};
use brine_data::{Args, ErrorKind, Map, Result, Value, error, map};
use brine_engine::Return;
use brine_wire::Jid;

use crate::access::{self, Grant};
use crate::settings::Settings;
use crate::targeting::Survey;
use crate::{Master, audit, bus};

const FAMILIES: &[&[Runner]] = &[
    batch::RUNNERS,
    auth::RUNNERS,
    reactor::RUNNERS,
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

pub fn run(master: &Master, grant: &Grant<access::Runner>) -> Return {
    run_as(master, grant, Jid::for_master())
}

pub fn run_as(master: &Master, grant: &Grant<access::Runner>, jid: Jid) -> Return {
    let (settings, call) = (master.settings(), &grant.subject().call);
    settings.audit.note(
        grant.user(),
        "runner",
        map! { "jid" => &jid, "calls" => audit::calls(std::slice::from_ref(call)) },
    );
    let mut event = map! {
        "jid" => &jid,
        "fun" => format!("runner.{}", call.function),
        "fun_args" => bus::trimmed(call.args.to_list().into(), settings.max_event_size),
        "user" => grant.user(),
    };
    master.bus.fire(&format!("salt/run/{jid}/new"), event.clone());
    let run = Run { master, settings: &settings, survey: Survey::new(master, &settings), grant };
    let built_in = all().find(|(name, _)| *name == call.function);
    let returned = match built_in {
        Some((name, runner)) => (runner.run)(&run, call.args.clone()).unwrap_or_else(|error| error.within(name).into()),
        None => settings.trees.run_custom_runner(&jid.to_string(), call).unwrap_or_else(|| {
            let unknown = error!("there is no runner '{}'", call.function).of_kind(ErrorKind::Unavailable);
            unknown.suggesting(&call.function, all().map(|(name, _)| name)).into()
        }),
    };
    event.insert("return", bus::trimmed(returned.value.clone(), settings.max_event_size));
    event.insert("success", returned.success);
    master.bus.fire(&format!("salt/run/{jid}/ret"), event);
    returned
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
