//! Numbers and quoted strings inside a tag.

use brine_data::{Result, bail, error};
use num_bigint::BigInt;

use super::Literal;

const MOST_DIGITS: usize = 4300;

/// The number that `text` starts with, and its length. After a dot it is an index, so that `a.0.1` is two of them.
pub fn number(text: &str, follows_dot: bool) -> Result<(Literal, usize)> {
    if !follows_dot && let Some(length) = float_length(text) {
        let number = text[..length].replace('_', "").parse().map_err(|_| error!("this is not a number"))?;
        return Ok((Literal::Float(number), length));
    }
    let prefixed = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (radix, start) = prefixed.filter(|radix| digits(&text[2..], *radix) > 0).map_or((10, 0), |radix| (radix, 2));
    let length = start + digits(&text[start..], radix);
    let written = text[start..length].replace('_', "");
    if radix == 10 && written.starts_with('0') && written.bytes().any(|digit| digit != b'0') {
        return Err(error!("a number cannot start with 0").with_hint(format!("quote it: '{written}'")));
    }
    match Some(&written)
        .filter(|_| written.len() <= MOST_DIGITS)
        .and_then(|it| BigInt::parse_bytes(it.as_bytes(), radix))
    {
        Some(number) => Ok((Literal::Int(number), length)),
        None => bail!("a number cannot have more than {MOST_DIGITS} digits"),
    }
}

/// The length of a run of digits, each of which may follow one underscore.
fn digits(text: &str, radix: u32) -> usize {
    let is_digit = |byte: &u8| char::from(*byte).is_digit(radix);
    let mut length = 0;
    loop {
        length += match &text.as_bytes()[length..] {
            [digit, ..] if is_digit(digit) => 1,
            [b'_', digit, ..] if is_digit(digit) => 2,
            _ => return length,
        }
    }
}

fn float_length(text: &str) -> Option<usize> {
    let digits_after = |start: usize| {
        let rest = &text[start..];
        rest.starts_with(|next: char| next.is_ascii_digit()).then(|| start + digits(rest, 10))
    };
    let whole = digits(text, 10);
    let fraction = text[whole..].starts_with('.').then(|| digits_after(whole + 1)).flatten();
    let end = fraction.unwrap_or(whole);
    let exponent = match &text.as_bytes()[end..] {
        [b'e' | b'E', b'+' | b'-', ..] => digits_after(end + 2),
        [b'e' | b'E', ..] => digits_after(end + 1),
        _ => None,
    };
    exponent.or(fraction)
}

/// The string that `text` starts with, after Python's escapes, and its length with both quotes.
pub fn string(text: &str, quote: char, newline: &str) -> Result<(Literal, usize)> {
    let mut value = String::new();
    let mut rest = &text[1..];
    loop {
        let Some(stop) = rest.find([quote, '\\', '\n']) else {
            return Err(error!("a string is never closed").with_hint(format!("add the closing {quote}")));
        };
        value.push_str(&rest[..stop]);
        let marker = rest.as_bytes()[stop];
        rest = &rest[stop + 1..];
        match marker {
            b'\\' => rest = escape(rest, &mut value)?,
            b'\n' => value.push_str(newline),
            _ => return Ok((Literal::Str(value), text.len() - rest.len())),
        }
    }
}

/// Reads what follows a backslash, and returns the remainder.
fn escape<'t>(text: &'t str, value: &mut String) -> Result<&'t str> {
    let Some(letter) = text.chars().next() else { return Ok(text) };
    let rest = &text[letter.len_utf8()..];
    let (code, rest) = match letter {
        '\n' => return Ok(rest),
        '\\' | '\'' | '"' => (Some(letter as u32), rest),
        'a' => (Some(7), rest),
        'b' => (Some(8), rest),
        't' => (Some(9), rest),
        'n' => (Some(10), rest),
        'v' => (Some(11), rest),
        'f' => (Some(12), rest),
        'r' => (Some(13), rest),
        '0'..='7' => {
            let length = text.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            (u32::from_str_radix(&text[..length], 8).ok(), &text[length..])
        }
        'x' => hexadecimal(rest, 2),
        'u' => hexadecimal(rest, 4),
        'U' => hexadecimal(rest, 8),
        'N' => (None, rest),
        _ => {
            value.push('\\');
            return Ok(text);
        }
    };
    let Some(character) = code.and_then(char::from_u32) else {
        let error = error!("the escape '\\{letter}' in a string does not name a character");
        return Err(error.with_hint("write a backslash as '\\\\'"));
    };
    value.push(character);
    Ok(rest)
}

fn hexadecimal(text: &str, length: usize) -> (Option<u32>, &str) {
    match text.split_at_checked(length) {
        Some((code, rest)) if !code.starts_with('+') => (u32::from_str_radix(code, 16).ok(), rest),
        _ => (None, text),
    }
}
