//! Between the shared values of a template and the plain ones of the rest of brine.

use brine_data::yaml::Identity;
use brine_data::{Args, Map, Result, Value as Plain, bail};

use super::{Arguments, Dict, Entries, ITEM_SIZE, Key, Python, SeqKind, Value, View, integer, list, none};
use crate::limits::{Walk, check_text};

/// Starts the bytes that stand in for a value which was held back. Its number follows.
const TICKET: &[u8] = b"\0held back\0";

/// Stands in for what Salt's YAML writer does not know. It is as wide as the `NULL` that is to replace it.
pub const UNKNOWN_TO_YAML: &str = "\u{e000}NUL";

pub fn import(plain: &Plain) -> Value {
    Converter::new(NotData::Refuse).import(plain)
}

/// A key that Python could not hash is kept as its text.
pub fn import_key(key: &Plain) -> Key {
    Key::new(import(key)).unwrap_or_else(|_| key.to_string().as_str().into())
}

/// Fails on anything undefined, however deep it lies.
pub fn export(value: &Value) -> Result<Plain> {
    Converter::new(NotData::Refuse).export(value)
}

/// What becomes of undefined values, macros and other objects on the way out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NotData {
    Refuse,
    /// A ticket goes in their place, and they come back if it does. Only for code that merely moves values about.
    HoldBack,
    /// They become [`UNKNOWN_TO_YAML`]. As in Salt, so do markup, ranges, generators and views of mappings.
    MarkForYaml,
}

pub struct Converter {
    not_data: NotData,
    held: Vec<Value>,
    /// A template can hold one long string many times over at no cost, and here each becomes a copy.
    text_size: usize,
}

impl Converter {
    pub fn new(not_data: NotData) -> Converter {
        Converter { not_data, held: Vec::new(), text_size: 0 }
    }

    pub fn import(&self, plain: &Plain) -> Value {
        match plain {
            Plain::Null => none(),
            Plain::Bool(flag) => (*flag).into(),
            Plain::Int(number) => integer(*number),
            Plain::Float(number) => (*number).into(),
            Plain::Str(text) => text.as_str().into(),
            Plain::Bytes(bytes) => self.redeem(bytes).cloned().unwrap_or_else(|| Value::from_bytes(bytes.clone())),
            Plain::List(items) => list(items.iter().map(|item| self.import(item))),
            Plain::Map(map) => {
                let entries = map.iter().map(|(key, value)| (import_key(key), self.import(value)));
                Dict::new(entries.collect(), map.is_ordered()).into()
            }
        }
    }

    pub fn export(&mut self, value: &Value) -> Result<Plain> {
        self.export_within(value, &mut Walk::default())
    }

    pub fn export_arguments(&mut self, arguments: &Arguments) -> Result<Args> {
        Ok(Args {
            positional: arguments.positional.iter().map(|value| self.export(value)).collect::<Result<_>>()?,
            named: arguments
                .named
                .iter()
                .map(|(name, value)| Ok((name, self.export(value)?)))
                .collect::<Result<_>>()?,
        })
    }

    /// Makes `target` equal to `changed`, as a function that worked on it in place would have. Mappings in it stay
    /// the same objects, and so does whatever is unchanged.
    pub fn write_back(&self, target: &Dict, changed: &Map) {
        let before = target.lock().clone();
        let entry = |(key, new): (&Plain, &Plain)| {
            let key = import_key(key);
            let kept = before.get(&key).filter(|old| match (old.view(), new) {
                (View::Dict(dict), Plain::Map(map)) => {
                    self.write_back(dict, map);
                    true
                }
                (View::Seq(seq), _) if seq.kind() == SeqKind::Generator => false,
                _ => export(old).is_ok_and(|old| old == *new),
            });
            (key, kept.cloned().unwrap_or_else(|| self.import(new)))
        };
        let after: Entries = changed.iter().map(entry).collect();
        *target.lock() = after;
    }

