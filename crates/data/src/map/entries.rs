//! The pairs of a map. Most maps are small and short-lived, and are searched faster than they could be indexed.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::{Equivalent, HashTable};

use crate::Value;

const MOST_UNINDEXED: usize = 16;

#[derive(Clone)]
pub(super) struct Entries {
    pairs: Vec<(Value, Value)>,
    index: Option<Box<Index>>,
}

#[derive(Clone)]
struct Index {
    positions: HashTable<usize>,
    hasher: RandomState,
}

impl Entries {
    pub fn with_capacity(capacity: usize) -> Entries {
        Entries { pairs: Vec::with_capacity(capacity), index: None }
    }

    #[inline]
    pub fn pairs(&self) -> &[(Value, Value)] {
        &self.pairs
    }

    pub fn into_pairs(self) -> Vec<(Value, Value)> {
        self.pairs
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = (&Value, &mut Value)> {
        self.pairs.iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn value_mut(&mut self, position: usize) -> &mut Value {
        &mut self.pairs[position].1
    }

    #[inline]
    pub fn position<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<usize> {
        let Some(index) = &self.index else { return self.pairs.iter().position(|(own, _)| key.equivalent(own)) };
        index.positions.find(index.hasher.hash_one(key), |position| key.equivalent(&self.pairs[*position].0)).copied()
    }

    /// Adds a key that is not there yet.
    pub fn push(&mut self, key: Value, value: Value) -> &mut Value {
        let position = self.pairs.len();
        self.pairs.push((key, value));
        match &mut self.index {
            Some(index) => index.add(&self.pairs, position),
            None if position >= MOST_UNINDEXED => self.reindex(),
            None => {}
        }
        self.value_mut(position)
    }

    pub fn remove(&mut self, position: usize) -> Value {
        if let Some(index) = &mut self.index {
            index.positions.retain(|own| *own != position);
            index.positions.iter_mut().filter(|own| **own > position).for_each(|own| *own -= 1);
        }
        self.pairs.remove(position).1
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        let before = self.pairs.len();
        self.pairs.retain_mut(|(key, value)| keep(key, value));
        if self.pairs.len() < before {
            self.reindex();
        }
    }

    fn reindex(&mut self) {
        self.index = (self.pairs.len() > MOST_UNINDEXED).then(|| {
            let positions = HashTable::with_capacity(self.pairs.capacity());
            let mut index = Box::new(Index { positions, hasher: RandomState::default() });
            (0..self.pairs.len()).for_each(|position| index.add(&self.pairs, position));
            index
        });
    }
}

impl Index {
    fn add(&mut self, pairs: &[(Value, Value)], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(&pairs[*position].0);
        self.positions.insert_unique(hash(&position), position, hash);
    }
}
