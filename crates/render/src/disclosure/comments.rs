//! Finding YAML's comments in a template, and removing them.
//!
//! Whether `#` starts a comment depends on quotes and block scalars around it, so the YAML parser is asked: each `#`
//! is given a number, and those whose number does not arrive in the value are comments.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use brine_data::Value;

use super::Verdict;
use super::variants::{self, PRINTED, Piece, Variant};

pub const UNCLEAR: &str = "its comments cannot be told from its values";

/// Encloses the number of a `#`.
const MARK: char = '\u{e001}';

/// Refuses line breaks that YAML knows and Jinja does not, and anything that could pass for our marks.
pub fn check_characters(source: &str) -> Verdict<()> {
    let mut escapes =
        source.split('\\').skip(1).filter_map(|rest| rest.strip_prefix('u').or(rest.strip_prefix("U0000")));
    if source.contains(['\u{85}', '\u{2028}', '\u{2029}', PRINTED, MARK])
        || escapes.any(|code| code.starts_with(['e', 'E']))
    {
        return Err(UNCLEAR.to_owned());
    }
    Ok(())
}

/// Where in `source` the text after each comment's `#` is. Each must be a comment in all variants or in none.
pub fn find(source: &str, variants: &[Variant<'_>]) -> Verdict<Vec<Range<usize>>> {
    let mut signs = BTreeMap::new();
    for variant in variants.iter().filter(|_| source.contains('#')) {
        for (start, comment) in signs_of(source, variant)? {
            if *signs.entry(start).or_insert_with(|| comment.clone()) != comment {
                return Err(UNCLEAR.to_owned());
            }
        }
    }
    Ok(signs.into_values().flatten().filter(|comment| !comment.is_empty()).collect())
}

/// The place just after each `#`, and the text that follows if it is in a comment.
fn signs_of(source: &str, variant: &[Piece<'_>]) -> Verdict<Vec<(usize, Option<Range<usize>>)>> {
    let in_values = signs_in_values(variant)?;
    let mut signs = Vec::new();
    for (index, piece) in variant.iter().enumerate() {
        let Piece::Text(text) = piece else { continue };
        let offset = text.as_ptr().addr() - source.as_ptr().addr();
        // Here it would depend on whether what is printed ends in a quote or a bracket.
        if text.starts_with('#') && matches!(variant[..index].last(), Some(Piece::Printed)) {
            return Err(UNCLEAR.to_owned());
        }
        let mut comment_end = 0;
        for after in text.match_indices('#').map(|(at, _)| at + 1) {
            let is_comment = !in_values.contains(&signs.len());
            if is_comment && after > comment_end {
                comment_end = text[after..].find('\n').map_or(text.len(), |length| after + length);
                if comment_end == text.len() && !line_ends_before(&variant[index + 1..]) {
                    return Err(UNCLEAR.to_owned());
                }
            }
            signs.push((offset + after, is_comment.then_some(offset + after..offset + comment_end)));
        }
    }
    Ok(signs)
}

fn line_ends_before(rest: &[Piece<'_>]) -> bool {
    let first_visible = rest.iter().find_map(|piece| match piece {
        Piece::Text(text) => text.chars().find(|next| *next != ' '),
        Piece::Printed => Some(PRINTED),
    });
    first_visible.is_none_or(|first| first == '\n')
}

/// Which `#` signs, counted from 0, are part of a key or a value.
fn signs_in_values(variant: &[Piece<'_>]) -> Verdict<HashSet<usize>> {
    let mut numbers = 0_usize..;
    let value = variants::read(variant, |output, text| {
        for part in text.split_inclusive('#') {
            output.push_str(part);
            if part.ends_with('#') {
                output.extend(numbers.next().map(|number| format!("{MARK}{number}{MARK}")));
            }
        }
    })?;
    let (mut found, mut pending) = (HashSet::new(), vec![&value]);
    while let Some(next) = pending.pop() {
        match next {
            Value::Str(text) => {
                found.extend(text.split(MARK).skip(1).step_by(2).filter_map(|number| number.parse::<usize>().ok()))
            }
            Value::List(items) => pending.extend(items),
            Value::Map(map) => pending.extend(map.keys().chain(map.values())),
            _ => {}
        }
    }
    Ok(found)
}

/// `source` with nothing left of `hidden` but its line breaks. The signs that open a comment stay, so that the
/// whitespace around it means what it did.
pub fn remove(source: &str, mut hidden: Vec<Range<usize>>) -> String {
    hidden.sort_by_key(|range| range.start);
    let (mut shown, mut done) = (String::new(), 0);
    for range in hidden {
        if range.start >= done {
            shown.push_str(&source[done..range.start]);
            // Without a space, `{# a -#}` would become `{#-#}`, which strips the other side.
            shown.extend(source[range.end..].starts_with(['-', '+']).then_some(' '));
            shown.extend(source[range.clone()].matches('\n'));
            done = range.end;
        }
    }
    shown + &source[done..]
}
