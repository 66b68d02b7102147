//! `file.replace`: substitution by a regular expression.

use brine_data::args::NoEffect;
use brine_data::regex::Regex;
use brine_data::{Arguments, Result, Value, bail};

use super::{RegexFlags, line_ending, terminated};

#[derive(Arguments)]
pub(crate) struct Substitution {
    /// A regular expression in Python's syntax.
    pattern: String,
    /// The replacement, in which `\1` and `\g<name>` stand for groups.
    repl: Value,
    /// How many matches to replace. 0 means all.
    #[arg(default = 0)]
    count: usize,
    /// Python's flags, by name or as a number. By default `MULTILINE`.
    #[arg(default)]
    flags: RegexFlags,
    _bufsize: NoEffect,
    #[arg(default)]
    append_if_not_found: bool,
    #[arg(default)]
    prepend_if_not_found: bool,
    /// What those two add. By default `repl`.
    not_found_content: Option<String>,
}

impl Substitution {
    pub fn regex(&self) -> Result<Regex> {
        Regex::new(&self.pattern, self.flags.0)
    }

    pub fn apply(&self, text: &str, backslash_literal: bool) -> Result<String> {
        if self.append_if_not_found && self.prepend_if_not_found {
            bail!("give only one of 'append_if_not_found' and 'prepend_if_not_found'");
        }
        // Salt writes the word "None" here.
        if self.repl.is_null() {
            bail!("'repl' has no value; write '' to delete the matches");
        }
        let replacement = self.repl.to_string();
        let template = if backslash_literal { replacement.replace('\\', r"\\") } else { replacement.clone() };
        let (new, count) = self.regex()?.substitute(text, &template, self.count)?;
        let addition = self.not_found_content.as_ref().unwrap_or(&replacement);
        Ok(match count {
            0 if self.append_if_not_found && !holds_lines(text, addition) => {
                [terminated(text).as_str(), addition, line_ending(text)].concat()
            }
            0 if self.prepend_if_not_found && !holds_lines(text, addition) => {
                [addition.as_str(), line_ending(text), text].concat()
            }
            _ => new,
        })
    }
}

/// Whether `lines` occurs in `text` from the start of a line to the end of one.
pub(super) fn holds_lines(text: &str, lines: &str) -> bool {
    let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.any(|start| {
        let after = text.get(start..).and_then(|rest| rest.strip_prefix(lines));
        after.is_some_and(|after| after.is_empty() || after.starts_with('\n') || after.starts_with("\r\n"))
    })
}
