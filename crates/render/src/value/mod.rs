//! Python's values, carried in minijinja's [`Value`]. Scalars are minijinja's own, and all else is an object of ours.

mod arguments;
pub mod arithmetic;
pub mod compare;
pub mod convert;
mod dict;
mod iterate;
pub mod print;
mod release;
mod seq;
mod undefined;

use std::sync::Arc;

use brine_data::{Error, Result, bail, error};
use minijinja::value::{Object, ObjectRepr, ValueKind};
use num_bigint::BigInt;

pub use arguments::{Arguments, Optional};
pub use dict::{Dict, DictView, Entries, Key, Part};
pub use iterate::Cursor;
pub use minijinja::Value;
pub use release::release;
pub use seq::{Seq, SeqKind, list, tuple};
pub use undefined::Undefined;

/// Roughly what one item of a list takes.
pub const ITEM_SIZE: usize = size_of::<Value>();

/// A value, taken apart for matching.
#[derive(Clone, Copy)]
pub enum View<'v> {
    Undefined(&'v Undefined),
    None,
    Bool(bool),
    Int(i128),
    Big(&'v BigInt),
    Float(f64),
    Str(&'v str),
    Bytes(&'v [u8]),
    Seq(&'v Seq),
    Dict(&'v Dict),
    DictPart(&'v DictView),
    /// A macro, a module, a function, a namespace or the like.
    Other,
}

/// An integer that does not fit 128 bits.
#[derive(Debug)]
struct Big(BigInt);

impl Object for Big {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

pub fn none() -> Value {
    Value::from(())
}

pub fn integer(number: i128) -> Value {
    i64::try_from(number).map_or_else(|_| Value::from(number), Value::from)
}

pub fn big_integer(number: BigInt) -> Value {
    i128::try_from(&number).map_or_else(|_| Value::from_object(Big(number)), integer)
}

/// `str.isspace`
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

/// What Python would make of a value.
pub trait Python {
    fn view(&self) -> View<'_>;

    /// The value, unless it is undefined and that is an error.
    fn defined(&self) -> Result<&Self>;

    fn truth(&self) -> Result<bool>;

    /// What to call this kind of value in a message, with its article.
    fn describe(&self) -> &'static str;

    /// Says that `expected` was needed in place of this value, or else why it is undefined.
    fn mismatch(&self, expected: &str) -> Error;

    /// About how many bytes the value takes, without its members.
    fn weight(&self) -> usize;

    /// What two values share only if they are the same list or mapping.
    fn identity(&self) -> Option<usize> {
        match self.view() {
            View::Seq(seq) => Some(std::ptr::from_ref(seq).addr()),
            View::Dict(dict) => Some(std::ptr::from_ref(dict).addr()),
            _ => None,
        }
    }

    fn text(&self) -> Result<&str> {
        if let View::Str(text) = self.view() { Ok(text) } else { Err(self.mismatch("text")) }
    }

    fn whole(&self) -> Result<i64> {
        match self.view() {
            View::Bool(flag) => Ok(flag.into()),
            View::Int(number) => number.try_into().map_err(|_| error!("the number {number} is too large here")),
            _ => Err(self.mismatch("a whole number")),
        }
    }

    fn real(&self) -> Result<f64> {
        match self.view() {
            View::Bool(flag) => Ok(flag.into()),
            View::Int(number) => Ok(number as f64),
            View::Big(number) => number.to_string().parse().map_err(|_| error!("the number is too large")),
            View::Float(number) => Ok(number),
            _ => Err(self.mismatch("a number")),
        }
    }

    fn dict(&self) -> Result<&Dict> {
        if let View::Dict(dict) = self.view() { Ok(dict) } else { Err(self.mismatch("a mapping")) }
    }

    fn length(&self) -> Result<usize> {
        Ok(match self.defined()?.view() {
            View::Undefined(_) => 0,
            View::Str(text) => text.chars().count(),
            View::Bytes(bytes) => bytes.len(),
            View::Seq(seq) if seq.kind() == SeqKind::Generator => {
                return Err(error!("a generator has no length").with_hint("put '|list' before '|length'"));
            }
            View::Seq(seq) => seq.len(),
            View::Dict(dict) => dict.len(),
            View::DictPart(view) => view.dict.len(),
            _ => bail!("{} has no length", self.describe()),
        })
    }

    /// All that a loop over the value would give.
    fn items(&self) -> Result<Vec<Value>>;
}

impl Python for Value {
    fn view(&self) -> View<'_> {
        if self.as_object().is_some() {
            return None
                .or_else(|| self.downcast_object_ref().map(View::Dict))
                .or_else(|| self.downcast_object_ref().map(View::Seq))
                .or_else(|| self.downcast_object_ref().map(View::Undefined))
                .or_else(|| self.downcast_object_ref().map(View::DictPart))
                .or_else(|| self.downcast_object_ref().map(|Big(number)| View::Big(number)))
                .unwrap_or(View::Other);
        }
        match self.kind() {
            ValueKind::String => View::Str(self.as_str().unwrap_or_default()),
            ValueKind::Bool => View::Bool(self.is_true()),
            ValueKind::Number if self.is_integer() => View::Int(self.clone().try_into().unwrap_or_default()),
            ValueKind::Number => View::Float(self.clone().try_into().unwrap_or_default()),
            ValueKind::Bytes => View::Bytes(self.as_bytes().unwrap_or_default()),
            _ => View::None,
        }
    }

    fn defined(&self) -> Result<&Value> {
        match self.downcast_object_ref::<Undefined>() {
            Some(undefined) if undefined.is_strict() => Err(undefined.error()),
            _ => Ok(self),
        }
    }

    fn truth(&self) -> Result<bool> {
        self.defined().map(Value::is_true)
    }

    fn describe(&self) -> &'static str {
        match self.view() {
            View::Undefined(_) => "an undefined value",
            View::None => "None",
            View::Bool(_) => "a boolean",
            View::Int(_) | View::Big(_) => "a whole number",
            View::Float(_) => "a decimal number",
            View::Str(_) => "text",
            View::Bytes(_) => "binary data",
            View::Seq(seq) => seq.kind().describe(),
            View::Dict(_) => "a mapping",
            View::DictPart(_) => "a view of a mapping",
            View::Other => "an object",
        }
    }

    fn mismatch(&self, expected: &str) -> Error {
        match self.view() {
            View::Undefined(undefined) => undefined.error(),
            _ => error!("expected {expected}, found {}", self.describe()),
        }
    }

    fn weight(&self) -> usize {
        match self.view() {
            View::Str(text) => text.len(),
            View::Bytes(bytes) => bytes.len(),
            View::Big(number) => number.bits() as usize,
            View::Seq(seq) => (4 + seq.len()) * ITEM_SIZE,
            View::Dict(dict) => (8 + 3 * dict.len()) * ITEM_SIZE,
            View::DictPart(view) => view.dict.len() * ITEM_SIZE,
            _ => 0,
        }
    }

    fn items(&self) -> Result<Vec<Value>> {
        Cursor::over(self)?.rest()
    }
}

/// The weight of a value that nothing else holds yet, and otherwise zero.
pub fn weight_if_new(value: &Value) -> usize {
    // Each count includes the handle that is taken to ask for it.
    let holders = match value.view() {
        View::Str(text) if text.len() > 4 * ITEM_SIZE => value.to_str().map(|text| Arc::strong_count(&text)),
        View::Seq(_) => value.downcast_object::<Seq>().map(|seq| Arc::strong_count(&seq)),
        View::Dict(_) => value.downcast_object::<Dict>().map(|dict| Arc::strong_count(&dict)),
        View::DictPart(_) => return 0,
        _ => None,
    };
    if holders.is_some_and(|holders| holders > 2) { 0 } else { value.weight() }
}

/// `text`, marked as markup if `model` is.
pub fn text_like(model: &Value, text: impl Into<String>) -> Value {
    if model.is_safe() { Value::from_safe_string(text.into()) } else { Value::from(text.into()) }
}
