//! Finding built-in functions and states by name. Unless it says otherwise, each knows only those of this system.

use brine_data::{Error, ErrorKind, error};
use brine_system::{WINDOWS, not_on_windows};

use crate::families::{FAMILIES, WINDOWS_FAMILIES};
use crate::{Declared, Function, Module, StateFunction, platform};

pub fn modules() -> impl Iterator<Item = &'static Module> {
    let further = if WINDOWS { WINDOWS_FAMILIES } else { &[] };
    FAMILIES.iter().chain(further).copied().flatten().filter(|module| platform::has_module(module.name))
}

pub fn modules_on_any_system() -> impl Iterator<Item = &'static Module> {
    FAMILIES.iter().chain(WINDOWS_FAMILIES).copied().flatten()
}

pub fn function(name: &str) -> Option<&'static Function> {
    function_among(modules(), name).filter(|_| platform::has(name))
}

pub fn state(name: &str) -> Option<&'static StateFunction> {
    state_among(modules(), name).filter(|_| platform::has(name))
}

pub fn function_on_any_system(name: &str) -> Option<&'static Function> {
    function_among(modules_on_any_system(), name)
}

pub fn state_on_any_system(name: &str) -> Option<&'static StateFunction> {
    state_among(modules_on_any_system(), name)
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
    match function_on_any_system(name) {
        Some(_) => only_elsewhere("function", name),
        None => unknown("function", name, functions().map(|(name, _)| name).collect()),
    }
}

pub fn no_such_state(name: &str) -> Error {
    match state_on_any_system(name) {
        Some(_) => only_elsewhere("state", name),
        None => unknown("state", name, states().map(|(name, _)| name).collect()),
    }
}

fn only_elsewhere(noun: &str, name: &str) -> Error {
    let what = format!("the {noun} '{name}'");
    if WINDOWS { not_on_windows(what) } else { error!("{what} is only for Windows") }.of_kind(ErrorKind::Unavailable)
}

fn unknown(noun: &str, name: &str, known: Vec<String>) -> Error {
    error!("there is no {noun} '{name}'")
        .of_kind(ErrorKind::Unavailable)
        .suggesting(name, known.iter().map(String::as_str))
}

fn function_among(modules: impl Iterator<Item = &'static Module>, name: &str) -> Option<&'static Function> {
    let (module, name) = name.split_once('.')?;
    let mut functions = modules.filter(|known| known.name == module).flat_map(|module| module.functions);
    functions.find(|function| answers_to(&function.declared, name))
}

fn state_among(modules: impl Iterator<Item = &'static Module>, name: &str) -> Option<&'static StateFunction> {
    let (module, name) = name.split_once('.')?;
    let mut states = modules.filter(|known| known.name == module).flat_map(|module| module.states);
    states.find(|state| answers_to(&state.declared, name))
}

fn answers_to(declared: &Declared, name: &str) -> bool {
    declared.names().any(|own| own == name)
}

fn named<T: Copy>(module: &Module, declared: &Declared, item: T) -> impl Iterator<Item = (String, T)> + use<T> {
    let module = module.name;
    declared.names().map(move |name| (format!("{module}.{name}"), item)).filter(|(name, _)| platform::has(name))
}
