//! What a scalar means: YAML 1.1's types, with Salt's exceptions for leading zeros and dates.

use std::sync::LazyLock;

use crate::{Result, Value, base64, error};

pub const STANDARD_TAG: &str = "tag:yaml.org,2002:";

/// The value of an unquoted, untagged scalar.
pub fn resolve(text: String) -> Value {
    typed(&text).unwrap_or(Value::Str(text))
}

/// Whether any YAML 1.1 reader takes `text` for text when it has no quotes.
pub fn is_plain_text(text: &str) -> bool {
    !matches!(text, "=" | "<<") && typed(text).is_none() && integer_form(text).is_none() && !is_timestamp(text)
}

pub fn resolve_tagged(tag: &str, text: String) -> Result<Value> {
    let invalid = |kind: &str| error!("the value is tagged !!{kind} but is not one");
    match tag.strip_prefix(STANDARD_TAG) {
        Some("str" | "python/unicode" | "timestamp") => Ok(Value::Str(text)),
        Some("null") => Ok(Value::Null),
        Some("binary") => base64::decode(text.as_bytes()).map(Value::Bytes),
        Some("bool") => boolean(&text.to_lowercase()).map(Value::Bool).ok_or_else(|| invalid("bool")),
        Some("int") => integer(&text).or_else(|| text.parse().ok()).map(Value::Int).ok_or_else(|| invalid("int")),
        Some("float") => float(&text).or_else(|| text.parse().ok()).map(Value::Float).ok_or_else(|| invalid("float")),
        _ => Err(super::explain::unknown_tag(tag)),
    }
}

fn typed(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.')) => {
            integer(text).map(Value::Int).or_else(|| float(text).map(Value::Float))
        }
        _ => boolean(text).map(Value::Bool),
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn only_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|next| next.is_digit(radix) || next == '_')
}

fn is_decimal(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit()) && only_digits(text, 10)
}

/// Whether `text` is like `190:20:30`, or just `190`.
fn is_base_60(text: &str) -> bool {
    let mut parts = text.split(':');
    parts.next().is_some_and(is_decimal)
        && parts.all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

/// The digits and the radix, if `text` is written as an integer.
fn integer_form(text: &str) -> Option<(&str, u32)> {
    let body = unsigned(text);
    let (digits, radix) = match body.as_bytes() {
        [b'0', b'b', _, ..] => (&body[2..], 2),
        [b'0', b'x', _, ..] => (&body[2..], 16),
        [b'0', ..] => (body, 8),
        _ => return is_base_60(body).then_some((body, 10)),
    };
    only_digits(digits, radix).then_some((digits, radix))
}

/// `None` also past 128 bits, so that such a number stays text and keeps its digits.
fn integer(text: &str) -> Option<i128> {
    let (digits, radix) = integer_form(text)?;
    // A mode such as 0644 keeps its digits. With a sign in front it is octal after all.
    let radix = if radix == 8 && text.starts_with('0') { 10 } else { radix };
    let magnitude = digits.split(':').try_fold(0_i128, |sum, part| {
        sum.checked_mul(60)?.checked_add(i128::from_str_radix(&part.replace('_', ""), radix).ok()?)
    })?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn float(text: &str) -> Option<f64> {
    let magnitude = match unsigned(text) {
        ".inf" | ".Inf" | ".INF" => f64::INFINITY,
        ".nan" | ".NaN" | ".NAN" if text.starts_with('.') => f64::NAN,
        body => {
            let (whole, rest) = body.split_once('.')?;
            let (fraction, exponent) = rest.split_once(['e', 'E']).map_or((rest, None), |(a, b)| (a, Some(b)));
            let whole_fits = is_base_60(whole) || (text.starts_with('.') && is_decimal(fraction));
            let exponent_fits = exponent
                .is_none_or(|digits| digits.starts_with(['+', '-']) && !digits.contains('_') && !whole.contains(':'));
            if !(whole_fits && exponent_fits && only_digits(fraction, 10)) {
                return None;
            }
            body.replace('_', "").split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?
        }
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn is_timestamp(text: &str) -> bool {
    static TIMESTAMP: LazyLock<Option<fancy_regex::Regex>> = LazyLock::new(|| {
        let time = r"([Tt]|[ \t]+)[0-9]{1,2}:[0-9]{2}:[0-9]{2}(\.[0-9]*)?([ \t]*(Z|[-+][0-9]{1,2}(:[0-9]{2})?))?";
        fancy_regex::Regex::new(&format!("^[0-9]{{4}}-([0-9]{{2}}-[0-9]{{2}}|[0-9]{{1,2}}-[0-9]{{1,2}}{time})$")).ok()
    });
    matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', ..])
        && TIMESTAMP.as_ref().is_some_and(|pattern| pattern.is_match(text).unwrap_or(false))
}
