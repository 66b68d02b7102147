//! The methods that take a string apart, or search in it.

use brine_data::{Result, bail, error};

use super::Table;
use crate::engine::Session;
use crate::limits::{MAX_ITEMS, check_items};
use crate::value::{Arguments, Optional, Python, Value, View, is_space, list, text_like, tuple};

pub const METHODS: Table = &[
    ("split", |session, owner, arguments| split(session, owner, arguments, End::Left)),
    ("rsplit", |session, owner, arguments| split(session, owner, arguments, End::Right)),
    ("startswith", |_, owner, arguments| has_affix(owner, arguments, |text, prefix| text.starts_with(prefix))),
    ("endswith", |_, owner, arguments| has_affix(owner, arguments, |text, suffix| text.ends_with(suffix))),
    ("splitlines", splitlines),
    ("partition", |_, owner, arguments| partition(owner, arguments, End::Left)),
    ("rpartition", |_, owner, arguments| partition(owner, arguments, End::Right)),
    ("find", |session, owner, arguments| Ok(find(session, owner, arguments, End::Left)?.unwrap_or(-1).into())),
    ("rfind", |session, owner, arguments| Ok(find(session, owner, arguments, End::Right)?.unwrap_or(-1).into())),
    ("index", |session, owner, arguments| insist(find(session, owner, arguments, End::Left)?)),
    ("rindex", |session, owner, arguments| insist(find(session, owner, arguments, End::Right)?)),
    ("count", |session, owner, arguments| {
        let ([part], [start, end]) = arguments.bind(["sub"], ["start", "end"])?;
        session.budget.read(owner.weight())?;
        let part = part.text()?;
        Ok(window(owner.text()?, start, end)?.map_or(0, |(_, text)| text.matches(part).count()).into())
    }),
];

/// The end of a string from which to work.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Left,
    Right,
}

fn separator(value: &Value) -> Result<&str> {
    match value.text()? {
        "" => bail!("the separator is empty"),
        text => Ok(text),
    }
}

fn split(session: &Session, owner: &Value, arguments: Arguments, end: End) -> Result<Value> {
    let [sep, maxsplit] = arguments.optional(["sep", "maxsplit"])?;
    let text = owner.text()?;
    session.budget.build(text.len())?;
    let most = usize::try_from(maxsplit.whole_or(-1)?).unwrap_or(MAX_ITEMS).min(MAX_ITEMS) + 1;
    let mut parts: Vec<&str> = match (sep.given().map(separator).transpose()?, end) {
        (Some(sep), End::Left) => text.splitn(most, sep).collect(),
        (Some(sep), End::Right) => text.rsplitn(most, sep).collect(),
        (None, _) => words(text, most, end),
    };
    check_items(parts.len())?;
    if end == End::Right {
        parts.reverse();
    }
    Ok(list(parts.into_iter().map(|part| text_like(owner, part))))
}

fn words(mut text: &str, most: usize, end: End) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        text = if end == End::Left { text.trim_start_matches(is_space) } else { text.trim_end_matches(is_space) };
        let divided = match end {
            _ if words.len() + 1 == most => None,
            End::Left => text.split_once(is_space),
            End::Right => text.rsplit_once(is_space).map(|(rest, word)| (word, rest)),
        };
        let Some((word, rest)) = divided else {
            words.extend(Some(text).filter(|text| !text.is_empty()));
            return words;
        };
        words.push(word);
        text = rest;
    }
}

/// Each line of `text` as Python sees them, with the break that ends it.
pub fn lines(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_break = |next| matches!(next, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (line, rest) =
            Some(text).filter(|text| !text.is_empty())?.split_at(text.find(is_break).unwrap_or(text.len()));
        let length = if rest.starts_with("\r\n") { 2 } else { rest.chars().next().map_or(0, char::len_utf8) };
        text = &rest[length..];
        Some((line, &rest[..length]))
    })
}

fn splitlines(session: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let [keepends] = arguments.optional(["keepends"])?;
    let (text, keep) = (owner.text()?, keepends.flag()?);
    session.budget.build(text.len())?;
    check_items(lines(text).count())?;
    Ok(list(lines(text).map(|(line, end)| text_like(owner, [line, if keep { end } else { "" }].concat()))))
}

fn partition(owner: &Value, arguments: Arguments, end: End) -> Result<Value> {
    let sep = arguments.one("sep")?;
    let (text, sep) = (owner.text()?, separator(&sep)?);
    let parts = match end {
        End::Left => text.split_once(sep).map_or([text, "", ""], |(before, after)| [before, sep, after]),
        End::Right => text.rsplit_once(sep).map_or(["", "", text], |(before, after)| [before, sep, after]),
    };
    Ok(tuple(parts.map(|part| text_like(owner, part))))
}

/// `text[start:end]` and the index of its first character, unless `start` lies past `end`.
fn window(text: &str, start: Option<Value>, end: Option<Value>) -> Result<Option<(i64, &str)>> {
    if start.is_none() && end.is_none() {
        return Ok(Some((0, text)));
    }
    let length = text.chars().count() as i64;
    let place = |index: i64| if index < 0 { (index + length).max(0) } else { index };
    let (start, end) = (place(start.whole_or(0)?), place(end.whole_or(length)?).min(length));
    let offset = |index: i64| text.char_indices().nth(index as usize).map_or(text.len(), |(offset, _)| offset);
    Ok((start <= end).then(|| (start, &text[offset(start)..offset(end)])))
}

fn has_affix(owner: &Value, arguments: Arguments, has: fn(&str, &str) -> bool) -> Result<Value> {
    let ([affix], [start, end]) = arguments.bind(["prefix"], ["start", "end"])?;
    let choices = match affix.view() {
        View::Seq(seq) if seq.kind().is_tuple() => seq.snapshot(),
        _ => vec![affix.clone()],
    };
    let text = window(owner.text()?, start, end)?;
    for choice in &choices {
        let choice = choice.text().map_err(|_| choice.mismatch("text or a tuple of texts"))?;
        if text.is_some_and(|(_, text)| has(text, choice)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn find(session: &Session, owner: &Value, arguments: Arguments, from: End) -> Result<Option<i64>> {
    let ([part], [start, end]) = arguments.bind(["sub"], ["start", "end"])?;
    session.budget.read(owner.weight())?;
    let part = part.text()?;
    Ok(window(owner.text()?, start, end)?.and_then(|(skipped, text)| {
        let offset = if from == End::Left { text.find(part) } else { text.rfind(part) }?;
        Some(skipped + text[..offset].chars().count() as i64)
    }))
}

fn insist(index: Option<i64>) -> Result<Value> {
    index.map(Value::from).ok_or_else(|| error!("the text does not contain that"))
}
