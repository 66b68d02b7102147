//! What `#[derive(Arguments)]` and the function attributes expand to.

use std::collections::VecDeque;

use super::{Args, FromValue};
use crate::{Error, ErrorKind, Map, Result, Value, error};

/// A set of typed arguments. Derive it; the fields, in order, are the signature:
///
/// | Field | Meaning |
/// |---|---|
/// | `name: T` | required, unless `T` is an `Option` |
/// | `#[arg(default = true)] name: T`, `#[arg(default)]` | optional |
/// | `#[arg(rename = "type")] kind: T` | under another name; outer underscores are dropped anyway |
/// | `#[arg(rest)] args: Vec<T>` | Python's `*args`; later fields can only be named |
/// | `#[arg(extra)] kwargs: Map` | Python's `**kwargs`; must come last |
/// | `#[arg(flatten)] owner: Ownership` | the fields of another set, in place |
/// | `_name: Unsupported` | Salt honours it and brine does not: fails by name when set |
/// | `_name: NoEffect` | accepted, and by its nature changes nothing here |
pub trait Arguments: Sized {
    fn describe(params: &mut Vec<Param>);
    fn bind(binder: &mut Binder) -> Result<Self>;
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: ParamKind,
    pub doc: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Required,
    /// With the default as it is shown to users.
    Optional(&'static str),
    Rest,
    Extra,
    Unsupported,
    NoEffect,
}

/// What becomes of a named argument that the signature does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    Refuse,
    /// For functions whose Salt counterpart swallows unknown arguments.
    Warn,
}

pub fn signature<A: Arguments>() -> Vec<Param> {
    let mut params = Vec::new();
    A::describe(&mut params);
    params
}

/// Binds `args`, and passes each unknown argument that is tolerated to `warn`.
pub fn bind<A: Arguments>(args: Args, strictness: Strictness, warn: &dyn Fn(Error)) -> Result<A> {
    let given = args.positional.len();
    let marks = args.named.keys().filter_map(Value::as_str).fold(0, |marks, name| marks | mark(name));
    let mut binder = Binder { positional: args.positional.into(), named: args.named, marks };
    let unknown = |name: &Value| {
        let name = name.to_string();
        let known = signature::<A>().into_iter().map(|param| param.name);
        error!("unknown argument '{name}'").suggesting(&name, known).of_kind(ErrorKind::Usage)
    };
    let bound = A::bind(&mut binder).map_err(|error| error.of_kind(ErrorKind::Usage))?;
    if !binder.positional.is_empty() {
        let most = given - binder.positional.len();
        return Err(error!("too many arguments: {given} given, at most {most} taken").of_kind(ErrorKind::Usage));
    }
    for name in binder.named.keys() {
        match strictness {
            Strictness::Refuse => return Err(unknown(name)),
            Strictness::Warn => warn(unknown(name)),
        }
    }
    Ok(bound)
}

/// The arguments that no parameter has claimed yet.
pub struct Binder {
    positional: VecDeque<Value>,
    named: Map,
    /// A filter for `named`. A state may have sixty parameters, and is given a handful.
    marks: u64,
}

impl Binder {
    pub fn required<T: FromValue>(&mut self, name: &str) -> Result<T> {
        match self.claim(name)? {
            Some(value) => convert(name, value),
            None => T::when_absent().ok_or_else(|| error!("the argument '{name}' is missing")),
        }
    }

    /// `None` asks for the default: the argument is absent, or null where its type has no use for that.
    pub fn optional<T: FromValue>(&mut self, name: &str) -> Result<Option<T>> {
        match self.claim(name)? {
            None => Ok(None),
            Some(Value::Null) => Ok(T::from_value(Value::Null).ok()),
            Some(value) => convert(name, value).map(Some),
        }
    }

    pub fn rest<T: FromValue>(&mut self, name: &str) -> Result<Vec<T>> {
        self.positional.drain(..).map(|value| convert(name, value)).collect()
    }

    pub fn extra(&mut self) -> Map {
        std::mem::take(&mut self.named)
    }

    #[inline]
    fn claim(&mut self, name: &str) -> Result<Option<Value>> {
        if self.positional.is_empty() && self.marks & mark(name) == 0 { Ok(None) } else { self.take(name) }
    }

    fn take(&mut self, name: &str) -> Result<Option<Value>> {
        match (self.positional.pop_front(), self.named.remove(name)) {
            (Some(_), Some(_)) => Err(error!("the argument '{name}' is given twice, by position and by name")),
            (by_position, by_name) => Ok(by_position.or(by_name)),
        }
    }
}

#[inline]
fn mark(name: &str) -> u64 {
    1 << ((name.len() * 7 + usize::from(name.bytes().next().unwrap_or(0))) % 64)
}

fn convert<T: FromValue>(name: &str, value: Value) -> Result<T> {
    T::from_value(value).map_err(|error| error.within(format_args!("argument '{name}'")))
}
