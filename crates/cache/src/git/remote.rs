//! Which commit, and which part of it, stands for an environment.

use std::sync::Arc;
use std::time::Instant;

use brine_data::regex::{Flags, Regex};
use brine_data::{Map, Result, Value, error, glob, map};
use serde::{Deserialize, Serialize};

use super::{Mirror, Mount, Refs};
use crate::listing::beneath;

const BASE: &str = "base";

pub struct Remote {
    pub mirror: Arc<Mirror>,
    pub layout: Layout,
}

#[derive(Clone, Default)]
pub struct Layout {
    /// The branch or tag of the environment `base`.
    pub base: String,
    pub root: String,
    pub mountpoint: String,
    /// The kinds of ref that are environments under their own names.
    pub mapped: Vec<RefKind>,
    /// What holds for single environments, over all else.
    pub placings: Vec<(String, Placing)>,
    /// One ref for every environment.
    pub all: Option<String>,
    /// The ref for environments that have none.
    pub fallback: Option<String>,
    /// Names, globs or regular expressions. If there are any, only these environments are served.
    pub allowed: Vec<String>,
    pub denied: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Placing {
    pub reference: Option<String>,
    pub root: Option<String>,
    pub mountpoint: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RefKind {
    Branch,
    Tag,
    Commit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceStatus {
    pub url: String,
    /// The commit served for each environment.
    pub commits: Vec<(String, String)>,
    pub seconds_since_fetch: Option<u64>,
    pub failure: Option<String>,
}

impl From<SourceStatus> for Value {
    fn from(status: SourceStatus) -> Value {
        Value::Map(map! {
            "url" => status.url,
            "commits" => Map::from_iter(status.commits),
            "seconds_since_fetch" => status.seconds_since_fetch,
            "fetch_error" => status.failure,
        })
    }
}

const EVERY_KIND: &[RefKind] = &[RefKind::Branch, RefKind::Tag, RefKind::Commit];

impl Remote {
    pub fn status(&self, typed: Instant) -> SourceStatus {
        let refs = self.mirror.refs(typed).unwrap_or_default();
        self.describe(&refs, self.environments(&refs))
    }

    /// For a remote that serves just one environment.
    pub fn status_of(&self, environment: String, typed: Instant) -> SourceStatus {
        self.describe(&self.mirror.refs(typed).unwrap_or_default(), vec![environment])
    }

    fn describe(&self, refs: &Refs, environments: Vec<String>) -> SourceStatus {
        let served = |name: String| self.commit(refs, &name).map(|commit| (name, commit));
        SourceStatus {
            url: self.mirror.url(),
            commits: environments.into_iter().filter_map(served).collect(),
            seconds_since_fetch: self.mirror.since_last_fetch().map(|age| age.as_secs()),
            failure: self.mirror.failure(),
        }
    }

    pub fn serves(&self, environment: &str, typed: Instant) -> Result<bool> {
        Ok(self.commit(&*self.mirror.refs(typed)?, environment).is_some())
    }

    /// `base` first.
    pub(crate) fn environments(&self, refs: &Refs) -> Vec<String> {
        let prefixes = self.layout.mapped.iter().filter_map(|kind| kind.prefix());
        let named = prefixes.flat_map(|prefix| refs.keys().filter_map(move |name| name.strip_prefix(prefix)));
        let placed = self.layout.placings.iter().map(|(name, _)| name.as_str());
        let mut others: Vec<&str> = named.filter(|name| *name != self.layout.base).chain(placed).collect();
        others.sort_unstable();
        others.dedup();
        let names = std::iter::once(BASE).chain(others.into_iter().filter(|name| *name != BASE));
        names.filter(|name| self.commit(refs, name).is_some()).map(String::from).collect()
    }

    pub(crate) fn mount(&self, refs: &Refs, environment: &str) -> Result<Option<Mount>> {
        let Some(commit) = self.commit(refs, environment) else { return Ok(None) };
        let placing = self.placing(environment);
        let plain = |own: Option<&String>, common: &String| {
            let written = own.unwrap_or(common);
            beneath(written.trim_start_matches("salt://").trim_start_matches('/'))
                .ok_or_else(|| error!("'{written}' leads out of {}", self.mirror.url()))
        };
        Ok(Some(Mount {
            mirror: self.mirror.clone(),
            commit,
            root: plain(placing.and_then(|placing| placing.root.as_ref()), &self.layout.root)?,
            mountpoint: plain(placing.and_then(|placing| placing.mountpoint.as_ref()), &self.layout.mountpoint)?,
        }))
    }

    fn commit(&self, refs: &Refs, environment: &str) -> Option<String> {
        let Layout { base, mapped, all, fallback, allowed, denied, .. } = &self.layout;
        let listed = |patterns: &[String]| patterns.iter().any(|pattern| describes(pattern, environment));
        if listed(denied) || !(allowed.is_empty() || listed(allowed)) {
            return None;
        }
        let placed = self.placing(environment).and_then(|placing| placing.reference.as_ref());
        let own = match all.as_ref().or(placed).or((environment == BASE).then_some(base)) {
            Some(reference) => self.look_up(refs, reference, EVERY_KIND),
            None if environment == base => None,
            None => self.look_up(refs, environment, mapped),
        };
        own.or_else(|| self.look_up(refs, fallback.as_ref()?, EVERY_KIND))
    }

    fn look_up(&self, refs: &Refs, name: &str, kinds: &[RefKind]) -> Option<String> {
        kinds.iter().find_map(|kind| match kind.prefix() {
            Some(prefix) => refs.get(&format!("{prefix}{name}")).cloned(),
            None => self.mirror.commit_named(name),
        })
    }

    fn placing(&self, environment: &str) -> Option<&Placing> {
        self.layout.placings.iter().find(|(name, _)| name == environment).map(|(_, placing)| placing)
    }
}

impl RefKind {
    fn prefix(self) -> Option<&'static str> {
        match self {
            RefKind::Branch => Some("refs/heads/"),
            RefKind::Tag => Some("refs/tags/"),
            RefKind::Commit => None,
        }
    }
}

fn describes(pattern: &str, name: &str) -> bool {
    let as_regex = || Regex::new(&format!(r"\A(?:{pattern})\Z"), Flags::default());
    glob::matches(pattern, name) || as_regex().is_ok_and(|regex| matches!(regex.search(name), Ok(Some(_))))
}
