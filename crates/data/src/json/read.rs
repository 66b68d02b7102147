//! Reading JSON. Unlike `serde_json`, this takes Python's `NaN` and `Infinity` and keeps integers past 64 bits.

use crate::{Error, Location, MAX_DEPTH, Map, Result, Value, error};

pub fn parse(file: &str, text: &str) -> Result<Value> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader { rest: text };
    reader.document().map_err(|error| {
        let line = text[..text.len() - reader.rest.len()].matches('\n').count() + 1;
        error.within("invalid JSON").at(Location::quoting(file, line, text))
    })
}

struct Reader<'t> {
    rest: &'t str,
}

impl Reader<'_> {
    fn document(&mut self) -> Result<Value> {
        let value = self.value(0)?;
        self.skip_blanks();
        if self.rest.is_empty() { Ok(value) } else { Err(self.expected("the end of the document")) }
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        const WORDS: [(&str, Value); 6] = [
            ("null", Value::Null),
            ("true", Value::Bool(true)),
            ("false", Value::Bool(false)),
            ("NaN", Value::Float(f64::NAN)),
            ("Infinity", Value::Float(f64::INFINITY)),
            ("-Infinity", Value::Float(f64::NEG_INFINITY)),
        ];
        if depth > MAX_DEPTH {
            Err(error!("nested more than {MAX_DEPTH} levels deep"))
        } else if self.token("\"") {
            self.string().map(Value::Str)
        } else if self.token("{") {
            let mut map = Map::new();
            self.items("}", |reader| reader.entry(depth).map(|(key, value)| drop(map.insert(key, value))))?;
            Ok(Value::Map(map))
        } else if self.token("[") {
            let mut items = Vec::new();
            self.items("]", |reader| reader.value(depth + 1).map(|item| items.push(item)))?;
            Ok(Value::List(items))
        } else if let Some((_, value)) = WORDS.into_iter().find(|(word, _)| self.take(word)) {
            Ok(value)
        } else {
            self.number()
        }
    }

    fn items(&mut self, closer: &str, mut read_item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.token(closer) {
            return Ok(());
        }
        loop {
            read_item(self)?;
            if self.token(closer) {
                return Ok(());
            }
            if !self.token(",") {
                return Err(self.expected(&format!("',' or '{closer}'")));
            }
        }
    }

    fn entry(&mut self, depth: usize) -> Result<(String, Value)> {
        if !self.token("\"") {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string()?;
        if !self.token(":") {
            return Err(self.expected("':'"));
        }
        Ok((key, self.value(depth + 1)?))
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.rest;
        self.take("-");
        let mut complete = self.take("0") || self.digits();
        let whole_end = self.rest.len();
        if complete && self.take(".") {
            complete = self.digits();
        }
        if complete && (self.take("e") || self.take("E")) {
            let _signed = self.take("+") || self.take("-");
            complete = self.digits();
        }
        let literal = &start[..start.len() - self.rest.len()];
        let whole = literal.parse().ok().filter(|_| self.rest.len() == whole_end).map(Value::Int);
        let number = whole.or_else(|| literal.parse().ok().map(Value::Float));
        number.filter(|_| complete).ok_or_else(|| self.expected("a value"))
    }

    fn digits(&mut self) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_start_matches(|next: char| next.is_ascii_digit());
        self.rest.len() < before
    }

    fn string(&mut self) -> Result<String> {
        let mut text = String::new();
        loop {
            let end = self.rest.find(|next| matches!(next, '"' | '\\' | '\0'..='\x1f')).unwrap_or(self.rest.len());
            text.push_str(&self.rest[..end]);
            self.rest = &self.rest[end..];
            if self.take("\"") {
                return Ok(text);
            } else if self.rest.starts_with("\\u") {
                self.unicode_escapes(&mut text)?;
            } else if self.take("\\") {
                text.push(self.short_escape()?);
            } else {
                return Err(self.expected("a closing '\"'"));
            }
        }
    }

    fn short_escape(&mut self) -> Result<char> {
        const ESCAPES: [(&str, char); 8] = [
            ("\"", '"'),
            ("\\", '\\'),
            ("/", '/'),
            ("b", '\x08'),
            ("f", '\x0c'),
            ("n", '\n'),
            ("r", '\r'),
            ("t", '\t'),
        ];
        let found = ESCAPES.into_iter().find(|(letter, _)| self.take(letter));
        found.map(|(_, meaning)| meaning).ok_or_else(|| self.expected("an escape such as \\n or \\\\"))
    }

    /// Reads a whole run of `\uXXXX`, because two of them may make one character.
    fn unicode_escapes(&mut self, text: &mut String) -> Result<()> {
        let mut units = Vec::new();
        while self.take("\\u") {
            let digits = self.rest.get(..4).filter(|digits| !digits.starts_with('+'));
            let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
            units.push(unit.ok_or_else(|| self.expected("four hexadecimal digits"))?);
            self.rest = &self.rest[4..];
        }
        text.push_str(&String::from_utf16_lossy(&units));
        Ok(())
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    fn token(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.take(token)
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, wanted: &str) -> Error {
        let error = error!("expected {wanted}");
        match self.rest.chars().next() {
            None => error!("expected {wanted}, but the text ends"),
            Some('\'') => error.with_hint("JSON quotes text with \", not with '"),
            Some('}' | ']') => error.with_hint("JSON allows no comma after the last item"),
            Some(_) => error,
        }
    }
}
