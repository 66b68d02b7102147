//! Finding built-in functions and states by name.

use brine_data::{Error, ErrorKind, error};

use crate::families::FAMILIES;
use crate::{Declared, Function, Module, StateFunction};

pub fn modules() -> impl Iterator<Item = &'static Module> {
    FAMILIES.iter().copied().flatten()
}

pub fn function(name: &str) -> Option<&'static Function> {
    let (module, name) = name.split_once('.')?;
    modules_named(module).flat_map(|module| module.functions).find(|function| answers_to(&function.declared, name))
}

pub fn state(name: &str) -> Option<&'static StateFunction> {
    let (module, name) = name.split_once('.')?;
    modules_named(module).flat_map(|module| module.states).find(|state| answers_to(&state.declared, name))
}

/// Every execution function under each of its full names.
pub fn functions() -> impl Iterator<Item = (String, &'static Function)> {
    modules()
        .flat_map(|module| module.functions.iter().flat_map(|function| named(module, &function.declared, function)))
}

/// Every state under each of its full names.
pub fn states() -> impl Iterator<Item = (String, &'static StateFunction)> {
    modules().flat_map(|module| module.states.iter().flat_map(|state| named(module, &state.declared, state)))
}

pub fn no_such_function(name: &str) -> Error {
    unavailable("function", name, functions().map(|(name, _)| name).collect())
}

pub fn no_such_state(name: &str) -> Error {
    unavailable("state", name, states().map(|(name, _)| name).collect())
}

fn unavailable(noun: &str, name: &str, known: Vec<String>) -> Error {
    error!("there is no {noun} '{name}'")
        .of_kind(ErrorKind::Unavailable)
        .suggesting(name, known.iter().map(String::as_str))
}

fn modules_named(name: &str) -> impl Iterator<Item = &'static Module> {
    modules().filter(move |module| module.name == name)
}

fn answers_to(declared: &Declared, name: &str) -> bool {
    declared.names().any(|own| own == name)
}

fn named<T: Copy>(module: &Module, declared: &Declared, item: T) -> impl Iterator<Item = (String, T)> + use<T> {
    let module = module.name;
    declared.names().map(move |name| (format!("{module}.{name}"), item))
}
