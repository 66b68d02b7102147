//! A mapping that keeps insertion order and is cheap to clone.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use indexmap::{Equivalent, IndexMap};

use crate::Value;

type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Clones share their entries until one of them is changed. Look keys up by `&str` or by `&Value`.
#[derive(Clone, Default)]
pub struct Map {
    entries: Arc<Entries>,
    ordered: bool,
}

/// Builds a [`Map`]: `map! { "old" => 1, "new" => name }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::Map as ::core::iter::FromIterator<($crate::Value, $crate::Value)>>::from_iter(
            [$(($crate::Value::from($key), $crate::Value::from($value))),*]
        )
    };
}

impl Map {
    pub fn new() -> Map {
        Map::default()
    }

    /// Whether Salt would hold this as an `OrderedDict`, whose keys its YAML writer leaves unsorted.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    pub fn set_ordered(&mut self, ordered: bool) {
        self.ordered = ordered;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn contains_key<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> bool {
        self.entries.contains_key(key)
    }

    pub fn get<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<&Value> {
        self.entries.get(key)
    }

    /// The position of `key` among the entries.
    pub fn index_of<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<usize> {
        self.entries.get_index_of(key)
    }

    pub fn get_mut<K: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &K) -> Option<&mut Value> {
        self.entries_mut().get_mut(key)
    }

    /// A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries_mut().insert(key.into(), value.into())
    }

    pub fn entry(&mut self, key: impl Into<Value>) -> indexmap::map::Entry<'_, Value, Value> {
        self.entries_mut().entry(key.into())
    }

    /// The other entries keep their order.
    pub fn remove<K: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &K) -> Option<Value> {
        let index = self.index_of(key)?;
        self.entries_mut().shift_remove_index(index).map(|(_, value)| value)
    }

    pub fn retain(&mut self, keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries_mut().retain(keep);
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.entries.iter()
    }

    pub fn iter_mut(&mut self) -> indexmap::map::IterMut<'_, Value, Value> {
        self.entries_mut().iter_mut()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.entries.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.entries.values()
    }

    pub fn values_mut(&mut self) -> indexmap::map::ValuesMut<'_, Value, Value> {
        self.entries_mut().values_mut()
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Arc::make_mut(&mut self.entries)
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl Equivalent<Value> for String {
    fn equivalent(&self, key: &Value) -> bool {
        self.as_str().equivalent(key)
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.entries == other.entries
    }
}

impl Eq for Map {}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.fmt(f)
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        self.entries_mut().extend(pairs.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Map {
        let mut map = Map::new();
        map.extend(pairs);
        map
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.entries).into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
