//! Filters that write and read YAML and JSON.

use brine_data::json::{self, Separators};
use brine_data::yaml::{self, Flow, KeyOrder};
use brine_data::{Result, Value as Plain, bail};

use super::{Table, pretty, xml};
use crate::engine::{Module, Session};
use crate::limits::{Walk, check_text};
use crate::value::convert::{Converter, NotData, UNKNOWN_TO_YAML};
use crate::value::{Arguments, Dict, Key, Optional, Python, Value, convert, is_space, list};

pub const FILTERS: Table = &[
    ("yaml", |_, value, arguments| {
        let [flow_style] = arguments.optional(["flow_style"])?;
        unless_undefined(value, || write_yaml(value, flow(flow_style, Flow::Always)?))
    }),
    ("dict_to_sls_yaml_params", |_, value, arguments| {
        let [flow_style] = arguments.optional(["flow_style"])?;
        unless_undefined(value, || write_yaml(&parameters(value)?, flow(flow_style, Flow::Never)?))
    }),
    ("json", |_, value, arguments| {
        let [sort_keys, indent] = arguments.optional(["sort_keys", "indent"])?;
        let style =
            json::Style { indent: indentation(&indent)?, sort_keys: sort_keys.flag_or(true)?, ascii_only: false };
        unless_undefined(value, || Ok(Value::from_safe_string(write_json(value, style, None)?)))
    }),
    ("tojson", |_, value, arguments| unless_undefined(value, || tojson(value, arguments))),
    ("python", |_, value, arguments| {
        arguments.none()?;
        unless_undefined(value, || Ok(Value::from_safe_string(pretty::format(value.defined()?)?)))
    }),
    ("pprint", |_, value, arguments| arguments.none().and_then(|()| pretty::format(value)).map(Value::from)),
    ("xml", |_, value, arguments| {
        arguments.none()?;
        unless_undefined(value, || xml::document(&convert::export(value)?).map(Value::from_safe_string))
    }),
    ("load_yaml", |session, value, arguments| load(session, value, arguments, yaml::parse)),
    ("load_json", |session, value, arguments| load(session, value, arguments, json::parse)),
    ("load_text", |_, value, arguments| {
        arguments.none()?;
        Ok(value.downcast_object_ref::<Module>().map_or_else(|| value.clone(), |module| module.text.as_str().into()))
    }),
];

/// In Salt these filters hand an undefined value on, so that `default` can follow them.
fn unless_undefined(value: &Value, work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    work().or_else(|error| convert::find_undefined(value, &mut Walk::default())?.ok_or(error))
}

fn flow(flow_style: Option<Value>, default: Flow) -> Result<Flow> {
    Ok(match flow_style {
        None => default,
        Some(style) if style.is_none() => Flow::Leaves,
        Some(style) if style.truth()? => Flow::Always,
        Some(_) => Flow::Never,
    })
}

fn write_yaml(value: &Value, flow: Flow) -> Result<Value> {
    let style = yaml::Style { flow, keys: KeyOrder::SortedUnlessOrdered, ..yaml::Style::default() };
    let plain = Converter::new(NotData::MarkForYaml).export(value)?;
    let text = yaml::write_sharing(&plain, &convert::identity(value), style)?.replace(UNKNOWN_TO_YAML, "NULL");
    let text = text.trim_matches(is_space);
    check_text(text.len())?;
    Ok(Value::from_safe_string(text.strip_suffix("\n...").unwrap_or(text).to_owned()))
}

/// A mapping as the list of single pairs that a state takes.
fn parameters(value: &Value) -> Result<Value> {
    let pair = |(key, value)| Ok(Dict::new([(Key::new(key)?, value)].into_iter().collect(), false));
    value.dict()?.pairs().into_iter().map(pair).collect::<Result<Vec<_>>>().map(list)
}

fn indentation(indent: &Option<Value>) -> Result<Option<usize>> {
    match indent.given() {
        Some(indent) if let Some(text) = indent.as_str() => match text.bytes().all(|byte| byte == b' ') {
            true => Ok(Some(text.len())),
            false => bail!("JSON can be indented only with spaces"),
        },
        indent => indent.map(|indent| Ok(usize::try_from(indent.whole()?).unwrap_or(0))).transpose(),
    }
}

fn write_json(value: &Value, style: json::Style, separators: Option<Separators<'_>>) -> Result<String> {
    let plain = convert::export(value)?;
    let padding = separators.map_or(0, |separators| separators.item.len() + separators.key.len());
    check_text(layout_size(&plain, 1, style.indent.unwrap_or(0).min(1024), padding))?;
    Ok(separators
        .map_or_else(|| json::write(&plain, style), |separators| json::write_separated(&plain, style, separators)))
}

/// How many bytes indentation and separators will add.
fn layout_size(plain: &Plain, depth: usize, indent: usize, padding: usize) -> usize {
    let of_member = |member| depth * indent + padding + layout_size(member, depth + 1, indent, padding);
    match plain {
        Plain::List(items) if indent + padding > 0 => items.iter().map(of_member).sum(),
        Plain::Map(map) if indent + padding > 0 => map.values().map(of_member).sum(),
        _ => 0,
    }
}

fn tojson(value: &Value, arguments: Arguments) -> Result<Value> {
    let [indent, sort_keys, ensure_ascii, separators] =
        arguments.optional(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let style = json::Style {
        indent: indentation(&indent)?,
        sort_keys: sort_keys.flag()?,
        ascii_only: ensure_ascii.flag_or(true)?,
    };
    let pair = separators.given().map(Python::items).transpose()?;
    let separators = match pair.as_deref() {
        None => None,
        Some([item, key]) => Some(Separators { item: item.text()?, key: key.text()? }),
        Some(_) => bail!("'separators' must be a pair"),
    };
    let text = write_json(value, style, separators)?;
    Ok(text.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026").replace('\'', "\\u0027").into())
}

fn load(
    session: &Session,
    value: &Value,
    arguments: Arguments,
    parse: fn(&str, &str) -> Result<Plain>,
) -> Result<Value> {
    arguments.none()?;
    unless_undefined(value, || {
        let plain = match value.downcast_object_ref::<Module>() {
            Some(module) => module.parse(parse)?,
            None => parse("the loaded text", value.as_str().ok_or_else(|| value.mismatch("text"))?)?,
        };
        session.budget.build(convert::size(&plain))?;
        Ok(convert::import(&plain))
    })
}
