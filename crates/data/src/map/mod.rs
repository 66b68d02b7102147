//! A mapping that keeps insertion order and is cheap to clone.

mod entries;

use std::hash::Hash;
use std::sync::Arc;
use std::{fmt, iter, slice, vec};

use hashbrown::Equivalent;

use self::entries::Entries;
use crate::Value;

/// Clones share their entries until one of them is changed. Look keys up by `&str` or by `&Value`.
#[derive(Clone, Default)]
pub struct Map {
    /// `None` until the first entry, since many maps never get one.
    entries: Option<Arc<Entries>>,
    ordered: bool,
}

/// The place of a key in a [`Map`], whether or not it has a value yet.
pub struct Entry<'a> {
    entries: &'a mut Entries,
    key: Value,
}

type Pair = (Value, Value);
type Halves<'a> = iter::Map<slice::Iter<'a, Pair>, fn(&Pair) -> &Value>;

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

    pub fn with_capacity(capacity: usize) -> Map {
        Map { entries: (capacity > 0).then(|| Arc::new(Entries::with_capacity(capacity))), ordered: false }
    }

    /// Whether Salt would hold this as an `OrderedDict`, whose keys its YAML writer leaves unsorted.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    pub fn set_ordered(&mut self, ordered: bool) {
        self.ordered = ordered;
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.pairs().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pairs().is_empty()
    }

    pub fn contains_key<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> bool {
        self.index_of(key).is_some()
    }

    pub fn get<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<&Value> {
        Some(&self.pairs()[self.index_of(key)?].1)
    }

    /// The position of `key` among the entries.
    #[inline]
    pub fn index_of<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<usize> {
        self.entries.as_ref()?.position(key)
    }

    pub fn get_mut<K: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &K) -> Option<&mut Value> {
        let position = self.index_of(key)?;
        Some(self.entries_mut().value_mut(position))
    }

    /// A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        put(self.entries_mut(), key.into(), value.into())
    }

    pub fn entry(&mut self, key: impl Into<Value>) -> Entry<'_> {
        Entry { entries: self.entries_mut(), key: key.into() }
    }

    /// The other entries keep their order.
    pub fn remove<K: Hash + Equivalent<Value> + ?Sized>(&mut self, key: &K) -> Option<Value> {
        let position = self.index_of(key)?;
        Some(self.entries_mut().remove(position))
    }

    pub fn retain(&mut self, keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries_mut().retain(keep);
    }

    #[inline]
    pub fn iter(&self) -> <&Map as IntoIterator>::IntoIter {
        self.pairs().iter().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = (&Value, &mut Value)> {
        self.entries_mut().iter_mut()
    }

    #[inline]
    pub fn keys(&self) -> Halves<'_> {
        self.pairs().iter().map(|(key, _)| key)
    }

    #[inline]
    pub fn values(&self) -> Halves<'_> {
        self.pairs().iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Value> {
        self.iter_mut().map(|(_, value)| value)
    }

    #[inline]
    fn pairs(&self) -> &[Pair] {
        self.entries.as_ref().map_or(&[], |entries| entries.pairs())
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Arc::make_mut(self.entries.get_or_insert_with(|| Arc::new(Entries::with_capacity(0))))
    }
}

fn put(entries: &mut Entries, key: Value, value: Value) -> Option<Value> {
    let Some(position) = entries.position(&key) else {
        entries.push(key, value);
        return None;
    };
    Some(std::mem::replace(entries.value_mut(position), value))
}

impl<'a> Entry<'a> {
    pub fn or_insert_with(self, value: impl FnOnce() -> Value) -> &'a mut Value {
        match self.entries.position(&self.key) {
            Some(position) => self.entries.value_mut(position),
            None => self.entries.push(self.key, value()),
        }
    }

    pub fn or_insert(self, value: Value) -> &'a mut Value {
        self.or_insert_with(|| value)
    }

    pub fn or_default(self) -> &'a mut Value {
        self.or_insert(Value::Null)
    }
}

impl Equivalent<Value> for str {
    #[inline]
    fn equivalent(&self, key: &Value) -> bool {
        matches!(key, Value::Str(text) if text == self)
    }
}

impl Equivalent<Value> for String {
    fn equivalent(&self, key: &Value) -> bool {
        self.as_str().equivalent(key)
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        let has_all = || self.iter().all(|(key, value)| other.get(key) == Some(value));
        std::ptr::eq(self.pairs(), other.pairs()) || self.len() == other.len() && has_all()
    }
}

impl Eq for Map {}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        let mut pairs = pairs.into_iter().peekable();
        if pairs.peek().is_some() {
            let entries = self.entries_mut();
            pairs.for_each(|(key, value)| drop(put(entries, key.into(), value.into())));
        }
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Map {
        let pairs = pairs.into_iter();
        let mut map = Map::with_capacity(pairs.size_hint().0);
        map.extend(pairs);
        map
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = vec::IntoIter<Pair>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.map(|entries| Arc::unwrap_or_clone(entries).into_pairs()).unwrap_or_default().into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = iter::Map<slice::Iter<'a, Pair>, fn(&Pair) -> (&Value, &Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_list_of_pairs_whether_or_not_it_is_indexed() {
        let mut rng = fastrand::Rng::with_seed(1);
        for keys in [4, 24, 80] {
            let (mut map, mut model) = (Map::new(), Vec::<Pair>::new());
            for step in 0..2000 {
                let number = rng.usize(0..keys);
                let key = if number.is_multiple_of(3) { Value::from(number) } else { number.to_string().into() };
                let (position, earlier) = (model.iter().position(|(own, _)| *own == key), (map.clone(), model.clone()));
                assert_eq!(key.as_str().map_or(map.index_of(&key), |text| map.index_of(text)), position);
                match (rng.u8(0..100), position) {
                    (0, _) => {
                        map.retain(|_, value| value.as_i64().unwrap() % 2 == 0);
                        model.retain(|(_, value)| value.as_i64().unwrap() % 2 == 0);
                    }
                    (1..30, _) => assert_eq!(map.remove(&key), position.map(|position| model.remove(position).1)),
                    (_, Some(position)) => {
                        assert_eq!(map.insert(key, step), Some(std::mem::replace(&mut model[position].1, step.into())));
                    }
                    (_, None) => model.push((key.clone(), map.entry(key).or_insert(step.into()).clone())),
                }
                assert_eq!((map.pairs(), earlier.0.pairs()), (&model[..], &earlier.1[..]));
            }
            assert_eq!(map, model.into_iter().rev().collect());
        }
    }
}
