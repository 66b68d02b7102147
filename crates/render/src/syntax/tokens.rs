//! Tokens, and the parser's place among them.

use std::collections::VecDeque;
use std::fmt;

use brine_data::{Error, Result, error};

use super::{Literal, Source};
use crate::limits::MAX_NESTING;

pub struct Token<'s> {
    pub line: usize,
    pub kind: Kind<'s>,
}

#[derive(Debug, PartialEq)]
pub enum Kind<'s> {
    Text(&'s str),
    BlockStart,
    BlockEnd,
    PrintStart,
    PrintEnd,
    Name(&'s str),
    Literal(Literal),
    Operator(&'static str),
    End,
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kind::Text(_) => f.write_str("text"),
            Kind::BlockStart | Kind::PrintStart => f.write_str("the start of a tag"),
            Kind::BlockEnd | Kind::PrintEnd => f.write_str("the end of the tag"),
            Kind::Name(word) => write!(f, "'{word}'"),
            Kind::Operator(symbol) => write!(f, "'{symbol}'"),
            Kind::Literal(Literal::Str(_)) => f.write_str("a string"),
            Kind::Literal(_) => f.write_str("a number"),
            Kind::End => f.write_str("the end of the file"),
        }
    }
}

pub struct Parser<'s> {
    source: Source<'s>,
    tokens: VecDeque<Token<'s>>,
    /// Of the token taken last.
    last_line: usize,
    nesting: usize,
    /// Whether `break` and `continue` have a loop to act on.
    pub in_loop: bool,
    pub block_names: Vec<&'s str>,
}

impl<'s> Parser<'s> {
    pub fn new(source: Source<'s>, tokens: Vec<Token<'s>>) -> Parser<'s> {
        Parser { source, tokens: tokens.into(), last_line: 1, nesting: 0, in_loop: false, block_names: Vec::new() }
    }

    pub fn line(&self) -> usize {
        self.tokens.front().map_or(self.last_line, |token| token.line)
    }

    pub fn peek(&self) -> &Kind<'s> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, distance: usize) -> &Kind<'s> {
        self.tokens.get(distance).map_or(&Kind::End, |token| &token.kind)
    }

    pub fn take(&mut self) -> Kind<'s> {
        self.last_line = self.line();
        self.tokens.pop_front().map_or(Kind::End, |token| token.kind)
    }

    /// Whether the next token is this word or operator.
    pub fn at(&self, spelling: &str) -> bool {
        self.ahead(0, spelling)
    }

    pub fn ahead(&self, distance: usize, spelling: &str) -> bool {
        match self.peek_at(distance) {
            Kind::Name(word) => *word == spelling,
            Kind::Operator(symbol) => *symbol == spelling,
            _ => false,
        }
    }

    pub fn skip(&mut self, spelling: &str) -> bool {
        let found = self.at(spelling);
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, spelling: &str) -> Result<()> {
        if self.skip(spelling) { Ok(()) } else { Err(self.expected(&format!("'{spelling}'"))) }
    }

    pub fn name(&mut self) -> Result<&'s str> {
        let Kind::Name(name) = *self.peek() else { return Err(self.expected("a name")) };
        self.take();
        Ok(name)
    }

    pub fn at_tag_end(&self) -> bool {
        matches!(self.peek(), Kind::BlockEnd | Kind::PrintEnd)
    }

    pub fn end_tag(&mut self) -> Result<()> {
        if !self.at_tag_end() {
            return Err(self.expected("the end of the tag"));
        }
        self.take();
        Ok(())
    }

    /// Runs `parse` one level further in.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= MAX_NESTING {
            return Err(self.fault(error!("tags and brackets are nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    pub fn expected(&self, what: &str) -> Error {
        let error = error!("expected {what}, found {}", self.peek());
        self.fault(match self.peek() {
            Kind::Operator("=") => {
                error.with_hint("compare with '=='; change a mapping with {% do mapping.update(..) %}")
            }
            Kind::Operator("{" | "}") => {
                error.with_hint("inside a tag, write a variable without '{{ }}' and join text with '~'")
            }
            Kind::Name("for") => {
                error.with_hint("Jinja has no comprehensions: use a loop, or the filters 'map' and 'select'")
            }
            _ => error,
        })
    }

    pub fn fault(&self, error: Error) -> Error {
        self.fault_on(self.line(), error)
    }

    pub fn fault_on(&self, line: usize, error: Error) -> Error {
        self.source.fault(line, error)
    }
}
