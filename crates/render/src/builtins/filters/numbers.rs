//! Filters that give numbers.

use brine_data::{Result, bail, error};
use num_bigint::{BigInt, Sign};

use super::Table;
use crate::engine::Session;
use crate::syntax::Operator;
use crate::value::{Arguments, Optional, Python, Value, View, arithmetic, big_integer, is_space};

pub const FILTERS: Table =
    &[("int", int), ("float", float), ("abs", abs), ("round", round), ("filesizeformat", filesizeformat)];

const MOST_DIGITS: usize = 4300;

pub fn truncate_to_integer(number: f64) -> Result<Value> {
    let digits = format!("{:.0}", number.trunc());
    digits.parse().map(big_integer).map_err(|_| error!("{number} cannot be made a whole number"))
}

/// `text` without the underscores that may stand between its digits.
fn without_underscores(text: &str, is_digit: impl Fn(char) -> bool + Copy) -> Option<String> {
    let mut pairs = text.split('_').zip(text.split('_').skip(1));
    pairs
        .all(|(before, after)| before.ends_with(is_digit) && after.starts_with(is_digit))
        .then(|| text.replace('_', ""))
}

fn parse_integer(text: &str, base: i64) -> Option<BigInt> {
    let text = text.trim_matches(is_space).to_ascii_lowercase();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        let rest = digits.strip_prefix(prefix).filter(|_| base == 0 || base == radix)?;
        Some((rest.strip_prefix('_').unwrap_or(rest), radix))
    });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    let radix = u32::try_from(radix).ok().filter(|radix| (2..=36).contains(radix))?;
    let digits = without_underscores(digits, |next| next.is_digit(radix))?;
    if digits.len() > MOST_DIGITS || digits.starts_with(['+', '-']) {
        return None;
    }
    BigInt::parse_bytes(digits.as_bytes(), radix).map(|number| if text.starts_with('-') { -number } else { number })
}

/// Python's `float`, or `None` where that would raise.
fn to_float(value: &Value) -> Result<Option<f64>> {
    Ok(match value.view() {
        View::Undefined(undefined) => return Err(undefined.error()),
        View::Str(_) | View::Bytes(_) => value
            .as_str()
            .and_then(|text| without_underscores(text.trim_matches(is_space), |next| next.is_ascii_digit()))
            .and_then(|text| text.parse().ok()),
        _ => value.real().ok(),
    })
}

fn int(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [default, base] = arguments.optional(["default", "base"])?;
    let exact = match value.view() {
        View::Str(text) => parse_integer(text, base.whole_or(10)?),
        _ => arithmetic::as_big(value),
    };
    Ok(match exact {
        Some(number) => big_integer(number),
        None => {
            to_float(value)?.and_then(|number| truncate_to_integer(number).ok()).or(default).unwrap_or_else(|| 0.into())
        }
    })
}

fn float(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [default] = arguments.optional(["default"])?;
    Ok(to_float(value)?.map(Value::from).or(default).unwrap_or_else(|| 0.0.into()))
}

fn abs(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.none()?;
    match arithmetic::as_big(value) {
        Some(number) => Ok(big_integer(if number.sign() == Sign::Minus { -number } else { number })),
        None => Ok(value.real()?.abs().into()),
    }
}

fn round(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [precision, method] = arguments.optional(["precision", "method"])?;
    let (number, places) = (value.real()?, precision.whole_or(0)?.clamp(-300, 300));
    let scale = 10_f64.powi(places.abs() as i32);
    let scaled =
        |round: fn(f64) -> f64| if places < 0 { round(number / scale) * scale } else { round(number * scale) / scale };
    Ok(match (method.maybe_text()?.unwrap_or("common"), value.view()) {
        ("ceil", _) => (scaled(f64::ceil) + 0.0).into(),
        ("floor", _) => (scaled(f64::floor) + 0.0).into(),
        ("common", View::Float(_)) if places < 0 => scaled(f64::round_ties_even).into(),
        // Printing rounds the exact value, which multiplying first would not.
        ("common", View::Float(_)) => format!("{number:.0$}", places as usize).parse().unwrap_or(number).into(),
        ("common", _) if places < 0 => truncate_to_integer(scaled(f64::round_ties_even))?,
        ("common", _) => arithmetic::apply(value, Operator::Add, &0.into())?,
        _ => bail!("the method must be 'common', 'ceil' or 'floor'"),
    })
}

fn filesizeformat(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [binary] = arguments.optional(["binary"])?;
    let bytes = to_float(value)?.ok_or_else(|| value.mismatch("a number"))?;
    let (base, units): (f64, _) = match binary.flag()? {
        true => (1024.0, ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"]),
        false => (1000.0, ["kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"]),
    };
    let (power, unit) = (1..).zip(units).find(|(power, _)| bytes < base.powi(power + 1)).unwrap_or((8, units[7]));
    Ok(Value::from(match bytes {
        1.0 => "1 Byte".to_owned(),
        _ if bytes < base => format!("{} Bytes", bytes as i128),
        _ => format!("{:.1} {unit}", bytes / base.powi(power)),
    }))
}
