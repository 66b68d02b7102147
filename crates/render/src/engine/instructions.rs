//! The filters that lowered code is made of.

use std::sync::{Arc, Weak};

use brine_data::{Error, Result, error};
use minijinja::{Environment, ErrorKind};

use super::access::{self, settled};
use super::loops::Loop;
use super::macros::Macro;
use super::scope::Scope;
use super::{Session, blocks, printed_as};
use crate::builtins::{filters, tests};
use crate::limits::check_items;
use crate::syntax::{Comparison, Operator};
use crate::value::{Arguments, Dict, Entries, Key, Python, Value, arithmetic, list, none, print, tuple, weight_if_new};

/// The first operand is what the filter is applied to.
type Instruction = fn(&Session, Operands<'_>) -> Result<Value>;

const INSTRUCTIONS: &[(&str, Instruction)] = &[
    // Expressions
    ("attribute", |session, operands| access::attribute(session, operands.get(0)?, operands.get(1)?)),
    ("item", |session, operands| access::item(session, operands.get(0)?, operands.get(1)?)),
    ("slice", |_, operands| access::slice(operands.get(0)?, [operands.get(1)?, operands.get(2)?, operands.get(3)?])),
    ("call", |session, operands| access::call(session, operands.get(0)?, operands.arguments(1)?)),
    ("filter", |session, operands| {
        filters::apply(session, operands.text(1)?, operands.get(0)?, operands.arguments(2)?)
    }),
    ("test", |session, operands| {
        tests::apply(session, operands.text(1)?, operands.get(0)?, operands.arguments(2)?).map(Value::from)
    }),
    ("list", |_, operands| operands.members().map(list)),
    ("tuple", |_, operands| operands.members().map(tuple)),
    ("dict", |_, operands| dict(&operands.members()?)),
    ("concat", |_, operands| print::join(&operands.members()?, "").map(Value::from)),
    ("concat_markup", |_, operands| print::join_markup(&operands.members()?, &"".into())),
    ("escaped", |_, operands| Ok(print::escaped(&settled(operands.get(0)?)?)?.into_owned().into())),
    ("testable", |_, operands| settled(operands.get(0)?.defined()?)),
    ("invert", |_, operands| Ok((!settled(operands.get(0)?)?.truth()?).into())),
    ("negative", |_, operands| arithmetic::negative(operands.get(0)?)),
    ("positive", |_, operands| arithmetic::positive(operands.get(0)?)),
    ("arithmetic", |_, operands| {
        arithmetic::apply(&settled(operands.get(0)?)?, operands.choice(1, &Operator::ALL)?, &settled(operands.get(2)?)?)
    }),
    ("compare", |session, operands| compare(session, operands).map(Value::from)),
    ("link", |session, operands| match compare(session, operands)? {
        true => operands.get(2).cloned(),
        false => Ok(Value::from_object(BrokenLink)),
    }),
    // Scopes
    ("enter", |_, operands| Ok(Value::from_dyn_object(operands.scope(0)?.child()))),
    ("assign", |session, operands| {
        operands.scope(0)?.assign(session, operands.object(1)?, operands.get(2)?.clone()).map(Value::from)
    }),
    ("bind", |_, operands| {
        operands.scope(0)?.set_imported(operands.text(1)?, operands.get(2)?.clone());
        Ok(none())
    }),
    ("lacks", |_, operands| Ok(operands.scope(0)?.own(operands.text(1)?).is_none().into())),
    ("closure", |session, operands| Ok(Macro::define(session, operands.scope(0)?, operands.shared(1)?))),
    // Loops
    ("start", |_, operands| start(operands).map(Value::from_dyn_object)),
    ("recurse", |session, operands| start(operands)?.run(session)),
    ("next", |session, operands| {
        let Some(scope) = operands.shared::<Loop>(0)?.next(session)? else { return Ok(none()) };
        session.budget.print(operands.get(1)?.as_usize().unwrap_or(0))?;
        Ok(Value::from_dyn_object(scope))
    }),
    ("leave", |_, operands| {
        operands.object::<Loop>(0)?.leave(operands.flag(1)?);
        Ok(none())
    }),
    ("has_left", |_, operands| Ok(operands.object::<Loop>(0)?.has_left().into())),
    ("complete", |_, operands| operands.object(0).map(Loop::complete).map(Value::from)),
    ("has_completed", |_, operands| Ok(operands.object::<Loop>(0)?.has_completed().into())),
    // Other files
    ("import", |session, operands| session.import(operands.get(0)?, operands.context()?.as_ref())),
    ("include", |session, operands| session.include(operands.get(0)?, operands.context()?.as_ref(), operands.flag(3)?)),
    ("extend", |session, operands| session.extend(&operands.scope(1)?, operands.get(0)?).map(Value::from)),
    ("block", |session, operands| session.block(&operands.scope(0)?, operands.text(1)?, operands.flag(2)?)),
    ("has_extended", |_, operands| blocks::has_extended(&operands.scope(0)?).map(Value::from)),
];

/// A minijinja that knows nothing but the instructions.
pub fn machine(session: &Weak<Session>) -> Environment<'static> {
    let mut machine = Environment::empty();
    machine.set_debug(false);
    machine.add_global("forever", Value::make_iterable(|| std::iter::repeat(())));
    for &(name, instruction) in INSTRUCTIONS {
        let session = session.clone();
        machine.add_filter(name, move |operands: &[Value]| {
            with_session(&session, |session| {
                let result = instruction(session, Operands(operands))?;
                session.budget.build(weight_if_new(&result))?;
                Ok(result)
            })
        });
    }
    let (loading, printing) = (session.clone(), session.clone());
    machine.set_loader(move |name| with_session(&loading, |session| Ok(session.code.lock().remove(name))));
    machine.set_formatter(move |out, _, value| {
        with_session(&printing, |session| {
            let value = settled(value)?;
            let text = print::printed(&value)?;
            session.budget.step(1)?;
            session.budget.print(text.len())?;
            out.write_str(&text).map_err(|_| error!("cannot write the output"))
        })
    });
    machine
}

