//! From source text to tokens, with whitespace control already applied.

use std::ops::Range;

use brine_data::{Error, Result, error};

use super::tokens::{Kind, Token};
use super::{Options, Source, literals};
use crate::value::is_space;

/// The longer of two that start alike comes first.
const OPERATORS: [&str; 26] = [
    "//", "**", "==", "!=", ">=", "<=", "+", "-", "/", "*", "%", "~", "[", "]", "(", ")", "{", "}", ">", "<", "=", ".",
    ":", "|", ",", ";",
];

/// Keeps the tree of a file, which is many times its size, in bounded memory.
const MOST_TOKENS: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Block,
    Print,
    Comment,
    LineStatement,
    LineComment,
}

/// The tokens, and where the text of each comment is.
pub fn tokenize<'s>(source: Source<'s>, options: &Options) -> Result<(Vec<Token<'s>>, Vec<Range<usize>>)> {
    let text = match source.text.strip_suffix('\n') {
        Some(text) if !options.keep_trailing_newline => text,
        _ => source.text,
    };
    let mut markers = vec![
        (&*options.block.start, Opening::Block),
        (&*options.print.start, Opening::Print),
        (&*options.comment.start, Opening::Comment),
    ];
    markers.extend(options.line_statement.as_deref().map(|prefix| (prefix, Opening::LineStatement)));
    markers.extend(options.line_comment.as_deref().map(|prefix| (prefix, Opening::LineComment)));
    markers.sort_by_key(|(marker, _)| std::cmp::Reverse(marker.len()));

    let mut lexer =
        Lexer { source, options, markers, text, position: 0, line: 1, tokens: Vec::new(), comments: Vec::new() };
    if let Some(header) = source.header {
        lexer.emit_text(header, header);
        lexer.advance(lexer.rest().find('\n').map_or(lexer.rest().len(), |end| end + 1));
    }
    lexer.run()?;
    Ok((lexer.tokens, lexer.comments))
}

struct Lexer<'s, 'o> {
    source: Source<'s>,
    options: &'o Options,
    markers: Vec<(&'o str, Opening)>,
    text: &'s str,
    position: usize,
    line: usize,
    tokens: Vec<Token<'s>>,
    comments: Vec<Range<usize>>,
}

impl<'s> Lexer<'s, '_> {
    fn run(&mut self) -> Result<()> {
        while let Some((offset, length, opening)) = self.next_opening() {
            let sign = sign(&self.rest()[offset + length..]);
            self.emit_text(self.kept_before(offset, sign, opening), offset);
            let line = self.line;
            self.advance(length + sign.len());
            match opening {
                Opening::Comment => self.comment(line)?,
                Opening::LineComment => self.advance(self.rest().find('\n').unwrap_or(self.rest().len())),
                Opening::Block if self.enter_raw() => self.raw(line)?,
                _ => self.tag(opening, line)?,
            }
        }
        self.emit_text(self.rest().len(), self.rest().len());
        Ok(())
    }

    /// How far off the next marker is, and its length.
    fn next_opening(&self) -> Option<(usize, usize, Opening)> {
        let rest = self.rest().as_bytes();
        rest.iter().enumerate().find_map(|(offset, byte)| {
            let (marker, opening) = self.markers.iter().find(|(marker, opening)| {
                marker.as_bytes().first() == Some(byte)
                    && rest[offset..].starts_with(marker.as_bytes())
                    && (*opening != Opening::LineStatement || self.indentation_before(offset).is_some())
            })?;
            Some((offset, marker.len(), *opening))
        })
    }

    /// Where the line starts, if there is only blank space from there to `offset`.
    fn indentation_before(&self, offset: usize) -> Option<usize> {
        let start = self.rest()[..offset].trim_end_matches(is_blank).len();
        let before = &self.text[..self.position + start];
        (before.is_empty() || before.ends_with('\n')).then_some(start)
    }

