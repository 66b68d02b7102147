//! References such as `__result__(token:db1:stdout|quote)`.

use brine_data::{Error, ErrorKind, Result, Value, error};

/// It means nothing to Jinja, YAML or a shell, so a reference needs no quotes.
pub const MARK: &str = "__result__(";

#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Reference(Reference<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reference<'a> {
    pub name: &'a str,
    /// With colons between its parts.
    pub path: Option<&'a str>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Plain,
    /// One word for a shell.
    Quote,
    Json,
}

/// How each reference in the files of a run begins, as far as no template has a say in it. Rendered text is a
/// reference only if it begins in one of these ways, so a grain or a pillar value cannot bring one in.
#[derive(Default)]
pub(crate) struct Written(Vec<String>);

impl Written {
    pub fn note(&mut self, source: &[u8]) {
        let source = std::str::from_utf8(source).map_or_else(|_| String::from_utf8_lossy(source), Into::into);
        if !source.contains(MARK) {
            return;
        }
        for rest in source.split(MARK).skip(1) {
            let is_fixed = |character: char| character.is_alphanumeric() || "_-:./*|(".contains(character);
            let end = rest.find(|character| !is_fixed(character)).unwrap_or(rest.len());
            let start = &rest[..end + usize::from(rest[end..].starts_with(')'))];
            let start = if start.starts_with('(') { "(" } else { start };
            if !self.0.iter().any(|known| known == start) {
                self.0.push(start.to_owned());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `rest` is what follows a mark.
    pub fn covers(&self, rest: &str) -> bool {
        self.0.iter().any(|start| rest.starts_with(start))
    }

    pub fn pieces<'a>(&self, mut text: &'a str) -> Result<Vec<Piece<'a>>> {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once(MARK) {
            let with_mark = &text[..before.len() + MARK.len()];
            if !self.covers(rest) {
                pieces.push(Piece::Text(with_mark));
                text = rest;
            } else if let Some(rest) = rest.strip_prefix('(') {
                pieces.push(Piece::Text(with_mark));
                text = rest;
            } else {
                let (inside, rest) = rest.split_once(')').ok_or_else(|| malformed("it has no closing parenthesis"))?;
                pieces.extend([Piece::Text(before), Piece::Reference(Reference::parse(inside)?)]);
                text = rest;
            }
        }
        pieces.push(Piece::Text(text));
        pieces.retain(|piece| *piece != Piece::Text(""));
        Ok(pieces)
    }

    /// The well-formed references anywhere in `value`.
    pub fn references<'a>(&self, value: &'a Value) -> Vec<Reference<'a>> {
        let pieces = texts(value).into_iter().flat_map(|text| self.pieces(text).unwrap_or_default());
        pieces
            .filter_map(|piece| if let Piece::Reference(reference) = piece { Some(reference) } else { None })
            .collect()
    }
}

impl<'a> Reference<'a> {
    fn parse(inside: &'a str) -> Result<Reference<'a>> {
        // The key of a state's result has `_|-` in it.
        let (target, form) = match inside.rsplit_once('|').map(|(target, form)| (target, form.trim())) {
            Some((target, "quote")) => (target, Form::Quote),
            Some((target, "json")) => (target, Form::Json),
            Some((_, other)) if !other.starts_with('-') => {
                return Err(malformed(&format!("'{other}' is neither quote nor json")));
            }
            _ => (inside, Form::Plain),
        };
        let target = target.trim();
        let (name, path) = target.split_once(':').map_or((target, None), |(name, path)| (name, Some(path)));
        if name.is_empty() || target.contains(['(', '\n']) {
            return Err(malformed("it must hold a name and a key path, on one line and without parentheses"));
        }
        Ok(Reference { name, path, form })
    }
}

/// The keys and values in `value` that hold a mark.
pub(crate) fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Str(text) if text.contains(MARK) => vec![text],
        Value::List(items) => items.iter().flat_map(texts).collect(),
        Value::Map(map) => map.iter().flat_map(|(key, value)| [key, value]).flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

fn malformed(why: &str) -> Error {
    error!("cannot read a reference to a result: {why}")
        .with_hint("write __result__(NAME:KEY:KEY), or __result__(( for that text itself")
        .of_kind(ErrorKind::Usage)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(source: &str) -> Written {
        let mut written = Written::default();
        written.note(source.as_bytes());
        written
    }

    #[test]
    fn only_what_a_file_has_written_is_a_reference() {
        let written = written("__result__(a:b) __result__(port:{{ n }} | json)");
        let found = |text: &str| written.references(&text.into()).len();
        assert_eq!([found("x__result__(a:b)y"), found("__result__(port:7 | json)")], [1, 1]);
        assert_eq!([found("__result__(a:b:c)"), found("__result__(a)"), found("__result__(other")], [0, 0, 0]);
    }

    #[test]
    fn any_escaped_text_comes_back() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet = [MARK, "(", ")", "é", ":", "|", " ", "a", "quote", "_"];
        for _ in 0..3000 {
            let text: String = (0..random.usize(..8)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let escaped = text.replace(MARK, "__result__((");
            let pieces = written(&escaped).pieces(&escaped).unwrap();
            let plain = |piece: &Piece| if let Piece::Text(text) = piece { text.to_string() } else { panic!("{text}") };
            assert_eq!(pieces.iter().map(plain).collect::<String>(), text);
            // Unescaped, it may be refused but must not panic.
            let _ = written(&text).pieces(&text);
        }
    }
}
