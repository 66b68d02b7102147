//! Jinja2's grammar with Salt's tags: from source text to a tree.

mod expressions;
mod lexer;
mod literals;
mod options;
mod statements;
mod tokens;
mod tree;
pub mod walk;

use std::ops::Range;

use brine_data::{Error, Location, Result};

pub use options::Options;
pub use tree::*;

/// The text of one file, with its name for messages.
#[derive(Clone, Copy)]
pub struct Source<'s> {
    pub path: &'s str,
    pub text: &'s str,
    /// Whether a `#jinja2:` line is to be left out, and at which byte it starts.
    pub header: Option<usize>,
}

impl Source<'_> {
    pub fn locate(&self, line: usize) -> Location {
        Location::quoting(self.path, line, self.text)
    }

    fn fault(&self, line: usize, error: Error) -> Error {
        error.within("Jinja syntax error").at(self.locate(line))
    }
}

pub fn parse<'s>(source: Source<'s>, options: &Options) -> Result<Body<'s>> {
    parse_with_comments(source, options).map(|(body, _)| body)
}

/// Also says where in the source the text of each comment is.
pub fn parse_with_comments<'s>(source: Source<'s>, options: &Options) -> Result<(Body<'s>, Vec<Range<usize>>)> {
    let (tokens, comments) = lexer::tokenize(source, options)?;
    Ok((tokens::Parser::new(source, tokens).template()?, comments))
}
