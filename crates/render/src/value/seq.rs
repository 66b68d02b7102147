//! Lists, tuples and the other sequences.

use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr};
use parking_lot::{Mutex, MutexGuard};

use super::{Value, release};

/// Shared by all that hold it, so that a change made through one name shows through every other.
pub struct Seq {
    kind: SeqKind,
    items: Mutex<Vec<Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeqKind {
    List,
    Tuple,
    /// A pair from `groupby`, whose items are also `grouper` and `list`.
    Group,
    /// What `map` and `select` give: always true, and used up by a loop. Its items are held last to first.
    Generator,
    Range {
        start: i64,
        stop: i64,
        step: i64,
    },
}

impl SeqKind {
    pub fn is_tuple(self) -> bool {
        matches!(self, SeqKind::Tuple | SeqKind::Group)
    }

    /// Whether sequences of the two kinds can be compared and joined.
    pub fn goes_with(self, other: SeqKind) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other) || (self.is_tuple() && other.is_tuple())
    }

    pub fn describe(self) -> &'static str {
        match self {
            SeqKind::List => "a list",
            SeqKind::Tuple | SeqKind::Group => "a tuple",
            SeqKind::Generator => "a generator",
            SeqKind::Range { .. } => "a range",
        }
    }

    pub fn of(self, items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
        let mut items: Vec<Value> = items.into_iter().map(Into::into).collect();
        if self == SeqKind::Generator {
            items.reverse();
        }
        Value::from_object(Seq { kind: self, items: Mutex::new(items) })
    }
}

pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    SeqKind::List.of(items)
}

pub fn tuple(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    SeqKind::Tuple.of(items)
}

impl Seq {
    pub fn kind(&self) -> SeqKind {
        self.kind
    }

    pub fn len(&self) -> usize {
        self.items.lock().len()
    }

    pub fn get(&self, index: usize) -> Option<Value> {
        self.items.lock().get(index).cloned()
    }

    pub fn snapshot(&self) -> Vec<Value> {
        self.items.lock().clone()
    }

    /// Look at no other value while this is held: it may be this very list.
    pub fn lock(&self) -> MutexGuard<'_, Vec<Value>> {
        self.items.lock()
    }
}

impl Object for Seq {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.kind == SeqKind::Generator || self.len() > 0
    }
}

impl std::fmt::Debug for Seq {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind.fmt(f)
    }
}

impl Drop for Seq {
    fn drop(&mut self) {
        release(std::mem::take(self.items.get_mut()));
    }
}
