//! From Python's pattern syntax to the engine's. They look alike, but `$`, `\Z`, `\<`, `{`, and `[`, `&&` and `--`
//! inside a set all mean something else.

use super::Flags;
use crate::{Result, bail, error};

/// The engine's pattern, and the number of each named group.
pub fn translate(pattern: &str, flags: Flags) -> Result<(String, Vec<(String, usize)>)> {
    let letters = [(flags.ignore_case, "(?i)"), (flags.dot_all, "(?s)")];
    let mut translator = Translator {
        rest: pattern,
        out: letters.into_iter().filter(|(set, _)| *set).map(|(_, letter)| letter).collect(),
        mode: Mode { multiline: flags.multiline, verbose: flags.verbose, ascii: false },
        outer_modes: Vec::new(),
        groups: 0,
        names: Vec::new(),
    };
    while let Some(next) = translator.next() {
        translator.element(next)?;
    }
    if !translator.outer_modes.is_empty() {
        bail!("a '(' is never closed");
    }
    Ok((translator.out, translator.names))
}

/// The flags that are applied here rather than by the engine.
#[derive(Clone, Copy)]
struct Mode {
    multiline: bool,
    verbose: bool,
    ascii: bool,
}

enum Member {
    Character(char),
    Class(String),
}

struct Translator<'p> {
    rest: &'p str,
    out: String,
    mode: Mode,
    outer_modes: Vec<Mode>,
    groups: usize,
    names: Vec<(String, usize)>,
}

