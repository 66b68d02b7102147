//! The lines of an `authorized_keys` file.

use std::fmt;

use brine_data::{Result, bail};

use super::key::{full_type, is_body, is_type};
use super::key_file::KeyFile;
use crate::Reader;
use crate::sources::{Fetching, Source};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Authorized {
    /// With commas between them.
    pub options: String,
    pub kind: String,
    pub body: String,
    pub comment: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Current,
    Missing,
    Outdated,
}

impl Authorized {
    pub fn parse(line: &str) -> Option<Authorized> {
        let line = line.trim();
        let (first, after) = split_unquoted(line, &[' ', '\t']);
        let (options, rest) = if is_type(first) { ("", line) } else { (first, after) };
        let (kind, rest) = first_word(rest);
        let (body, comment) = first_word(rest);
        let is_key = !line.starts_with('#') && is_type(kind) && is_body(body);
        is_key.then(|| Authorized {
            options: options.into(),
            kind: kind.into(),
            body: body.into(),
            comment: comment.into(),
        })
    }

    /// `text` is a whole line, or a body and perhaps a comment. What it lacks comes from the other arguments.
    pub fn given(text: &str, kind: &str, comment: &str, options: &[String]) -> Result<Authorized> {
        let mut key = match Authorized::parse(text) {
            Some(key) => key,
            None => {
                let (body, comment) = first_word(text);
                Authorized {
                    kind: full_type(kind)?,
                    body: body.into(),
                    comment: comment.into(),
                    options: String::new(),
                }
            }
        };
        if key.comment.is_empty() {
            key.comment = comment.trim().to_owned();
        }
        if key.options.is_empty() {
            key.options = options.join(",");
        }
        key.checked()
    }

    /// All keys of a source. `options`, if there are any, replace their own.
    pub fn from_source(
        job: &Reader,
        source: &str,
        saltenv: Option<String>,
        options: &[String],
    ) -> Result<Vec<Authorized>> {
        let contents = Source::parse(job, source, saltenv)?.read(job, &Fetching::default())?;
        let mut keys: Vec<Authorized> = Vec::new();
        for mut key in String::from_utf8_lossy(&contents).lines().filter_map(Authorized::parse) {
            if !options.is_empty() {
                key.options = options.join(",");
            }
            keys.retain(|earlier| earlier.body != key.body);
            keys.push(key.checked()?);
        }
        if keys.is_empty() {
            bail!("{source} holds no public key");
        }
        Ok(keys)
    }

    /// A line that read back as anything else could lock the user out, or let another key in.
    fn checked(self) -> Result<Authorized> {
        if !is_body(&self.body) {
            bail!("this is not an SSH public key: expected base64 text, alone or in a line of authorized_keys");
        }
        let line = self.to_string();
        if line.contains(['\n', '\r']) || Authorized::parse(&line).as_ref() != Some(&self) {
            bail!("a key must fit on one line, and its options may hold spaces only between double quotes");
        }
        Ok(self)
    }

    pub fn option_list(&self) -> Vec<&str> {
        let (mut options, mut rest) = (Vec::new(), self.options.as_str());
        while !rest.is_empty() {
            let (option, after) = split_unquoted(rest, &[',']);
            options.push(option);
            rest = after;
        }
        options
    }
}

impl fmt::Display for Authorized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.options.is_empty() { "" } else { " " };
        write!(f, "{}{gap}{} {} {}", self.options, self.kind, self.body, self.comment)
    }
}

impl KeyFile {
    pub fn authorized(&self) -> impl Iterator<Item = Authorized> {
        self.lines().filter_map(|line| Authorized::parse(&line))
    }

    pub fn standing(&self, key: &Authorized) -> Standing {
        let copies = self.authorized().filter(|found| found.body == key.body);
        let standings = copies.map(|found| if found == *key { Standing::Current } else { Standing::Outdated });
        standings.max().unwrap_or(Standing::Missing)
    }

    /// Returns how the key stood before.
    pub fn authorize(&mut self, key: &Authorized) -> Standing {
        let standing = self.standing(key);
        match standing {
            Standing::Current => {}
            Standing::Missing => self.push(key.to_string()),
            Standing::Outdated => self.replace(|line| has_body(line, &key.body), &key.to_string()),
        }
        standing
    }

    /// Returns the worst standing of any of them.
    pub fn authorize_all(&mut self, keys: &[Authorized]) -> Standing {
        keys.iter().map(|key| self.authorize(key)).max().unwrap_or(Standing::Current)
    }

    /// Whether any of them was there.
    pub fn revoke(&mut self, bodies: &[String]) -> bool {
        self.remove(|line| bodies.iter().any(|body| has_body(line, body)))
    }
}

/// The body of a key that is given as in [`Authorized::given`].
pub(super) fn body_of(text: &str) -> String {
    Authorized::parse(text).map_or_else(|| first_word(text).0.to_owned(), |key| key.body)
}

fn has_body(line: &str, body: &str) -> bool {
    Authorized::parse(line).is_some_and(|key| key.body == body)
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// Splits at the first of `marks` outside double quotes.
fn split_unquoted<'a>(text: &'a str, marks: &[char]) -> (&'a str, &'a str) {
    let (mut is_quoted, mut previous) = (false, ' ');
    for (place, letter) in text.char_indices() {
        if letter == '"' && previous != '\\' {
            is_quoted = !is_quoted;
        } else if !is_quoted && marks.contains(&letter) {
            return (&text[..place], &text[place + letter.len_utf8()..]);
        }
        previous = letter;
    }
    (text, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_is_accepted_stays_one_key() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["a", " ", "\"", "\\", ",", "\n", "#", "é", "ssh-rsa BBBB "];
        let mut accepted = 0;
        for _ in 0..2000 {
            let mut text = || -> String { (0..random.usize(..5)).filter_map(|_| random.choice(pieces)).collect() };
            let Ok(key) = Authorized::given("AAAA", "ed25519", &text(), &[text()]) else { continue };
            let mut file = KeyFile::default();
            assert_eq!(file.authorize(&key), Standing::Missing);
            assert_eq!(file.authorized().collect::<Vec<_>>(), [key]);
            accepted += 1;
        }
        assert!(accepted > 100);
    }
}
