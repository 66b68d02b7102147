//! Variables. Each file, macro call, round of a loop and `with` has a scope, which sees those around it.

use std::sync::Arc;

use brine_data::{Error, Map, Result, bail, error};
use indexmap::IndexMap;
use minijinja::value::{Object, ObjectRepr};
use parking_lot::Mutex;

use super::blocks::Inheritance;
use super::salt::Functions;
use super::table::LazyTable;
use super::{Session, access};
use crate::builtins::globals::{self, Namespace};
use crate::syntax::Target;
use crate::value::{Dict, Python, Undefined, Value, convert, release};
use crate::{Table, World};

#[derive(Clone)]
struct Variable {
    value: Value,
    /// What a file imports, it does not export.
    imported: bool,
}

type Variables = IndexMap<Arc<str>, Variable, foldhash::fast::RandomState>;

pub struct Scope {
    parent: Option<Arc<Scope>>,
    variables: Mutex<Variables>,
    /// The context that the render was given. A value is converted when it is first read.
    given: Option<Map>,
    /// Present in the outermost scope of a file.
    pub inheritance: Option<Box<Inheritance>>,
    strict: bool,
}

impl Scope {
    pub fn globals(world: &Arc<dyn World>, variables: &Map, strict: bool) -> Arc<Scope> {
        let given = Some(variables.clone());
        let scope = Scope { parent: None, variables: Mutex::default(), given, inheritance: None, strict };
        let table = |table| Value::from_object(LazyTable::new(world.clone(), table));
        let provided = [
            ("salt", Value::from_object(Functions::all())),
            ("grains", table(Table::Grains)),
            ("pillar", table(Table::Pillar)),
            ("opts", table(Table::Options)),
            ("proxy", Dict::default().into()),
        ];
        for (name, value) in provided.into_iter().filter(|(name, _)| !variables.contains_key(*name)) {
            scope.set(name, value);
        }
        Arc::new(scope)
    }

    pub fn child(self: &Arc<Self>) -> Arc<Scope> {
        self.child_with(None)
    }

    pub fn child_with(self: &Arc<Self>, inheritance: Option<Box<Inheritance>>) -> Arc<Scope> {
        let (parent, strict) = (Some(self.clone()), self.strict);
        Arc::new(Scope { parent, variables: Mutex::default(), given: None, inheritance, strict })
    }

    /// This scope and those around it, innermost first.
    pub fn outwards(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Scope>> {
        std::iter::successors(Some(self), |scope| scope.parent.as_ref())
    }

    pub fn lookup(self: &Arc<Self>, name: &str) -> Value {
        if let Some(value) = self.outwards().find_map(|scope| scope.own(name)).or_else(|| globals::find(name, self)) {
            return value;
        }
        // Held weakly, since the result may well be stored in this very scope.
        let (name, scope) = (name.to_owned(), Arc::downgrade(self));
        Undefined::value(self.strict, move || unknown_variable(&name, scope.upgrade().as_ref()))
    }

    pub fn own(&self, name: &str) -> Option<Value> {
        if let Some(variable) = self.variables.lock().get(name) {
            return Some(variable.value.clone());
        }
        let value = convert::import(self.given.as_ref()?.get(name)?);
        self.set(name, value.clone());
        Some(value)
    }

    pub fn set(&self, name: impl Into<Arc<str>>, value: Value) {
        self.variables.lock().insert(name.into(), Variable { value, imported: false });
    }

    pub fn set_imported(&self, name: &str, value: Value) {
        self.variables.lock().insert(name.into(), Variable { value, imported: true });
    }

    pub fn assign(self: &Arc<Self>, session: &Session, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Name(name) => self.set(name.clone(), value),
            Target::Attribute { namespace, name } => {
                let owner = self.lookup(namespace);
                let Some(Namespace(attributes)) = owner.defined()?.downcast_object_ref() else {
                    let error = error!("'{namespace}' is not a namespace, so 'set' cannot give it an attribute");
                    return Err(error.with_hint(format!("for a mapping: {{% do {namespace}.update({name}=..) %}}")));
                };
                attributes.insert(name.as_str().into(), access::settled(&value)?)?;
            }
            Target::Tuple(targets) => {
                let items = access::settled(&value)?.items().map_err(|_| value.mismatch("values to unpack"))?;
                if items.len() != targets.len() {
                    bail!("cannot unpack {} values into {} names", items.len(), targets.len());
                }
                session.budget.step(items.len())?;
                targets.iter().zip(items).try_for_each(|(target, item)| self.assign(session, target, item))?;
            }
        }
        Ok(())
    }

    /// A scope that has the variables visible here as they are now, and does not follow later assignments.
    pub fn freeze(self: &Arc<Self>, globals: &Arc<Scope>) -> Arc<Scope> {
        let frozen = globals.child();
        let mut variables = frozen.variables.lock();
        for scope in self.outwards().filter(|scope| scope.parent.is_some()) {
            for (name, variable) in scope.variables.lock().iter() {
                variables.entry(name.clone()).or_insert_with(|| variable.clone());
            }
        }
        drop(variables);
        frozen
    }

    pub fn exports(&self) -> Dict {
        let variables = self.variables.lock();
        let exported = variables.iter().filter(|(name, variable)| !variable.imported && !name.starts_with('_'));
        Dict::named(exported.map(|(name, variable)| (&**name, variable.value.clone())))
    }

    /// Those of the outermost scope come first.
    pub fn visible_names(self: &Arc<Self>) -> Vec<String> {
        let mut names = Vec::new();
        for scope in self.outwards().collect::<Vec<_>>().into_iter().rev() {
            names.extend(scope.given.iter().flat_map(Map::keys).map(ToString::to_string));
            names.extend(scope.variables.lock().keys().map(ToString::to_string));
        }
        names
    }

    pub fn clear(&self) {
        let variables = std::mem::take(&mut *self.variables.lock());
        release(variables);
    }
}

fn unknown_variable(name: &str, scope: Option<&Arc<Scope>>) -> Error {
    let error = error!("the variable '{name}' is undefined");
    let hint = match name {
        "len" | "str" | "int" | "float" | "list" | "sorted" | "min" | "max" | "sum" | "zip" => {
            "Python's functions are filters here: 'items|length', 'value|string', 'value|int'"
        }
        "null" | "nil" => "write 'none'",
        "__salt__" | "__grains__" | "__pillar__" | "__opts__" => "leave out the underscores",
        _ => {
            "a 'set' inside a loop ends with it, and an imported file sees the importer's variables only 'with context'"
        }
    };
    let known = scope.map(Scope::visible_names).unwrap_or_default();
    error.with_hint(hint).suggesting(name, known.iter().map(String::as_str).filter(|known| *known != name))
}

impl Object for Scope {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        Some(self.lookup(name))
    }
}

impl std::fmt::Debug for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Scope")
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        release((std::mem::take(self.variables.get_mut()), self.parent.take()));
    }
}
