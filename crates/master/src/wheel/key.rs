//! `key.*`. Listings are by Salt's headings: `minions`, `minions_pre`, `minions_rejected` and `minions_denied`.

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, error, glob, map};
use brine_wire::{KeyPair, MinionId, PublicKey};

use super::{Nothing, Turn};
use crate::keys::{KeyState, Keys};

const OWN_KEY: &str = "master.pub";

type Selection = Vec<(KeyState, MinionId)>;

/// In a list, or with commas between.
pub(super) struct Globs(Vec<String>);

/// Ids under their headings. They are taken as they are, not as globs.
pub(super) struct Listing(Selection);

/// Only the hash that `brine key` and `master_finger` use.
pub(super) struct Sha256;

#[derive(Arguments)]
pub(super) struct Matching {
    #[arg(rename = "match")]
    which: Globs,
}

#[derive(Arguments)]
pub(super) struct Listed {
    #[arg(rename = "match")]
    which: Listing,
}

#[derive(Arguments)]
pub(super) struct Status {
    #[arg(rename = "match")]
    word: String,
}

#[derive(Arguments)]
pub(super) struct Accept {
    #[arg(rename = "match")]
    which: Value,
    #[arg(default = false)]
    include_rejected: bool,
    #[arg(default = false)]
    include_denied: bool,
}

#[derive(Arguments)]
pub(super) struct Reject {
    #[arg(rename = "match")]
    which: Value,
    #[arg(default = false)]
    include_accepted: bool,
    #[arg(default = false)]
    include_denied: bool,
}

#[derive(Arguments)]
pub(super) struct Finger {
    #[arg(rename = "match")]
    which: Globs,
    _hash_type: Option<Sha256>,
}

#[derive(Arguments)]
pub(super) struct OwnFinger {
    _hash_type: Option<Sha256>,
}

#[derive(Arguments)]
pub(super) struct Generate {
    #[arg(rename = "id_")]
    _id: NoEffect,
    _keysize: NoEffect,
}

#[derive(Arguments)]
pub(super) struct Seed {
    #[arg(rename = "id_")]
    id: String,
    _keysize: NoEffect,
    #[arg(default = false)]
    force: bool,
}

pub(super) fn list(turn: &Turn, Status { word }: Status) -> Result<Value> {
    let states = KeyState::named(&word);
    let states = states.ok_or_else(|| error!("'{word}' is not accepted, unaccepted, pre, rejected, denied or all"))?;
    let mut lists = Map::new();
    for state in states {
        lists.insert(state.folder(), turn.keys.list(*state)?.iter().collect::<Value>());
    }
    if states == KeyState::ALL {
        lists.insert("local", vec!["master.pem", OWN_KEY]);
    }
    Ok(lists.into())
}

pub(super) fn list_all(turn: &Turn, _: Nothing) -> Result<Value> {
    list(turn, Status { word: "all".to_owned() })
}

pub(super) fn glob_match(turn: &Turn, Matching { which }: Matching) -> Result<Value> {
    Ok(headed(&which.select(&turn.keys)?))
}

pub(super) fn accept(turn: &Turn, accept: Accept) -> Result<Value> {
    accept.apply(turn, &Globs::from_value(accept.which.clone())?)
}

pub(super) fn accept_dict(turn: &Turn, accept: Accept) -> Result<Value> {
    accept.apply(turn, &Listing::from_value(accept.which.clone())?)
}

pub(super) fn reject(turn: &Turn, reject: Reject) -> Result<Value> {
    reject.apply(turn, &Globs::from_value(reject.which.clone())?)
}

pub(super) fn reject_dict(turn: &Turn, reject: Reject) -> Result<Value> {
    reject.apply(turn, &Listing::from_value(reject.which.clone())?)
}

pub(super) fn delete(turn: &Turn, Matching { which }: Matching) -> Result<Value> {
    change(turn, &which, |_| true, Keys::delete)
}

pub(super) fn delete_dict(turn: &Turn, Listed { which }: Listed) -> Result<Value> {
    change(turn, &which, |_| true, Keys::delete)
}

pub(super) fn print(turn: &Turn, Matching { which }: Matching) -> Result<Value> {
    describe(&turn.keys, &which, PublicKey::to_pem).map(Value::from)
}

pub(super) fn print_master(turn: &Turn, _: Nothing) -> Result<Value> {
    Ok(map! { "local" => map! { OWN_KEY => turn.keys.own()?.to_pem() } }.into())
}

pub(super) fn finger(turn: &Turn, Finger { which, .. }: Finger) -> Result<Value> {
    let mut lists = describe(&turn.keys, &which, PublicKey::fingerprint)?;
    if which.matches(OWN_KEY) {
        lists.insert("local", map! { OWN_KEY => turn.keys.own()?.fingerprint() });
    }
    Ok(lists.into())
}

pub(super) fn finger_master(turn: &Turn, _: OwnFinger) -> Result<Value> {
    Ok(map! { "local" => map! { OWN_KEY => turn.keys.own()?.fingerprint() } }.into())
}

pub(super) fn generate(_: &Turn, _: Generate) -> Result<Value> {
    Ok(both_halves(&KeyPair::generate()?))
}

