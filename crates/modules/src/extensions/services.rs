//! What the Python helper may ask of brine.

use brine_data::yaml::{self, Flow, KeyOrder};
use brine_data::{Args, FromValue, Map, Result, Value, bail, error, map, path, text};
use brine_render::Table;

use super::catalogue::Kind;
use super::states;
use crate::{Caller, Scope, Writer, master, registry};

pub(super) fn serve(job: &Writer, request: &str, args: &[Value]) -> Result<Value> {
    use Value::{Map as Mapping, Str};
    Ok(match (request, args) {
        ("entry", [Str(table), Str(key)]) => {
            Map::from_iter(job.entry(table_named(table), key)?.map(|v| (key, v))).into()
        }
        ("table", [Str(table)]) => job.table(table_named(table))?.into(),
        ("source", [Str(kind), Str(stem)]) => source(job, kind_named(kind)?, stem)?,
        ("resolve", [Str(kind), Str(name)]) => resolve(job, kind_named(kind)?, name)?,
        ("is_built_in", [Str(kind), Str(name)]) => is_built_in(kind_named(kind)?, name).into(),
        ("names", [Str(kind)]) => names(job, kind_named(kind)?)?,
        (
            "call" | "call_built_in",
            [Str(kind), Str(name), Value::List(positional), Mapping(named), Mapping(options)],
        ) => {
            let (job, kind) = (called_from_code(job, options), kind_named(kind)?);
            let args = Args { positional: positional.clone(), named: without_internals(named) };
            if request == "call" { call(&job, kind, name, args)? } else { call_built_in(&job, kind, name, args)? }
        }
        ("set_retcode", [retcode]) => {
            job.set_retcode(i32::from_value(retcode.clone())?);
            Value::Null
        }
        ("traverse", [data, Str(key), Str(delimiter)]) => path::get(data, key, delimiter).into_iter().collect(),
        ("read_yaml", [Str(text)]) => yaml::parse("<string>", text)?,
        ("read_yaml", [Value::Bytes(bytes)]) => yaml::parse("<string>", &text::decode("<string>", bytes)?)?,
        ("write_yaml", [data, Mapping(options)]) => yaml::write(data, yaml_style(options)?)?.into(),
        ("exec", [Value::List(words)]) => master::run(job, master::Tool::Exec, words.iter().map(Value::to_string))?,
        _ => bail!("the arguments do not fit the helper's request '{request}'"),
    })
}

fn table_named(name: &str) -> Table {
    match name {
        "grains" => Table::Grains,
        "pillar" => Table::Pillar,
        _ => Table::Options,
    }
}

fn kind_named(name: &str) -> Result<Kind> {
    Kind::named(name).ok_or_else(|| error!("brine does not load _{name}"))
}

/// A folder without `__init__.py` is an empty package.
fn source(job: &Writer, kind: Kind, stem: &str) -> Result<Value> {
    let catalogue = job.extensions().catalogue(job, kind)?;
    let found = match catalogue.get(stem).filter(|source| source.is_python()) {
        Some(source) => Some((source.url(), source.text(job)?, source.is_package())),
        None => catalogue.has_folder(stem).then(|| (format!("salt://_{}/{stem}", kind.name()), String::new(), true)),
    };
    Ok(found.map(|(path, source, package)| map! { "path" => path, "source" => source, "package" => package }).into())
}

/// The stem of the Python module that provides `name`, `True` if brine has to make the call, or null.
fn resolve(job: &Writer, kind: Kind, name: &str) -> Result<Value> {
    Ok(match job.extensions().find(job, kind, name)? {
        Some(provider) if provider.source.is_python() => provider.source.stem.as_str().into(),
        found => (found.is_some() || is_built_in(kind, name)).then_some(true).into(),
    })
}

fn is_built_in(kind: Kind, name: &str) -> bool {
    match kind {
        Kind::Modules => registry::function(name).is_some(),
        Kind::States => registry::state(name).is_some(),
        _ => false,
    }
}

fn names(job: &Writer, kind: Kind) -> Result<Value> {
    let mut names = job.extensions().documented(job, kind)?;
    match kind {
        Kind::Modules => names.extend(registry::functions().map(|(name, _)| (name, ()))),
        Kind::States => names.extend(registry::states().map(|(name, _)| (name, ()))),
        _ => {}
    }
    Ok(names.keys().collect())
}

/// `options` are what the module has written to `__opts__`, most often `test`.
fn called_from_code(job: &Writer, options: &Map) -> Writer {
    let mut scope = Scope { caller: Caller::Code, ..job.scope().clone() };
    scope.options.extend(options);
    job.with_scope(scope)
}

/// Modules pass their own `**kwargs` on, with Salt's bookkeeping in them.
fn without_internals(named: &Map) -> Map {
    named.iter().filter(|(key, _)| !key.as_str().is_some_and(|key| key.starts_with("__"))).collect()
}

fn call(job: &Writer, kind: Kind, name: &str, args: Args) -> Result<Value> {
    match job.extensions().find(job, kind, name)? {
        Some(provider) => job.extensions().call(job, &provider, args),
        None => call_built_in(job, kind, name, args),
    }
}

fn call_built_in(job: &Writer, kind: Kind, name: &str, args: Args) -> Result<Value> {
    if kind == Kind::States {
        return states::run_built_in(job, name, args).map(Value::from);
    }
    let function = registry::function(name).ok_or_else(|| registry::no_such_function(name))?;
    (function.run)(job, args).map_err(|error| error.within(name))
}

/// From the keyword arguments of PyYAML's `dump`.
fn yaml_style(options: &Map) -> Result<yaml::Style> {
    let mut style = yaml::Style::default();
    for (option, value) in options {
        match option.as_str().unwrap_or_default() {
            "default_flow_style" if value.is_null() => style.flow = Flow::Leaves,
            "default_flow_style" => style.flow = if value.is_truthy() { Flow::Always } else { Flow::Never },
            "sort_keys" => style.keys = if value.is_truthy() { KeyOrder::Sorted } else { KeyOrder::Kept },
            "allow_unicode" => style.ascii_only = !value.is_truthy(),
            "indent" => style.indent = FromValue::from_value(value.clone())?,
            "width" => style.width = value.as_f64().map(|width| width as usize),
            "explicit_start" => style.explicit_start = value.is_truthy(),
            "explicit_end" => style.explicit_end = value.is_truthy(),
            _ => bail!("brine does not support the YAML option '{option}'"),
        }
    }
    Ok(style)
}
