//! The values that a job must not show.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use brine_data::{Map, Value, glob, json, path};
use brine_modules::fleet::conductor::Secrecy;
use parking_lot::RwLock;

pub(crate) const MASK: &str = Secrecy::MASK;

/// Hiding anything shorter would garble all output and give the secret away by doing so.
const SHORTEST: usize = 4;

#[derive(Default)]
pub(crate) struct Secrets {
    /// Longest first, so that a secret which contains another is hidden whole.
    texts: RwLock<BTreeSet<(Reverse<usize>, String)>>,
    /// Those that came from secret results, as they were given.
    results: RwLock<BTreeSet<String>>,
}

impl Secrets {
    /// Each line counts by itself, because diffs and indentation take a text apart.
    pub fn add(&self, secret: &str) {
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST);
        self.texts.write().extend(lines.flat_map(spellings).map(|text| (Reverse(text.len()), text)));
    }

    /// Adds every value at or below a key path that one of `patterns` matches.
    pub fn add_matching(&self, pillar: &Map, patterns: &[String]) {
        if !patterns.is_empty() {
            pillar.iter().for_each(|(key, value)| self.search(&key.to_string(), value, patterns));
        }
    }

    pub fn add_result(&self, result: &Value) {
        each_text(result, &mut |text| {
            if text.len() >= SHORTEST && self.results.write().insert(text.to_owned()) {
                self.add(text);
            }
        });
    }

    pub fn results(&self) -> Vec<String> {
        self.results.read().iter().cloned().collect()
    }

    /// The same, less these results.
    pub fn without(&self, results: &[String]) -> Secrets {
        let known = Secrets::default();
        results.iter().for_each(|text| known.add(text));
        let texts = self.texts.read().difference(&known.texts.read()).cloned().collect();
        let results = self.results.read().iter().filter(|text| !results.contains(text)).cloned().collect();
        Secrets { texts: RwLock::new(texts), results: RwLock::new(results) }
    }

    pub fn redact(&self, value: &mut Value) {
        if !self.texts.read().is_empty() {
            self.hide_in(value);
        }
    }

    fn search(&self, key_path: &str, value: &Value, patterns: &[String]) {
        if patterns.iter().any(|pattern| glob::matches(pattern, key_path)) {
            return each_text(value, &mut |text| self.add(text));
        }
        let descend = |key: &dyn std::fmt::Display, child| {
            self.search(&format!("{key_path}{}{key}", path::DELIMITER), child, patterns)
        };
        match value {
            Value::Map(map) => map.iter().for_each(|(key, child)| descend(key, child)),
            Value::List(items) => items.iter().enumerate().for_each(|(index, child)| descend(&index, child)),
            _ => {}
        }
    }

    fn hide_in(&self, value: &mut Value) {
        match value {
            Value::Str(text) => {
                for (_, secret) in self.texts.read().iter() {
                    if text.contains(secret) {
                        *text = text.replace(secret, MASK);
                    }
                }
                if text.lines().any(is_excerpt) {
                    *text = text.split('\n').map(|line| self.hide_cut_end(line)).collect::<Vec<_>>().join("\n");
                }
            }
            Value::Int(number) => {
                let digits = number.to_string();
                if self.texts.read().contains(&(Reverse(digits.len()), digits)) {
                    *value = MASK.into();
                }
            }
            Value::List(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Map(map) => *map = self.hidden_entries(std::mem::take(map)),
            _ => {}
        }
    }

    /// An error's excerpt cuts long lines short, perhaps in the middle of a secret.
    fn hide_cut_end(&self, line: &str) -> String {
        if !is_excerpt(line) {
            return line.to_owned();
        }
        let texts = self.texts.read();
        let begins_a_secret = |end: &str| end.len() >= SHORTEST && texts.iter().any(|(_, text)| text.starts_with(end));
        match line.char_indices().map(|(at, _)| line.split_at(at)).find(|(_, end)| begins_a_secret(end)) {
            Some((kept, _)) => format!("{kept}{MASK}"),
            None => line.to_owned(),
        }
    }

    /// A state's key holds its name, which may hold a secret.
    fn hidden_entries(&self, map: Map) -> Map {
        let mut hidden = Map::new();
        for (mut key, mut value) in map {
            self.hide_in(&mut key);
            // Results are sorted by this number, which can equal a secret only by chance.
            if key.as_str() != Some("__run_num__") {
                self.hide_in(&mut value);
            }
            if let (Some("diff"), Value::Str(diff)) = (key.as_str(), &mut value)
                && !self.results.read().is_empty()
            {
                hide_replaced_lines(diff);
            }
            // Two keys may differ only in what is now hidden. Neither result may be lost.
            while let Value::Str(text) = &mut key
                && text.contains(MASK)
                && hidden.contains_key(text)
            {
                *text = text.replacen(MASK, &format!("{MASK}*"), 1);
            }
            hidden.insert(key, value);
        }
        hidden
    }
}