pub(super) fn generate_and_accept(turn: &Turn, Seed { id, force, .. }: Seed) -> Result<Value> {
    let (id, pair): (MinionId, _) = (id.parse()?, KeyPair::generate()?);
    if !turn.keys.seed(&id, pair.public(), force)? {
        return Ok(Map::new().into());
    }
    turn.master.roster.key_changed(Some(&id))?;
    Ok(both_halves(&pair))
}

fn both_halves(pair: &KeyPair) -> Value {
    map! { "priv" => pair.secret_pem(), "pub" => pair.public().to_pem() }.into()
}

impl Accept {
    fn apply(&self, turn: &Turn, which: &dyn Choice) -> Result<Value> {
        let is_eligible = |state| match state {
            KeyState::Pending => true,
            KeyState::Rejected => self.include_rejected,
            KeyState::Denied => self.include_denied,
            KeyState::Accepted => false,
        };
        change(turn, which, is_eligible, Keys::accept)
    }
}

impl Reject {
    fn apply(&self, turn: &Turn, which: &dyn Choice) -> Result<Value> {
        let is_eligible = |state| match state {
            KeyState::Pending => true,
            KeyState::Accepted => self.include_accepted,
            KeyState::Denied => self.include_denied,
            KeyState::Rejected => false,
        };
        change(turn, which, is_eligible, Keys::reject)
    }
}

/// Gives where the chosen ids stand afterwards.
fn change(
    turn: &Turn,
    which: &dyn Choice,
    is_eligible: impl Fn(KeyState) -> bool,
    act: fn(&Keys, KeyState, &MinionId) -> Result<()>,
) -> Result<Value> {
    for (state, id) in everyone(&turn.keys)? {
        // Accepting one of an id's keys removes its others.
        if is_eligible(state) && which.picks(state, &id) && turn.keys.has(state, &id)? {
            act(&turn.keys, state, &id)?;
            turn.master.roster.key_changed(Some(&id))?;
        }
    }
    Ok(headed(&which.select(&turn.keys)?))
}

fn describe(keys: &Keys, which: &Globs, describe: fn(PublicKey) -> String) -> Result<Map> {
    let mut lists = Map::new();
    for keys_alike in which.select(keys)?.chunk_by(|one, other| one.0 == other.0) {
        let described = keys_alike.iter().map(|(state, id)| Ok((id.as_str(), keys.get(*state, id)?.map(describe))));
        lists.insert(keys_alike[0].0.folder(), described.collect::<Result<Map>>()?);
    }
    Ok(lists)
}

fn headed(selection: &Selection) -> Value {
    let groups = selection.chunk_by(|one, other| one.0 == other.0);
    let lists = groups.map(|group| (group[0].0.folder(), group.iter().map(|(_, id)| id).collect::<Value>()));
    lists.collect::<Map>().into()
}

fn everyone(keys: &Keys) -> Result<Selection> {
    let mut all = Vec::new();
    for state in KeyState::ALL {
        all.extend(keys.list(state)?.into_iter().map(|id| (state, id)));
    }
    Ok(all)
}

trait Choice {
    /// Whether the id is named, in whatever state.
    fn names(&self, id: &MinionId) -> bool;

    fn picks(&self, _: KeyState, id: &MinionId) -> bool {
        self.names(id)
    }

    fn select(&self, keys: &Keys) -> Result<Selection> {
        Ok(everyone(keys)?.into_iter().filter(|(_, id)| self.names(id)).collect())
    }
}

impl Globs {
    fn matches(&self, id: &str) -> bool {
        self.0.iter().any(|pattern| pattern == id || glob::matches(pattern, id))
    }
}

impl Choice for Globs {
    fn names(&self, id: &MinionId) -> bool {
        self.matches(id.as_str())
    }
}

impl Choice for Listing {
    fn names(&self, id: &MinionId) -> bool {
        KeyState::ALL.into_iter().any(|state| self.picks(state, id))
    }

    fn picks(&self, state: KeyState, id: &MinionId) -> bool {
        self.0.binary_search(&(state, id.clone())).is_ok()
    }
}

impl FromValue for Globs {
    fn from_value(value: Value) -> Result<Globs> {
        match value {
            Value::List(_) => Vec::from_value(value).map(Globs),
            text => Ok(Globs(String::from_value(text)?.split(',').map(str::to_owned).collect())),
        }
    }
}

impl FromValue for Listing {
    fn from_value(value: Value) -> Result<Listing> {
        let mut selection = Vec::new();
        // `local` comes along when the result of `key.list_all` is passed on.
        for (heading, ids) in Map::from_value(value)?.into_iter().filter(|(name, _)| name.as_str() != Some("local")) {
            let Some(state) = KeyState::ALL.into_iter().find(|state| heading.as_str() == Some(state.folder())) else {
                bail!("'{heading}' is not minions, minions_pre, minions_rejected or minions_denied");
            };
            for id in OneOrMany::<String>::from_value(ids)?.0 {
                selection.push((state, id.parse()?));
            }
        }
        selection.sort();
        Ok(Listing(selection))
    }
}

impl FromValue for Sha256 {
    fn from_value(value: Value) -> Result<Sha256> {
        if value.as_str() == Some("sha256") { Ok(Sha256) } else { bail!("fingerprints are always sha256") }
    }
}
