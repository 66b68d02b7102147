//! The methods of lists and tuples.

use brine_data::{Result, bail, error};

use super::Table;
use crate::engine::{Session, access};
use crate::limits::check_items;
use crate::value::{Arguments, Optional, Python, Seq, Value, View, compare, list, none, print};

pub const CHANGING: Table = &[
    ("append", |_, owner, arguments| add(owner, vec![arguments.one("item")?])),
    ("extend", |session, owner, arguments| {
        let items = arguments.one("iterable")?;
        session.budget.build(items.weight())?;
        add(owner, items.items()?)
    }),
    ("insert", insert),
    ("pop", pop),
    ("remove", |session, owner, arguments| {
        let index = position(session, owner, &arguments.one("value")?, 0)?;
        seq(owner)?.lock().remove(index);
        Ok(none())
    }),
    ("sort", sort),
    ("reverse", |session, owner, arguments| {
        arguments.none()?;
        session.budget.read(owner.weight())?;
        seq(owner)?.lock().reverse();
        Ok(none())
    }),
    ("clear", |_, owner, arguments| arguments.none().and(seq(owner)).map(|seq| seq.lock().clear()).map(Value::from)),
    ("copy", |_, owner, arguments| arguments.none().and_then(|()| owner.items().map(list))),
];

pub const READING: Table = &[("index", index), ("count", count)];

fn seq(owner: &Value) -> Result<&Seq> {
    if let View::Seq(seq) = owner.view() { Ok(seq) } else { Err(owner.mismatch("a list")) }
}

fn add(owner: &Value, items: Vec<Value>) -> Result<Value> {
    let mut own = seq(owner)?.lock();
    check_items(own.len() + items.len())?;
    own.extend(items);
    Ok(none())
}

/// An index that may count from the end, or lie outside, as a place in a list.
fn place(index: i64, length: usize) -> usize {
    let length = length as i64;
    (if index < 0 { index + length } else { index }).clamp(0, length) as usize
}

fn insert(session: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let ([index, item], []) = arguments.bind(["index", "item"], [])?;
    let (index, length) = (index.whole()?, seq(owner)?.len());
    check_items(length + 1)?;
    session.budget.read(length - place(index, length))?;
    seq(owner)?.lock().insert(place(index, length), item);
    Ok(none())
}

fn pop(session: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let [index] = arguments.optional(["index"])?;
    let (index, length) = (index.whole_or(-1)?, seq(owner)?.len());
    if !(-(length as i64)..length as i64).contains(&index) {
        bail!("there is no item {index} in a list of {length}");
    }
    session.budget.read(length - place(index, length))?;
    Ok(seq(owner)?.lock().remove(place(index, length)))
}

fn sort(session: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let [key, reverse] = arguments.optional(["key", "reverse"])?;
    session.budget.build(owner.weight() * 4)?;
    let keyed = owner.items()?.into_iter().map(|item| match key.given() {
        Some(key) => {
            Ok((access::call(session, key, Arguments { positional: vec![item.clone()], named: Vec::new() })?, item))
        }
        None => Ok((item.clone(), item)),
    });
    let sorted = compare::sort(keyed.collect::<Result<_>>()?, reverse.flag()?)?;
    *seq(owner)?.lock() = sorted;
    Ok(none())
}

fn position(session: &Session, owner: &Value, wanted: &Value, start: usize) -> Result<usize> {
    session.budget.read(owner.weight())?;
    let mut index = start;
    while let Some(item) = seq(owner)?.get(index) {
        if compare::equal(&item, wanted)? {
            return Ok(index);
        }
        index += 1;
    }
    Err(not_found(wanted))
}

fn not_found(wanted: &Value) -> brine_data::Error {
    error!("{} is not in the list", print::repr(wanted).unwrap_or_default())
}

fn index(session: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let ([wanted], [start, stop]) = arguments.bind(["value"], ["start", "stop"])?;
    let length = seq(owner)?.len();
    let index = position(session, owner, &wanted, place(start.whole_or(0)?, length))?;
    if index < place(stop.whole_or(i64::MAX)?, length) { Ok(index.into()) } else { Err(not_found(&wanted)) }
}

fn count(session: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let wanted = arguments.one("value")?;
    session.budget.read(owner.weight())?;
    let matches = owner.items()?.into_iter().map(|item| compare::equal(&item, &wanted).map(usize::from));
    matches.sum::<Result<usize>>().map(Value::from)
}
