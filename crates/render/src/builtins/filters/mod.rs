//! What can follow `|`: Jinja's filters, those of Salt's that need more than plain values, and the way to the rest.

mod html;
mod numbers;
mod plain;
pub mod pretty;
mod selection;
mod sequences;
mod serializers;
mod text;
mod wrap;
mod xml;

use std::collections::HashMap;
use std::sync::LazyLock;

use brine_data::{Result, error};

pub use numbers::truncate_to_integer;

use super::tests::is_iterable;
use crate::engine::{Session, access};
use crate::salt_filters;
use crate::value::{Arguments, Optional, Python, SeqKind, Value, View, list, none};

type Filter = fn(&Session, &Value, Arguments) -> Result<Value>;
type Table = &'static [(&'static str, Filter)];

#[derive(Clone, Copy)]
enum Implementation {
    Own(Filter),
    Plain(salt_filters::Filter),
}

/// They take the same time whatever the size of the value.
const IMMEDIATE: Table = &[
    ("default", default),
    ("d", default),
    ("length", length),
    ("count", length),
    ("first", sequences::first),
    ("last", sequences::last),
    ("attr", attr),
    ("method_call", method_call),
    ("skip", |_, _, arguments| arguments.none().map(|()| "".into())),
    ("sequence", |_, value, arguments| {
        arguments.none()?;
        Ok(match value.view() {
            View::Seq(seq) if seq.kind() == SeqKind::List || seq.kind().is_tuple() => value.clone(),
            View::Dict(_) => value.clone(),
            _ => list([value.clone()]),
        })
    }),
    ("is_list", |session, value, arguments| super::tests::apply(session, "list", value, arguments).map(Value::from)),
    ("is_iter", |_, value, arguments| {
        arguments.none()?;
        Ok((!matches!(value.view(), View::Str(_)) && is_iterable(value)?).into())
    }),
];

static FILTERS: LazyLock<HashMap<&str, (Implementation, bool), foldhash::fast::RandomState>> = LazyLock::new(|| {
    let tables =
        [html::FILTERS, numbers::FILTERS, selection::FILTERS, sequences::FILTERS, serializers::FILTERS, text::FILTERS];
    let own = tables.into_iter().flatten().map(|(name, filter)| (*name, (Implementation::Own(*filter), false)));
    let immediate = IMMEDIATE.iter().map(|(name, filter)| (*name, (Implementation::Own(*filter), true)));
    let plain = salt_filters::FILTERS.iter().map(|(name, filter)| (*name, (Implementation::Plain(*filter), false)));
    plain.chain(own).chain(immediate).collect()
});

pub fn apply(session: &Session, name: &str, value: &Value, arguments: Arguments) -> Result<Value> {
    let (implementation, is_immediate) = find(name)?;
    let value = access::settled(value)?;
    if !is_immediate {
        session.budget.build(value.weight())?;
    }
    let result = match implementation {
        Implementation::Own(filter) => filter(session, &value, arguments),
        Implementation::Plain(filter) => plain::apply(session, name, filter, &value, arguments),
    };
    // The filter is beside the point if its input is undefined, or if the error has a place of its own.
    result.map_err(|error| match (value.view(), error.location()) {
        (View::Undefined(_), _) | (_, Some(_)) => error,
        _ => error.within(format_args!("filter '{name}'")),
    })
}

/// Fails if there is no such filter.
pub fn check(name: &str) -> Result<()> {
    find(name).map(|_| ())
}

fn find(name: &str) -> Result<(Implementation, bool)> {
    FILTERS.get(name).copied().ok_or_else(|| {
        let error = error!("there is no filter '{name}'");
        match name {
            "bool" => error.with_hint("write 'to_bool'"),
            "to_json" | "to_nice_json" => error.with_hint("write 'json'"),
            "to_yaml" | "to_nice_yaml" => error.with_hint("write 'yaml'"),
            "split" | "strip" | "startswith" | "endswith" => {
                error.with_hint(format!("it is a method: text.{name}(..)"))
            }
            _ => error.suggesting(name, FILTERS.keys().copied()),
        }
    })
}

fn default(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [default, boolean] = arguments.optional(["default_value", "boolean"])?;
    let is_replaced = matches!(value.view(), View::Undefined(_)) || (boolean.flag()? && !value.truth()?);
    Ok(if is_replaced { default.unwrap_or_else(|| "".into()) } else { value.clone() })
}

fn length(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    arguments.none()?;
    value.length().map(Value::from)
}

fn attr(session: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let name = arguments.one("name")?;
    let found = access::real_attribute(session, value, name.text()?)?;
    Ok(found.unwrap_or_else(|| session.undefined(format!("{} has no attribute '{name}'", value.describe()))))
}

fn method_call(session: &Session, value: &Value, mut arguments: Arguments) -> Result<Value> {
    let method = access::real_attribute(session, value, arguments.shift("f_name")?.text()?)?;
    method.map_or(Ok(none()), |method| session.budget.descend(|| access::call(session, &method, arguments)))
}
