//! `sys`: what functions and states there are, and how to call them.

use std::collections::{BTreeMap, BTreeSet};

use brine_data::args::{ParamKind, parse_value};
use brine_data::{Map, Result, Value, glob, json, map};

use crate::{Declared, Module, Reader, function, reference, registry};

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

enum Known {
    BuiltIn(&'static Declared),
    /// One of the tree's own, with its documentation.
    Custom(Value),
}

/// Functions or states by their full names.
struct Catalog(BTreeMap<String, Known>);

impl Catalog {
    fn functions(job: &Reader) -> Result<Catalog> {
        let built_in = registry::functions().map(|(name, function)| (name, &function.declared));
        Ok(Catalog::of(built_in, job.extensions().functions(job)?))
    }

    fn states(job: &Reader) -> Result<Catalog> {
        let built_in = registry::states().map(|(name, state)| (name, &state.declared));
        Ok(Catalog::of(built_in, job.extensions().states(job)?))
    }

    fn of(built_in: impl Iterator<Item = (String, &'static Declared)>, custom: Map) -> Catalog {
        let custom = custom.into_iter().map(|(name, doc)| (name.to_string(), Known::Custom(doc)));
        Catalog(built_in.map(|(name, declared)| (name, Known::BuiltIn(declared))).chain(custom).collect())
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
        let doc = |name: &str, known: &Known| match known {
            Known::BuiltIn(declared) => reference::entry(module_of(name), declared).into(),
            Known::Custom(doc) => doc.clone(),
        };
        self.0.iter().map(|(name, known)| (name, doc(name, known))).collect()
    }

    fn signatures(self) -> Map {
        let declared = |(name, known)| match known {
            Known::BuiltIn(declared) => Some((name, signature(declared))),
            Known::Custom(_) => None,
        };
        self.0.into_iter().filter_map(declared).collect()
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
        ParamKind::Optional(default) => json::parse("default", default).unwrap_or_else(|_| parse_value(default)),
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
#[function]
fn doc(job: &Reader, #[arg(rest)] names: Vec<String>) -> Result<Map> {
    Ok(Catalog::functions(job)?.select(&names).docs())
}

/// The documentation of states: all, or those of the given modules, names or globs.
#[function]
fn state_doc(job: &Reader, #[arg(rest)] names: Vec<String>) -> Result<Map> {
    Ok(Catalog::states(job)?.select(&names).docs())
}

/// The names of execution functions: all, or those of the given modules or globs.
#[function(lenient)]
fn list_functions(job: &Reader, #[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::functions(job)?.select(&names).names())
}

/// The names of states: all, or those of the given modules or globs.
#[function(lenient)]
fn list_state_functions(job: &Reader, #[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::states(job)?.select(&names).names())
}

/// The modules that have execution functions: all, or those that fit the given globs.
#[function]
fn list_modules(job: &Reader, #[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::functions(job)?.select(&names).modules())
}

/// The modules that have states: all, or those that fit the given globs.
#[function]
fn list_state_modules(job: &Reader, #[arg(rest)] names: Vec<String>) -> Result<Value> {
    Ok(Catalog::states(job)?.select(&names).modules())
}

/// The arguments and defaults of the built-in execution functions of a module, name or glob.
#[function]
fn argspec(job: &Reader, #[arg(default = "")] module: String) -> Result<Map> {
    Ok(Catalog::functions(job)?.select(&[module]).signatures())
}

/// The arguments and defaults of the built-in states of a module, name or glob.
#[function]
fn state_argspec(job: &Reader, #[arg(default = "")] module: String) -> Result<Map> {
    Ok(Catalog::states(job)?.select(&[module]).signatures())
}

/// The renderers that a file's first line may name: all, or those that fit the given globs.
#[function(tracked)]
fn list_renderers(#[arg(rest)] names: Vec<String>) -> Result<Value> {
    let is_wanted = |renderer: &&str| names.is_empty() || names.iter().any(|name| glob::matches(name, renderer));
    Ok(["gpg", "jinja", "json", "py", "yaml"].into_iter().filter(is_wanted).collect())
}

/// Loads the tree's own modules afresh when this job next uses them. Every new job does so anyway.
#[function]
fn reload_modules(job: &Reader) -> Result<bool> {
    job.extensions().reload();
    Ok(true)
}
