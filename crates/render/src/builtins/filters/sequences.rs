//! Filters that order, group, divide or sum up a sequence.

use brine_data::{Result, bail, error};

use super::Table;
use super::selection::Path;
use crate::engine::Session;
use crate::limits::check_items;
use crate::syntax::Operator;
use crate::value::{
    Arguments, Cursor, Optional, Python, SeqKind, Value, View, arithmetic, compare, list, print, text_like, tuple,
};

pub const FILTERS: Table = &[
    ("list", |_, value, arguments| arguments.none().and_then(|()| value.items().map(list))),
    ("join", |session, value, arguments| {
        let [separator, attribute] = arguments.optional(["d", "attribute"])?;
        let parts = Path::new(attribute.given(), None).of_each(session, value)?;
        print::join(&parts, &print::string(&separator.unwrap_or_else(|| "".into()))?).map(Value::from)
    }),
    ("items", |_, value, arguments| {
        arguments.none()?;
        let pairs = if let View::Undefined(_) = value.view() { Vec::new() } else { value.dict()?.pairs() };
        Ok(SeqKind::Generator.of(pairs.into_iter().map(|(key, value)| tuple([key, value]))))
    }),
    ("reverse", |_, value, arguments| {
        arguments.none()?;
        Ok(match value.view() {
            View::Str(text) => text_like(value, text.chars().rev().collect::<String>()),
            View::Seq(seq) if seq.kind() == SeqKind::Generator => list(value.items()?.into_iter().rev()),
            _ => SeqKind::Generator.of(value.items()?.into_iter().rev()),
        })
    }),
    ("random", |session, value, arguments| {
        arguments.none()?;
        session.world.untracked("the filter 'random'");
        Ok(fastrand::choice(value.items()?).unwrap_or_else(|| session.undefined("there is no item to choose")))
    }),
    ("sort", sort),
    ("dictsort", dictsort),
    ("groupby", groupby),
    ("sum", sum),
    ("batch", batch),
    ("slice", slice),
];

pub fn first(session: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.none()?;
    let first = match value.view() {
        View::Str(text) => text.chars().next().map(Value::from),
        _ => Cursor::over(value)?.advance()?,
    };
    Ok(first.unwrap_or_else(|| session.undefined("there is no first item, because the sequence is empty")))
}

pub fn last(session: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.none()?;
    let last = match value.view() {
        View::Str(text) => text.chars().next_back().map(Value::from),
        View::Seq(seq) if seq.kind() != SeqKind::Generator => seq.lock().last().cloned(),
        _ => session.budget.build(value.weight()).and_then(|()| value.items())?.pop(),
    };
    Ok(last.unwrap_or_else(|| session.undefined("there is no last item, because the sequence is empty")))
}

fn sort_key(value: Value, case_sensitive: bool) -> Value {
    match value.view() {
        View::Str(text) if !case_sensitive => text.to_lowercase().into(),
        _ => value,
    }
}

fn sort(session: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [reverse, case_sensitive, attribute] = arguments.optional(["reverse", "case_sensitive", "attribute"])?;
    let case_sensitive = case_sensitive.flag()?;
    let paths: Vec<Path> = match attribute.given().map(Python::view) {
        Some(View::Str(names)) => names.split(',').map(|name| Path::new(Some(&name.into()), None)).collect(),
        _ => vec![Path::new(attribute.given(), None)],
    };
    // Keys go in a list even when there is one, since lists of equal items are in order whatever those are.
    let keyed = value.items()?.into_iter().map(|item| {
        let keys = paths.iter().map(|path| Ok(sort_key(path.of(session, &item)?, case_sensitive)));
        Ok((list(keys.collect::<Result<Vec<_>>>()?), item))
    });
    compare::sort(keyed.collect::<Result<_>>()?, reverse.flag()?).map(list)
}

fn dictsort(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [case_sensitive, by, reverse] = arguments.optional(["case_sensitive", "by", "reverse"])?;
    let case_sensitive = case_sensitive.flag()?;
    let by_key = match by.maybe_text()? {
        None | Some("key") => true,
        Some("value") => false,
        Some(_) => bail!("'by' must be 'key' or 'value'"),
    };
    let keyed = value.dict()?.pairs().into_iter().map(|(key, value)| {
        (sort_key(if by_key { key.clone() } else { value.clone() }, case_sensitive), tuple([key, value]))
    });
    compare::sort(keyed.collect(), reverse.flag()?).map(list)
}

fn groupby(session: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let ([attribute], [default, case_sensitive]) = arguments.bind(["attribute"], ["default", "case_sensitive"])?;
    let (path, case_sensitive) = (Path::new(Some(&attribute), default.given()), case_sensitive.flag()?);
    let key = |item: &Value| Ok(sort_key(path.of(session, item)?, case_sensitive));
    let keyed = value.items()?.into_iter().map(|item| Ok((key(&item)?, item)));
    let mut groups: Vec<Vec<Value>> = Vec::new();
    for item in compare::sort(keyed.collect::<Result<_>>()?, false)? {
        match groups.last_mut() {
            Some(group) if compare::equal(&key(&group[0])?, &key(&item)?)? => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    let groups = groups.into_iter().map(|group| Ok(SeqKind::Group.of([path.of(session, &group[0])?, list(group)])));
    groups.collect::<Result<Vec<_>>>().map(list)
}

fn sum(session: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [attribute, start] = arguments.optional(["attribute", "start"])?;
    let items = Path::new(attribute.given(), None).of_each(session, value)?;
    items.iter().try_fold(start.unwrap_or_else(|| 0.into()), |total, item| {
        session.budget.build(total.weight() / 8)?;
        arithmetic::apply(&total, Operator::Add, item)
    })
}

fn positive_count(value: &Value) -> Result<usize> {
    let count = usize::try_from(value.whole()?).ok().filter(|count| *count > 0);
    let count = count.ok_or_else(|| error!("the count must be above zero"))?;
    check_items(count).map(|()| count)
}

fn batch(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let ([size], [fill]) = arguments.bind(["linecount"], ["fill_with"])?;
    let (size, mut items) = (positive_count(&size)?, value.items()?);
    if let Some(fill) = fill.given() {
        items.resize(items.len().next_multiple_of(size), fill.clone());
    }
    Ok(SeqKind::Generator.of(items.chunks(size).map(|batch| list(batch.to_vec()))))
}

fn slice(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let ([count], [fill]) = arguments.bind(["slices"], ["fill_with"])?;
    let (count, mut items) = (positive_count(&count)?, value.items()?.into_iter());
    let (size, longer) = (items.len() / count, items.len() % count);
    Ok(SeqKind::Generator.of((0..count).map(|index| {
        let own = items.by_ref().take(size + usize::from(index < longer));
        list(own.chain(fill.given().filter(|_| index >= longer).cloned()))
    })))
}
