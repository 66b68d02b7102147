//! JMESPath queries. The crate only parses them: its own evaluator would sort the keys of every mapping.

mod functions;

use std::cell::Cell;

use brine_data::{Context, Map, Result, Value, bail, filter, json, python};
use jmespath::ast::{Ast, Comparator};

/// The parser recurses, so its depth is bounded through the query's length.
const LONGEST_QUERY: usize = 1000;
/// Each `[@, @]` in a pipe doubles the data.
const MOST_BUILT: usize = 256 << 20;

#[filter]
fn json_query(data: Value, expr: String) -> Result<Value> {
    if expr.len() > LONGEST_QUERY {
        bail!("the query is longer than {LONGEST_QUERY} characters");
    }
    Search::default().evaluate(&jmespath::parse(&expr).context(|| "invalid query")?, &data)
}

#[derive(Default)]
struct Search {
    /// Roughly, the bytes of the values that the query has put together.
    built: Cell<usize>,
}

impl Search {
    fn evaluate(&self, query: &Ast, data: &Value) -> Result<Value> {
        let here = |query: &Ast| self.evaluate(query, data);
        Ok(match query {
            Ast::Identity { .. } => data.clone(),
            Ast::Literal { value, .. } => json::parse("json_query", &value.to_string())?,
            Ast::Field { name, .. } => data.get(name).into(),
            Ast::Index { idx, .. } => data.as_list().and_then(|items| item_at(items, *idx)).into(),
            Ast::Slice { start, stop, step, .. } => {
                data.as_list().map(|items| slice(items, *start, *stop, *step)).transpose()?.into()
            }
            Ast::Subexpr { lhs, rhs, .. } => self.evaluate(rhs, &here(lhs)?)?,
            Ast::ObjectValues { node, .. } => here(node)?.as_map().map(|map| Value::from_iter(map.values())).into(),
            Ast::Flatten { node, .. } => here(node)?.as_list().map(flatten).into(),
            Ast::Projection { lhs, rhs, .. } => {
                let Value::List(items) = here(lhs)? else { return Ok(Value::Null) };
                self.map(rhs, &items)?.into_iter().filter(|item| !item.is_null()).collect()
            }
            Ast::Condition { predicate, then, .. } if is_true(&here(predicate)?) => here(then)?,
            Ast::Condition { .. } => Value::Null,
            Ast::Comparison { comparator, lhs, rhs, .. } => compare(comparator, &here(lhs)?, &here(rhs)?).into(),
            Ast::Not { node, .. } => (!is_true(&here(node)?)).into(),
            Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } => {
                let left = here(lhs)?;
                if is_true(&left) == matches!(query, Ast::Or { .. }) { left } else { here(rhs)? }
            }
            Ast::MultiList { .. } | Ast::MultiHash { .. } if data.is_null() => Value::Null,
            Ast::MultiList { elements, .. } => self.counted(elements.iter().map(here).collect::<Result<_>>()?)?,
            Ast::MultiHash { elements, .. } => {
                let entries = elements.iter().map(|pair| Ok((&pair.key, here(&pair.value)?)));
                self.counted(entries.collect::<Result<Map>>()?.into())?
            }
            Ast::Function { name, args, .. } => self.counted(functions::call(self, name, args, data)?)?,
            Ast::Expref { .. } => bail!("'&' belongs only in the arguments of map, sort_by, min_by and max_by"),
        })
    }

    fn map(&self, query: &Ast, items: &[Value]) -> Result<Vec<Value>> {
        items.iter().map(|item| self.evaluate(query, item)).collect()
    }

    fn counted(&self, value: Value) -> Result<Value> {
        self.built.set(self.built.get() + size(&value));
        if self.built.get() > MOST_BUILT {
            bail!("the query builds more than {} MiB of data", MOST_BUILT >> 20);
        }
        Ok(value)
    }
}

fn size(value: &Value) -> usize {
    let inner = match value {
        Value::Str(text) => text.len(),
        Value::List(items) => items.iter().map(size).sum(),
        Value::Map(map) => map.values().map(size).sum(),
        _ => 0,
    };
    size_of::<Value>() + inner
}

/// Unlike in Python, zero is true.
fn is_true(value: &Value) -> bool {
    value.is_truthy() || value.as_f64().is_some()
}

fn compare(comparator: &Comparator, left: &Value, right: &Value) -> Option<bool> {
    let is_equal = python::equal(left, right) && left.as_bool().is_some() == right.as_bool().is_some();
    let is_ordered = |value: &Value| matches!(value, Value::Int(_) | Value::Float(_) | Value::Str(_));
    let order = python::compare(left, right).filter(|_| is_ordered(left) && is_ordered(right));
    Some(match comparator {
        Comparator::Equal => is_equal,
        Comparator::NotEqual => !is_equal,
        Comparator::LessThan => order?.is_lt(),
        Comparator::LessThanEqual => order?.is_le(),
        Comparator::GreaterThan => order?.is_gt(),
        Comparator::GreaterThanEqual => order?.is_ge(),
    })
}

fn flatten(items: &[Value]) -> Value {
    items.iter().flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item))).collect()
}

fn position(items: &[Value], index: i32) -> i64 {
    i64::from(index) + if index < 0 { items.len() as i64 } else { 0 }
}

fn item_at(items: &[Value], index: i32) -> Option<&Value> {
    items.get(usize::try_from(position(items, index)).ok()?)
}

fn slice(items: &[Value], start: Option<i32>, stop: Option<i32>, step: i32) -> Result<Value> {
    let (start, stop) = (start.map(|index| position(items, index)), stop.map(|index| position(items, index)));
    let (numbered, stride) = ((0..items.len() as i64).zip(items), step.unsigned_abs() as usize);
    let (low, high) = match step.signum() {
        0 => bail!("the step of a slice cannot be 0"),
        1 => (start.unwrap_or(0), stop.unwrap_or(i64::MAX)),
        _ => (stop.map_or(0, |stop| stop + 1), start.map_or(i64::MAX, |start| start + 1)),
    };
    let mut within: Vec<&Value> =
        numbered.filter(|(index, _)| (low..high).contains(index)).map(|(_, item)| item).collect();
    if step < 0 {
        within.reverse();
    }
    Ok(within.into_iter().step_by(stride).collect())
}
