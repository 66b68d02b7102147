//! A target as a tree, and its verdict on one minion.

use std::collections::HashSet;

use brine_data::ip::{self, IpNet};
use brine_data::regex::{Flags, Regex};
use brine_data::{Result, Value, bail, error, glob};

use crate::Subject;
use crate::facts::{Comparison, FactPattern, Source};

const KINDS: [&str; 11] = [
    "glob",
    "pcre",
    "list",
    "grain",
    "grain_pcre",
    "pillar",
    "pillar_pcre",
    "pillar_exact",
    "ipcidr",
    "nodegroup",
    "compound",
];

#[derive(Clone, Debug)]
pub enum Matcher {
    Nobody,
    Glob(String),
    Regex(Regex),
    List { ids: Vec<String>, members: HashSet<String> },
    Fact(FactPattern),
    Network(IpNet),
    Not(Box<Matcher>),
    All(Vec<Matcher>),
    Any(Vec<Matcher>),
}

impl Matcher {
    /// A target of any kind that is not made of other targets.
    pub fn simple(pattern: &str, kind: &str, delimiter: &str) -> Result<Matcher> {
        let fact = |source, comparison| FactPattern::new(source, comparison, pattern, delimiter).map(Matcher::Fact);
        match kind {
            "glob" => Ok(Matcher::Glob(pattern.into())),
            "pcre" => Regex::new(pattern, Flags::default()).map(Matcher::Regex),
            "list" => Ok(Matcher::list(pattern.split(',').map(|id| id.trim().to_owned()))),
            "grain" => fact(Source::Grains, Comparison::Glob),
            "grain_pcre" => fact(Source::Grains, Comparison::Regex),
            "pillar" => fact(Source::Pillar, Comparison::Glob),
            "pillar_pcre" => fact(Source::Pillar, Comparison::Regex),
            "pillar_exact" => fact(Source::Pillar, Comparison::Exact),
            "ipcidr" => network(pattern).map(Matcher::Network),
            _ => Err(error!("unknown target type '{kind}'").suggesting(kind, KINDS)),
        }
    }

    pub fn list(ids: impl IntoIterator<Item = String>) -> Matcher {
        let mut members = HashSet::new();
        let ids = ids.into_iter().filter(|id| !id.is_empty() && members.insert(id.clone())).collect();
        Matcher::List { ids, members }
    }

    pub fn matches(&self, subject: &dyn Subject) -> Result<bool> {
        Ok(match self {
            Matcher::Nobody => false,
            Matcher::Glob(pattern) => glob::matches(pattern, subject.id()),
            Matcher::Regex(regex) => regex.match_start(subject.id())?.is_some(),
            Matcher::List { members, .. } => members.contains(subject.id()),
            Matcher::Fact(pattern) => pattern.matches(subject)?,
            Matcher::Network(network) => has_address_in(subject, network)?,
            Matcher::Not(inner) => !inner.matches(subject)?,
            Matcher::All(parts) => !any_gives(false, parts, subject)?,
            Matcher::Any(parts) => any_gives(true, parts, subject)?,
        })
    }

    pub fn reads(&self, source: Source) -> bool {
        match self {
            Matcher::Nobody | Matcher::Glob(_) | Matcher::Regex(_) | Matcher::List { .. } => false,
            Matcher::Fact(pattern) => pattern.source == source,
            Matcher::Network(_) => source == Source::Grains,
            Matcher::Not(inner) => inner.reads(source),
            Matcher::All(parts) | Matcher::Any(parts) => parts.iter().any(|part| part.reads(source)),
        }
    }
}

/// Stops at the first part that settles it, so that later ones ask for no facts.
fn any_gives(verdict: bool, parts: &[Matcher], subject: &dyn Subject) -> Result<bool> {
    for part in parts {
        if part.matches(subject)? == verdict {
            return Ok(true);
        }
    }
    Ok(false)
}

fn network(text: &str) -> Result<IpNet> {
    let Some(network) = ip::interface(text) else { bail!("'{text}' is neither an IP address nor a network") };
    if network != network.trunc() {
        return Err(error!("'{text}' has host bits set").with_hint(format!("the network is {}", network.trunc())));
    }
    Ok(network)
}

fn has_address_in(subject: &dyn Subject, network: &IpNet) -> Result<bool> {
    let grain = subject.grain(if network.addr().is_ipv4() { "ipv4" } else { "ipv6" })?.unwrap_or_default();
    let texts = grain.as_list().unwrap_or(std::slice::from_ref(&grain)).iter().filter_map(Value::as_str);
    let mut addresses = texts.filter_map(ip::address);
    Ok(addresses.any(|address| network.contains(&address)))
}
