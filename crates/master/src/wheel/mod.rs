//! Functions that manage the master itself. They may block. None of them writes configuration or trees.

mod config;
mod key;

use brine_data::{Args, Arguments, ErrorKind, Result, Value, error, map};
use brine_engine::Return;
use brine_wire::Jid;

use crate::access::{Grant, Wheel};
use crate::keys::Keys;
use crate::settings::Settings;
use crate::{Master, audit, bus};

const MASK: &str = "**********";

/// What a wheel function is handed.
struct Turn<'a> {
    master: &'a Master,
    settings: &'a Settings,
    /// They act in the caller's name.
    keys: Keys,
}

type Function = fn(&Turn, Args) -> Result<Value>;

macro_rules! functions {
    ($($name:literal => $function:path,)*) => {
        &[$(($name, |turn, args| {
            $function(turn, brine_data::args::bind(args, brine_data::args::Strictness::Refuse, &drop)?)
        }),)*]
    };
}

const FUNCTIONS: &[(&str, Function)] = functions! {
    "config.values" => config::values,
    "key.accept" => key::accept,
    "key.accept_dict" => key::accept_dict,
    "key.delete" => key::delete,
    "key.delete_dict" => key::delete_dict,
    "key.finger" => key::finger,
    "key.finger_master" => key::finger_master,
    "key.gen" => key::generate,
    "key.gen_accept" => key::generate_and_accept,
    "key.glob_match" => key::glob_match,
    "key.key_str" => key::print,
    "key.list" => key::list,
    "key.list_all" => key::list_all,
    "key.master_key_str" => key::print_master,
    "key.name_match" => key::glob_match,
    "key.print" => key::print,
    "key.reject" => key::reject,
    "key.reject_dict" => key::reject_dict,
    "minions.connected" => connected,
};

#[derive(Arguments)]
struct Nothing {}

pub fn run(master: &Master, grant: &Grant<Wheel>) -> Return {
    run_as(master, grant, Jid::for_master())
}

pub fn run_as(master: &Master, grant: &Grant<Wheel>, jid: Jid) -> Return {
    let (settings, call) = (master.settings(), &grant.subject().call);
    let details = map! { "jid" => &jid, "calls" => audit::calls(std::slice::from_ref(call)) };
    settings.audit.note(grant.user(), "wheel", details);
    let mut event = map! {
        "jid" => &jid,
        "fun" => format!("wheel.{}", call.function),
        "fun_args" => bus::trimmed(call.args.to_list().into(), settings.max_event_size),
        "user" => grant.user(),
    };
    master.bus.fire(&format!("salt/wheel/{jid}/new"), event.clone());
    let turn = Turn { master, settings: &settings, keys: Keys::new(&settings.config).in_name_of(grant.user()) };
    let called = find(&call.function)
        .and_then(|function| function(&turn, call.args.clone()).map_err(|error| error.within(&call.function)));
    let returned = called.map_or_else(Return::from, Return::from);
    event.insert("return", bus::trimmed(without_private_key(returned.value.clone()), settings.max_event_size));
    event.insert("success", returned.success);
    master.bus.fire(&format!("salt/wheel/{jid}/ret"), event);
    returned
}

fn find(name: &str) -> Result<Function> {
    let found = FUNCTIONS.iter().find(|(known, _)| *known == name).map(|(_, function)| *function);
    found.ok_or_else(|| {
        let unknown = error!("there is no wheel function '{name}'").of_kind(ErrorKind::Unavailable);
        unknown.suggesting(name, FUNCTIONS.iter().map(|(known, _)| *known))
    })
}

/// A new minion's private key is for the caller alone, not for listeners and the event log.
fn without_private_key(mut value: Value) -> Value {
    if let Some(secret) = value.as_map_mut().and_then(|pair| pair.get_mut("priv")) {
        *secret = MASK.into();
    }
    value
}

fn connected(turn: &Turn, _: Nothing) -> Result<Value> {
    Ok(turn.master.roster.present().keys().collect())
}
