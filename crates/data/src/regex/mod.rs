//! Regular expressions in Python's syntax.

mod template;
mod translate;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use fancy_regex::{RegexBuilder, RegexInput};

pub use template::Template;

use crate::{Context, Result};

/// Ends a runaway match within seconds, yet lets a pattern with look-around search a file of many megabytes.
const BACKTRACK_LIMIT: usize = 50_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
    pub verbose: bool,
}

#[derive(Clone, Debug)]
pub struct Regex {
    compiled: Arc<fancy_regex::Regex>,
    /// The same pattern, refusing empty matches. `None` if it has no others.
    not_empty: OnceLock<Option<Arc<fancy_regex::Regex>>>,
    names: Vec<(String, usize)>,
}

/// The whole match, then each group.
pub type Groups<'t> = Vec<Option<&'t str>>;

#[derive(Clone, Debug)]
pub struct Match<'t> {
    /// In bytes.
    pub span: Range<usize>,
    pub groups: Groups<'t>,
}

impl Regex {
    pub fn new(pattern: &str, flags: Flags) -> Result<Regex> {
        let invalid = || format!("invalid regular expression '{pattern}'");
        let (translated, names) = translate::translate(pattern, flags).map_err(|error| error.within(invalid()))?;
        let compiled = RegexBuilder::new(&translated).backtrack_limit(BACKTRACK_LIMIT).build().context(invalid)?;
        Ok(Regex { compiled: Arc::new(compiled), not_empty: OnceLock::new(), names })
    }

    /// How many groups the pattern has, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.compiled.captures_len() - 1
    }

    /// Each `(?P<name>...)` with its place in [`Groups`].
    pub fn group_names(&self) -> &[(String, usize)] {
        &self.names
    }

    /// Whether the pattern occurs anywhere in `text`.
    pub fn is_found(&self, text: &str) -> Result<bool> {
        self.compiled.is_match(text).context(gave_up)
    }

    /// `re.search`
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Groups<'t>>> {
        Ok(self.find(text)?.map(|found| found.groups))
    }

    /// `re.match`
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Groups<'t>>> {
        Ok(run(&self.compiled, RegexInput::new(text).anchored(true))?.map(|found| found.groups))
    }

    /// `re.search`, with the position.
    pub fn find<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        run(&self.compiled, RegexInput::new(text))
    }

    /// `re.finditer`
    pub fn find_all<'t>(&self, text: &'t str) -> Result<Vec<Match<'t>>> {
        self.matches(text, 0).collect()
    }

    /// `re.split`: the pieces, with the groups of each match between them. A `limit` of 0 means all.
    pub fn split<'t>(&self, text: &'t str, limit: usize) -> Result<Groups<'t>> {
        let (mut pieces, mut position) = (Vec::new(), 0);
        for found in self.matches(text, limit) {
            let found = found?;
            pieces.push(text.get(position..found.span.start));
            pieces.extend(found.groups.into_iter().skip(1));
            position = found.span.end;
        }
        pieces.push(text.get(position..));
        Ok(pieces)
    }

    /// `re.subn`: the new text and the number of replacements. A `limit` of 0 means all.
    pub fn substitute(&self, text: &str, template: &str, limit: usize) -> Result<(String, usize)> {
        let template = Template::parse(template, self)?;
        self.substitute_with(text, limit, |found| template.expand(&found.groups))
    }

    /// `re.subn` with a function.
    pub fn substitute_with(
        &self,
        text: &str,
        limit: usize,
        mut replacement: impl FnMut(&Match<'_>) -> String,
    ) -> Result<(String, usize)> {
        let (mut out, mut position, mut count) = (String::with_capacity(text.len()), 0, 0);
        for found in self.matches(text, limit) {
            let found = found?;
            out.push_str(text.get(position..found.span.start).unwrap_or_default());
            out.push_str(&replacement(&found));
            (position, count) = (found.span.end, count + 1);
            if out.len() > text.len() + crate::text::MAX_SIZE {
                crate::bail!("the replacements add more than {} MiB", crate::text::MAX_SIZE >> 20);
            }
        }
        out.push_str(text.get(position..).unwrap_or_default());
        Ok((out, count))
    }

    /// Unlike Rust's own iterators, and like Python's, this finds an empty match right after another match, and
    /// another match right where an empty one was.
    fn matches<'t>(&self, text: &'t str, limit: usize) -> impl Iterator<Item = Result<Match<'t>>> {
        let next = move |previous: &Result<Match<'t>>| self.after(text, &previous.as_ref().ok()?.span).transpose();
        let all = std::iter::successors(self.find(text).transpose(), next);
        all.take(if limit == 0 { usize::MAX } else { limit })
    }

    fn after<'t>(&self, text: &'t str, previous: &Range<usize>) -> Result<Option<Match<'t>>> {
        let from = |position| RegexInput::new(text).from_pos(position);
        if !previous.is_empty() {
            return run(&self.compiled, from(previous.end));
        }
        let Some(next) = text[previous.end..].chars().next() else { return Ok(None) };
        let not_empty = self.not_empty.get_or_init(|| {
            let mut builder = RegexBuilder::new(self.compiled.as_str());
            builder.backtrack_limit(BACKTRACK_LIMIT).find_not_empty(true).build().ok().map(Arc::new)
        });
        if let Some(regex) = not_empty
            && let Some(longer) = run(regex, from(previous.end).anchored(true))?.filter(|found| !found.span.is_empty())
        {
            return Ok(Some(longer));
        }
        run(&self.compiled, from(previous.end + next.len_utf8()))
    }
}

fn run<'t>(regex: &fancy_regex::Regex, input: RegexInput<'t, str>) -> Result<Option<Match<'t>>> {
    let captures = regex.captures_input(input).context(gave_up)?;
    Ok(captures.and_then(|captures| {
        let groups = captures.iter().map(|group| group.map(|group| group.as_str())).collect();
        Some(Match { span: captures.get(0)?.range(), groups })
    }))
}

fn gave_up() -> &'static str {
    "the regular expression is too costly to match"
}

/// `re.escape`
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for next in text.chars() {
        if "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(next) {
            out.push('\\');
        }
        out.push(next);
    }
    out
}
