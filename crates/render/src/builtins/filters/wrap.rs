//! `wordwrap`, which breaks lines where Python's `textwrap` does.

use std::collections::VecDeque;

use brine_data::{Result, bail};

use crate::builtins::methods::split::lines;
use crate::engine::Session;
use crate::limits::{check_items, check_text};
use crate::value::{Arguments, Optional, Python, Value};

struct Wrapper {
    width: usize,
    break_long_words: bool,
    break_on_hyphens: bool,
}

pub fn wordwrap(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [width, long_words, newline, hyphens] =
        arguments.optional(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let Ok(width @ 1..) = usize::try_from(width.whole_or(79)?) else { bail!("the width must be above zero") };
    let wrapper =
        Wrapper { width, break_long_words: long_words.flag_or(true)?, break_on_hyphens: hyphens.flag_or(true)? };
    let (text, newline) = (value.text()?, newline.maybe_text()?.unwrap_or("\n"));
    check_items(text.len())?;
    let mut wrapped = Vec::new();
    for (line, _) in lines(text) {
        let pieces = wrapper.wrap(&line.chars().collect::<Vec<_>>());
        wrapped.extend(if pieces.is_empty() { vec![String::new()] } else { pieces });
    }
    check_text(wrapped.len() * newline.len())?;
    Ok(wrapped.join(newline).into())
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

impl Wrapper {
    fn wrap(&self, text: &[char]) -> Vec<String> {
        let is_space = |chunk: &[char]| chunk.iter().all(|next| next.is_whitespace());
        let (mut chunks, mut lines) = (self.chunks(text), Vec::new());
        while !chunks.is_empty() {
            chunks.pop_front_if(|chunk| !lines.is_empty() && is_space(chunk));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(chunk) = chunks.pop_front_if(|chunk| chunk.len() <= room) {
                room -= chunk.len();
                line.push(chunk);
            }
            match chunks.front_mut() {
                Some(long) if long.len() > self.width && self.break_long_words => {
                    let (start, rest) = long.split_at(self.break_in(&long[..room]));
                    line.push(start);
                    *long = rest;
                }
                Some(long) if long.len() > self.width && line.is_empty() => line.extend(chunks.pop_front()),
                _ => {}
            }
            line.pop_if(|chunk| is_space(chunk));
            if !line.is_empty() {
                lines.push(line.into_iter().flatten().collect());
            }
        }
        lines
    }

    /// How much to take of the part of a long word that fits.
    fn break_in(&self, fitting: &[char]) -> usize {
        let hyphen = fitting.iter().rposition(|next| *next == '-').filter(|_| self.break_on_hyphens);
        hyphen
            .filter(|hyphen| fitting[..*hyphen].iter().any(|next| *next != '-'))
            .map_or(fitting.len(), |hyphen| hyphen + 1)
    }

    /// The runs of space, and the words, divided after their hyphens.
    fn chunks<'t>(&self, text: &'t [char]) -> VecDeque<&'t [char]> {
        let mut chunks = VecDeque::new();
        for run in text.chunk_by(|left, right| is_blank(*left) == is_blank(*right)) {
            let mut start = 0;
            for end in (1..run.len()).filter(|end| self.break_on_hyphens && may_break(run, *end)).chain([run.len()]) {
                chunks.push_back(&run[start..end]);
                start = end;
            }
        }
        chunks
    }
}

/// After a hyphen with at least two letters on each side, or on either side of a dash between words.
fn may_break(word: &[char], at: usize) -> bool {
    let letter = |character: &char| character.is_alphabetic() || *character == '_';
    let in_word = |character: &char| character.is_alphanumeric() || *character == '_';
    let ends_word = |character: &char| in_word(character) || "!\"'&.,?".contains(*character);
    let (before, after) = word.split_at(at);
    match (before, after) {
        ([.., last], ['-', '-', ..]) if ends_word(last) => after.iter().find(|next| **next != '-').is_some_and(in_word),
        ([.., '-', '-'], [next, ..]) => {
            in_word(next) && before.iter().rfind(|last| **last != '-').is_some_and(ends_word)
        }
        ([.., a, '-', b, '-'] | [.., a, b, '-'], [c, '-', d, ..] | [c, d, ..]) => [a, b, c, d].into_iter().all(letter),
        _ => false,
    }
}
