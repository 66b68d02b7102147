//! `map`, and the filters that keep some items and drop others.

use brine_data::{Result, bail};

use super::Table;
use crate::builtins::tests;
use crate::engine::{Session, access};
use crate::value::{Arguments, Optional, Python, SeqKind, Value, View, weight_if_new};

pub const FILTERS: Table = &[
    ("map", map),
    ("select", |session, value, arguments| select(session, value, Path::new(None, None), arguments, true)),
    ("reject", |session, value, arguments| select(session, value, Path::new(None, None), arguments, false)),
    ("selectattr", |session, value, mut arguments| {
        select(session, value, Path::new(Some(&arguments.shift("attribute")?), None), arguments, true)
    }),
    ("rejectattr", |session, value, mut arguments| {
        select(session, value, Path::new(Some(&arguments.shift("attribute")?), None), arguments, false)
    }),
];

/// The `attribute` argument of a filter, such as `address.0.port`. Without one, an item stands for itself.
pub struct Path {
    keys: Vec<Value>,
    default: Option<Value>,
}

impl Path {
    pub fn new(attribute: Option<&Value>, default: Option<&Value>) -> Path {
        let key = |part: &str| part.parse::<u64>().map_or_else(|_| part.into(), Value::from);
        let keys = match attribute.map(Python::view) {
            Some(View::Str(path)) => path.split('.').map(key).collect(),
            _ => attribute.into_iter().cloned().collect(),
        };
        Path { keys, default: default.cloned() }
    }

    pub fn of(&self, session: &Session, item: &Value) -> Result<Value> {
        session.budget.step(self.keys.len())?;
        self.keys.iter().try_fold(item.clone(), |owner, key| {
            let found = access::item(session, &owner, key)?;
            Ok(self.default.clone().filter(|_| matches!(found.view(), View::Undefined(_))).unwrap_or(found))
        })
    }

    pub fn of_each(&self, session: &Session, items: &Value) -> Result<Vec<Value>> {
        items.items()?.iter().map(|item| self.of(session, item)).collect()
    }
}

/// Anything false counts as empty here, even `None`.
fn items(value: &Value) -> Result<Vec<Value>> {
    if value.truth()? { value.items() } else { Ok(Vec::new()) }
}

fn map(session: &Session, value: &Value, mut arguments: Arguments) -> Result<Value> {
    let items = items(value)?;
    let mapped: Result<Vec<Value>> = if arguments.positional.is_empty() {
        let [attribute, default] = arguments.optional(["attribute", "default"])?;
        if attribute.is_none() {
            bail!("it needs the name of a filter, or 'attribute='");
        }
        let path = Path::new(attribute.given(), default.given());
        items.iter().map(|item| path.of(session, item)).collect()
    } else {
        let name = arguments.shift("filter")?;
        let apply = |item| {
            let result = super::apply(session, name.text()?, item, arguments.clone())?;
            session.budget.build(weight_if_new(&result)).map(|()| result)
        };
        session.budget.descend(|| items.iter().map(apply).collect())
    };
    Ok(SeqKind::Generator.of(mapped?))
}

fn select(session: &Session, value: &Value, path: Path, mut arguments: Arguments, keep: bool) -> Result<Value> {
    let test = arguments.shift("test").ok();
    let mut kept = Vec::new();
    for item in items(value)? {
        let subject = path.of(session, &item)?;
        let passes = match &test {
            Some(test) => tests::apply(session, test.text()?, &subject, arguments.clone())?,
            None => subject.truth()?,
        };
        if passes == keep {
            kept.push(item);
        }
    }
    Ok(SeqKind::Generator.of(kept))
}
