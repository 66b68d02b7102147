//! Calling the filters of `salt_filters`, which know only plain values.

use brine_data::{Args, Result, Value as Plain};

use crate::engine::Session;
use crate::salt_filters::{EDIT_IN_PLACE, Filter, RETURN_TUPLES, Tuples};
use crate::value::convert::{Converter, NotData};
use crate::value::{Arguments, Python, SeqKind, Value, View, convert, list, none, tuple};

/// Their result is a list of some of the items that they are given.
const PICKING_SOME: [&str; 5] = ["unique", "union", "intersect", "difference", "symmetric_difference"];
const PICKING_ONE: [&str; 2] = ["min", "max"];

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
    let mut converter = Converter::new(NotData::Refuse);
    let result = filter(&*session.world, converter.export_arguments(&arguments)?)?;
    session.budget.build(convert::size(&result))?;
    let tuples = RETURN_TUPLES.iter().find(|(known, _)| *known == name).map(|(_, tuples)| *tuples);
    Ok(match (&result, tuples, value.view()) {
        (Plain::List(groups), Some(Tuples::Whole), _) => tuple(groups.iter().map(convert::import)),
        (Plain::List(rows), Some(Tuples::Items), _) => {
            let original = originals(&arguments.positional)?;
            list(rows.iter().map(|row| tuple(row.as_list().unwrap_or_default().iter().map(&original))))
        }
        (Plain::Map(changed), _, View::Dict(dict)) if EDIT_IN_PLACE.contains(&name) => {
            converter.write_back(dict, changed);
            value.clone()
        }
        (Plain::List(items), ..) if PICKING_SOME.contains(&name) => {
            list(items.iter().map(originals(&arguments.positional)?))
        }
        _ if PICKING_ONE.contains(&name) => originals(&arguments.positional)?(&result),
        _ => convert::import(&result),
    })
}

/// Imports an item of `sources` as the container that it was a copy of, which may be a tuple, or be changed later.
fn originals(sources: &[Value]) -> Result<impl Fn(&Plain) -> Value> {
    let mut known = std::collections::HashMap::new();
    for source in sources.iter().filter(|source| matches!(source.view(), View::Seq(_) | View::DictPart(_))) {
        for item in source.items()?.into_iter().filter(|item| item.identity().is_some()) {
            known.entry(convert::export(&item)?).or_insert(item);
        }
    }
    Ok(move |plain: &Plain| known.get(plain).cloned().unwrap_or_else(|| convert::import(plain)))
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
    let mut converter = Converter::new(NotData::HoldBack);
    let default = converter.hold(&default.unwrap_or_else(none));
    let plain = [converter.export(value.defined()?)?, convert::export(&key)?, default, convert::export(&delimiter)?];
    Ok(converter.import(&filter(&*session.world, Args::positional(plain))?))
}