    fn export_within(&mut self, value: &Value, walk: &mut Walk) -> Result<Plain> {
        if self.not_data == NotData::MarkForYaml && is_unknown_to_yaml(value.defined()?) {
            tracing::warn!("the yaml filter writes {} as NULL, as Salt does; try '|list' first", value.describe());
            return Ok(UNKNOWN_TO_YAML.into());
        }
        Ok(match value.view() {
            View::Undefined(_) | View::Other if self.not_data == NotData::HoldBack => self.hold(value),
            View::Undefined(_) | View::None => value.defined().map(|_| Plain::Null)?,
            View::Other => bail!("{value} is not data, so it cannot be passed on"),
            View::Bool(flag) => flag.into(),
            View::Int(number) => number.into(),
            View::Big(_) => bail!("an integer of more than 128 bits can only be printed and calculated with"),
            View::Float(number) => number.into(),
            View::Str(text) => self.count(text.len()).map(|()| text.into())?,
            View::Bytes(bytes) => self.count(bytes.len()).map(|()| Plain::Bytes(bytes.to_vec()))?,
            View::Seq(_) | View::DictPart(_) => {
                let items = value.items()?;
                walk.enter(items.len(), |walk| items.iter().map(|item| self.export_within(item, walk)).collect())?
            }
            View::Dict(dict) => {
                let mut map: Map = walk.enter(dict.len(), |walk| {
                    let entry = |(key, value): &(Value, Value)| {
                        Ok((self.export_within(key, walk)?, self.export_within(value, walk)?))
                    };
                    dict.pairs().iter().map(entry).collect()
                })?;
                map.set_ordered(dict.is_ordered());
                map.into()
            }
        })
    }

    /// A ticket that [`Converter::import`] turns back into `value` itself.
    pub fn hold(&mut self, value: &Value) -> Plain {
        self.held.push(value.clone());
        Plain::Bytes([TICKET, &(self.held.len() - 1).to_le_bytes()].concat())
    }

    fn redeem(&self, bytes: &[u8]) -> Option<&Value> {
        self.held.get(usize::from_le_bytes(bytes.strip_prefix(TICKET)?.try_into().ok()?))
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.text_size += bytes;
        check_text(self.text_size)
    }
}

fn is_unknown_to_yaml(value: &Value) -> bool {
    match value.view() {
        View::Seq(seq) => !matches!(seq.kind(), SeqKind::List | SeqKind::Tuple),
        View::Undefined(_) | View::DictPart(_) | View::Other => true,
        _ => value.is_safe(),
    }
}

/// The first thing in `value` that is undefined and an error to use.
pub fn find_undefined(value: &Value, walk: &mut Walk) -> Result<Option<Value>> {
    let members = members(value).unwrap_or_default();
    if members.is_empty() {
        return Ok(value.defined().is_err().then(|| value.clone()));
    }
    walk.enter(members.len(), |walk| {
        members.iter().find_map(|member| find_undefined(member, walk).transpose()).transpose()
    })
}

/// Which containers in `value` are the same object. Only for a value that could be exported.
pub fn identity(value: &Value) -> Identity {
    let shared =
        |members: Vec<Value>| Identity { id: value.identity(), children: members.iter().map(identity).collect() };
    members(value).map(shared).unwrap_or_default()
}

/// The items of a list or of a tuple that has any, or the values of a mapping.
fn members(value: &Value) -> Option<Vec<Value>> {
    match value.view() {
        View::Seq(seq) if seq.kind() == SeqKind::List || (seq.kind() == SeqKind::Tuple && seq.len() > 0) => {
            Some(seq.snapshot())
        }
        View::Dict(dict) => Some(dict.lock().values().cloned().collect()),
        _ => None,
    }
}

/// About how many bytes importing `plain` takes.
pub fn size(plain: &Plain) -> usize {
    ITEM_SIZE
        + match plain {
            Plain::Str(text) => text.len(),
            Plain::Bytes(bytes) => bytes.len(),
            Plain::List(items) => items.iter().map(size).sum(),
            Plain::Map(map) => map.iter().map(|(key, value)| size(key) + size(value)).sum(),
            _ => 0,
        }
}
