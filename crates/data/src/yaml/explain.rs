//! YAML's errors in plain words, with the likely fix.

use super::scalar::STANDARD_TAG;
use crate::{Error, Location, Value, error};

pub const MERGED_TWICE: &str = "two merged mappings both hold it; set it in this mapping to say which value counts";
const QUOTE_IT: &str = "if this is meant as text, put it in quotes";

pub fn second_document() -> Error {
    error!("invalid YAML: a second document starts here").with_hint("a file holds one document; remove this '---'")
}

pub fn repeated_key(key: &Value, first_line: usize, line: usize) -> Error {
    let place = if first_line == line {
        format!("twice on line {line}")
    } else {
        format!("on line {first_line} and again on line {line}")
    };
    error!("conflicting ID '{key}': the key is {place}").with_hint("rename one of them, or join the two into one")
}

pub fn repeated_anchor(name: &str) -> Error {
    error!("the anchor '&{name}' is defined twice").with_hint("give each anchor its own name")
}

pub fn unknown_alias(name: &str) -> Error {
    error!("the alias '*{name}' has no anchor '&{name}' before it").with_hint(QUOTE_IT)
}

pub fn unknown_tag(tag: &str) -> Error {
    error!("the YAML tag '{}' is unknown or does not fit its value", tag.replace(STANDARD_TAG, "!!"))
        .with_hint(QUOTE_IT)
}

pub fn reserved(text: &str) -> Error {
    error!("a bare '{text}' is reserved in YAML").with_hint(QUOTE_IT)
}

pub fn collection_as_key(key: &Value) -> Error {
    error!("{} cannot be a key", key.kind()).with_hint(
        "'{{ ... }}' reads like this where no template engine has filled it in; otherwise put the key in quotes",
    )
}

pub fn syntax(fault: &libyaml_safer::Error, file: &str, text: &str) -> Error {
    let Some(mark) = fault.problem_mark() else { return unreadable(fault.problem(), file, text) };
    let (problem, context) = (fault.problem(), fault.context().unwrap_or_default());
    // These are noticed only later, but the mistake is where the construct began.
    let began_earlier = problem.contains("expected ':'")
        || context.contains("quoted scalar") && problem.contains("unexpected")
        || context.contains("flow") && mark.index as usize >= text.trim_end().len();
    let mark = fault.context_mark().filter(|_| began_earlier).unwrap_or(mark);
    let line = (mark.line as usize + 1).min(text.lines().count()).max(1);
    let source = text.lines().nth(line - 1).unwrap_or_default();
    let found = source.chars().nth(mark.column as usize);

    let error = if found == Some('\t') || problem.contains("tab character") {
        error!("invalid YAML: a tab is used for indentation").with_hint("indent with spaces")
    } else {
        let error = error!("invalid YAML: {}", format!("{problem} {context}").trim_end());
        match likely_fix(problem, context, source, found) {
            Some(hint) => error.with_hint(hint),
            None => error,
        }
    };
    error.at(Location::quoting(file, line, text))
}

fn likely_fix(problem: &str, context: &str, line: &str, found: Option<char>) -> Option<&'static str> {
    let content = line.trim_start();
    Some(match found {
        _ if content.starts_with("{%") => "this is a template tag, but no template engine has read it",
        _ if content.starts_with('\u{a0}') => "the line is indented with no-break spaces; use ordinary ones",
        _ if problem.contains("mapping values")
            && (content.matches(": ").count() + usize::from(content.ends_with(':'))) > 1 =>
        {
            "a value that contains ': ' or ends in ':' must be in quotes"
        }
        _ if problem.contains("mapping values") => {
            "check this line's indentation, and that the key above it ends in ':' and has no value of its own"
        }
        _ if problem.contains("expected ':'") => {
            "a key needs ': ' after it; text of several lines needs '|' and indentation"
        }
        _ if problem.contains("escape") || problem.contains("hexdecimal") => {
            "a backslash starts an escape between double quotes; use single quotes, or double it"
        }
        _ if context.contains("quoted scalar") => "the quote that opens on this line is never closed",
        _ if context.contains("flow") => {
            "a ',' or a closing bracket is missing; text that starts with '[' or '{' needs quotes"
        }
        _ if context.contains("alias") || context.contains("anchor") => "text that starts with '*' or '&' needs quotes",
        _ if context.contains("block scalar") => {
            "the text of a '|' or '>' block starts on the next line; other text needs quotes"
        }
        Some('@' | '`' | '%') => "text that starts with '@', '`' or '%' needs quotes",
        _ if problem.contains("sequence entries") => "start the list on a new line, or put a lone '-' in quotes",
        _ if context.contains("block") || problem.contains("document start") => {
            "line this up with the entries it belongs to, and let nothing follow a closing quote or bracket"
        }
        _ => return None,
    })
}

/// The parser gives no position for a character that YAML forbids.
fn unreadable(problem: &str, file: &str, text: &str) -> Error {
    let is_forbidden = |next: char| {
        (next.is_control() && !matches!(next, '\t' | '\n' | '\r' | '\u{85}')) || matches!(next, '\u{fffe}' | '\u{ffff}')
    };
    let found =
        (1..).zip(text.lines()).find_map(|(line, source)| Some((line, source.chars().find(|c| is_forbidden(*c))?)));
    match found {
        Some((line, character)) => {
            error!("invalid YAML: the control character U+{:04X} is not allowed", character as u32)
                .with_hint("remove it, or write it as an escape between double quotes")
                .at(Location::quoting(file, line, &text.replace(is_forbidden, "\u{fffd}")))
        }
        None => error!("invalid YAML: {problem}").at(Location::file(file)),
    }
}