    /// How much of the text before a marker at `offset` survives whitespace control.
    fn kept_before(&self, offset: usize, sign: &str, opening: Opening) -> usize {
        let text = &self.rest()[..offset];
        match (sign, opening) {
            ("-", _) => text.trim_end_matches(is_space).len(),
            (_, Opening::LineStatement | Opening::LineComment) => text.trim_end_matches(is_blank).len(),
            ("", Opening::Block | Opening::Comment) if self.options.lstrip_blocks => {
                self.indentation_before(offset).unwrap_or(offset)
            }
            _ => offset,
        }
    }

    fn comment(&mut self, line: usize) -> Result<()> {
        let end = &*self.options.comment.end;
        let Some(offset) = self.rest().find(end) else {
            return Err(self.unclosed(line, "comment", end));
        };
        let has_sign = self.rest()[..offset].ends_with(['-', '+']);
        let length = offset - usize::from(has_sign);
        self.comments.push(self.position..self.position + length);
        self.advance(length);
        if !self.close(Opening::Comment) {
            self.advance(usize::from(has_sign) + end.len());
        }
        Ok(())
    }

    fn enter_raw(&mut self) -> bool {
        let Some(after) = keyword(self.rest(), "raw") else { return false };
        let end = &*self.options.block.end;
        let stripped = after.strip_prefix('-').and_then(|after| after.strip_prefix(end));
        let Some(body) = stripped.map(|body| body.trim_start_matches(is_space)).or(after.strip_prefix(end)) else {
            return false;
        };
        self.advance(self.rest().len() - body.len());
        true
    }

    fn raw(&mut self, line: usize) -> Result<()> {
        let (start, end) = (&*self.options.block.start, &*self.options.block.end);
        let rest = self.rest();
        for (offset, _) in rest.match_indices(start) {
            let inside = &rest[offset + start.len()..];
            let opening_sign = sign(inside);
            if let Some(after) = keyword(&inside[opening_sign.len()..], "endraw")
                && after[sign(after).len()..].starts_with(end)
            {
                self.emit_text(self.kept_before(offset, opening_sign, Opening::Block), rest.len() - after.len());
                self.close(Opening::Block);
                return Ok(());
            }
        }
        Err(self.unclosed(line, "raw block", &format!("{start} endraw {end}")))
    }

    fn tag(&mut self, opening: Opening, line: usize) -> Result<()> {
        let is_print = opening == Opening::Print;
        self.tokens.push(Token { line, kind: if is_print { Kind::PrintStart } else { Kind::BlockStart } });
        let mut brackets = Vec::new();
        loop {
            let here = self.line;
            if brackets.is_empty() && self.close(opening) {
                self.tokens.push(Token { line: here, kind: if is_print { Kind::PrintEnd } else { Kind::BlockEnd } });
                return Ok(());
            }
            match self.rest().chars().next() {
                None if is_print => return Err(self.unclosed(line, "expression", &self.options.print.end)),
                None => return Err(self.unclosed(line, "tag", &self.options.block.end)),
                Some(next) if is_space(next) => self.advance(self.rest().len() - skip_space(self.rest()).len()),
                Some(next) => {
                    let found = self.token(next, &mut brackets);
                    let (kind, length) = found.map_err(|error| self.source.fault(here, self.blame(error, line)))?;
                    self.tokens.push(Token { line: here, kind });
                    self.advance(length);
                }
            }
        }
    }

    /// A fault far into a tag usually means that the tag was meant to end sooner.
    fn blame(&self, error: Error, opened: usize) -> Error {
        if opened == self.line {
            return error;
        }
        error.with_hint(format!("is a quote, a bracket or the tag that starts on line {opened} left open?"))
    }

