//! From values to text: `str`, `repr`, and what `{{ }}` prints.

use std::borrow::Cow;

use brine_data::Result;
use brine_data::python::{repr_bytes, repr_float, repr_str};

use super::{Dict, Part, Python, Seq, SeqKind, Value, View};
use crate::limits::{Walk, check_text};

/// Python's `str`.
pub fn string(value: &Value) -> Result<Cow<'_, str>> {
    outermost(value, Mappings::Python)
}

/// What `{{ value }}` prints. Salt writes mappings there so that YAML can read them back.
pub fn printed(value: &Value) -> Result<Cow<'_, str>> {
    outermost(value, Mappings::ForYaml)
}

pub fn repr(value: &Value) -> Result<String> {
    write(value, Mappings::Python)
}

fn outermost(value: &Value, mappings: Mappings) -> Result<Cow<'_, str>> {
    match value.view() {
        View::Str(text) => Ok(text.into()),
        View::Undefined(_) => value.defined().map(|_| "".into()),
        View::Int(number) => Ok(number.to_string().into()),
        View::Other => Ok(value.to_string().into()),
        _ => write(value, mappings).map(Cow::Owned),
    }
}

/// The value as markup: escaped for HTML, unless it is markup already.
pub fn escaped(value: &Value) -> Result<Cow<'_, str>> {
    let text = string(value)?;
    if value.is_safe() { Ok(text) } else { escape(&text).map(Cow::Owned) }
}

pub fn escape(text: &str) -> Result<String> {
    let mut out = String::with_capacity(text.len());
    for next in text.chars() {
        match next {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\'' => out.push_str("&#39;"),
            '"' => out.push_str("&#34;"),
            _ => out.push(next),
        }
        check_text(out.len())?;
    }
    Ok(out)
}

pub fn join(parts: &[Value], separator: &str) -> Result<String> {
    join_with(parts, separator, string)
}

/// If any of them is markup, so is the result, and the others are escaped.
pub fn join_markup(parts: &[Value], separator: &Value) -> Result<Value> {
    if separator.is_safe() || parts.iter().any(Value::is_safe) {
        return join_with(parts, &escaped(separator)?, escaped).map(Value::from_safe_string);
    }
    join(parts, &string(separator)?).map(Value::from)
}

