//! Going through a value item by item, while a template may be changing it.

use std::sync::Arc;

use brine_data::{Result, error};

use super::{DictView, Part, Python, Seq, SeqKind, Value, View};
use crate::limits::check_items;

#[derive(Debug)]
pub enum Cursor {
    Fixed(std::vec::IntoIter<Value>),
    Seq { seq: Arc<Seq>, index: usize },
    Dict { view: DictView, index: usize, size: usize },
}

impl Cursor {
    pub fn over(value: &Value) -> Result<Cursor> {
        let viewing = |view: DictView| Cursor::Dict { size: view.dict.len(), view, index: 0 };
        if let Some(seq) = value.downcast_object() {
            return Ok(Cursor::Seq { seq, index: 0 });
        }
        if let Some(dict) = value.downcast_object() {
            return Ok(viewing(DictView { dict, part: Part::Keys }));
        }
        let items: Vec<Value> = match value.defined()?.view() {
            View::DictPart(view) => return Ok(viewing(view.clone())),
            View::Undefined(_) => Vec::new(),
            View::Str(text) => check_items(text.len()).map(|()| text.chars().map(Value::from).collect())?,
            View::Bytes(bytes) => {
                check_items(bytes.len()).map(|()| bytes.iter().copied().map(Value::from).collect())?
            }
            View::None => return Err(error!("cannot loop over None").with_hint("give it a default: 'items or []'")),
            _ => return Err(error!("cannot loop over {}", value.describe())),
        };
        Ok(Cursor::Fixed(items.into_iter()))
    }

    pub fn advance(&mut self) -> Result<Option<Value>> {
        let (item, index) = match self {
            Cursor::Fixed(items) => return Ok(items.next()),
            Cursor::Seq { seq, .. } if seq.kind() == SeqKind::Generator => return Ok(seq.lock().pop()),
            Cursor::Seq { seq, index } => (seq.get(*index), index),
            Cursor::Dict { view, size, .. } if view.dict.len() != *size => {
                let error = error!("a mapping changed its size during a loop over it");
                return Err(error.with_hint("loop over a copy: 'mapping.items()|list'"));
            }
            Cursor::Dict { view, index, .. } => (view.get(*index), index),
        };
        *index += usize::from(item.is_some());
        Ok(item)
    }

    /// How many items are left, as things stand.
    pub fn remaining(&self) -> usize {
        match self {
            Cursor::Fixed(items) => items.len(),
            Cursor::Seq { seq, index } => seq.len().saturating_sub(*index),
            Cursor::Dict { index, size, .. } => size - index,
        }
    }

    pub fn rest(&mut self) -> Result<Vec<Value>> {
        let mut items = Vec::with_capacity(self.remaining());
        while let Some(item) = self.advance()? {
            items.push(item);
        }
        Ok(items)
    }
}
