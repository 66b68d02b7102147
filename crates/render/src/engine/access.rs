//! Attributes, items, slices and calls, on any kind of value.

use brine_data::{Result, bail, error};

use super::blocks::{BlockCall, Blocks};
use super::loader::Module;
use super::loops::Loop;
use super::macros::Macro;
use super::salt::{Function, Functions};
use super::table::LazyTable;
use super::{Session, printed_as};
use crate::builtins::globals::{Builtin, Cycler, Joiner, Namespace};
use crate::builtins::methods::{self, Method};
use crate::syntax::Comparison;
use crate::value::{Arguments, Key, Python, SeqKind, Undefined, Value, View, compare, none, text_like};

/// A method together with the value that it was taken from.
struct BoundMethod {
    owner: Value,
    name: &'static str,
    method: Method,
}

printed_as!(BoundMethod, |this| "<method {}>", this.name);

/// `value`, with `grains`, `pillar` or `opts` read whole. Only a lookup of one key can do without.
pub fn settled(value: &Value) -> Result<Value> {
    value.downcast_object_ref::<LazyTable>().map_or(Ok(value), LazyTable::whole).cloned()
}

pub fn is_table(value: &Value) -> bool {
    value.downcast_object_ref::<LazyTable>().is_some()
}

/// `owner.name`: a real attribute, or else an item.
pub fn attribute(session: &Session, owner: &Value, name: &Value) -> Result<Value> {
    match real_attribute(session, owner, name.text()?)? {
        Some(value) => Ok(value),
        None => Ok(real_item(owner, name)?.unwrap_or_else(|| missing(session, owner, name))),
    }
}

/// `owner[key]`: an item, or else a real attribute.
pub fn item(session: &Session, owner: &Value, key: &Value) -> Result<Value> {
    let found = match (real_item(owner, key)?, key.view()) {
        (None, View::Str(name)) => real_attribute(session, owner, name)?,
        (found, _) => found,
    };
    Ok(found.unwrap_or_else(|| missing(session, owner, key)))
}

fn missing(session: &Session, owner: &Value, key: &Value) -> Value {
    let Some(table) = owner.downcast_object::<LazyTable>() else {
        return Undefined::member(session.strict, owner, key);
    };
    let key = key.clone();
    Undefined::value(session.strict, move || match table.whole() {
        Ok(whole) => Undefined::member(true, whole, &key).mismatch("").within(table.name()),
        Err(error) => error,
    })
}

pub fn real_attribute(session: &Session, owner: &Value, name: &str) -> Result<Option<Value>> {
    let bind = |(name, method)| Value::from_object(BoundMethod { owner: owner.clone(), name, method });
    match owner.view() {
        View::Undefined(undefined) => return Err(undefined.error()),
        View::Seq(seq) if seq.kind() == SeqKind::Group && name == "grouper" => return Ok(seq.get(0)),
        View::Seq(seq) if seq.kind() == SeqKind::Group && name == "list" => return Ok(seq.get(1)),
        View::Other => {}
        view => return Ok(methods::find(view, name).map(bind)),
    }
    Ok(if let Some(rounds) = owner.downcast_object_ref::<Loop>() {
        match name {
            "cycle" => Some(bind(("cycle", |_, owner, arguments| as_loop(owner)?.cycle(arguments)))),
            "changed" => Some(bind(("changed", |_, owner, arguments| as_loop(owner)?.changed(arguments)))),
            _ => rounds.member(session, name)?,
        }
    } else if let Some(functions) = owner.downcast_object_ref::<Functions>() {
        Some(functions.member(session, name))
    } else if is_table(owner) {
        if name == "get" { Some(bind(("get", get_from_table))) } else { methods::of_dict(name).map(bind) }
    } else if let Some(Namespace(attributes)) = owner.downcast_object_ref() {
        attributes.get(name)
    } else if let Some(module) = owner.downcast_object_ref::<Module>() {
        Some(module.member(session, name))
    } else if let Some(cycler) = owner.downcast_object_ref::<Cycler>() {
        cycler.member(name).or_else(|| Cycler::method(name).map(bind))
    } else if let Some(definition) = owner.downcast_object_ref::<Macro>() {
        definition.member(name)
    } else if let Some(blocks) = owner.downcast_object_ref::<Blocks>() {
        blocks.member(name)
    } else if let Some(block) = owner.downcast_object_ref::<BlockCall>() {
        (name == "super").then(|| block.older())
    } else {
        owner.downcast_object_ref::<Builtin>().and_then(|builtin| builtin.method(name)).map(bind)
    })
}

fn as_loop(value: &Value) -> Result<&Loop> {
    value.downcast_object_ref().ok_or_else(|| value.mismatch("a loop"))
}

fn get_from_table(_: &Session, table: &Value, arguments: Arguments) -> Result<Value> {
    let ([key], [default]) = arguments.bind(["key"], ["default"])?;
    Ok(real_item(table, &key)?.or(default).unwrap_or_else(none))
}

