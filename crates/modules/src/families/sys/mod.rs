//! `sys`: what functions and states there are, and how to call them.

use std::collections::{BTreeMap, BTreeSet};

use brine_data::args::{ParamKind, parse_value};
use brine_data::{Map, Result, Value, glob, map};

use crate::{Declared, Module, function, reference, registry};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "sys",
    functions: &[
        DOC,
        STATE_DOC,
        LIST_FUNCTIONS,
        LIST_STATE_FUNCTIONS,
        LIST_MODULES,
        LIST_STATE_MODULES,
        ARGSPEC,
        STATE_ARGSPEC,
        LIST_RENDERERS,
        RELOAD_MODULES,
    ],
    states: &[],
}];

/// Declarations by their full names.
struct Catalog(BTreeMap<String, &'static Declared>);

impl Catalog {
    fn functions() -> Catalog {
        Catalog(registry::functions().map(|(name, function)| (name, &function.declared)).collect())
    }

    fn states() -> Catalog {
        Catalog(registry::states().map(|(name, state)| (name, &state.declared)).collect())
    }

    /// Keeps what a module's name, a full name or a glob selects. With no selectors, that is everything.
    fn select(mut self, selectors: &[String]) -> Catalog {
        let selects = |selector: &String, name: &str| {
            selector.is_empty() || module_of(name) == selector.trim_end_matches('.') || glob::matches(selector, name)
        };
        self.0.retain(|name, _| selectors.is_empty() || selectors.iter().any(|selector| selects(selector, name)));
        self
    }

    fn names(self) -> Value {
        self.0.into_keys().collect()
    }

    fn modules(self) -> Value {
        self.0.keys().map(|name| module_of(name)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn docs(self) -> Map {
        self.0.iter().map(|(name, declared)| (name, reference::entry(module_of(name), declared))).collect()
    }

    fn signatures(self) -> Map {
        self.0.into_iter().map(|(name, declared)| (name, signature(declared))).collect()
    }
}

fn module_of(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// In the shape of Python's `getargspec`: the defaults belong to the last of the arguments.
fn signature(declared: &Declared) -> Map {
    let params = (declared.params)();
    let has = |kind| params.iter().any(|param| param.kind == kind).then_some(true);
    let named = params.iter().filter(|param| !matches!(param.kind, ParamKind::Rest | ParamKind::Extra));
    let defaults = named.clone().skip_while(|param| param.kind == ParamKind::Required).map(|param| match param.kind {
        ParamKind::Optional(default) => parse_value(default),
        _ => Value::Null,
    });
    map! {
        "args" => Some(named.map(|param| param.name).collect()).filter(Value::is_truthy),
        "defaults" => Some(defaults.collect()).filter(Value::is_truthy),
        "varargs" => has(ParamKind::Rest),
        "kwargs" => has(ParamKind::Extra),
    }
}

/// The documentation of execution functions: all, or those of the given modules, names or globs.
#[function(tracked)]
fn doc(#[arg(rest)] names: Vec<String>) -> Result<Map> {
    Ok(Catalog::functions().select(&names).docs())
}

/// The documentation of states: all, or those of the given modules, names or globs.
#[function(tracked)]
fn state_doc(#[arg(rest)] names: Vec<String>) -> Result<Map> {
    Ok(Catalog::states().select(&names).docs())
}

/// The names of execution functions: all, or those of the given modules or globs.
#[function(tracked, lenient)]
fn list_functions(#[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::functions().select(&names).names())
}

/// The names of states: all, or those of the given modules or globs.
#[function(tracked, lenient)]
fn list_state_functions(#[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::states().select(&names).names())
}

/// The modules that have execution functions: all, or those that fit the given globs.
#[function(tracked)]
fn list_modules(#[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::functions().select(&names).modules())
}

/// The modules that have states: all, or those that fit the given globs.
#[function(tracked)]
fn list_state_modules(#[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::states().select(&names).modules())
}

/// The arguments and defaults of the built-in execution functions of a module, name or glob.
#[function(tracked)]
fn argspec(#[arg(default = "")] module: String) -> Result<Map> {
    Ok(Catalog::functions().select(&[module]).signatures())
}

/// The arguments and defaults of the built-in states of a module, name or glob.
#[function(tracked)]
fn state_argspec(#[arg(default = "")] module: String) -> Result<Map> {
    Ok(Catalog::states().select(&[module]).signatures())
}

/// The renderers that a file's first line may name: all, or those that fit the given globs.
#[function(tracked)]
fn list_renderers(#[arg(rest)] names: Vec<String>) -> Result<Value> {
    let is_wanted = |renderer: &&str| names.is_empty() || names.iter().any(|name| glob::matches(name, renderer));
    Ok(["gpg", "jinja", "json", "py", "yaml"].into_iter().filter(is_wanted).collect())
}

/// Answers `True`. Every job loads modules afresh, so there is nothing to reload.
#[function(tracked)]
fn reload_modules() -> Result<bool> {
    Ok(true)
}
