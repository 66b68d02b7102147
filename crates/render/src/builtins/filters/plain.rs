//! Calling the filters of `salt_filters`, which know only plain values.

use brine_data::{Result, Value as Plain};

use crate::engine::Session;
use crate::salt_filters::{EDIT_IN_PLACE, Filter, RETURN_TUPLES, Tuples};
use crate::value::{Arguments, Python, SeqKind, Value, View, convert, list, tuple};

/// Their result is a list of some of the items that they are given.
const PICKING: [&str; 7] = ["unique", "union", "intersect", "difference", "symmetric_difference", "min", "max"];

pub fn apply(session: &Session, name: &str, filter: Filter, value: &Value, mut arguments: Arguments) -> Result<Value> {
    if name == "traverse" {
        return traverse(session, filter, value, arguments);
    }
    arguments.positional.insert(0, value.clone());
    // Exporting uses a generator up, and its items are needed once more.
    for argument in &mut arguments.positional {
        if matches!(argument.view(), View::Seq(seq) if seq.kind() == SeqKind::Generator) {
            *argument = list(argument.items()?);
        }
    }
    let result = filter(&*session.world, convert::export_arguments(&arguments)?)?;
    session.budget.build(convert::size(&result))?;
    let tuples = RETURN_TUPLES.iter().find(|(known, _)| *known == name).map(|(_, tuples)| *tuples);
    Ok(match (&result, tuples, value.view()) {
        (Plain::List(_), Some(Tuples::Whole), _) => as_tuple(&result),
        (Plain::List(items), Some(Tuples::Items), _) => list(items.iter().map(as_tuple)),
        (Plain::Map(changed), _, View::Dict(dict)) if EDIT_IN_PLACE.contains(&name) => {
            convert::write_back(dict, changed);
            value.clone()
        }
        _ if PICKING.contains(&name) => originals(name, &result, &arguments.positional)?,
        _ => convert::import(&result),
    })
}

fn as_tuple(plain: &Plain) -> Value {
    plain.as_list().map_or_else(|| convert::import(plain), |items| tuple(items.iter().map(convert::import)))
}

/// Swaps the copies in `result` for the containers that they were made from, which may be tuples, or be changed later.
fn originals(name: &str, result: &Plain, sources: &[Value]) -> Result<Value> {
    let mut known = std::collections::HashMap::new();
    for source in sources.iter().filter(|source| matches!(source.view(), View::Seq(_) | View::DictView(_))) {
        for item in source.items()?.into_iter().filter(|item| item.identity().is_some()) {
            known.entry(convert::export(&item)?).or_insert(item);
        }
    }
    let original = |plain: &Plain| known.get(plain).cloned().unwrap_or_else(|| convert::import(plain));
    Ok(match result {
        Plain::List(items) if name != "min" && name != "max" => list(items.iter().map(original)),
        _ => original(result),
    })
}

/// Follows the keys that are simply there, so that what is found is not a copy and the rest is not converted.
fn traverse(session: &Session, filter: Filter, value: &Value, arguments: Arguments) -> Result<Value> {
    let ([key], [default, delimiter]) = arguments.bind(["key"], ["default", "delimiter"])?;
    let delimiter = delimiter.unwrap_or_else(|| ":".into());
    if let (View::Str(path), View::Str(delimiter)) = (key.view(), delimiter.view())
        && let Some(found) = path.split(delimiter).try_fold(value.clone(), |inner, key| inner.dict().ok()?.get(key))
    {
        return Ok(found);
    }
    let absent = Plain::Bytes(b"\0absent".to_vec());
    let plain = [convert::export_loosely(value)?, convert::export(&key)?, absent.clone(), convert::export(&delimiter)?];
    let result = filter(&*session.world, brine_data::Args::positional(plain))?;
    Ok(if result == absent { default.unwrap_or_else(crate::value::NONE) } else { convert::import(&result) })
}
