//! The methods that make one string from another, or say what it consists of.

use brine_data::python::is_printable;
use brine_data::{Result, bail};

use super::Table;
use crate::builtins::format::braces;
use crate::engine::Session;
use crate::limits::check_text;
use crate::value::{Arguments, Dict, Key, Optional, Python, Value, View, is_space, print, text_like};

pub const METHODS: Table = &[
    ("format", |session, owner, arguments| {
        Ok(text_like(owner, braces(session, owner.text()?, &arguments, owner.is_safe())?))
    }),
    ("replace", |_, owner, arguments| {
        let ([old, new], [count]) = arguments.bind(["old", "new"], ["count"])?;
        let new = if owner.is_safe() { print::escaped(&new)? } else { new.text()?.into() };
        Ok(text_like(owner, replace(owner.text()?, old.text()?, &new, count.whole_or(-1)?)?))
    }),
    ("lower", |_, owner, arguments| change(owner, arguments, str::to_lowercase)),
    ("upper", |_, owner, arguments| change(owner, arguments, str::to_uppercase)),
    ("strip", |_, owner, arguments| strip(owner, arguments, |text, unwanted| text.trim_matches(unwanted))),
    ("lstrip", |_, owner, arguments| strip(owner, arguments, |text, unwanted| text.trim_start_matches(unwanted))),
    ("rstrip", |_, owner, arguments| strip(owner, arguments, |text, unwanted| text.trim_end_matches(unwanted))),
    ("join", join),
    ("capitalize", |_, owner, arguments| change(owner, arguments, capitalize)),
    ("title", |_, owner, arguments| change(owner, arguments, title)),
    ("casefold", |_, owner, arguments| {
        change(owner, arguments, |text| text.to_uppercase().to_lowercase().replace('ς', "σ"))
    }),
    ("swapcase", |_, owner, arguments| change(owner, arguments, swapcase)),
    ("ljust", |_, owner, arguments| justify(owner, arguments, |_, _| 0)),
    ("rjust", |_, owner, arguments| justify(owner, arguments, |missing, _| missing)),
    ("center", |_, owner, arguments| justify(owner, arguments, centered)),
    ("zfill", zfill),
    ("expandtabs", expandtabs),
    ("removeprefix", |_, owner, arguments| {
        let text = owner.text()?;
        Ok(text_like(owner, text.strip_prefix(arguments.one("prefix")?.text()?).unwrap_or(text)))
    }),
    ("removesuffix", |_, owner, arguments| {
        let text = owner.text()?;
        Ok(text_like(owner, text.strip_suffix(arguments.one("suffix")?.text()?).unwrap_or(text)))
    }),
    ("format_map", |session, owner, arguments| {
        let arguments = Arguments::gather("**", vec![arguments.one("mapping")?])?;
        Ok(text_like(owner, braces(session, owner.text()?, &arguments, owner.is_safe())?))
    }),
    ("maketrans", maketrans),
    ("translate", translate),
];

pub const PREDICATES: Table = &[
    ("isdigit", |_, owner, arguments| all(owner, arguments, |next| is_decimal(next) || "²³¹".contains(next))),
    ("isdecimal", |_, owner, arguments| all(owner, arguments, is_decimal)),
    ("isnumeric", |_, owner, arguments| all(owner, arguments, char::is_numeric)),
    ("isalpha", |_, owner, arguments| all(owner, arguments, char::is_alphabetic)),
    ("isalnum", |_, owner, arguments| all(owner, arguments, char::is_alphanumeric)),
    ("isspace", |_, owner, arguments| all(owner, arguments, is_space)),
    ("islower", |_, owner, arguments| ask(owner, arguments, is_lower)),
    ("isupper", |_, owner, arguments| ask(owner, arguments, is_upper)),
    ("istitle", |_, owner, arguments| ask(owner, arguments, |text| text.contains(is_cased) && title(text) == text)),
    ("isascii", |_, owner, arguments| ask(owner, arguments, str::is_ascii)),
    ("isprintable", |_, owner, arguments| ask(owner, arguments, |text| text.chars().all(is_printable))),
    ("isidentifier", |_, owner, arguments| {
        ask(owner, arguments, |text| {
            text.starts_with(|first: char| !first.is_numeric())
                && text.chars().all(|next| next == '_' || next.is_alphanumeric())
        })
    }),
];

fn change(owner: &Value, arguments: Arguments, change: fn(&str) -> String) -> Result<Value> {
    arguments.none()?;
    Ok(text_like(owner, change(owner.text()?)))
}

fn ask(owner: &Value, arguments: Arguments, question: impl Fn(&str) -> bool) -> Result<Value> {
    arguments.none()?;
    Ok(question(owner.text()?).into())
}

fn all(owner: &Value, arguments: Arguments, is: fn(char) -> bool) -> Result<Value> {
    ask(owner, arguments, |text| !text.is_empty() && text.chars().all(is))
}

/// The digits of any script, but not fractions, Roman numerals and their like.
fn is_decimal(character: char) -> bool {
    character.is_numeric() && !matches!(character, '\u{80}'..='\u{ff}' | '\u{2070}'..='\u{33ff}')
}

fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase()
}

pub fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

pub fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    first.to_uppercase() + &rest.to_lowercase()
}

fn title(text: &str) -> String {
    text.split_inclusive(|next| !is_cased(next)).map(capitalize).collect()
}

fn swapcase(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for next in text.chars() {
        if next.is_uppercase() { out.extend(next.to_lowercase()) } else { out.extend(next.to_uppercase()) }
    }
    out
}

/// A negative `count` replaces all.
pub fn replace(text: &str, old: &str, new: &str, count: i64) -> Result<String> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    if new.len() > old.len() {
        check_text(text.len() + text.matches(old).take(count).count() * (new.len() - old.len()))?;
    }
    Ok(text.replacen(old, new, count))
}

type Trim = for<'t> fn(&'t str, &dyn Fn(char) -> bool) -> &'t str;

pub fn strip(owner: &Value, arguments: Arguments, trim: Trim) -> Result<Value> {
    let [chars] = arguments.optional(["chars"])?;
    let chars = chars.maybe_text()?;
    Ok(text_like(
        owner,
        trim(&print::string(owner)?, &|next| chars.map_or(is_space(next), |chars| chars.contains(next))),
    ))
}

fn join(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let parts = arguments.one("iterable")?.items()?;
    if owner.is_safe() {
        return print::join_markup(&parts, owner);
    }
    for part in &parts {
        part.text().map_err(|error| error.with_hint("the filter takes anything: items|join(',')"))?;
    }
    print::join(&parts, owner.text()?).map(Value::from)
}

/// How much of the `missing` room goes on the left.
pub fn centered(missing: usize, width: usize) -> usize {
    missing / 2 + (missing & width & 1)
}

pub fn pad(text: &str, width: i64, fill: &str, left: fn(usize, usize) -> usize) -> Result<String> {
    let width = usize::try_from(width).unwrap_or(0);
    check_text(width)?;
    let missing = width.saturating_sub(text.chars().count());
    let left = left(missing, width);
    Ok([&fill.repeat(left), text, &fill.repeat(missing - left)].concat())
}

fn justify(owner: &Value, arguments: Arguments, left: fn(usize, usize) -> usize) -> Result<Value> {
    let ([width], [fill]) = arguments.bind(["width"], ["fillchar"])?;
    let fill = fill.maybe_text()?.unwrap_or(" ");
    if fill.chars().count() != 1 {
        bail!("the fill must be one character");
    }
    Ok(text_like(owner, pad(owner.text()?, width.whole()?, fill, left)?))
}

fn zfill(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let text = owner.text()?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let width = arguments.one("width")?.whole()?.saturating_sub(sign.len() as i64);
    Ok(text_like(owner, sign.to_owned() + &pad(digits, width, "0", |missing, _| missing)?))
}

fn expandtabs(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let [size] = arguments.optional(["tabsize"])?;
    let size = usize::try_from(size.whole_or(8)?).unwrap_or(0);
    let (mut out, mut column) = (String::new(), 0_usize);
    for next in owner.text()?.chars() {
        let (shown, count) = if next == '\t' { (' ', size - column.checked_rem(size).unwrap_or(0)) } else { (next, 1) };
        check_text(out.len() + count)?;
        out.extend(std::iter::repeat_n(shown, count));
        column = if matches!(next, '\n' | '\r') { 0 } else { column + count };
    }
    Ok(text_like(owner, out))
}

fn maketrans(_: &Session, _: &Value, arguments: Arguments) -> Result<Value> {
    let ([from], [to, unwanted]) = arguments.bind(["x"], ["y", "z"])?;
    let code = |character: char| Value::from(character as u32);
    let mut pairs: Vec<(Value, Value)> = match to.maybe_text()? {
        Some(to) if to.chars().count() != from.length()? => bail!("the first two arguments must be equally long"),
        Some(to) => from.text()?.chars().map(code).zip(to.chars().map(code)).collect(),
        None => from.dict()?.pairs(),
    };
    pairs.extend(unwanted.maybe_text()?.unwrap_or_default().chars().map(|next| (code(next), Value::from(()))));
    let table = Dict::default();
    for (key, value) in pairs {
        let key = key.as_str().and_then(|text| text.parse().ok()).map_or(key.clone(), code);
        table.insert(Key::new(key)?, value)?;
    }
    Ok(table.into())
}

fn translate(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let (table, mut out) = (arguments.one("table")?, String::new());
    for next in owner.text()?.chars() {
        let replacement = table.dict()?.get(&Key::new((next as u32).into())?);
        match replacement.as_ref().map(Python::view) {
            None => out.push(next),
            Some(View::None) => {}
            Some(View::Str(text)) => out.push_str(text),
            Some(View::Int(code)) if let Some(character) = code.try_into().ok().and_then(char::from_u32) => {
                out.push(character)
            }
            Some(_) => bail!("the table must map to text, None or the code of a character"),
        }
        check_text(out.len())?;
    }
    Ok(text_like(owner, out))
}
