//! Regular expressions in Python's syntax.

use crate::Result;

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
    pub verbose: bool,
}

#[derive(Clone, Debug)]
pub struct Regex;

/// The whole match, then each group.
pub type Groups<'t> = Vec<Option<&'t str>>;

impl Regex {
    pub fn new(_pattern: &str, _flags: Flags) -> Result<Regex> {
        todo!()
    }

    /// `re.search`
    pub fn search<'t>(&self, _text: &'t str) -> Result<Option<Groups<'t>>> {
        todo!()
    }

    /// `re.match`
    pub fn match_start<'t>(&self, _text: &'t str) -> Result<Option<Groups<'t>>> {
        todo!()
    }

    /// `re.subn`: the new text and the number of replacements. A `limit` of 0 means all.
    pub fn substitute(&self, _text: &str, _template: &str, _limit: usize) -> Result<(String, usize)> {
        todo!()
    }
}

/// `re.escape`
pub fn escape(_text: &str) -> String {
    todo!()
}
