//! Mappings, their keys and their views.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use brine_data::{Result, bail};
use indexmap::{Equivalent, IndexMap};
use minijinja::value::{Object, ObjectRepr};
use parking_lot::{Mutex, MutexGuard};

use super::{Python, SeqKind, Value, View, compare, release, tuple};
use crate::limits::{Walk, check_items};

pub type Entries = IndexMap<Key, Value, foldhash::fast::RandomState>;

/// Shared by all that hold it, so that a change made through one name shows through every other.
#[derive(Default)]
pub struct Dict {
    entries: Mutex<Entries>,
    /// Whether Salt would hold an `OrderedDict`, which prints and serializes differently.
    ordered: bool,
}

impl Dict {
    pub fn new(entries: Entries, ordered: bool) -> Dict {
        Dict { entries: Mutex::new(entries), ordered }
    }

    pub fn named<'n>(pairs: impl IntoIterator<Item = (&'n str, Value)>) -> Dict {
        Dict::new(pairs.into_iter().map(|(name, value)| (Key::from(name), value)).collect(), false)
    }

    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    pub fn len(&self) -> usize {
        self.entries.lock().len()
    }

    pub fn get(&self, key: &(impl Hash + Equivalent<Key> + ?Sized)) -> Option<Value> {
        self.entries.lock().get(key).cloned()
    }

    pub fn insert(&self, key: Key, value: Value) -> Result<()> {
        let mut entries = self.entries.lock();
        entries.insert(key, value);
        check_items(entries.len())
    }

    pub fn pairs(&self) -> Vec<(Value, Value)> {
        self.entries.lock().iter().map(|(key, value)| (key.0.clone(), value.clone())).collect()
    }

    pub fn copy(&self) -> Dict {
        Dict::new(self.entries.lock().clone(), self.ordered)
    }

    /// Look at no other value while this is held: it may be this very mapping.
    pub fn lock(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock()
    }

    /// Takes in a mapping, or a sequence of pairs.
    pub fn update(&self, source: &Value) -> Result<()> {
        if let View::Dict(other) = source.view() {
            let entries = other.lock().clone();
            self.lock().extend(entries);
            return check_items(self.len());
        }
        for pair in source.items().map_err(|_| source.mismatch("a mapping or a list of pairs"))? {
            let Ok([key, value]) = <[Value; 2]>::try_from(pair.items()?) else {
                bail!("expected a mapping or a list of pairs, but an item is not a pair");
            };
            self.insert(Key::new(key)?, value)?;
        }
        Ok(())
    }
}

impl From<Dict> for Value {
    fn from(dict: Dict) -> Value {
        Value::from_object(dict)
    }
}

impl Object for Dict {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.len() > 0
    }
}

impl std::fmt::Debug for Dict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Dict")
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        release(std::mem::take(self.entries.get_mut()));
    }
}

/// A value that cannot change. As in Python, `1`, `1.0` and `True` are the same key.
#[derive(Clone, Debug)]
pub struct Key(Value);

impl Key {
    pub fn new(value: Value) -> Result<Key> {
        check_hashable(&value, &mut Walk::default())?;
        Ok(Key(value))
    }

    pub fn value(&self) -> &Value {
        &self.0
    }
}

fn check_hashable(value: &Value, walk: &mut Walk) -> Result<()> {
    match value.defined()?.view() {
        View::Seq(seq) if seq.kind().is_tuple() => {
            walk.enter(seq.len(), |walk| seq.snapshot().iter().try_for_each(|item| check_hashable(item, walk)))
        }
        View::Seq(seq) if seq.kind() != SeqKind::List => Ok(()),
        View::Seq(_) | View::Dict(_) | View::DictPart(_) => {
            bail!("{} cannot be the key of a mapping", value.describe())
        }
        _ => Ok(()),
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Key {
        Key(name.into())
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.view() {
            View::Str(text) => text.hash(state),
            View::Bytes(bytes) => bytes.hash(state),
            View::Seq(seq) if seq.kind().is_tuple() => {
                seq.snapshot().into_iter().for_each(|item| Key(item).hash(state))
            }
            // Adding zero makes -0.0 and 0.0 the same.
            View::Bool(_) | View::Int(_) | View::Big(_) | View::Float(_) => {
                (self.0.real().unwrap_or_default() + 0.0).to_bits().hash(state);
            }
            _ => state.write_u8(0),
        }
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        compare::equal(&self.0, &other.0).unwrap_or(false)
    }
}

impl Eq for Key {}

impl Equivalent<Key> for str {
    fn equivalent(&self, key: &Key) -> bool {
        matches!(key.0.view(), View::Str(text) if text == self)
    }
}

/// What `keys()`, `values()` and `items()` give. It follows changes to its mapping.
#[derive(Clone, Debug)]
pub struct DictView {
    pub dict: Arc<Dict>,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Keys,
    Values,
    Items,
}

impl DictView {
    pub fn get(&self, index: usize) -> Option<Value> {
        let entries = self.dict.lock();
        let (key, value) = entries.get_index(index)?;
        Some(match self.part {
            Part::Keys => key.0.clone(),
            Part::Values => value.clone(),
            Part::Items => tuple([key.0.clone(), value.clone()]),
        })
    }
}

impl Object for DictView {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.dict.len() > 0
    }
}
