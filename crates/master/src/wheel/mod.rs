//! Functions that manage the master itself. They may block. None of them writes configuration or trees.

mod config;
mod key;

use brine_data::{Args, Arguments, ErrorKind, Map, Result, Value, error, map};
use brine_engine::fleet::conductor::Secrecy;
use brine_engine::{Return, Veil};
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
    ($($name:literal => $function:path, $doc:literal;)*) => {
        &[$(($name, $doc, |turn, args| {
            $function(turn, brine_data::args::bind(args, brine_data::args::Strictness::Refuse, &drop)?)
        }),)*]
    };
}

const FUNCTIONS: &[(&str, &str, Function)] = functions! {
    "config.values" => config::values, "The master's settings that cannot be secret.";
    "key.accept" => key::accept, "Accepts the pending keys that fit the globs in 'match'.";
    "key.accept_dict" => key::accept_dict, "As key.accept, for a listing such as {minions_pre: [web1]}.";
    "key.delete" => key::delete, "Deletes the keys that fit the globs in 'match'.";
    "key.delete_dict" => key::delete_dict, "As key.delete, for a listing.";
    "key.finger" => key::finger, "The fingerprints of the keys that fit 'match'.";
    "key.finger_master" => key::finger_master, "The fingerprint of the master's key.";
    "key.gen" => key::generate, "Makes a pair of keys.";
    "key.gen_accept" => key::generate_and_accept, "Makes a pair of keys, and accepts it for 'id_'.";
    "key.glob_match" => key::glob_match, "Lists the keys that fit 'match'.";
    "key.key_str" => key::print, "As key.print.";
    "key.list" => key::list, "Lists the keys in the state 'match', such as accepted.";
    "key.list_all" => key::list_all, "Lists all keys, by state.";
    "key.master_key_str" => key::print_master, "The master's public key.";
    "key.name_match" => key::glob_match, "As key.glob_match.";
    "key.print" => key::print, "The public keys that fit 'match'.";
    "key.reject" => key::reject, "Rejects the pending keys that fit the globs in 'match'.";
    "key.reject_dict" => key::reject_dict, "As key.reject, for a listing.";
    "minions.connected" => connected, "The minions that are connected.";
};

#[derive(Arguments)]
struct Nothing {}

pub fn run_as(master: &Master, grant: &Grant<Wheel>, jid: Jid) -> Return {
    run_secretly(master, grant, jid, &Secrecy::default())
}

pub fn run_secretly(master: &Master, grant: &Grant<Wheel>, jid: Jid, secrecy: &Secrecy) -> Return {
    let (settings, call, veil) = (master.settings(), &grant.subject().call, Veil::new(secrecy));
    let shown = veil.call(call);
    let details = map! { "jid" => &jid, "calls" => audit::calls(std::slice::from_ref(&shown)) };
    settings.audit.note(grant.user(), "wheel", details);
    let mut event = map! {
        "jid" => &jid,
        "fun" => format!("wheel.{}", call.function),
        "fun_args" => bus::trimmed(shown.args.to_list().into(), settings.max_event_size),
        "user" => grant.user(),
    };
    master.bus.fire(&format!("salt/wheel/{jid}/new"), event.clone());
    let keys = Keys::within(&settings.config, master.database()).in_name_of(grant.user());
    let turn = Turn { master, settings: &settings, keys };
    let called = find(&call.function)
        .and_then(|function| function(&turn, call.args.clone()).map_err(|error| error.within(&call.function)));
    let returned = called.map_or_else(Return::from, Return::from);
    event.insert(
        "return",
        bus::trimmed(without_private_key(veil.returned(returned.clone()).value), settings.max_event_size),
    );
    event.insert("success", returned.success);
    master.bus.fire(&format!("salt/wheel/{jid}/ret"), event);
    returned
}

/// What the functions do whose names start with `topic`.
pub fn document(topic: &str) -> Map {
    FUNCTIONS.iter().filter(|(name, ..)| name.starts_with(topic)).map(|(name, doc, _)| (*name, *doc)).collect()
}

pub fn check_name(name: &str) -> Result<()> {
    find(name).map(drop)
}

fn find(name: &str) -> Result<Function> {
    let found = FUNCTIONS.iter().find(|(known, ..)| *known == name).map(|(.., function)| *function);
    found.ok_or_else(|| {
        let unknown = error!("there is no wheel function '{name}'").of_kind(ErrorKind::Unavailable);
        unknown.suggesting(name, FUNCTIONS.iter().map(|(known, ..)| *known))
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
    Ok(turn.master.roster.everywhere()?.keys().collect())
}