fn join_with(parts: &[Value], separator: &str, show: fn(&Value) -> Result<Cow<'_, str>>) -> Result<String> {
    let mut out = String::new();
    for (index, part) in parts.iter().enumerate() {
        let (separator, part) = (if index == 0 { "" } else { separator }, show(part)?);
        check_text(out.len() + separator.len() + part.len())?;
        out.extend([separator, &part]);
    }
    Ok(out)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mappings {
    Python,
    ForYaml,
}

fn write(value: &Value, mappings: Mappings) -> Result<String> {
    let mut printer = Printer { out: String::new(), mappings };
    printer.value(value, &mut Walk::default())?;
    Ok(printer.out)
}

struct Printer {
    out: String,
    mappings: Mappings,
}

impl Printer {
    fn put(&mut self, text: &str) -> Result<()> {
        self.out.push_str(text);
        check_text(self.out.len())
    }

    fn value(&mut self, value: &Value, walk: &mut Walk) -> Result<()> {
        match value.view() {
            View::Undefined(_) => self.put("Undefined"),
            View::None => self.put("None"),
            View::Bool(flag) => self.put(if flag { "True" } else { "False" }),
            View::Int(number) => self.put(&number.to_string()),
            View::Big(number) => self.put(&number.to_string()),
            View::Float(number) => self.put(&repr_float(number)),
            View::Str(text) if value.is_safe() => self.put(&format!("Markup({})", repr_str(text))),
            View::Str(text) => self.put(&repr_str(text)),
            View::Bytes(bytes) => self.put(&repr_bytes(bytes)),
            View::Seq(seq) => self.seq(seq, walk),
            View::Dict(dict) => self.dict(dict, walk),
            View::DictPart(view) => {
                self.put(if view.dict.is_ordered() { "odict_" } else { "dict_" })?;
                let open = match view.part {
                    Part::Keys => "keys([",
                    Part::Values => "values([",
                    Part::Items => "items([",
                };
                let outer = std::mem::replace(&mut self.mappings, Mappings::Python);
                self.items(open, &value.items()?, "])", walk)?;
                self.mappings = outer;
                Ok(())
            }
            View::Other => self.put(&value.to_string()),
        }
    }

    fn seq(&mut self, seq: &Seq, walk: &mut Walk) -> Result<()> {
        match seq.kind() {
            SeqKind::List => self.items("[", &seq.snapshot(), "]", walk),
            SeqKind::Group if self.mappings == Mappings::ForYaml => {
                Err(brine_data::error!("a group cannot be printed").with_hint("print its 'grouper' and its 'list'"))
            }
            SeqKind::Tuple | SeqKind::Group => {
                self.items("(", &seq.snapshot(), if seq.len() == 1 { ",)" } else { ")" }, walk)
            }
            SeqKind::Generator => self.put("<generator object>"),
            SeqKind::Range { start, stop, step: 1 } => self.put(&format!("range({start}, {stop})")),
            SeqKind::Range { start, stop, step } => self.put(&format!("range({start}, {stop}, {step})")),
        }
    }

    fn items(&mut self, open: &str, items: &[Value], close: &str, walk: &mut Walk) -> Result<()> {
        self.put(open)?;
        walk.enter(items.len(), |walk| {
            items.iter().enumerate().try_for_each(|(index, item)| {
                self.put(if index == 0 { "" } else { ", " })?;
                self.value(item, walk)
            })
        })?;
        self.put(close)
    }

    fn dict(&mut self, dict: &Dict, walk: &mut Walk) -> Result<()> {
        let [open, between_entries, after_key, close] = match dict.len() {
            _ if !dict.is_ordered() || self.mappings == Mappings::ForYaml => ["{", ", ", ": ", "}"],
            0 => return self.put("OrderedDict()"),
            _ => ["OrderedDict([(", "), (", ", ", ")])"],
        };
        self.put(open)?;
        walk.enter(dict.len(), |walk| {
            dict.pairs().iter().enumerate().try_for_each(|(index, (key, value))| {
                self.put(if index == 0 { "" } else { between_entries })?;
                self.value(key, walk)?;
                self.put(after_key)?;
                match (value.view(), self.mappings) {
                    (View::Str(text), Mappings::ForYaml) if text.contains(['\n', '\r', '\t']) => {
                        self.put(&yaml_quoted(text))
                    }
                    (View::Undefined(_), Mappings::ForYaml) => value.defined().map(|_| ()),
                    _ => self.value(value, walk),
                }
            })
        })?;
        self.put(close)
    }
}

/// A double-quoted YAML scalar on one line.
fn yaml_quoted(text: &str) -> String {
    let mut out = String::from('"');
    for next in text.chars() {
        let letter = match next {
            '"' | '\\' => next,
            '\0' => '0',
            '\x07'..='\r' => char::from(b"abtnvfr"[next as usize - 7]),
            '\x1b' => 'e',
            '\u{85}' => 'N',
            '\u{2028}' => 'L',
            '\u{2029}' => 'P',
            _ => {
                match next {
                    '\0'..='\x1f' | '\x7f'..='\u{9f}' => out.push_str(&format!("\\x{:02X}", next as u32)),
                    '\u{feff}' | '\u{fffe}' | '\u{ffff}' => out.push_str(&format!("\\u{:04X}", next as u32)),
                    '\u{10000}'.. => out.push_str(&format!("\\U{:08X}", next as u32)),
                    _ => out.push(next),
                }
                continue;
            }
        };
        out.extend(['\\', letter]);
    }
    out + "\""
}
