//! What can follow `is`.

use brine_data::regex::{Flags, Regex};
use brine_data::{Error, Result, error};

use super::filters;
use super::methods::text::{is_lower, is_upper};
use crate::engine::{Session, access};
use crate::syntax::{Comparison, Operator};
use crate::value::{Arguments, Optional, Python, SeqKind, Value, View, arithmetic, compare, print};

#[derive(Clone, Copy)]
enum Test {
    /// Asks only what kind of value it is, so it never fails.
    Kind(fn(&Value, View<'_>) -> bool),
    Compare(Comparison),
    Other(fn(&Value, Arguments) -> Result<bool>),
}

use Test::{Compare, Kind, Other};

const TESTS: &[(&str, Test)] = &[
    ("defined", Kind(|_, view| !matches!(view, View::Undefined(_)))),
    ("undefined", Kind(|_, view| matches!(view, View::Undefined(_)))),
    ("none", Kind(|_, view| matches!(view, View::None))),
    ("string", Kind(|_, view| matches!(view, View::Str(_)))),
    ("mapping", Kind(|value, view| matches!(view, View::Dict(_)) || access::is_table(value))),
    ("list", Kind(|_, view| matches!(view, View::Seq(seq) if seq.kind() == SeqKind::List))),
    ("sequence", Kind(is_sequence)),
    ("number", Kind(|_, view| matches!(view, View::Bool(_) | View::Int(_) | View::Big(_) | View::Float(_)))),
    ("integer", Kind(|_, view| matches!(view, View::Int(_) | View::Big(_)))),
    ("float", Kind(|_, view| matches!(view, View::Float(_)))),
    ("boolean", Kind(|_, view| matches!(view, View::Bool(_)))),
    ("true", Kind(|_, view| matches!(view, View::Bool(true)))),
    ("false", Kind(|_, view| matches!(view, View::Bool(false)))),
    ("callable", Kind(|value, _| access::is_callable(value))),
    ("escaped", Kind(|value, _| value.is_safe())),
    ("iterable", Other(|value, arguments| arguments.none().and_then(|()| is_iterable(value)))),
    ("sameas", Other(|value, arguments| is_same(value, &arguments.one("other")?))),
    ("match", Other(matches)),
    ("odd", Other(|value, arguments| arguments.none().and_then(|()| leaves(value, &2.into(), 1)))),
    ("even", Other(|value, arguments| arguments.none().and_then(|()| leaves(value, &2.into(), 0)))),
    ("divisibleby", Other(|value, arguments| leaves(value, &arguments.one("num")?, 0))),
    ("lower", Other(|value, arguments| arguments.none().and_then(|()| Ok(is_lower(&print::string(value)?))))),
    ("upper", Other(|value, arguments| arguments.none().and_then(|()| Ok(is_upper(&print::string(value)?))))),
    (
        "filter",
        Other(|value, arguments| {
            arguments.none().map(|()| value.as_str().is_some_and(|name| filters::check(name).is_ok()))
        }),
    ),
    (
        "test",
        Other(|value, arguments| arguments.none().map(|()| value.as_str().is_some_and(|name| check(name).is_ok()))),
    ),
    ("in", Compare(Comparison::In)),
    ("equalto", Compare(Comparison::Equal)),
    ("eq", Compare(Comparison::Equal)),
    ("==", Compare(Comparison::Equal)),
    ("ne", Compare(Comparison::NotEqual)),
    ("!=", Compare(Comparison::NotEqual)),
    ("greaterthan", Compare(Comparison::Greater)),
    ("gt", Compare(Comparison::Greater)),
    (">", Compare(Comparison::Greater)),
    ("ge", Compare(Comparison::GreaterOrEqual)),
    (">=", Compare(Comparison::GreaterOrEqual)),
    ("lessthan", Compare(Comparison::Less)),
    ("lt", Compare(Comparison::Less)),
    ("<", Compare(Comparison::Less)),
    ("le", Compare(Comparison::LessOrEqual)),
    ("<=", Compare(Comparison::LessOrEqual)),
];

pub fn apply(session: &Session, name: &str, value: &Value, arguments: Arguments) -> Result<bool> {
    let answer = match find(name)? {
        Kind(is) => arguments.none().map(|()| is(value, value.view())),
        Compare(comparison) => {
            arguments.one("other").and_then(|other| access::holds(session, value, comparison, &other))
        }
        Other(test) => test(&access::settled(value)?, arguments),
    };
    answer.map_err(|error| error.within(format_args!("test '{name}'")))
}

/// Fails if there is no such test.
pub fn check(name: &str) -> Result<()> {
    find(name).map(|_| ())
}

fn find(name: &str) -> Result<Test> {
    TESTS.iter().find(|(known, _)| *known == name).map(|(_, test)| *test).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> Error {
    let error = error!("there is no test '{name}'");
    match name {
        "dict" => error.with_hint("write 'is mapping'"),
        _ => error.suggesting(&name.to_lowercase(), TESTS.iter().map(|(known, _)| *known)),
    }
}

fn is_sequence(value: &Value, view: View<'_>) -> bool {
    match view {
        View::Seq(seq) => seq.kind() != SeqKind::Generator,
        View::Undefined(undefined) => !undefined.is_strict(),
        _ => matches!(view, View::Str(_) | View::Bytes(_) | View::Dict(_)) || access::is_table(value),
    }
}

pub fn is_iterable(value: &Value) -> Result<bool> {
    let view = value.defined()?.view();
    Ok(is_sequence(value, view) || matches!(view, View::Seq(_) | View::DictPart(_)))
}

/// Equal scalars of one type count as the same object, as small ones are in Python.
fn is_same(value: &Value, other: &Value) -> Result<bool> {
    match (value.view(), other.view()) {
        (View::Undefined(_), _) | (_, View::Undefined(_)) => Ok(false),
        (View::Seq(_) | View::Dict(_) | View::DictPart(_) | View::Other, _) => Ok(compare::is_same(value, other)),
        (left, right) => {
            Ok(std::mem::discriminant(&left) == std::mem::discriminant(&right) && compare::equal(value, other)?)
        }
    }
}

fn leaves(value: &Value, divisor: &Value, remainder: i64) -> Result<bool> {
    compare::equal(&arithmetic::apply(value, Operator::Remainder, divisor)?, &remainder.into())
}

fn matches(value: &Value, arguments: Arguments) -> Result<bool> {
    let ([pattern], [ignorecase, multiline]) = arguments.bind(["rgx"], ["ignorecase", "multiline"])?;
    let flags = Flags { ignore_case: ignorecase.flag()?, multiline: multiline.flag()?, ..Flags::default() };
    Ok(Regex::new(pattern.text()?, flags)?.match_start(value.text()?)?.is_some())
}
