//! One item of a requisite: `- module: target`, or a bare `- target`.

use std::fmt;

use brine_data::{Result, Value, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reference<'a> {
    pub among: Among<'a>,
    /// An ID, a name or a pattern.
    pub target: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Among<'a> {
    All,
    Module(&'a str),
    Files,
}

impl<'a> Reference<'a> {
    /// `None` for `- module:` with nothing after it, which templates leave behind and Salt passes over.
    pub fn parse(keyword: &str, item: &'a Value) -> Result<Option<Reference<'a>>> {
        match item {
            Value::Str(target) => Ok(Some(Reference { among: Among::All, target })),
            Value::Map(map) if map.len() == 1 => {
                map.iter().next().map_or(Ok(None), |(module, target)| Reference::pair(keyword, module, target))
            }
            _ => Err(error!("each item of '{keyword}' must name one state")
                .with_hint("write '- module: ID', '- ID' or '- sls: name', each on a line of its own")),
        }
    }

    pub fn pair(keyword: &str, module: &'a Value, target: &'a Value) -> Result<Option<Reference<'a>>> {
        let among = match module.as_str().unwrap_or_default() {
            "id" => Among::All,
            "sls" => Among::Files,
            name => match name.split_once('.') {
                None => Among::Module(name),
                Some((module, _)) => {
                    return Err(error!("'{keyword}' takes a module, not the function '{name}'")
                        .with_hint(format!("write '- {module}: {target}'")));
                }
            },
        };
        match target {
            Value::Null => Ok(None),
            Value::Str(target) => Ok(Some(Reference { among, target })),
            Value::List(_) | Value::Map(_) => Err(error!("'{module}' in '{keyword}' must name one state")
                .with_hint(format!("repeat '- {module}:' for each"))),
            other => {
                Err(error!("the target {other} of '{keyword}' is {}, not text", other.kind())
                    .with_hint("put it in quotes"))
            }
        }
    }

    pub fn module(&self) -> &'a str {
        match self.among {
            Among::All => "id",
            Among::Module(module) => module,
            Among::Files => "sls",
        }
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.among {
            Among::All => f.write_str(self.target),
            _ => write!(f, "{}: {}", self.module(), self.target),
        }
    }
}
