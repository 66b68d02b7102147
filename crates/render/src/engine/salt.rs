//! `salt`, through which a template calls execution functions.

use std::collections::HashMap;

use brine_data::{Result, Value as Plain, error};
use parking_lot::Mutex;

use super::{Session, printed_as};
use crate::value::convert::{Converter, NotData};
use crate::value::{Arguments, Python, Undefined, Value, View};

/// Functions that change a mapping which they are given, and return it.
const EDITING: [Editing; 3] = [
    Editing { function: "defaults.merge", switch: Some((3, "in_place")) },
    Editing { function: "defaults.update", switch: Some((3, "in_place")) },
    Editing { function: "slsutil.update", switch: None },
];

struct Editing {
    function: &'static str,
    /// The argument that can turn this off, by position and by name.
    switch: Option<(usize, &'static str)>,
}

/// Functions that pick from or merge their arguments. As in Salt, what they do not look at may be undefined.
const MOVING: [&str; 13] = [
    "config.get",
    "config.option",
    "defaults.deepcopy",
    "defaults.merge",
    "defaults.update",
    "grains.filter_by",
    "grains.get",
    "match.filter_by",
    "pillar.filter_by",
    "pillar.get",
    "slsutil.merge",
    "slsutil.merge_all",
    "slsutil.update",
];

/// Functions that return their `default` argument itself, not a copy, when they find nothing.
const DEFAULTING: [&str; 4] = ["config.get", "config.option", "grains.get", "pillar.get"];

/// The lists and mappings that those functions have found. Salt hands out the stored object itself, so a change to
/// it shows when the same key is looked up again.
#[derive(Default)]
pub struct Lookups(Mutex<HashMap<(String, String), (Plain, Value)>>);

impl Lookups {
    fn share(&self, function: &str, key: &str, found: Plain, converter: &Converter) -> Value {
        let (mut known, lookup) = (self.0.lock(), (function.to_owned(), key.to_owned()));
        if let Some((_, value)) = known.get(&lookup).filter(|(before, _)| *before == found) {
            return value.clone();
        }
        let value = converter.import(&found);
        known.insert(lookup, (found, value.clone()));
        value
    }
}

/// `salt`, or one of its families, such as `salt.cmd`.
pub struct Functions {
    family: Option<String>,
}

pub struct Function {
    name: String,
}

printed_as!(Functions, |this| "salt{}", this.family.as_ref().map(|family| format!(".{family}")).unwrap_or_default());
printed_as!(Function, |this| "<function {}>", this.name);

impl Functions {
    pub fn all() -> Functions {
        Functions { family: None }
    }

    pub fn member(&self, session: &Session, name: &str) -> Value {
        let name = match &self.family {
            Some(family) => format!("{family}.{name}"),
            None if name.contains('.') => name.to_owned(),
            None => return Value::from_object(Functions { family: Some(name.to_owned()) }),
        };
        if session.world.has_function(&name) {
            return Value::from_object(Function { name });
        }
        // The world knows best why a function is not there, and what was meant.
        let world = session.world.clone();
        Undefined::value(session.strict, move || match world.call(&name, brine_data::Args::default()) {
            Err(error) => error,
            Ok(_) => error!("there is no function '{name}'"),
        })
    }

    pub fn contains(&self, session: &Session, name: &Value) -> Result<bool> {
        let name = name.text()?;
        Ok(match &self.family {
            Some(family) => session.world.has_function(&format!("{family}.{name}")),
            None => session.world.has_function(name),
        })
    }

    /// `salt.get(name, default)`, if this is `salt.get`.
    pub fn call(&self, session: &Session, arguments: Arguments) -> Result<Value> {
        if self.family.as_deref() != Some("get") {
            return Err(error!("{self:?} is not a function").with_hint("name both parts, as in salt['cmd.run']"));
        }
        let ([name], [default]) = arguments.bind(["key"], ["default"])?;
        Ok(match session.world.has_function(name.text()?) {
            true => Value::from_object(Function { name: name.text()?.to_owned() }),
            false => default.unwrap_or_else(crate::value::none),
        })
    }
}

impl Function {
    pub fn call(&self, session: &Session, arguments: &Arguments) -> Result<Value> {
        let name = self.name.as_str();
        let default = argument(arguments, 1, "default").filter(|_| DEFAULTING.contains(&name));
        let all = arguments.positional.iter().chain(arguments.named.iter().map(|(_, value)| value));
        for given in all.filter(|given| !default.is_some_and(|default| std::ptr::eq(default, *given))) {
            given.defined()?;
        }
        let mut converter = Converter::new(if MOVING.contains(&name) { NotData::HoldBack } else { NotData::Refuse });
        let plain = converter.export_arguments(arguments).map_err(|error| error.within(name))?;
        let plain_default = default.and(plain.positional.get(1).or(plain.named.get("default"))).cloned();
        let result = session.world.call(name, plain)?;
        session.budget.step(20)?;

        if let Plain::Map(changed) = &result
            && let Some(target) = self.edited(arguments)?
            && let View::Dict(dict) = target.view()
        {
            converter.write_back(dict, changed);
            return Ok(target.clone());
        }
        // Merging works on a copy.
        let is_lookup = DEFAULTING.contains(&name) && argument(arguments, 2, "merge").is_none();
        Ok(match (default, argument(arguments, 0, "key").and_then(Value::as_str)) {
            (Some(default), _) if is_lookup && plain_default.as_ref() == Some(&result) => default.clone(),
            (_, Some(key)) if is_lookup && matches!(result, Plain::List(_) | Plain::Map(_)) => {
                session.lookups.share(name, key, result, &converter)
            }
            _ => converter.import(&result),
        })
    }

    fn edited<'a>(&self, arguments: &'a Arguments) -> Result<Option<&'a Value>> {
        let Some(editing) = EDITING.iter().find(|editing| editing.function == self.name) else { return Ok(None) };
        let switch = editing.switch.and_then(|(position, name)| argument(arguments, position, name));
        Ok(if switch.map_or(Ok(true), Python::truth)? { argument(arguments, 0, "dest") } else { None })
    }
}

fn argument<'a>(arguments: &'a Arguments, position: usize, name: &str) -> Option<&'a Value> {
    let named = || arguments.named.iter().find(|(given, _)| given == name).map(|(_, value)| value);
    arguments.positional.get(position).or_else(named)
}
