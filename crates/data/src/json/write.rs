//! Writing JSON with Python's spacing and escapes.

use super::Style;
use crate::{Map, Value, python};

/// What follows an item and what follows a key.
#[derive(Clone, Copy, Debug)]
pub struct Separators<'a> {
    pub item: &'a str,
    pub key: &'a str,
}

/// Wider indentation than this serves nobody and would let a template exhaust memory.
const WIDEST_INDENT: usize = 1024;

pub fn write(value: &Value, style: Style) -> String {
    let item = if style.indent.is_some() { "," } else { ", " };
    write_separated(value, style, Separators { item, key: ": " })
}

pub fn write_separated(value: &Value, style: Style, separators: Separators<'_>) -> String {
    let mut writer = Writer { out: String::new(), style, separators };
    writer.value(value, 0);
    writer.out
}

struct Writer<'a> {
    out: String,
    style: Style,
    separators: Separators<'a>,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::Str(text) => self.string(text),
            Value::Bytes(bytes) => self.string(&String::from_utf8_lossy(bytes)),
            Value::List(items) => self.collection(['[', ']'], items, depth, |this, item| this.value(item, depth + 1)),
            Value::Map(map) => self.map(map, depth),
            scalar => self.out.push_str(&bare(scalar)),
        }
    }

    fn map(&mut self, map: &Map, depth: usize) {
        let mut entries: Vec<_> = map.iter().collect();
        if self.style.sort_keys && !python::sort_by_key(&mut entries, |(key, _)| key) {
            entries.sort_by_cached_key(|(key, _)| bare(key));
        }
        self.collection(['{', '}'], &entries, depth, |this, (key, value)| {
            match key {
                Value::Str(text) => this.string(text),
                other => this.string(&bare(other)),
            }
            this.out.push_str(this.separators.key);
            this.value(value, depth + 1);
        });
    }

    fn collection<T>(&mut self, [open, close]: [char; 2], items: &[T], depth: usize, write: impl Fn(&mut Self, &T)) {
        self.out.push(open);
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.push_str(self.separators.item);
            }
            self.new_line(depth + 1);
            write(self, item);
        }
        if !items.is_empty() {
            self.new_line(depth);
        }
        self.out.push(close);
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = self.style.indent {
            self.out.push('\n');
            const SPACES: &str = "                ";
            let width = indent.min(WIDEST_INDENT) * depth;
            (0..width / SPACES.len()).for_each(|_| self.out.push_str(SPACES));
            self.out.push_str(&SPACES[..width % SPACES.len()]);
        }
    }

    fn string(&mut self, text: &str) {
        self.out.push('"');
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
        // Without an early exit the compiler tests many bytes at a time.
        let (plain, rest) =
            if text.bytes().fold(true, |all, byte| all & is_plain(byte)) { (text, "") } else { ("", text) };
        self.out.push_str(plain);
        for next in rest.chars() {
            match next {
                '"' => self.out.push_str("\\\""),
                '\\' => self.out.push_str("\\\\"),
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                '\x08' => self.out.push_str("\\b"),
                '\x0c' => self.out.push_str("\\f"),
                _ if next < ' ' || (next > '~' && self.style.ascii_only) => {
                    self.out.extend(next.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
                }
                _ => self.out.push(next),
            }
        }
        self.out.push('"');
    }
}

/// A scalar without quotes.
fn bare(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Float(number) if number.is_nan() => "NaN".into(),
        Value::Float(f64::INFINITY) => "Infinity".into(),
        Value::Float(f64::NEG_INFINITY) => "-Infinity".into(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.to_string(),
    }
}
