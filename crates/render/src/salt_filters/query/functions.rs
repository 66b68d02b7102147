//! The functions of JMESPath.

use brine_data::json::{self, Separators};
use brine_data::{Error, Map, Result, Value, error, python};
use jmespath::ast::Ast;

use super::Search;

pub(super) fn call(search: &Search, name: &str, args: &[Ast], data: &Value) -> Result<Value> {
    let misuse = || -> Error { error!("the query has no function {name}() for such arguments") };
    let (items, key) = match (name, args) {
        ("map", [Ast::Expref { ast, .. }, items]) => (items, ast),
        ("sort_by" | "min_by" | "max_by", [items, Ast::Expref { ast, .. }]) => (items, ast),
        _ => {
            let values: Vec<Value> = args.iter().map(|arg| search.evaluate(arg, data)).collect::<Result<_>>()?;
            return on_values(name, &values).ok_or_else(misuse);
        }
    };
    let Value::List(items) = search.evaluate(items, data)? else { return Err(misuse()) };
    let keys = search.map(key, &items)?;
    if name == "map" {
        Ok(keys.into())
    } else {
        by_order(name.trim_end_matches("_by"), &items, &keys).ok_or_else(misuse)
    }
}

/// `sort`, `min` or `max`. Of equal items, the first is the least and the greatest.
fn by_order(name: &str, items: &[Value], keys: &[Value]) -> Option<Value> {
    let mut pairs: Vec<(&Value, &Value)> = keys.iter().zip(items).collect();
    python::sort_by_key(&mut pairs, |(key, _)| key).then_some(())?;
    let extreme = match name {
        "sort" => return Some(pairs.iter().map(|(_, item)| *item).collect()),
        "min" => pairs.first(),
        _ => pairs.iter().find(|(key, _)| pairs.last().is_some_and(|(last, _)| python::equal(key, last))),
    };
    Some(extreme.map(|(_, item)| *item).into())
}

fn on_values(name: &str, args: &[Value]) -> Option<Value> {
    use Value::{Float, Int, List, Str};
    Some(match (name, args) {
        ("abs", [Int(number)]) => number.checked_abs()?.into(),
        ("abs", [Float(number)]) => number.abs().into(),
        ("ceil", [number]) => Int(number.as_f64()?.ceil() as i128),
        ("floor", [number]) => Int(number.as_f64()?.floor() as i128),
        ("sum", [List(items)]) => sum(items)?,
        ("avg", [List(items)]) if items.is_empty() => Value::Null,
        ("avg", [List(items)]) => Float(sum(items)?.as_f64()? / items.len() as f64),
        ("sort" | "min" | "max", [List(items)]) => by_order(name, items, items)?,
        ("contains", [List(items), wanted]) => items.iter().any(|item| python::equal(item, wanted)).into(),
        ("contains", [Str(text), Str(part)]) => text.contains(part).into(),
        ("starts_with", [Str(text), Str(part)]) => text.starts_with(part).into(),
        ("ends_with", [Str(text), Str(part)]) => text.ends_with(part).into(),
        ("join", [Str(glue), List(items)]) => join(glue, items)?.into(),
        ("keys", [Value::Map(map)]) => map.keys().collect(),
        ("values", [Value::Map(map)]) => map.values().collect(),
        ("merge", [_, ..]) => {
            let maps: Option<Vec<&Map>> = args.iter().map(Value::as_map).collect();
            Value::Map(maps?.into_iter().flatten().collect())
        }
        ("length", [Str(text)]) => text.chars().count().into(),
        ("length", [List(items)]) => items.len().into(),
        ("length", [Value::Map(map)]) => map.len().into(),
        ("reverse", [Str(text)]) => Str(text.chars().rev().collect()),
        ("reverse", [List(items)]) => items.iter().rev().collect(),
        ("not_null", [_, ..]) => args.iter().find(|value| !value.is_null()).into(),
        ("to_array", [same @ List(_)])
        | ("to_string", [same @ Str(_)])
        | ("to_number", [same @ (Int(_) | Float(_))]) => same.clone(),
        ("to_array", [single]) => vec![single].into(),
        ("to_string", [value]) => {
            let style = json::Style { ascii_only: true, ..json::Style::default() };
            json::write_separated(value, style, Separators { item: ",", key: ":" }).into()
        }
        ("to_number", [Str(text)]) => text.parse().map(Int).or_else(|_| text.parse().map(Float)).unwrap_or_default(),
        ("to_number", [_]) => Value::Null,
        ("type", [value]) => type_name(value).into(),
        _ => return None,
    })
}

fn join(glue: &str, items: &[Value]) -> Option<String> {
    let texts: Vec<&str> = items.iter().map(Value::as_str).collect::<Option<_>>()?;
    (glue.len().saturating_mul(texts.len()) <= super::MOST_BUILT).then(|| texts.join(glue))
}

fn sum(items: &[Value]) -> Option<Value> {
    items.iter().try_fold(Value::Int(0), |sum, item| match (&sum, item) {
        (Value::Int(sum), Value::Int(item)) => sum.checked_add(*item).map(Value::Int),
        _ => Some(Value::Float(sum.as_f64()? + item.as_f64()?)),
    })
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Int(_) | Value::Float(_) => "number",
        Value::Str(_) | Value::Bytes(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
    }
}
