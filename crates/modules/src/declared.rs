//! What `#[function]` and `#[state]` declare.

use brine_data::args::{Param, Strictness};
use brine_data::{Args, Result, Value};

use crate::{Plan, Reader, Writer};

/// The functions and states whose names start with `name` and a dot.
pub struct Module {
    pub name: &'static str,
    pub functions: &'static [Function],
    pub states: &'static [StateFunction],
}

pub struct Declared {
    /// Without the module's name.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    pub strictness: Strictness,
    pub params: fn() -> Vec<Param>,
}

pub struct Function {
    pub declared: Declared,
    pub effect: Effect,
    pub outputter: Option<&'static str>,
    pub run: fn(&Writer, Args) -> Result<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Depends only on its arguments and on what it reads through the job, which a render records.
    Tracked,
    /// Looks at the host, the network, the clock or chance.
    Observes,
    /// May change the host.
    Writes,
}

pub type Planner = fn(&Reader, Args) -> Result<Plan>;

pub struct StateFunction {
    pub declared: Declared,
    pub plan: Planner,
    pub on_watch: Option<Planner>,
    /// Whether arguments fit its parameters, without planning anything. Unknown ones are passed over.
    pub binds: fn(Args) -> Result<()>,
}

impl Declared {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}