fn real_item(owner: &Value, key: &Value) -> Result<Option<Value>> {
    let index = |length: usize| {
        let index = key.whole().ok()?;
        usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
    };
    Ok(match owner.view() {
        View::Undefined(undefined) => return Err(undefined.error()),
        View::Dict(dict) => Key::new(key.defined()?.clone()).ok().and_then(|key| dict.get(&key)),
        View::Other if let Some(table) = owner.downcast_object_ref::<LazyTable>() => table.get(key)?,
        _ if !key.is_integer() && !matches!(key.view(), View::Bool(_)) => None,
        View::Seq(seq) if seq.kind() != SeqKind::Generator => index(seq.len()).and_then(|index| seq.get(index)),
        View::Str(text) => {
            index(text.chars().count()).and_then(|index| text.chars().nth(index)).map(|found| text_like(owner, found))
        }
        View::Bytes(bytes) => index(bytes.len()).and_then(|index| bytes.get(index)).map(|byte| Value::from(*byte)),
        _ => None,
    })
}

pub fn slice(owner: &Value, bounds: [&Value; 3]) -> Result<Value> {
    let [start, stop, step] = bounds.map(|bound| if bound.is_none() { Ok(None) } else { bound.whole().map(Some) });
    let (start, stop, step) = (start?, stop?, step?.unwrap_or(1));
    if step == 0 {
        bail!("the step of a slice cannot be zero");
    }
    Ok(match owner.view() {
        View::Str(text) if text.is_ascii() => {
            text_like(owner, pick(text.as_bytes(), start, stop, step).map(char::from).collect::<String>())
        }
        View::Str(text) => {
            text_like(owner, pick(&text.chars().collect::<Vec<_>>(), start, stop, step).collect::<String>())
        }
        View::Bytes(bytes) => Value::from_bytes(pick(bytes, start, stop, step).collect()),
        View::Seq(seq) if seq.kind() != SeqKind::Generator => {
            let kind = if seq.kind().is_tuple() { SeqKind::Tuple } else { SeqKind::List };
            kind.of(pick(&seq.lock(), start, stop, step))
        }
        _ => return Err(owner.mismatch("text or a list to slice")),
    })
}

fn pick<T: Clone>(items: &[T], start: Option<i64>, stop: Option<i64>, step: i64) -> impl Iterator<Item = T> {
    let length = items.len() as i64;
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place = |index: i64| (if index < 0 { index + length } else { index }).clamp(lowest, highest);
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
    std::iter::successors(Some(start), move |index| index.checked_add(step))
        .take_while(move |index| if step > 0 { *index < stop } else { *index > stop })
        .filter_map(|index| items.get(index as usize).cloned())
}

pub fn holds(session: &Session, left: &Value, comparison: Comparison, right: &Value) -> Result<bool> {
    if let Comparison::In | Comparison::NotIn = comparison {
        let expected = comparison == Comparison::In;
        if let Some(table) = right.downcast_object_ref::<LazyTable>() {
            return Ok(table.get(left)?.is_some() == expected);
        }
        if let Some(functions) = right.downcast_object_ref::<Functions>() {
            return Ok(functions.contains(session, left)? == expected);
        }
        if let View::Str(_) | View::Seq(_) = right.view() {
            session.budget.read(right.weight())?;
        }
    } else {
        session.budget.read(left.weight().min(right.weight()))?;
    }
    compare::holds(&settled(left)?, comparison, &settled(right)?)
}

pub fn is_callable(value: &Value) -> bool {
    value.downcast_object_ref::<BoundMethod>().is_some()
        || value.downcast_object_ref::<Function>().is_some()
        || value.downcast_object_ref::<Macro>().is_some()
        || value.downcast_object_ref::<Builtin>().is_some()
        || value.downcast_object_ref::<Joiner>().is_some()
        || value.downcast_object_ref::<Loop>().is_some()
        || value.downcast_object_ref::<BlockCall>().is_some()
        || value.downcast_object_ref::<Undefined>().is_some()
}

pub fn call(session: &Session, callee: &Value, arguments: Arguments) -> Result<Value> {
    if let Some(BoundMethod { owner, name, method }) = callee.downcast_object_ref() {
        let owner = if *name == "get" { owner.clone() } else { settled(owner)? };
        method(session, &owner, arguments).map_err(|error| error.within(format_args!("{name}()")))
    } else if let Some(function) = callee.downcast_object_ref::<Function>() {
        function.call(session, &arguments)
    } else if let Some(definition) = callee.downcast_object_ref::<Macro>() {
        definition.call(session, arguments)
    } else if let Some(builtin) = callee.downcast_object_ref::<Builtin>() {
        builtin.call(session, arguments)
    } else if let Some(rounds) = callee.downcast_object_ref::<Loop>() {
        rounds.recurse(session, arguments)
    } else if let Some(joiner) = callee.downcast_object_ref::<Joiner>() {
        arguments.none().map(|()| joiner.call())
    } else if let Some(block) = callee.downcast_object_ref::<BlockCall>() {
        arguments.none().and_then(|()| block.call(session))
    } else if let Some(functions) = callee.downcast_object_ref::<Functions>() {
        functions.call(session, arguments)
    } else if is_table(callee) {
        Err(error!("{callee} is a mapping, not a function")
            .with_hint(format!("write {callee}['key'] or {callee}.get('key')")))
    } else {
        Err(callee.mismatch("something to call"))
    }
}
