//! `file.append` and `file.prepend`: text that a file must hold somewhere.

use brine_data::Result;
use brine_data::regex::{Flags, Regex};

use super::replace::holds_lines;
use super::{line_ending, terminated};

/// How closely a text must occur in a file to count as there.
#[derive(Clone, Copy)]
pub(crate) enum Likeness {
    /// As whole lines, however they are spaced.
    IgnoringWhitespace,
    /// Anywhere, as it is or as a regular expression.
    Exact,
}

pub(crate) fn append(text: &str, chunks: &[String], likeness: Likeness) -> Result<String> {
    let added = as_lines(&missing(text, chunks, likeness)?, line_ending(text));
    Ok(if added.is_empty() { text.to_owned() } else { terminated(text) + &added })
}

pub(crate) fn prepend(text: &str, chunks: &[String]) -> Result<String> {
    Ok(as_lines(&missing(text, chunks, Likeness::IgnoringWhitespace)?, line_ending(text)) + text)
}

/// Makes the chunks the very first lines, even if they occur further down.
pub(crate) fn head(text: &str, chunks: &[String]) -> String {
    let header = as_lines(chunks, line_ending(text));
    if terminated(text).starts_with(&header) { text.to_owned() } else { header + text }
}

fn as_lines(chunks: &[String], ending: &str) -> String {
    chunks.iter().flat_map(|chunk| chunk.lines()).flat_map(|line| [line, ending]).collect()
}

fn missing(text: &str, chunks: &[String], likeness: Likeness) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for chunk in chunks {
        if !holds(text, chunk, likeness)? {
            missing.push(chunk.clone());
        }
    }
    Ok(missing)
}

fn holds(text: &str, chunk: &str, likeness: Likeness) -> Result<bool> {
    if holds_lines(text, chunk.strip_suffix('\n').unwrap_or(chunk)) {
        return Ok(true);
    }
    let flags = Flags { multiline: true, ..Flags::default() };
    match likeness {
        Likeness::Exact if text.contains(chunk) => Ok(true),
        Likeness::Exact => Regex::new(chunk, flags).map_or(Ok(false), |regex| regex.is_found(text)),
        Likeness::IgnoringWhitespace => Ok(holds_words(text, chunk)),
    }
}

/// Whether some run of whole lines is the chunk's words, with any whitespace or none between them.
fn holds_words(text: &str, chunk: &str) -> bool {
    const BLANKS: [char; 3] = [' ', '\t', '\r'];
    let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.any(|start| {
        let rest =
            chunk.split_whitespace().try_fold(&text[start..], |rest, word| rest.trim_ascii_start().strip_prefix(word));
        rest.map(|rest| rest.trim_start_matches(BLANKS)).is_some_and(|rest| rest.is_empty() || rest.starts_with('\n'))
    })
}