/// Carries our error through minijinja, which adds the place.
fn with_session<T>(session: &Weak<Session>, work: impl FnOnce(&Session) -> Result<T>) -> Result<T, minijinja::Error> {
    let result = session.upgrade().ok_or_else(malformed).and_then(|session| work(&session));
    result.map_err(|error| minijinja::Error::from(ErrorKind::InvalidOperation).with_source(error))
}

fn malformed() -> Error {
    error!("the template was lowered wrongly, which is a bug in brine")
}

#[derive(Clone, Copy)]
struct Operands<'v>(&'v [Value]);

impl<'v> Operands<'v> {
    fn get(self, index: usize) -> Result<&'v Value> {
        self.0.get(index).ok_or_else(malformed)
    }

    fn text(self, index: usize) -> Result<&'v str> {
        self.get(index)?.as_str().ok_or_else(malformed)
    }

    fn flag(self, index: usize) -> Result<bool> {
        self.get(index).map(Value::is_true)
    }

    fn choice<T: Copy>(self, index: usize, choices: &[T]) -> Result<T> {
        self.get(index)?.as_usize().and_then(|chosen| choices.get(chosen)).copied().ok_or_else(malformed)
    }

    fn object<T: 'static>(self, index: usize) -> Result<&'v T> {
        self.get(index)?.downcast_object_ref().ok_or_else(malformed)
    }

    fn shared<T: 'static>(self, index: usize) -> Result<Arc<T>> {
        self.get(index)?.downcast_object().ok_or_else(malformed)
    }

    fn scope(self, index: usize) -> Result<Arc<Scope>> {
        self.shared(index)
    }

    /// The scope of an import or include, if it is with context.
    fn context(self) -> Result<Option<Arc<Scope>>> {
        self.flag(2)?.then(|| self.scope(1)).transpose()
    }

    /// The labels at `index`, and the values after them.
    fn arguments(self, index: usize) -> Result<Arguments> {
        Arguments::gather(self.text(index)?, self.0.iter().skip(index + 1).map(settled).collect::<Result<_>>()?)
    }

    /// The items of a list that minijinja has built.
    fn members(self) -> Result<Vec<Value>> {
        let members = self.object::<Vec<Value>>(0)?;
        check_items(members.len())?;
        members.iter().map(settled).collect()
    }
}

/// What is left of a chain of comparisons once one of them is false.
struct BrokenLink;

printed_as!(BrokenLink, |_| "False");

fn compare(session: &Session, operands: Operands<'_>) -> Result<bool> {
    let left = operands.get(0)?;
    if left.downcast_object_ref::<BrokenLink>().is_some() {
        return Ok(false);
    }
    access::holds(session, left, operands.choice(1, &Comparison::ALL)?, operands.get(2)?)
}

fn dict(keys_and_values: &[Value]) -> Result<Value> {
    let (pairs, _) = keys_and_values.as_chunks();
    let entries = pairs.iter().map(|[key, value]| Ok((Key::new(key.clone())?, value.clone())));
    Ok(Dict::new(entries.collect::<Result<Entries>>()?, false).into())
}

fn start(operands: Operands<'_>) -> Result<Arc<Loop>> {
    Loop::start(operands.scope(1)?, operands.shared(2)?, operands.get(0)?, 0)
}
