//! The functions that every template has, and the objects that they make.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use brine_data::{Error, Result, bail, error};

use super::methods::{self, Method};
use crate::engine::{Scope, Session, access, printed_as};
use crate::limits::{MAX_RANGE, check_items};
use crate::value::convert::{Converter, NotData};
use crate::value::{Arguments, Dict, Optional, Python, SeqKind, Value, View, convert, none, print, tuple};

type Function = fn(&Session, &Builtin, Arguments) -> Result<Value>;

const FUNCTIONS: [(&str, Function); 10] = [
    ("range", |_, _, arguments| range(arguments)),
    ("dict", |_, _, arguments| dict(arguments, false).map(Value::from)),
    ("odict", |_, _, arguments| dict(arguments, true).map(Value::from)),
    ("namespace", |_, _, arguments| Ok(Value::from_object(Namespace(dict(arguments, false)?)))),
    ("raise", |_, _, arguments| Err(Error::new(print::string(&arguments.one("msg")?)?))),
    ("cycler", |_, _, arguments| cycler(arguments)),
    ("joiner", |_, _, arguments| {
        let [separator] = arguments.optional(["sep"])?;
        Ok(Value::from_object(Joiner {
            separator: tuple([separator.unwrap_or_else(|| ", ".into())]),
            is_used: false.into(),
        }))
    }),
    ("ifelse", |session, _, arguments| {
        Ok(convert::import(
            &session.world.call("match.ifelse", Converter::new(NotData::Refuse).export_arguments(&arguments)?)?,
        ))
    }),
    ("show_full_context", |_, builtin, arguments| arguments.none().and_then(|()| full_context(builtin))),
    ("lipsum", |session, _, arguments| lipsum(session, arguments)),
];

pub struct Builtin {
    name: &'static str,
    function: Function,
    /// Where it was named.
    scope: Weak<Scope>,
}

pub struct Namespace(pub Dict);

pub struct Cycler {
    items: Value,
    position: AtomicUsize,
}

pub struct Joiner {
    /// In a tuple, which frees a long chain of joiners without recursion.
    separator: Value,
    is_used: AtomicBool,
}

printed_as!(Builtin, |this| "<function {}>", this.name);
printed_as!(Namespace, |_| "<Namespace>");
printed_as!(Cycler, |_| "<Cycler>");
printed_as!(Joiner, |_| "<Joiner>");

pub fn find(name: &str, scope: &Arc<Scope>) -> Option<Value> {
    let &(name, function) = FUNCTIONS.iter().find(|(known, _)| *known == name)?;
    Some(Value::from_object(Builtin { name, function, scope: Arc::downgrade(scope) }))
}

impl Builtin {
    pub fn call(&self, session: &Session, arguments: Arguments) -> Result<Value> {
        let result = (self.function)(session, self, arguments);
        if self.name == "raise" {
            result
        } else {
            result.map_err(|error| error.within(format_args!("{}()", self.name)))
        }
    }

    /// `dict.fromkeys`
    pub fn method(&self, name: &str) -> Option<(&'static str, Method)> {
        methods::of_dict(name).filter(|_| self.name.ends_with("dict") && name == "fromkeys")
    }
}

fn range(arguments: Arguments) -> Result<Value> {
    let bounds: Vec<i64> = arguments.only_positional()?.iter().map(Python::whole).collect::<Result<_>>()?;
    let (start, stop, step) = match bounds[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [_, _, 0] => bail!("the step cannot be zero"),
        [start, stop, step] => (start, stop, step),
        _ => bail!("it takes one to three numbers"),
    };
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let numbers: Vec<i64> = numbers
        .take_while(|number| if step > 0 { *number < stop } else { *number > stop })
        .take(MAX_RANGE + 1)
        .collect();
    if numbers.len() > MAX_RANGE {
        bail!("a range cannot have more than {MAX_RANGE} numbers");
    }
    Ok(SeqKind::Range { start, stop, step }.of(numbers))
}

fn dict(mut arguments: Arguments, ordered: bool) -> Result<Dict> {
    let (dict, named) = (Dict::new(Default::default(), ordered), std::mem::take(&mut arguments.named));
    if let [Some(source)] = arguments.optional(["mapping"])? {
        dict.update(&source)?;
    }
    named.into_iter().try_for_each(|(name, value)| dict.insert(name.as_str().into(), value))?;
    Ok(dict)
}

fn cycler(arguments: Arguments) -> Result<Value> {
    let items = arguments.only_positional()?;
    if items.is_empty() {
        bail!("there is nothing to cycle through");
    }
    Ok(Value::from_object(Cycler { items: tuple(items), position: AtomicUsize::new(0) }))
}

impl Cycler {
    pub fn member(&self, name: &str) -> Option<Value> {
        let View::Seq(items) = self.items.view() else { return None };
        let position = self.position.load(Relaxed) % items.len();
        match name {
            "current" => items.get(position),
            "items" => Some(self.items.clone()),
            "pos" => Some(position.into()),
            _ => None,
        }
    }

    pub fn method(name: &str) -> Option<(&'static str, Method)> {
        match name {
            "next" => Some(("next", |_, owner, arguments| {
                let cycler = Cycler::of(owner, arguments)?;
                let current = cycler.member("current");
                cycler.position.fetch_add(1, Relaxed);
                Ok(current.unwrap_or_else(none))
            })),
            "reset" => Some(("reset", |_, owner, arguments| {
                Cycler::of(owner, arguments).map(|cycler| cycler.position.store(0, Relaxed)).map(Value::from)
            })),
            _ => None,
        }
    }

    fn of(owner: &Value, arguments: Arguments) -> Result<&Cycler> {
        arguments.none()?;
        owner.downcast_object_ref().ok_or_else(|| error!("this is not a cycler"))
    }
}

impl Joiner {
    pub fn call(&self) -> Value {
        match self.separator.view() {
            View::Seq(separator) if self.is_used.swap(true, Relaxed) => separator.get(0).unwrap_or_else(none),
            _ => "".into(),
        }
    }
}

/// Every variable that is data.
fn full_context(builtin: &Builtin) -> Result<Value> {
    let context = Dict::default();
    for scope in builtin.scope.upgrade().iter() {
        for name in scope.visible_names() {
            let value = access::settled(&scope.lookup(&name))?;
            let shown = if let View::Other = value.view() { value.to_string().into() } else { value };
            context.insert(name.as_str().into(), shown)?;
        }
    }
    Ok(context.into())
}

fn lipsum(session: &Session, arguments: Arguments) -> Result<Value> {
    const WORDS: [&str; 12] =
        ["lorem", "ipsum", "dolor", "sit", "amet", "elit", "sed", "tempor", "magna", "enim", "minim", "nisi"];
    let [count, html, least, most] = arguments.optional(["n", "html", "min", "max"])?;
    let (count, least, most) = (count.whole_or(5)?.max(0), least.whole_or(20)?.max(0), most.whole_or(100)?);
    if least >= most {
        bail!("'min' must be less than 'max'");
    }
    check_items(count.saturating_mul(most) as usize)?;
    session.world.untracked("lipsum");
    let paragraphs = (0..count).map(|_| {
        let words: Vec<&str> = (0..fastrand::i64(least..most)).filter_map(|_| fastrand::choice(WORDS)).collect();
        methods::text::capitalize(&words.join(" ")) + "."
    });
    Ok(match html.flag_or(true)? {
        true => Value::from_safe_string(paragraphs.map(|text| format!("<p>{text}</p>")).collect::<Vec<_>>().join("\n")),
        false => paragraphs.collect::<Vec<_>>().join("\n\n").into(),
    })
}
