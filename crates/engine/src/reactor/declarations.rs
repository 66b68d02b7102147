//! From a rendered reaction file to calls, in Salt's old and new argument styles.

use brine_data::args::{OneOrMany, parse_list, split_named};
use brine_data::{Args, Error, FromValue, Location, Map, Result, Value, bail, error};
use brine_render::Rendered;

use super::order::{Declared, Turn};
use super::{Aim, Kind, Reaction};
use crate::Call;

const KINDS: [&str; 5] = ["local", "cmd", "runner", "wheel", "caller"];

/// One mistake fails the file, since its other reactions may count on that one.
pub(super) fn read(file: &str, rendered: Rendered, warnings: &mut Vec<Error>) -> Result<Vec<Declared>> {
    let Value::Map(ids) = rendered.value else {
        return Err(error!("expected reactions by ID, found {}", rendered.value.kind()).at(Location::line(file, 1)));
    };
    let mut reactions = Vec::new();
    for (index, (id, body)) in ids.into_iter().enumerate() {
        let outline = rendered.outline.children.get(index).unwrap_or(&rendered.outline);
        let place = |line: usize| Location { line: Some(line).filter(|line| *line > 0), ..Location::file(file) };
        let about = |error: Error, line| error.within(format_args!("the reaction '{id}'")).at(place(line));
        let calls = match body {
            Value::Map(calls) => calls,
            Value::Str(name) => Map::from_iter([(name, Value::Null)]),
            other => {
                let error = error!("expected a function such as local.state.apply, found {}", other.kind());
                return Err(about(error, outline.line));
            }
        };
        for (index, (name, items)) in calls.into_iter().enumerate() {
            let line = outline.children.get(index).unwrap_or(outline).line;
            let Declaration { turn, kind, call, name, unused } =
                declaration(&name.to_string(), items).map_err(|error| about(error, line))?;
            warnings.extend(unused.iter().map(|key| about(error!("'{key}' has no effect here"), line)));
            let reaction = Reaction { id: id.to_string(), place: place(line), kind, call, name };
            reactions.push(Declared { turn, reaction });
        }
    }
    Ok(reactions)
}

struct Declaration {
    turn: Turn,
    kind: Kind,
    call: Call,
    name: Option<Value>,
    /// The keys that have no effect.
    unused: Vec<Value>,
}

fn declaration(name: &str, items: Value) -> Result<Declaration> {
    let (kind, mut function) = name.split_once('.').map_or((name, None), |(kind, rest)| (kind, Some(rest.to_owned())));
    let mut keys = Map::new();
    for item in if items.is_null() { Vec::new() } else { OneOrMany::<Value>::from_value(items)?.0 } {
        match item {
            Value::Map(pairs) => keys.extend(pairs),
            Value::Str(named) if function.is_none() => function = Some(named),
            other => bail!("expected 'name: value', found {}", other.kind()),
        }
    }
    let kind = match kind {
        "local" | "cmd" => Kind::Local(aim(&mut keys)?),
        "runner" => Kind::Runner,
        "wheel" => Kind::Wheel,
        "caller" => Kind::Caller,
        _ => {
            let error = error!("'{name}' does not start with local, runner, wheel or caller");
            return Err(error.suggesting(kind, KINDS));
        }
    };
    let function = function.filter(|function| function.contains('.'));
    let function = function.ok_or_else(|| error!("'{name}' lacks a module and function, as in local.state.apply"))?;
    let turn = Turn::take(&mut keys)?;
    let name = keys.remove("name").filter(|_| !keys.contains_key("args"));
    let args = match keys.remove("args") {
        Some(args) => new_style(&kind, args)?,
        None => old_style(&kind, &mut keys)?,
    };
    Ok(Declaration { turn, kind, call: Call { function, args }, name, unused: keys.keys().cloned().collect() })
}

fn take<T: FromValue>(keys: &mut Map, key: &str) -> Result<Option<T>> {
    let value = keys.remove(key).filter(|value| !value.is_null());
    value.map(T::from_value).transpose().map_err(|error| error.within(format_args!("'{key}'")))
}

fn aim(keys: &mut Map) -> Result<Aim> {
    if let Some(key) = ["ret", "jid"].into_iter().find(|key| keys.remove(*key).is_some_and(|value| value.is_truthy())) {
        bail!("brine does not support '{key}'");
    }
    let tgt = match take(keys, "tgt")?.ok_or_else(|| error!("it needs 'tgt'"))? {
        // An id that is all digits.
        Value::Int(number) => number.to_string().into(),
        tgt => tgt,
    };
    Ok(Aim {
        tgt,
        tgt_type: take(keys, "tgt_type")?.or(take(keys, "expr_form")?).unwrap_or_else(|| "glob".to_owned()),
        delimiter: take(keys, "delimiter")?,
        timeout: take(keys, "timeout")?,
        ttl: take(keys, "ttl")?,
        batch: take(keys, "batch")?,
    })
}

fn new_style(kind: &Kind, args: Value) -> Result<Args> {
    match args {
        Value::Null => Ok(Args::default()),
        Value::Map(named) => Ok(Args::named(named)),
        Value::List(items) if items.iter().all(|item| item.as_map().is_some()) => {
            Ok(Args::named(items.into_iter().flat_map(Map::from_value).flatten().collect()))
        }
        Value::List(items) if matches!(kind, Kind::Caller) => Ok(Args::positional(items)),
        _ => Err(error!("'args' must be a list of 'name: value'").with_hint("arguments without names go in 'arg'")),
    }
}

fn old_style(kind: &Kind, keys: &mut Map) -> Result<Args> {
    let mut args = Args::default();
    for item in take::<OneOrMany<Value>>(keys, "arg")?.map_or(Vec::new(), |items| items.0) {
        let names_some = match &item {
            Value::Str(word) => matches!(kind, Kind::Local(_)) && split_named(word).is_some(),
            other => other.get("__kwarg__") == Some(&Value::Bool(true)),
        };
        if names_some { args.named.extend(parse_list([item]).named) } else { args.positional.push(item) }
    }
    let named = take::<Map>(keys, "kwarg")?.unwrap_or_default();
    if matches!(kind, Kind::Runner | Kind::Wheel) {
        args.named.extend(std::mem::take(keys));
    }
    args.named.extend(named);
    Ok(args)
}
