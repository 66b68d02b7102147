//! The arithmetic operators, on numbers, text and sequences.

use brine_data::{Error, Result, bail, error};
use num_bigint::{BigInt, Sign};

use super::{Part, Python, Seq, SeqKind, Value, View, big_integer, compare, integer, list, print, text_like};
use crate::builtins::format::percent;
use crate::limits::{check_items, check_text};
use crate::syntax::Operator;

/// About the 4,300 digits at which Python stops printing integers.
const MOST_BITS: u64 = 14_300;

pub fn apply(left: &Value, operator: Operator, right: &Value) -> Result<Value> {
    use Operator::{Add, Multiply, Remainder, Subtract};
    let joinable = |seq: &Seq| seq.kind() == SeqKind::List || seq.kind().is_tuple();
    match (left.view(), operator, right.view()) {
        (View::Int(left), _, View::Int(right)) if let Some(result) = small(left, operator, right) => {
            Ok(integer(result))
        }
        (View::Str(template), Remainder, _) => Ok(text_like(left, percent(template, right, left.is_safe())?)),
        (View::Undefined(undefined), _, _) | (_, _, View::Undefined(undefined)) => Err(undefined.error()),
        (View::Str(_), Add, View::Str(_)) => print::join_markup(&[left.clone(), right.clone()], &"".into()),
        (View::Bytes(left), Add, View::Bytes(right)) => {
            check_text(left.len() + right.len()).map(|()| Value::from_bytes([left, right].concat()))
        }
        (View::Seq(left), Add, View::Seq(right)) if joinable(left) && left.kind().goes_with(right.kind()) => {
            check_items(left.len() + right.len())?;
            Ok(plain_kind(left).of(left.snapshot().into_iter().chain(right.snapshot())))
        }
        (View::Int(_) | View::Bool(_), Multiply, View::Str(_) | View::Seq(_)) => apply(right, Multiply, left),
        (View::Str(text), Multiply, View::Int(_) | View::Bool(_)) => {
            let times = usize::try_from(right.whole()?).unwrap_or(0);
            check_text(text.len().saturating_mul(times)).map(|()| text_like(left, text.repeat(times)))
        }
        (View::Seq(seq), Multiply, View::Int(_) | View::Bool(_)) if joinable(seq) => {
            let count = seq.len().saturating_mul(usize::try_from(right.whole()?).unwrap_or(0));
            check_items(count).map(|()| plain_kind(seq).of(seq.snapshot().into_iter().cycle().take(count)))
        }
        (View::DictPart(view), Subtract, _) if view.part == Part::Keys => difference(left, right),
        _ => match (as_big(left), as_big(right), left.real(), right.real()) {
            (Some(left), Some(right), ..) if operator != Operator::Divide && !is_root(operator, &right) => {
                whole(left, operator, right).map(big_integer)
            }
            (_, _, Ok(left), Ok(right)) => real(left, operator, right).map(Value::from),
            _ => Err(unsupported(left, operator, right)),
        },
    }
}

pub fn as_big(value: &Value) -> Option<BigInt> {
    match value.view() {
        View::Bool(flag) => Some(u8::from(flag).into()),
        View::Int(number) => Some(number.into()),
        View::Big(number) => Some(number.clone()),
        _ => None,
    }
}

pub fn negative(value: &Value) -> Result<Value> {
    as_big(value).map_or_else(|| Ok((-value.real()?).into()), |number| Ok(big_integer(-number)))
}

pub fn positive(value: &Value) -> Result<Value> {
    as_big(value).map_or_else(|| Ok(value.real()?.into()), |number| Ok(big_integer(number)))
}

fn plain_kind(seq: &Seq) -> SeqKind {
    if seq.kind().is_tuple() { SeqKind::Tuple } else { SeqKind::List }
}

/// Python gives a set, in no particular order.
fn difference(keys: &Value, unwanted: &Value) -> Result<Value> {
    let unwanted = list(unwanted.items()?);
    let mut kept = Vec::new();
    for key in keys.items()? {
        if !compare::contains(&unwanted, &key)? {
            kept.push(key);
        }
    }
    Ok(list(kept))
}

fn is_root(operator: Operator, right: &BigInt) -> bool {
    operator == Operator::Power && right.sign() == Sign::Minus
}

/// The common cases, which need no allocation.
fn small(left: i128, operator: Operator, right: i128) -> Option<i128> {
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::FloorDivide if right > 0 => Some(left.div_euclid(right)),
        Operator::Remainder if right > 0 => Some(left.rem_euclid(right)),
        _ => None,
    }
}

fn whole(left: BigInt, operator: Operator, right: BigInt) -> Result<BigInt> {
    let too_large = || error!("the number would have more than 4,300 digits");
    let result = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Power => match u32::try_from(&right) {
            Ok(exponent) if left.bits().saturating_sub(1) * u64::from(exponent) <= MOST_BITS => left.pow(exponent),
            _ => return Err(too_large()),
        },
        _ if right.sign() == Sign::NoSign => bail!("division by zero"),
        _ => {
            let remainder = (&left % &right + &right) % &right;
            if operator == Operator::Remainder { remainder } else { (left - remainder) / right }
        }
    };
    if result.bits() > MOST_BITS { Err(too_large()) } else { Ok(result) }
}

fn real(left: f64, operator: Operator, right: f64) -> Result<f64> {
    let remainder = || match left % right {
        0.0 => 0.0_f64.copysign(right),
        rest if (rest < 0.0) != (right < 0.0) => rest + right,
        rest => rest,
    };
    Ok(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Power => match left.powf(right) {
            result if !result.is_finite() && left.is_finite() && right.is_finite() => {
                bail!("{left} to the power of {right} is not a real number that can be held")
            }
            result => result,
        },
        _ if right == 0.0 => bail!("division by zero"),
        Operator::Divide => left / right,
        Operator::Remainder => remainder(),
        Operator::FloorDivide => ((left - remainder()) / right).round(),
    })
}

fn unsupported(left: &Value, operator: Operator, right: &Value) -> Error {
    let error = error!("'{}' does not work on {} and {}", operator.symbol(), left.describe(), right.describe());
    match (left.view(), right.view()) {
        (View::DictPart(_), _) | (_, View::DictPart(_)) => error.with_hint("make it a list with '|list'"),
        (View::Dict(_), View::Dict(_)) => error.with_hint("merge mappings with dict(first, **second)"),
        (View::Str(_), _) | (_, View::Str(_)) => error.with_hint("join text with '~', or make it a number with '|int'"),
        _ => error,
    }
}