impl<'p> Translator<'p> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'p str> {
        let (taken, rest) = self.rest.split_once(end).ok_or_else(|| error!("a '{end}' is missing"))?;
        self.rest = rest;
        Ok(taken)
    }

    fn element(&mut self, next: char) -> Result<()> {
        match next {
            '\\' => self.escape()?,
            '[' => self.set()?,
            '(' => self.group()?,
            ')' => {
                self.mode = self.outer_modes.pop().ok_or_else(|| error!("a ')' closes nothing"))?;
                self.out.push(')');
            }
            '{' => self.brace(),
            '^' => self.out.push_str(if self.mode.multiline { "(?m:^)" } else { "\\A" }),
            '$' => self.out.push_str(if self.mode.multiline { "(?m:$)" } else { "(?=\\n?\\z)" }),
            '#' if self.mode.verbose => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
            _ if self.mode.verbose && next.is_ascii_whitespace() => {}
            '.' | '*' | '+' | '?' | '|' => self.out.push(next),
            _ => self.literal(next),
        }
        Ok(())
    }

    fn literal(&mut self, character: char) {
        if character.is_alphanumeric() {
            self.out.push(character);
        } else {
            self.out.push_str(&format!("\\x{{{:x}}}", character as u32));
        }
    }

    /// A brace that does not start a count stands for itself.
    fn brace(&mut self) {
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let Some((count, rest)) = self.rest.split_once('}') else { return self.literal('{') };
        match count.split_once(',') {
            Some((least, most)) if is_digits(least) && is_digits(most) => {
                self.out += &format!("{{{least:0>1},{most}}}")
            }
            None if !count.is_empty() && is_digits(count) => self.out += &format!("{{{count}}}"),
            _ => return self.literal('{'),
        }
        self.rest = rest;
    }

    fn escape(&mut self) -> Result<()> {
        let anchors = [("A", "\\A"), ("Z", "\\z"), ("z", "\\z"), ("b", "\\b"), ("B", "\\B")];
        if let Some((_, anchor)) = anchors.into_iter().find(|(letter, _)| self.take(letter)) {
            self.out.push_str(anchor);
        } else if let Some(character) = octal_escape(&mut self.rest, false) {
            self.literal(character);
        } else if let Some(number) = take_group_number(&mut self.rest) {
            self.back_reference(number)?;
        } else {
            match self.escaped_member()? {
                Member::Character(character) => self.literal(character),
                Member::Class(class) => self.out.push_str(&class),
            }
        }
        Ok(())
    }

    fn back_reference(&mut self, number: usize) -> Result<()> {
        if number > self.groups {
            bail!("there is no group {number} to refer to");
        }
        self.out += &format!("(?:\\{number})");
        Ok(())
    }

    fn escaped_member(&mut self) -> Result<Member> {
        if let Some(character) = octal_escape(&mut self.rest, true) {
            return Ok(Member::Character(character));
        }
        let letter = self.next().ok_or_else(|| error!("it ends in a lone backslash"))?;
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        Ok(match letter {
            'd' | 'D' if self.mode.ascii => Member::Class(format!("[{negation}0-9]")),
            's' | 'S' if self.mode.ascii => Member::Class(format!("[{negation} \\t-\\r]")),
            'w' | 'W' if self.mode.ascii => Member::Class(format!("[{negation}0-9A-Za-z_]")),
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => Member::Class(format!("\\{letter}")),
            'x' => Member::Character(self.code_point(2)?),
            'u' => Member::Character(self.code_point(4)?),
            'U' => Member::Character(self.code_point(8)?),
            _ if !letter.is_ascii_alphanumeric() => Member::Character(letter),
            _ => Member::Character(control_character(letter).ok_or_else(|| error!("unknown escape \\{letter}"))?),
        })
    }

    fn code_point(&mut self, length: usize) -> Result<char> {
        let parsed = self.rest.split_at_checked(length).and_then(|(digits, rest)| {
            self.rest = rest;
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)
        });
        parsed.ok_or_else(|| error!("an escape needs {length} hexadecimal digits"))
    }

    fn set(&mut self) -> Result<()> {
        let opening = if self.take("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            let member = self.member()?;
            let is_range = !self.rest.starts_with("-]") && self.take("-");
            match (member, is_range.then(|| self.member()).transpose()?) {
                (Member::Class(class), None) => self.out.push_str(&class),
                (Member::Character(character), None) => self.literal(character),
                (Member::Character(low), Some(Member::Character(high))) if low <= high => {
                    self.literal(low);
                    self.out.push('-');
                    self.literal(high);
                }
                _ => bail!("a range in a set must go from one character to a later one"),
            }
            if self.take("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn member(&mut self) -> Result<Member> {
        match self.next() {
            Some('\\') => self.escaped_member(),
            Some(character) => Ok(Member::Character(character)),
            None => bail!("a '[' is never closed"),
        }
    }

    fn group(&mut self) -> Result<()> {
        if self.take("?#") {
            return self.until(')').map(drop);
        }
        if self.take("?P=") {
            let number = self.group_reference()?;
            return self.back_reference(number);
        }
        self.outer_modes.push(self.mode);
        if self.take("?P<") {
            let name = self.until('>')?;
            self.groups += 1;
            self.names.push((name.into(), self.groups));
            self.out.push('(');
        } else if self.take("?(") {
            let number = self.group_reference()?;
            self.out += &format!("(?({number})");
        } else if let Some(kind) = ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.take(kind)) {
            self.out += &format!("({kind}");
        } else if self.take("?") {
            self.inline_flags()?;
        } else {
            self.groups += 1;
            self.out.push('(');
        }
        Ok(())
    }

    fn group_reference(&mut self) -> Result<usize> {
        let name = self.until(')')?;
        let named = self.names.iter().find(|(known, _)| known == name).map(|(_, number)| *number);
        named.or_else(|| name.parse().ok()).ok_or_else(|| error!("there is no group '{name}' to refer to"))
    }

    /// `(?im)` or `(?i-s:`
    fn inline_flags(&mut self) -> Result<()> {
        let (mut enable, mut engine_flags) = (true, String::new());
        loop {
            match self.next() {
                Some('-') => enable = false,
                Some('m') => self.mode.multiline = enable,
                Some('x') => self.mode.verbose = enable,
                Some(letter @ ('a' | 'u' | 'L')) => self.mode.ascii = letter != 'u',
                Some(letter @ ('i' | 's')) => engine_flags += &format!("(?{}{letter})", if enable { "" } else { "-" }),
                Some(':') => break self.out.push_str("(?:"),
                Some(')') => {
                    self.outer_modes.pop();
                    break;
                }
                _ => bail!("unknown kind of group after '(?'"),
            }
        }
        self.out.push_str(&engine_flags);
        Ok(())
    }
}

pub fn control_character(letter: char) -> Option<char> {
    let escapes = [('a', '\x07'), ('b', '\x08'), ('f', '\x0c'), ('n', '\n'), ('r', '\r'), ('t', '\t'), ('v', '\x0b')];
    escapes.into_iter().find(|(known, _)| *known == letter).map(|(_, character)| character)
}

/// Outside a set, digits are octal only if they start with 0 or there are three: `\1` is a group.
pub fn octal_escape(rest: &mut &str, in_set: bool) -> Option<char> {
    let length = rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    if !(in_set || length == 3 || rest.starts_with('0')) {
        return None;
    }
    let code = u8::from_str_radix(&rest[..length], 8).ok()?;
    *rest = &rest[length..];
    Some(char::from(code))
}

pub fn take_group_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.bytes().take(2).take_while(u8::is_ascii_digit).count());
    *rest = after;
    digits.parse().ok()
}
