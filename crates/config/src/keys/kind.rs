//! The types of configuration values.

use std::time::Duration;

use brine_data::args::OneOrMany;
use brine_data::{FromValue, Map, Result, Value, bail, error, map};

/// In a default, `<role>` stands for `master` or `minion`, and `<name>` for `brine` or `salt`.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Flag(bool),
    /// A whole number, 0 or more.
    Count(u64),
    Port(u16),
    Seconds(u64),
    Text(&'static str),
    /// Text that is unset by default.
    OptionalText,
    /// Text or a list of texts, kept as it is written.
    Texts(Option<&'static str>),
    /// One of these words. The first is the default.
    Choice(&'static [&'static str]),
    /// One of these words, and unset by default.
    OptionalChoice(&'static [&'static str]),
    /// A path that `root_dir` applies to.
    Path(&'static str),
    /// Octal digits, kept as text.
    Umask(&'static str),
    /// A list, empty by default. A single item counts as a list of one.
    List,
    /// A list with this default.
    Words(&'static [&'static str]),
    /// A mapping, empty by default.
    Mapping,
    /// Lists of folders by environment, with the default folder of `base`.
    Roots(&'static str),
    /// Checked by whatever uses it, and unset by default.
    Any,
}

impl Kind {
    pub fn default(self) -> Value {
        match self {
            Kind::Flag(flag) => flag.into(),
            Kind::Count(number) | Kind::Seconds(number) => number.into(),
            Kind::Port(port) => port.into(),
            Kind::Text(text) | Kind::Path(text) | Kind::Umask(text) => text.into(),
            Kind::Texts(text) => text.into(),
            Kind::Choice(words) => words.first().copied().into(),
            Kind::List => Value::List(Vec::new()),
            Kind::Words(words) => words.to_vec().into(),
            Kind::Mapping => Map::new().into(),
            Kind::Roots(folder) => map! { "base" => vec![folder] }.into(),
            Kind::OptionalText | Kind::OptionalChoice(_) | Kind::Any => Value::Null,
        }
    }

    /// What the manual calls this type.
    pub fn describe(self) -> String {
        let name = match self {
            Kind::Flag(_) => "boolean",
            Kind::Count(_) => "number",
            Kind::Port(_) => "port",
            Kind::Seconds(_) => "seconds",
            Kind::Text(_) | Kind::OptionalText => "text",
            Kind::Choice(words) | Kind::OptionalChoice(words) => {
                return words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
            }
            Kind::Texts(_) => "text or list",
            Kind::Path(_) => "path",
            Kind::Umask(_) => "octal",
            Kind::List | Kind::Words(_) => "list",
            Kind::Mapping | Kind::Roots(_) => "mapping",
            Kind::Any => "varies",
        };
        name.to_owned()
    }

    /// `value` in this type's usual form.
    pub(crate) fn check(self, value: Value) -> Result<Value> {
        Ok(match self {
            Kind::Flag(_) => flag(&value)?.into(),
            Kind::Count(_) => u64::from_value(value)?.into(),
            Kind::Port(_) => u16::from_value(value)?.into(),
            Kind::Seconds(_) => Duration::from_value(value.clone()).map(|_| value)?,
            Kind::Text(_) | Kind::OptionalText | Kind::Path(_) => String::from_value(value)?.into(),
            Kind::Choice(words) | Kind::OptionalChoice(words) => choice(words, String::from_value(value)?)?.into(),
            Kind::Texts(_) => match value {
                Value::List(items) if items.is_empty() => bail!("expected text or a list, found an empty list"),
                Value::List(_) => Vec::<String>::from_value(value)?.into(),
                _ => String::from_value(value)?.into(),
            },
            Kind::Umask(_) => umask(&String::from_value(value)?)?.into(),
            Kind::List | Kind::Words(_) => OneOrMany::<Value>::from_value(value)?.0.into(),
            Kind::Mapping => mapping(value)?.into(),
            Kind::Roots(_) => roots(Map::from_value(value)?)?.into(),
            Kind::Any => value,
        })
    }
}

/// Strict, so that a slip such as `auto_accept: Flase` is not taken for true.
fn flag(value: &Value) -> Result<bool> {
    match value.to_string().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => bail!("expected True or False, found {}", value.kind()),
    }
}

fn choice(words: &[&str], word: String) -> Result<String> {
    if let Some(known) = words.iter().find(|known| known.eq_ignore_ascii_case(&word)) {
        return Ok((*known).to_owned());
    }
    Err(error!("'{word}' is not one of {}", words.join(", ")).suggesting(&word, words.iter().copied()))
}

fn umask(digits: &str) -> Result<String> {
    match u32::from_str_radix(digits, 8) {
        Ok(bits @ 0..=0o777) => Ok(format!("{bits:03o}")),
        _ => bail!("expected three octal digits, such as 022"),
    }
}

/// A list of mappings, which Salt allows for `nodegroups`, counts as one.
fn mapping(value: Value) -> Result<Map> {
    match value {
        Value::List(items) if items.iter().all(|item| item.as_map().is_some()) => {
            Ok(items.into_iter().flat_map(Map::from_value).flatten().collect())
        }
        other => Map::from_value(other),
    }
}

fn roots(environments: Map) -> Result<Map> {
    let checked = environments.into_iter().map(|(name, folders)| {
        let folders = OneOrMany::<String>::from_value(folders);
        let folders = folders.map_err(|error| error.within(format_args!("the folders of '{name}'")))?;
        Ok((name.to_string(), folders.0))
    });
    checked.collect()
}
