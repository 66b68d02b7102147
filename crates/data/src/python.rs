//! Values printed and ordered as Python does it.

use std::cmp::Ordering;

use crate::Value;

pub fn repr(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => repr_float(*number),
        Value::Str(text) => repr_str(text),
        Value::Bytes(bytes) => repr_bytes(bytes),
        Value::List(items) => format!("[{}]", items.iter().map(repr).collect::<Vec<_>>().join(", ")),
        Value::Map(map) => {
            let entries: Vec<_> = map.iter().map(|(key, value)| format!("{}: {}", repr(key), repr(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
    }
}

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "NoneType",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::Float(_) => "float",
        Value::Str(_) => "str",
        Value::Bytes(_) => "bytes",
        Value::List(_) => "list",
        Value::Map(_) => "dict",
    }
}

pub fn repr_str(text: &str) -> String {
    quote(text, is_printable)
}

pub fn repr_bytes(bytes: &[u8]) -> String {
    let latin1: String = bytes.iter().copied().map(char::from).collect();
    format!("b{}", quote(&latin1, |next| matches!(next, ' '..='~')))
}

fn quote(text: &str, is_shown: fn(char) -> bool) -> String {
    let mark = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::with_capacity(text.len() + 2);
    out.push(mark);
    for next in text.chars() {
        match next {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if next == mark || next == '\\' => out.extend(['\\', next]),
            _ if is_shown(next) => out.push(next),
            '\0'..='\u{ff}' => out.push_str(&format!("\\x{:02x}", next as u32)),
            '\u{100}'..='\u{ffff}' => out.push_str(&format!("\\u{:04x}", next as u32)),
            _ => out.push_str(&format!("\\U{:08x}", next as u32)),
        }
    }
    out.push(mark);
    out
}

/// `str.isprintable`
pub fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return matches!(character, ' '..='~');
    }
    // Rust escapes the same Unicode categories, and combining marks too unless something precedes them.
    String::from_iter(['a', character]).escape_debug().nth(1) == Some(character)
}

pub fn repr_float(number: f64) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    // Rust's debug form has the same digits, and turns to an exponent at the same sizes.
    let text = format!("{number:?}");
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(magnitude) => format!("{digits}e-{magnitude:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => text,
    }
}

/// Python's `<`, or `None` where it would raise.
pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => Some(left.cmp(right)),
        (Value::Bytes(left), Value::Bytes(right)) => Some(left.cmp(right)),
        (Value::List(left), Value::List(right)) => match left.iter().zip(right).find(|(a, b)| !equal(a, b)) {
            Some((left, right)) => compare(left, right),
            None => Some(left.len().cmp(&right.len())),
        },
        _ => match (whole(left), whole(right)) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => real(left)?.partial_cmp(&real(right)?),
        },
    }
}

/// Python's `==`, for which `1`, `1.0` and `True` are the same.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, Value::Null) => true,
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| equal(left, right))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, value)| right.get(key).is_some_and(|other| equal(value, other)))
        }
        _ => compare(left, right) == Some(Ordering::Equal),
    }
}

/// A stable sort. Where Python would raise, it leaves `items` as they are and returns false.
pub fn sort_by_key<T: Clone>(items: &mut [T], key: impl Fn(&T) -> &Value) -> bool {
    sort_checked(items, &|left, right| compare(key(left), key(right)))
        .map(|sorted| items.clone_from_slice(&sorted))
        .is_some()
}

/// A merge sort, because the standard one may panic when an order is not total.
fn sort_checked<T: Clone>(items: &[T], order: &dyn Fn(&T, &T) -> Option<Ordering>) -> Option<Vec<T>> {
    if items.len() < 2 {
        return Some(items.to_vec());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let mut right = sort_checked(right, order)?.into_iter().peekable();
    let mut sorted = Vec::with_capacity(items.len());
    for item in sort_checked(left, order)? {
        while let Some(other) = right.peek()
            && order(other, &item)?.is_lt()
        {
            sorted.extend(right.next());
        }
        sorted.push(item);
    }
    sorted.extend(right);
    Some(sorted)
}

fn whole(value: &Value) -> Option<i128> {
    match value {
        Value::Bool(flag) => Some(i128::from(*flag)),
        Value::Int(number) => Some(*number),
        _ => None,
    }
}

fn real(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| Some(whole(value)? as f64))
}