    fn token(&self, first: char, brackets: &mut Vec<&'static str>) -> Result<(Kind<'s>, usize)> {
        let rest = self.rest();
        if self.tokens.len() >= MOST_TOKENS {
            return Err(error!("the template has more than {MOST_TOKENS} tokens"));
        }
        let (literal, length) = match first {
            '0'..='9' => literals::number(rest, self.text[..self.position].ends_with('.'))?,
            '\'' | '"' => literals::string(rest, first, &self.options.newline)?,
            _ if first == '_' || first.is_alphabetic() => {
                let length = rest.find(|next: char| next != '_' && !next.is_alphanumeric()).unwrap_or(rest.len());
                return Ok((Kind::Name(&rest[..length]), length));
            }
            _ => {
                let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator));
                let operator = operator.ok_or_else(|| unexpected_character(first))?;
                balance(operator, brackets)?;
                return Ok((Kind::Operator(operator), operator.len()));
            }
        };
        Ok((Kind::Literal(literal), length))
    }

    /// Takes the end of a tag, if it comes next, with the whitespace that it strips.
    fn close(&mut self, opening: Opening) -> bool {
        let rest = self.rest();
        let end = match opening {
            Opening::Print => &*self.options.print.end,
            Opening::Block => &*self.options.block.end,
            Opening::Comment => &*self.options.comment.end,
            Opening::LineStatement | Opening::LineComment => {
                let space = rest.len() - skip_space(rest).len();
                let length = if space == rest.len() { Some(space) } else { rest[..space].rfind('\n').map(|at| at + 1) };
                return length.map(|length| self.advance(length)).is_some();
            }
        };
        let after_sign = |sign: char| rest.strip_prefix(sign)?.strip_prefix(end);
        let after = match (after_sign('-'), after_sign('+'), rest.strip_prefix(end)) {
            (Some(after), _, _) => skip_space(after),
            (_, Some(after), _) if opening != Opening::Print => after,
            (_, _, Some(after)) if opening != Opening::Print && self.options.trim_blocks => {
                after.strip_prefix('\n').unwrap_or(after)
            }
            (_, _, Some(after)) => after,
            _ => return false,
        };
        self.advance(rest.len() - after.len());
        true
    }

    fn unclosed(&self, line: usize, what: &str, end: &str) -> Error {
        let hint = format!("close it with '{end}', or put text that only looks like Jinja in a raw block");
        self.source.fault(line, error!("this {what} is never closed").with_hint(hint))
    }

    fn rest(&self) -> &'s str {
        &self.text[self.position..]
    }

    /// Emits the next `kept` bytes, and moves on by `length`.
    fn emit_text(&mut self, kept: usize, length: usize) {
        if kept > 0 {
            self.tokens.push(Token { line: self.line, kind: Kind::Text(&self.rest()[..kept]) });
        }
        self.advance(length);
    }

    fn advance(&mut self, length: usize) {
        self.line += self.rest().bytes().take(length).filter(|byte| *byte == b'\n').count();
        self.position += length;
    }
}

fn balance(operator: &str, brackets: &mut Vec<&'static str>) -> Result<()> {
    match operator {
        "(" => brackets.push(")"),
        "[" => brackets.push("]"),
        "{" => brackets.push("}"),
        ")" | "]" | "}" => match brackets.pop() {
            Some(expected) if expected == operator => {}
            Some(expected) => {
                return Err(
                    error!("found '{operator}' while a bracket is open").with_hint(format!("add a '{expected}'"))
                );
            }
            None => {
                return Err(
                    error!("this '{operator}' closes nothing").with_hint("check the brackets and the tag's end")
                );
            }
        },
        _ => {}
    }
    Ok(())
}

fn unexpected_character(character: char) -> Error {
    let error = error!("the character '{character}' has no meaning inside a tag");
    match character {
        '!' | '&' => error.with_hint("Jinja spells its logic 'not', 'and' and 'or'"),
        '#' => error.with_hint("a comment cannot stand inside a tag: write {# .. #} beside it"),
        '‘' | '’' | '“' | '”' => error.with_hint("use straight quotes"),
        _ => error.with_hint("put text that only looks like Jinja between {% raw %} and {% endraw %}"),
    }
}

fn sign(text: &str) -> &str {
    if text.starts_with(['-', '+']) { &text[..1] } else { "" }
}

fn keyword<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    skip_space(text).strip_prefix(word).map(skip_space)
}

fn skip_space(text: &str) -> &str {
    text.trim_start_matches(is_space)
}

fn is_blank(character: char) -> bool {
    character != '\n' && is_space(character)
}