fn each_text(value: &Value, take: &mut dyn FnMut(&str)) {
    match value {
        Value::Map(map) => map.values().for_each(|child| each_text(child, take)),
        Value::List(items) => items.iter().for_each(|child| each_text(child, take)),
        Value::Str(_) | Value::Int(_) => take(&value.to_string()),
        _ => {}
    }
}

/// A result is made anew by each run, so where a diff adds a secret it likely removes the one before.
fn hide_replaced_lines(diff: &mut String) {
    if diff.lines().any(|line| line.starts_with('+') && line.contains(MASK)) {
        let hide =
            |(number, line): (usize, &str)| match line.starts_with('-') && (number > 0 || !line.starts_with("---")) {
                true => format!("-{MASK}"),
                false => line.to_owned(),
            };
        *diff = diff.split('\n').enumerate().map(hide).collect::<Vec<_>>().join("\n");
    }
}

/// A secret as it is, and as JSON, YAML, Python and the shell write it between quotes.
fn spellings(secret: &str) -> Vec<String> {
    let in_json = |ascii_only| {
        let quoted = json::write(&secret.into(), json::Style { ascii_only, ..json::Style::default() });
        quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or(secret).to_owned()
    };
    let in_yaml = |character: char| match u32::from(character) {
        ..0x80 => character.to_string(),
        code @ 0x80..0x100 => format!(r"\x{code:02X}"),
        code @ 0x100..0x1_0000 => format!(r"\u{code:04X}"),
        code => format!(r"\U{code:08X}"),
    };
    let in_html_safe_json = |character: char| match character {
        '<' | '>' | '&' | '\'' => format!(r"\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    let in_python = secret.replace('\\', r"\\");
    vec![
        secret.to_owned(),
        in_json(false),
        in_json(true),
        in_json(true).chars().map(in_html_safe_json).collect(),
        in_json(false).chars().map(in_yaml).collect(),
        secret.replace('\'', "''"),
        secret.replace('\'', r#"'"'"'"#),
        secret.replace('\'', r"'\''"),
        in_python.replace('\'', r"\'"),
        in_python,
    ]
}

/// Whether `line` looks like `  > 12 | text`, as errors quote a file.
fn is_excerpt(line: &str) -> bool {
    line.split_once(" | ").is_some_and(|(margin, _)| margin.trim_start_matches([' ', '>']).parse::<usize>().is_ok())
}

#[cfg(test)]
mod tests {
    use brine_data::map;

    use super::*;

    #[test]
    fn hides_matched_values_in_text_and_keys_without_losing_entries() {
        let secrets = Secrets::default();
        let pillar = map! { "db" => map! { "password" => "first\nsecond", "host" => "db1.example" }, "pin" => "12" };
        secrets.add_matching(&pillar, &["*:password".into(), "pin".into()]);
        let mut shown = Value::from(map! { "run first" => "+second\n+db1.example 12", "run second" => 2 });
        secrets.redact(&mut shown);
        assert_eq!(shown, map! { "run **********" => "+**********\n+db1.example 12", "run ***********" => 2 }.into());
    }
}
