//! Rules in the format of `iptables-save`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_data::args::{OneOrMany, ParamKind};
use brine_data::regex::{Flags, Regex};
use brine_data::{FromValue, Map, Result, Value, bail, error, map};
use brine_system::firewall::Firewall;
use brine_system::fs::{self, Attributes};

use crate::families::cmd::split_words;
use crate::families::config;
use crate::{Reader, Writer};

/// A state's `save`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Save {
    No,
    Usual,
    To(PathBuf),
}

impl FromValue for Save {
    const PARAM_KIND: ParamKind = ParamKind::Optional("False");

    fn from_value(value: Value) -> Result<Save> {
        match value.as_str() {
            _ if !bool::from_value(value.clone())? => Ok(Save::No),
            Some(path) if path.starts_with('/') => Ok(Save::To(path.into())),
            Some(word) if !word.eq_ignore_ascii_case("true") => bail!("expected True, False or an absolute path"),
            _ => Ok(Save::Usual),
        }
    }

    fn when_absent() -> Option<Save> {
        Some(Save::No)
    }
}

impl Save {
    pub fn file(self, job: &Reader, firewall: Firewall) -> Result<Option<SavedRules>> {
        match self {
            Save::No => Ok(None),
            Save::Usual => SavedRules::at(job, firewall, None).map(Some),
            Save::To(path) => SavedRules::at(job, firewall, Some(path)).map(Some),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct SavedRules {
    firewall: Firewall,
    pub path: PathBuf,
}

impl SavedRules {
    pub fn at(job: &Reader, firewall: Firewall, path: Option<PathBuf>) -> Result<SavedRules> {
        let usual = || firewall.saved_rules(&job.grain::<String>("os_family")?);
        Ok(SavedRules { firewall, path: path.map_or_else(usual, Ok)? })
    }

    pub fn parse(&self) -> Result<Map> {
        parse(&self.text()?.ok_or_else(|| error!("{} does not exist", self.path.display()))?)
    }

    pub fn is_current(&self, job: &Reader) -> Result<bool> {
        let wanted = self.wanted(job)?;
        Ok(self.text()?.is_some_and(|saved| essence(&saved) == essence(&wanted)))
    }

    pub fn write(&self, job: &Writer) -> Result<()> {
        let rules = self.wanted(job)?;
        fs::create_dirs(job.permit(), self.path.parent().unwrap_or(Path::new("/")), Attributes::default())?;
        fs::replace(job.permit(), &self.path, rules.as_bytes(), Attributes::default())
    }

    fn text(&self) -> Result<Option<String>> {
        Ok(fs::read_if_exists(&self.path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The rules in force, without the lines that the setting `iptables.save_filters` matches.
    fn wanted(&self, job: &Reader) -> Result<String> {
        let OneOrMany::<String>(filters) =
            FromValue::from_value(config::setting(job, "iptables.save_filters")?.into())?;
        let filters: Vec<Regex> =
            filters.iter().map(|filter| Regex::new(filter, Flags::default())).collect::<Result<_>>()?;
        let mut kept = String::new();
        for line in self.firewall.dump()?.lines() {
            let verdicts: Vec<bool> = filters.iter().map(|filter| filter.is_found(line)).collect::<Result<_>>()?;
            if !verdicts.contains(&true) {
                kept.extend([line, "\n"]);
            }
        }
        Ok(kept)
    }
}

/// The tables in any order, each without comments and counters.
fn essence(text: &str) -> BTreeSet<Vec<&str>> {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<&str> = lines
        .map(|line| line.rsplit_once(" [").filter(|_| line.starts_with(':')).map_or(line, |(head, _)| head))
        .collect();
    lines.split_inclusive(|line| *line == "COMMIT").map(<[&str]>::to_vec).collect()
}

/// By table and chain: the `policy`, the counters, the `rules`, and those with a comment under `rules_comment`.
pub(super) fn parse(text: &str) -> Result<Map> {
    let mut tables = Map::new();
    for section in format!("\n{text}").split("\n*").skip(1) {
        let mut lines = section.lines();
        let name = lines.next().unwrap_or_default();
        let rules: Vec<_> =
            lines.clone().filter(|line| line.starts_with("-A ")).map(parse_rule).collect::<Result<_>>()?;
        let chains = lines.filter_map(|line| describe_chain(line.strip_prefix(':')?, &rules));
        tables.insert(name, Map::from_iter(chains));
    }
    Ok(tables)
}

fn describe_chain<'a>(line: &'a str, rules: &[(String, Map)]) -> Option<(&'a str, Map)> {
    let mut words = line.split_whitespace();
    let (name, policy) = (words.next()?, words.next()?);
    let (packets, bytes) =
        words.next().and_then(|counters| counters.trim_matches(['[', ']']).split_once(':')).unwrap_or(("0", "0"));
    let own = || rules.iter().filter(|(chain, _)| chain == name).map(|(_, rule)| rule.clone());
    let commented = own().filter_map(|rule| Some((rule.get("comment")?.as_list()?.first()?.clone(), rule)));
    let described = map! {
        "policy" => policy,
        "packet count" => packets,
        "byte count" => bytes,
        "rules" => Value::from_iter(own()),
        "rules_comment" => Map::from_iter(commented),
    };
    Some((name, described))
}

/// The rule's chain, and a list of values for each of its options.
fn parse_rule(line: &str) -> Result<(String, Map)> {
    let mut words = split_words(line)?.into_iter().skip(1).peekable();
    let chain = words.next().unwrap_or_default();
    let mut rule = Map::new();
    while let Some(word) = words.next() {
        let (flag, mut value) =
            if word == "!" { (words.next().unwrap_or_default(), vec![word]) } else { (word, Vec::new()) };
        value.extend(words.next_if(|_| flag == "--comment"));
        while let Some(part) = words.next_if(|next| next != "!" && !next.starts_with('-')) {
            value.push(part);
        }
        if let Value::List(values) = rule.entry(long_name(&flag)).or_insert(Value::List(Vec::new())) {
            values.push(value.join(" ").into());
        }
    }
    Ok((chain, rule))
}

fn long_name(flag: &str) -> &str {
    match flag.trim_start_matches('-') {
        "p" => "protocol",
        "s" => "source",
        "d" => "destination",
        "i" => "in-interface",
        "o" => "out-interface",
        "f" => "fragment",
        "m" => "match",
        "j" => "jump",
        "g" => "goto",
        "sport" => "source_port",
        "dport" => "destination_port",
        "sports" => "source-ports",
        "dports" => "destination-ports",
        long => long,
    }
}
