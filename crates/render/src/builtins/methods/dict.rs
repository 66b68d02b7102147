//! The methods of mappings.

use brine_data::{Result, error};

use super::Table;
use crate::engine::Session;
use crate::value::{Arguments, Dict, DictView, Key, Optional, Part, Python, Undefined, Value, none, tuple};

pub const METHODS: Table = &[
    ("get", |_, owner, arguments| {
        let ([key], [default]) = arguments.bind(["key"], ["default"])?;
        Ok(owner.dict()?.get(&Key::new(key)?).or(default).unwrap_or_else(none))
    }),
    ("items", |_, owner, arguments| view(owner, arguments, Part::Items)),
    ("keys", |_, owner, arguments| view(owner, arguments, Part::Keys)),
    ("values", |_, owner, arguments| view(owner, arguments, Part::Values)),
    ("update", update),
    ("pop", pop),
    ("popitem", popitem),
    ("setdefault", setdefault),
    ("copy", |_, owner, arguments| arguments.none().and_then(|()| Ok(owner.dict()?.copy().into()))),
    ("clear", |_, owner, arguments| {
        arguments.none().and(owner.dict()).map(|dict| dict.lock().clear()).map(Value::from)
    }),
    ("fromkeys", |_, _, arguments| from_keys(arguments)),
];

fn view(owner: &Value, arguments: Arguments, part: Part) -> Result<Value> {
    arguments.none()?;
    let dict = owner.downcast_object().ok_or_else(|| owner.mismatch("a mapping"))?;
    Ok(Value::from_object(DictView { dict, part }))
}

fn update(session: &Session, owner: &Value, mut arguments: Arguments) -> Result<Value> {
    let (dict, named) = (owner.dict()?, std::mem::take(&mut arguments.named));
    if let [Some(other)] = arguments.optional(["other"])? {
        session.budget.build(other.weight())?;
        dict.update(&other)?;
    }
    named.into_iter().try_for_each(|(name, value)| dict.insert(name.as_str().into(), value)).map(Value::from)
}

fn pop(session: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let ([key], [default]) = arguments.bind(["key"], ["default"])?;
    session.budget.read(owner.weight() / 8)?;
    let wanted = Key::new(key.clone())?;
    let removed = owner.dict()?.lock().shift_remove(&wanted);
    removed.or(default).ok_or_else(|| Undefined::member(true, owner, &key).mismatch(""))
}

fn popitem(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let [last] = arguments.optional(["last"])?;
    let is_last = last.flag_or(true)?;
    let mut entries = owner.dict()?.lock();
    let removed = if is_last { entries.pop() } else { entries.shift_remove_index(0) };
    removed.map(|(key, value)| tuple([key.value().clone(), value])).ok_or_else(|| error!("the mapping is empty"))
}

fn setdefault(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let ([key], [default]) = arguments.bind(["key"], ["default"])?;
    let (dict, key) = (owner.dict()?, Key::new(key)?);
    let value = dict.get(&key).or(default).unwrap_or_else(none);
    dict.insert(key, value.clone()).map(|()| value)
}

fn from_keys(arguments: Arguments) -> Result<Value> {
    let ([keys], [value]) = arguments.bind(["iterable"], ["value"])?;
    let value = value.unwrap_or_else(none);
    let entries = keys.items()?.into_iter().map(|key| Ok((Key::new(key)?, value.clone())));
    Ok(Dict::new(entries.collect::<Result<_>>()?, false).into())
}
