//! Equality, order and membership.

use std::cmp::Ordering;

use brine_data::{Result, bail, error};

use super::arithmetic::as_big;
use super::{Cursor, Key, Part, Python, SeqKind, Value, View};
use crate::limits::Walk;
use crate::syntax::Comparison;

pub fn holds(left: &Value, comparison: Comparison, right: &Value) -> Result<bool> {
    let is = |test: fn(Ordering) -> bool| Ok(order(left, right)?.is_some_and(test));
    match comparison {
        Comparison::Equal => equal(left, right),
        Comparison::NotEqual => equal(left, right).map(|equal| !equal),
        Comparison::Less => is(Ordering::is_lt),
        Comparison::LessOrEqual => is(Ordering::is_le),
        Comparison::Greater => is(Ordering::is_gt),
        Comparison::GreaterOrEqual => is(Ordering::is_ge),
        Comparison::In => contains(right, left),
        Comparison::NotIn => contains(right, left).map(|found| !found),
    }
}

pub fn equal(left: &Value, right: &Value) -> Result<bool> {
    equal_within(left, right, &mut Walk::default())
}

fn equal_within(left: &Value, right: &Value, walk: &mut Walk) -> Result<bool> {
    Ok(match (left.view(), right.view()) {
        (View::Str(left), View::Str(right)) => left == right,
        (View::Bytes(left), View::Bytes(right)) => left == right,
        (View::None, View::None) => true,
        (View::Undefined(_), _) | (_, View::Undefined(_)) => {
            matches!((left.defined()?.view(), right.defined()?.view()), (View::Undefined(_), View::Undefined(_)))
        }
        _ if is_same(left, right) => true,
        (View::Seq(left), View::Seq(right)) => {
            let comparable = left.kind().goes_with(right.kind()) && left.kind() != SeqKind::Generator;
            comparable
                && left.len() == right.len()
                && first_difference(&left.snapshot(), &right.snapshot(), walk)?.is_none()
        }
        (View::Dict(left), View::Dict(right)) if left.len() == right.len() => walk.enter(left.len(), |walk| {
            let in_order = left.is_ordered() && right.is_ordered();
            let (left, right) = (left.lock().clone(), right.lock().clone());
            for (key, value) in &left {
                if !right.get(key).map_or(Ok(false), |other| equal_within(value, other, walk))? {
                    return Ok(false);
                }
            }
            Ok(!in_order || left.keys().eq(right.keys()))
        })?,
        (View::DictPart(own), View::DictPart(other)) if own.part == other.part && own.part != Part::Values => {
            match own.part {
                Part::Keys => {
                    let keys: Vec<Key> = own.dict.lock().keys().cloned().collect();
                    keys.len() == other.dict.len() && keys.iter().all(|key| other.dict.get(key).is_some())
                }
                _ => equal_within(
                    &Value::from_dyn_object(own.dict.clone()),
                    &Value::from_dyn_object(other.dict.clone()),
                    walk,
                )?,
            }
        }
        _ => order_numbers(left, right) == Some(Some(Ordering::Equal)),
    })
}

/// Whether the two are one object.
pub fn is_same(left: &Value, right: &Value) -> bool {
    match (left.view(), right.view()) {
        (View::Other, View::Other) => left == right,
        _ => left.identity().is_some() && left.identity() == right.identity(),
    }
}

fn first_difference(left: &[Value], right: &[Value], walk: &mut Walk) -> Result<Option<usize>> {
    walk.enter(left.len().min(right.len()), |walk| {
        for (index, (left, right)) in left.iter().zip(right).enumerate() {
            if !equal_within(left, right, walk)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    })
}

/// `None` if one of them is not a number, as floats can be.
pub fn order(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    order_within(left, right, &mut Walk::default())
}

fn order_within(left: &Value, right: &Value, walk: &mut Walk) -> Result<Option<Ordering>> {
    match (left.view(), right.view()) {
        (View::Str(left), View::Str(right)) => Ok(Some(left.cmp(right))),
        (View::Bytes(left), View::Bytes(right)) => Ok(Some(left.cmp(right))),
        (View::Seq(left), View::Seq(right)) if left.kind().goes_with(right.kind()) => {
            let (left, right) = (left.snapshot(), right.snapshot());
            match first_difference(&left, &right, walk)? {
                Some(index) => walk.enter(1, |walk| order_within(&left[index], &right[index], walk)),
                None => Ok(Some(left.len().cmp(&right.len()))),
            }
        }
        (View::Undefined(undefined), _) | (_, View::Undefined(undefined)) => Err(undefined.error()),
        views => order_numbers(left, right).ok_or_else(|| {
            let error = error!("cannot tell which is greater of {} and {}", left.describe(), right.describe());
            match views {
                (View::Str(_), _) | (_, View::Str(_)) => error.with_hint("make text a number with '|int' or '|float'"),
                _ => error,
            }
        }),
    }
}

fn order_numbers(left: &Value, right: &Value) -> Option<Option<Ordering>> {
    match (left.view(), right.view()) {
        (View::Int(left), View::Int(right)) => Some(Some(left.cmp(&right))),
        (View::Float(left), View::Bool(_) | View::Int(_) | View::Big(_) | View::Float(_)) => {
            Some(left.partial_cmp(&right.real().ok()?))
        }
        (View::Bool(_) | View::Int(_) | View::Big(_), View::Float(right)) => {
            Some(left.real().ok()?.partial_cmp(&right))
        }
        _ => Some(Some(as_big(left)?.cmp(&as_big(right)?))),
    }
}

pub fn contains(container: &Value, item: &Value) -> Result<bool> {
    match container.defined()?.view() {
        View::Str(text) => Ok(text.contains(item.text().map_err(|error| error.within("to search in text"))?)),
        View::Dict(dict) => Ok(dict.get(&Key::new(item.clone())?).is_some()),
        View::DictPart(view) if view.part == Part::Keys => Ok(view.dict.get(&Key::new(item.clone())?).is_some()),
        View::Bytes(bytes) if let View::Bytes(part) = item.view() => {
            Ok(part.is_empty() || bytes.windows(part.len()).any(|window| window == part))
        }
        View::Seq(_) | View::DictPart(_) | View::Bytes(_) | View::Undefined(_) => {
            let mut cursor = Cursor::over(container)?;
            while let Some(next) = cursor.advance()? {
                if equal(&next, item)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        _ => bail!("cannot search in {}", container.describe()),
    }
}

/// Sorts the second of each pair by the first, keeping equal ones in their order.
pub fn sort(mut keyed: Vec<(Value, Value)>, reverse: bool) -> Result<Vec<Value>> {
    if reverse {
        keyed.reverse();
    }
    let mut sorted: Vec<Value> = merge_sort(keyed)?.into_iter().map(|(_, item)| item).collect();
    if reverse {
        sorted.reverse();
    }
    Ok(sorted)
}

/// The standard sort cannot stop at an error, and may panic when an order is not total.
fn merge_sort(mut left: Vec<(Value, Value)>) -> Result<Vec<(Value, Value)>> {
    if left.len() < 2 {
        return Ok(left);
    }
    let mut sorted = Vec::with_capacity(left.len());
    let mut right = merge_sort(left.split_off(left.len() / 2))?.into_iter().peekable();
    for item in merge_sort(left)? {
        while let Some((key, _)) = right.peek()
            && order(key, &item.0)? == Some(Ordering::Less)
        {
            sorted.extend(right.next());
        }
        sorted.push(item);
    }
    sorted.extend(right);
    Ok(sorted)
}
