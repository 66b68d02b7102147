//! Laying out one value: what `%5.2f` and `{:>5.2f}` have in common.

use brine_data::python::repr_float;
use brine_data::{Result, bail, error};
use num_bigint::{BigInt, Sign};

use crate::limits::check_text;

/// Rust's formatting refuses more.
const MOST_DECIMALS: usize = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Field {
    pub fill: Option<char>,
    /// `<`, `>`, `^`, or `=` for between the sign and the digits.
    pub align: Option<char>,
    /// What a number that is not negative starts with.
    pub sign: &'static str,
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
}

impl Field {
    pub fn is_for_numbers(&self) -> bool {
        !self.sign.is_empty() || self.alternate || self.grouping.is_some() || self.align == Some('=')
    }

    pub fn text(&self, text: &str) -> Result<String> {
        let end = self.precision.and_then(|count| text.char_indices().nth(count)).map_or(text.len(), |(end, _)| end);
        self.pad("", &text[..end], '<')
    }

    /// A precision is the least number of digits.
    pub fn integer(&self, number: &BigInt, kind: char) -> Result<String> {
        let (radix, prefix) = match kind {
            'b' => (2, "0b"),
            'o' => (8, "0o"),
            'x' | 'X' => (16, "0x"),
            _ => (10, ""),
        };
        let digits = number.magnitude().to_str_radix(radix);
        let zeros = self.precision.unwrap_or(0).saturating_sub(digits.len());
        check_text(zeros)?;
        let prefix =
            format!("{}{}", self.sign_for(number.sign() == Sign::Minus), if self.alternate { prefix } else { "" });
        self.number(&prefix, &("0".repeat(zeros) + &digits), "", kind, if radix == 10 { 3 } else { 4 })
    }

    /// Without a `kind`, as `str.format` does it by default.
    pub fn real(&self, number: f64, kind: Option<char>) -> Result<String> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        if precision > MOST_DECIMALS {
            bail!("a number cannot have more than {MOST_DECIMALS} decimals");
        }
        let mut body = match kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !size.is_finite() => repr_float(size),
            Some('f') => format!("{size:.precision$}"),
            Some('%') => format!("{:.precision$}%", size * 100.0),
            Some('e') => scientific(size, precision),
            Some('g' | 'n') => self.general(size, precision, false),
            None if self.precision.is_some() => self.general(size, precision, true),
            None => repr_float(size),
            Some(other) => bail!("the format '{other}' does not apply to a decimal number"),
        };
        let whole = body.find(|next: char| !next.is_ascii_digit()).unwrap_or(body.len());
        if self.alternate && size.is_finite() && !body.contains('.') {
            body.insert(whole, '.');
        }
        let sign = self.sign_for(number.is_sign_negative() && !number.is_nan());
        self.number(sign, &body[..whole], &body[whole..], kind.unwrap_or('g'), 3)
    }

    /// `digits` significant digits, with an exponent only for a very large or small number.
    fn general(&self, size: f64, digits: usize, keep_point: bool) -> String {
        let decimals = digits.max(1) - 1;
        let scientific = scientific(size, decimals);
        let (mantissa, exponent) = scientific.split_at(scientific.find('e').unwrap_or(0));
        let power: i64 = exponent.trim_start_matches('e').parse().unwrap_or(0);
        let trimmed = |text: &str| match text.contains('.') && !self.alternate {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text.to_owned(),
        };
        if power < -4 || power > decimals as i64 - i64::from(keep_point) {
            return trimmed(mantissa) + exponent;
        }
        let fixed = trimmed(&format!("{size:.0$}", (decimals as i64 - power) as usize));
        if keep_point && !fixed.contains('.') { fixed + ".0" } else { fixed }
    }

    fn sign_for(&self, is_negative: bool) -> &'static str {
        if is_negative { "-" } else { self.sign }
    }

    fn number(&self, prefix: &str, digits: &str, tail: &str, kind: char, group: usize) -> Result<String> {
        check_text(self.width)?;
        let mut body = digits.to_owned();
        if let Some(separator) = self.grouping {
            // Zeros that fill the field are grouped like the digits.
            let zero_filled = self.fill == Some('0') && self.align == Some('=');
            let room = if zero_filled { self.width.saturating_sub(prefix.len() + tail.len()) } else { 0 };
            let count = digits.len().max(room - room.saturating_sub(1) / (group + 1));
            body.clear();
            for (index, digit) in std::iter::repeat_n('0', count - digits.len()).chain(digits.chars()).enumerate() {
                body.extend((index > 0 && (count - index).is_multiple_of(group)).then_some(separator));
                body.push(digit);
            }
        }
        match kind.is_ascii_uppercase() {
            true => self.pad(&prefix.to_uppercase(), &(body + tail).to_uppercase(), '>'),
            false => self.pad(prefix, &(body + tail), '>'),
        }
    }

    fn pad(&self, prefix: &str, body: &str, default_align: char) -> Result<String> {
        check_text(self.width)?;
        let missing = self.width.saturating_sub(prefix.len() + body.chars().count());
        let fill = |count| String::from(self.fill.unwrap_or(' ')).repeat(count);
        Ok(match self.align.unwrap_or(default_align) {
            '<' => [prefix, body, &fill(missing)].concat(),
            '^' => [&fill(missing / 2), prefix, body, &fill(missing - missing / 2)].concat(),
            '=' => [prefix, &fill(missing), body].concat(),
            _ => [&fill(missing), prefix, body].concat(),
        })
    }
}

/// Python writes an exponent with a sign and two digits.
fn scientific(size: f64, decimals: usize) -> String {
    let text = format!("{size:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

pub fn character(code: i64) -> Result<String> {
    let character = u32::try_from(code).ok().and_then(char::from_u32);
    character.map(String::from).ok_or_else(|| error!("{code} is not the code of a character"))
}

/// Python's `ascii`, given the `repr`.
pub fn ascii(repr: &str) -> String {
    let escape = |next: char| match next as u32 {
        0..0x80 => next.to_string(),
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    repr.chars().map(escape).collect()
}

/// Takes the digits that `text` starts with.
pub fn take_number(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Takes the character that `text` starts with, if it is one of `choices`.
pub fn take_one(text: &mut &str, choices: &str) -> Option<char> {
    let first = text.chars().next().filter(|first| choices.contains(*first))?;
    *text = &text[first.len_utf8()..];
    Some(first)
}
