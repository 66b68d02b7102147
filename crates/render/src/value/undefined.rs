//! What a missing variable, attribute or item gives. It remembers enough to explain itself when it is used.

use std::borrow::Cow;
use std::sync::Arc;

use brine_data::{Error, error};
use minijinja::value::{Object, ObjectRepr};

use super::{Python, Value, View, print};

pub struct Undefined {
    strict: bool,
    explain: Box<dyn Fn() -> Error + Send + Sync>,
}

impl Undefined {
    /// A strict one fails whatever is done with it. A lenient one is false, empty and prints as nothing.
    pub fn value(strict: bool, explain: impl Fn() -> Error + Send + Sync + 'static) -> Value {
        Value::from_object(Undefined { strict, explain: Box::new(explain) })
    }

    pub fn lenient(reason: &'static str) -> Value {
        Undefined::because(false, reason)
    }

    pub fn because(strict: bool, reason: impl Into<Cow<'static, str>>) -> Value {
        let reason = reason.into();
        Undefined::value(strict, move || error!("{reason}"))
    }

    /// For the attribute or item `key`, which `owner` does not have.
    pub fn member(strict: bool, owner: &Value, key: &Value) -> Value {
        let (owner, key) = (owner.clone(), key.clone());
        Undefined::value(strict, move || missing_member(&owner, &key))
    }

    pub fn is_strict(&self) -> bool {
        self.strict
    }

    pub fn error(&self) -> Error {
        (self.explain)()
    }
}

fn missing_member(owner: &Value, key: &Value) -> Error {
    let shown = print::repr(key).unwrap_or_else(|_| key.describe().to_owned());
    let name = key.as_str().unwrap_or_default();
    match owner.view() {
        View::Dict(dict) => {
            let error = error!("the mapping has no key {shown}");
            let keys: Vec<Value> = dict.lock().keys().map(|key| key.value().clone()).collect();
            match python2_replacement(name) {
                Some(hint) => error!("a mapping has no method {shown} in Python 3").with_hint(hint),
                None => error
                    .with_hint(format!("if it may be absent, use .get({shown}, default)"))
                    .suggesting(name, keys.iter().filter_map(Value::as_str)),
            }
        }
        View::Seq(seq) if key.is_integer() => {
            error!("there is no item {shown} in {} of {}", owner.describe(), seq.len())
        }
        View::None => error!("None has no attribute {shown}").with_hint("a key with nothing after it in YAML is None"),
        View::Other => error!("{owner} has no attribute {shown}"),
        _ => error!("{} has no attribute {shown}", owner.describe()),
    }
}

fn python2_replacement(method: &str) -> Option<&'static str> {
    match method {
        "iteritems" | "viewitems" => Some("use items()"),
        "iterkeys" | "viewkeys" => Some("use keys()"),
        "itervalues" | "viewvalues" => Some("use values()"),
        "has_key" => Some("write 'key in mapping'"),
        _ => None,
    }
}

impl Object for Undefined {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        false
    }
}

impl std::fmt::Debug for Undefined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Undefined")
    }
}

impl Drop for Undefined {
    fn drop(&mut self) {
        super::release(std::mem::replace(&mut self.explain, Box::new(|| error!("undefined"))));
    }
}
