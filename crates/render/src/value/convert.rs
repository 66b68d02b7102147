//! Between the shared values of a template and the plain ones of the rest of brine.

use brine_data::yaml::Identity;
use brine_data::{Args, Map, Result, Value as Plain, bail};

use super::{Arguments, Dict, Entries, ITEM_SIZE, Key, NONE, Python, SeqKind, Value, View, integer, list};
use crate::limits::{Walk, check_text};

pub fn import(plain: &Plain) -> Value {
    match plain {
        Plain::Null => NONE(),
        Plain::Bool(flag) => (*flag).into(),
        Plain::Int(number) => integer(*number),
        Plain::Float(number) => (*number).into(),
        Plain::Str(text) => text.as_str().into(),
        Plain::Bytes(bytes) => Value::from_bytes(bytes.clone()),
        Plain::List(items) => list(items.iter().map(import)),
        Plain::Map(map) => import_map(map).into(),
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

fn import_map(map: &Map) -> Dict {
    Dict::new(map.iter().map(|(key, value)| (import_key(key), import(value))).collect(), map.is_ordered())
}

/// A key that Python could not hash is kept as its text.
pub fn import_key(key: &Plain) -> Key {
    Key::new(import(key)).unwrap_or_else(|_| key.to_string().as_str().into())
}

/// Fails on anything undefined, however deep it lies.
pub fn export(value: &Value) -> Result<Plain> {
    Exporter { objects_are_null: false, text_size: 0 }.value(value, &mut Walk::default())
}

/// As [`export`], but an object that is not data becomes null, as it does in Salt's YAML.
pub fn export_loosely(value: &Value) -> Result<Plain> {
    Exporter { objects_are_null: true, text_size: 0 }.value(value, &mut Walk::default())
}

pub fn export_arguments(arguments: &Arguments) -> Result<Args> {
    Ok(Args {
        positional: arguments.positional.iter().map(export).collect::<Result<_>>()?,
        named: arguments.named.iter().map(|(name, value)| Ok((name, export(value)?))).collect::<Result<_>>()?,
    })
}

struct Exporter {
    objects_are_null: bool,
    /// A template can hold one long string many times over at no cost, and here each becomes a copy.
    text_size: usize,
}

impl Exporter {
    fn value(&mut self, value: &Value, walk: &mut Walk) -> Result<Plain> {
        Ok(match value.defined()?.view() {
            View::Undefined(_) | View::None => Plain::Null,
            View::Bool(flag) => flag.into(),
            View::Int(number) => number.into(),
            View::Big(_) => bail!("an integer of more than 128 bits can only be printed and calculated with"),
            View::Float(number) => number.into(),
            View::Str(text) => self.count(text.len()).map(|()| text.into())?,
            View::Bytes(bytes) => self.count(bytes.len()).map(|()| Plain::Bytes(bytes.to_vec()))?,
            View::Seq(_) | View::DictView(_) => {
                let items = value.items()?;
                walk.enter(items.len(), |walk| items.iter().map(|item| self.value(item, walk)).collect())?
            }
            View::Dict(dict) => {
                let mut map: Map = walk.enter(dict.len(), |walk| {
                    dict.pairs()
                        .iter()
                        .map(|(key, value)| Ok((self.value(key, walk)?, self.value(value, walk)?)))
                        .collect()
                })?;
                map.set_ordered(dict.is_ordered());
                map.into()
            }
            View::Other if self.objects_are_null => Plain::Null,
            View::Other => bail!("{value} is not data, so it cannot be passed on"),
        })
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.text_size += bytes;
        check_text(self.text_size)
    }
}

/// Which containers in `value` are the same object. Only for a value that could be exported.
pub fn identity(value: &Value) -> Identity {
    let members = match value.view() {
        View::Seq(seq) if seq.kind().is_tuple() && seq.len() == 0 => return Identity::default(),
        View::Seq(seq) => seq.snapshot(),
        View::Dict(dict) => dict.lock().values().cloned().collect(),
        _ => return Identity::default(),
    };
    Identity { id: value.identity(), children: members.iter().map(identity).collect() }
}

/// Makes `target` equal to `changed`, as a function that worked on it in place would have. Mappings in it stay the
/// same objects, and so does whatever is unchanged.
pub fn write_back(target: &Dict, changed: &Map) {
    let before = target.lock().clone();
    let entry = |(key, new): (&Plain, &Plain)| {
        let key = import_key(key);
        let kept = before.get(&key).filter(|old| match (old.view(), new) {
            (View::Dict(dict), Plain::Map(map)) => {
                write_back(dict, map);
                true
            }
            (View::Seq(seq), _) if seq.kind() == SeqKind::Generator => false,
            _ => export(old).is_ok_and(|old| old == *new),
        });
        (key, kept.cloned().unwrap_or_else(|| import(new)))
    };
    let after: Entries = changed.iter().map(entry).collect();
    *target.lock() = after;
}
