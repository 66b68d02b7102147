//! Grain and pillar targets: `key:subkey:pattern`, where any delimiter may be the one that ends the key.

use std::collections::HashMap;

use brine_data::regex::{Flags, Regex};
use brine_data::{Map, Result, Value, bail, error, glob, path};

use crate::Subject;

const MAX_PARTS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Grains,
    Pillar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Glob,
    Regex,
    Exact,
}

/// Keys are matched exactly, values without regard to case.
#[derive(Clone, Debug)]
pub struct FactPattern {
    pub source: Source,
    comparison: Comparison,
    expression: String,
    delimiter: String,
    /// Each tail of the expression that is a valid regular expression, compiled once for all minions.
    regexes: HashMap<String, Regex>,
}

impl FactPattern {
    pub fn new(source: Source, comparison: Comparison, expression: &str, delimiter: &str) -> Result<FactPattern> {
        if delimiter.is_empty() || !expression.contains(delimiter) {
            return Err(error!("'{expression}' has no value to match").with_hint(format!("write key{delimiter}value")));
        }
        if expression.matches(delimiter).count() >= MAX_PARTS {
            bail!("it has more than {MAX_PARTS} parts");
        }
        let regexes =
            if comparison == Comparison::Regex { compile_tails(expression, delimiter)? } else { HashMap::new() };
        Ok(FactPattern { source, comparison, expression: expression.into(), delimiter: delimiter.into(), regexes })
    }

    pub fn matches(&self, subject: &dyn Subject) -> Result<bool> {
        let top_key = path::split(&self.expression, &self.delimiter).next().unwrap_or_default();
        let only = |value: Option<Value>| value.map(|value| (top_key, value)).into_iter().collect();
        let facts: Map = match (self.source, top_key) {
            (Source::Grains, "*") => subject.all_grains()?,
            (Source::Pillar, "*") => subject.all_pillar()?,
            (Source::Grains, _) => only(subject.grain(top_key)?),
            (Source::Pillar, _) => only(subject.pillar(top_key)?),
        };
        Ok(self.is_under_a_key(&facts, &self.expression))
    }

    fn is_under_a_key(&self, map: &Map, expression: &str) -> bool {
        splits(expression, &self.delimiter).any(|(key, pattern)| match key {
            "*" => !map.is_empty() && self.fits_map(map, expression),
            _ => path::get_in(map, key, &self.delimiter).is_some_and(|value| self.fits(value, pattern)),
        })
    }

    fn fits(&self, value: &Value, pattern: &str) -> bool {
        match value {
            Value::Map(map) => !map.is_empty() && self.fits_map(map, pattern),
            Value::List(items) => items.iter().any(|item| {
                item.as_map().is_some_and(|map| self.fits_map(map, pattern)) || self.fits_as_text(item, pattern)
            }),
            scalar => self.fits_as_text(scalar, pattern),
        }
    }

    /// A mapping fits by one of its keys, or by what is under one. A leading `*` stands for any keys.
    fn fits_map(&self, map: &Map, pattern: &str) -> bool {
        let after_wildcard = pattern.strip_prefix('*').and_then(|rest| rest.strip_prefix(&self.delimiter));
        let pattern = after_wildcard.unwrap_or(pattern);
        let fits_below = |value: &Value| match value {
            Value::Map(map) => self.fits_map(map, pattern),
            Value::List(items) => items.iter().any(|item| self.fits_as_text(item, pattern)),
            scalar => self.fits_as_text(scalar, pattern),
        };
        pattern == "*"
            || map.contains_key(pattern)
            || map.keys().any(|key| self.fits_as_text(key, pattern))
            || self.is_under_a_key(map, pattern)
            || (after_wildcard.is_some() && map.values().any(fits_below))
    }

    fn fits_as_text(&self, value: &Value, pattern: &str) -> bool {
        let text = value.to_string().to_lowercase();
        match self.comparison {
            Comparison::Glob => glob::matches(&pattern.to_lowercase(), &text),
            Comparison::Exact => text == pattern.to_lowercase(),
            Comparison::Regex => {
                self.regexes.get(pattern).is_some_and(|regex| matches!(regex.match_start(&text), Ok(Some(_))))
            }
        }
    }
}

/// Every way to read `expression` as a key and a pattern.
fn splits<'e>(expression: &'e str, delimiter: &'e str) -> impl Iterator<Item = (&'e str, &'e str)> {
    expression.match_indices(delimiter).map(|(at, found)| (&expression[..at], &expression[at + found.len()..]))
}

/// A delimiter may be part of the pattern, as in `(?:a|b)`, so it is enough that one tail compiles.
fn compile_tails(expression: &str, delimiter: &str) -> Result<HashMap<String, Regex>> {
    let (mut regexes, mut fault) = (HashMap::new(), None);
    for (_, tail) in splits(expression, delimiter) {
        match Regex::new(tail, Flags { ignore_case: true, ..Flags::default() }) {
            Ok(regex) => drop(regexes.insert(tail.to_owned(), regex)),
            Err(error) => fault = fault.or(Some(error)),
        }
    }
    fault.filter(|_| regexes.is_empty()).map_or(Ok(regexes), Err)
}
