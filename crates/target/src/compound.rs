//! Compound targets: `web* and not ( G@os:Debian or N@canaries )`.

use std::collections::VecDeque;

use brine_data::{Error, FromValue, Map, Result, Value, bail, error, path};

use crate::matcher::Matcher;
use crate::nodegroup::{self, Members};

const MAX_DEPTH: usize = 64;
/// Nodegroups that each name another one twice would otherwise double at every level.
const MAX_TERMS: usize = 100_000;

pub const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

type Words = VecDeque<String>;

pub struct Parser<'a> {
    nodegroups: &'a Map,
    /// The nodegroups being expanded, outermost first.
    open_groups: Vec<String>,
    depth: usize,
    terms: usize,
    pub exact_pillar: bool,
    pub problems: Vec<Error>,
}

impl<'a> Parser<'a> {
    pub fn new(nodegroups: &'a Map) -> Parser<'a> {
        Parser { nodegroups, open_groups: Vec::new(), depth: 0, terms: 0, exact_pillar: false, problems: Vec::new() }
    }

    pub fn target(&mut self, expression: &Value, kind: &str, delimiter: &str) -> Result<Matcher> {
        match (kind, expression) {
            ("compound", _) => self.whole(words(expression)?.into()),
            ("list", Value::List(_)) => Ok(Matcher::list(words(expression)?)),
            ("nodegroup", _) => self.nodegroup(&String::from_value(expression.clone())?),
            _ => self.simple(&String::from_value(expression.clone())?, kind, delimiter),
        }
    }

    /// Notes a fault and carries on with a matcher for nobody.
    pub fn tolerate(&mut self, parsed: Result<Matcher>) -> Matcher {
        parsed.unwrap_or_else(|problem| {
            self.problems.push(problem);
            Matcher::Nobody
        })
    }

    fn whole(&mut self, mut words: Words) -> Result<Matcher> {
        let matcher = self.alternatives(&mut words)?;
        match words.front().map(String::as_str) {
            None => Ok(matcher),
            Some(")") => bail!("a ')' closes nothing"),
            Some(word) => Err(missing_operator(word)),
        }
    }

    fn alternatives(&mut self, words: &mut Words) -> Result<Matcher> {
        let mut parts = vec![self.conditions(words)?];
        while take(words, "or") {
            parts.push(self.conditions(words)?);
        }
        Ok(joined(parts, Matcher::Any))
    }

    /// `a not b` means `a and not b`.
    fn conditions(&mut self, words: &mut Words) -> Result<Matcher> {
        let mut parts = vec![self.operand(words)?];
        while take(words, "and") || words.front().is_some_and(|word| word == "not") {
            parts.push(self.operand(words)?);
        }
        Ok(joined(parts, Matcher::All))
    }

    fn operand(&mut self, words: &mut Words) -> Result<Matcher> {
        let Some(word) = words.pop_front() else { bail!("it ends where a term should follow") };
        (self.depth, self.terms) = (self.depth + 1, self.terms + 1);
        let matcher = match word.as_str() {
            _ if self.depth > MAX_DEPTH => bail!("it is nested more than {MAX_DEPTH} levels deep"),
            _ if self.terms > MAX_TERMS => bail!("it has more than {MAX_TERMS} terms"),
            "not" => Matcher::Not(Box::new(self.operand(words)?)),
            "(" => self.parenthesised(words)?,
            "and" | "or" | ")" => bail!("a term is missing before '{word}'"),
            term => self.term(term)?,
        };
        self.depth -= 1;
        Ok(matcher)
    }

    fn parenthesised(&mut self, words: &mut Words) -> Result<Matcher> {
        let inner = self.alternatives(words)?;
        match words.pop_front().as_deref() {
            Some(")") => Ok(inner),
            Some(word) => Err(missing_operator(word)),
            None => Err(error!("a '(' is never closed").with_hint(SPACE_PARENTHESES)),
        }
    }

    fn term(&mut self, word: &str) -> Result<Matcher> {
        let Some((letter, delimiter, pattern)) = split_prefix(word) else {
            if word.starts_with('(') || word.ends_with(')') {
                self.problems.push(error!("'{word}' has a parenthesis attached").with_hint(SPACE_PARENTHESES));
            }
            return Ok(Matcher::Glob(word.into()));
        };
        let kind = match letter {
            "G" => "grain",
            "P" => "grain_pcre",
            "I" => "pillar",
            "J" => "pillar_pcre",
            "L" => "list",
            "S" => "ipcidr",
            "E" => "pcre",
            "N" => return self.nodegroup(pattern),
            _ => bail!("brine does not support '{letter}@' targets"),
        };
        let parsed = self.simple(pattern, kind, delimiter);
        Ok(self.tolerate(parsed))
    }

    fn simple(&self, pattern: &str, kind: &str, delimiter: &str) -> Result<Matcher> {
        let is_exact = self.exact_pillar && self.open_groups.is_empty() && matches!(kind, "pillar" | "pillar_pcre");
        Matcher::simple(pattern, if is_exact { "pillar_exact" } else { kind }, delimiter)
    }

    /// A nodegroup is one operand, as if in parentheses.
    fn nodegroup(&mut self, name: &str) -> Result<Matcher> {
        if self.open_groups.iter().any(|open| open == name) {
            bail!("nodegroups contain each other: {} -> {name}", self.open_groups.join(" -> "));
        }
        self.open_groups.push(name.into());
        let matcher = match nodegroup::members(self.nodegroups, name)? {
            Members::Compound(words) => self.whole(words.into())?,
            Members::Regex(pattern) => Matcher::simple(&pattern, "pcre", path::DELIMITER)?,
            Members::Ids(ids) => {
                self.terms += ids.len() / 100;
                Matcher::list(ids)
            }
        };
        self.open_groups.pop();
        Ok(matcher)
    }
}

const SPACE_PARENTHESES: &str = "put spaces around parentheses: ( a or b )";

fn missing_operator(word: &str) -> Error {
    let error = error!("'and' or 'or' is missing before '{word}'");
    if OPERATORS.contains(&word.to_lowercase().as_str()) {
        error.with_hint("operators are written in lower case")
    } else {
        error.with_hint("a term cannot contain a space; write '?' in its place")
    }
}

/// Text is split at blanks. Each item of a list is one word, and so may contain them.
pub fn words(expression: &Value) -> Result<Vec<String>> {
    match expression {
        Value::List(_) => Vec::from_value(expression.clone()),
        _ => Ok(String::from_value(expression.clone())?.split_whitespace().map(String::from).collect()),
    }
}

fn take(words: &mut Words, wanted: &str) -> bool {
    words.pop_front_if(|word| word == wanted).is_some()
}

fn joined(mut parts: Vec<Matcher>, join: fn(Vec<Matcher>) -> Matcher) -> Matcher {
    if parts.len() == 1 { parts.remove(0) } else { join(parts) }
}

/// `G@pattern`, or `G|@pattern` with another delimiter, as letter, delimiter and pattern.
fn split_prefix(word: &str) -> Option<(&str, &str, &str)> {
    let (letter, rest) = word.split_at_checked(1).filter(|(letter, _)| "GPIJLNSERTM".contains(letter))?;
    let (delimiter, after) = rest.split_at(rest.chars().next()?.len_utf8());
    let (delimiter, pattern) = match after.strip_prefix('@') {
        Some(pattern) if "GPIJ".contains(letter) => (delimiter, pattern),
        _ => (path::DELIMITER, rest.strip_prefix('@')?),
    };
    (!pattern.is_empty()).then_some((letter, delimiter, pattern))
}
