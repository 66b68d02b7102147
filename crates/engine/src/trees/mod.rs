//! Where a job's files come from.

mod cache;
pub(crate) mod git;
mod link;

use std::sync::Arc;
use std::time::Instant;

use brine_cache::git::{Mirrors, SourceStatus};
use brine_cache::{
    Backend, FileServer, Folder, Folders, Ignored, LocalFiles, PinnedFiles, RemoteFiles, Revision, Roots, Shelf,
    WatchedTree,
};
use brine_config::Config;
use brine_data::{Result, Value, bail, error};
pub(crate) use cache::Cache;
pub(crate) use link::MasterLink;

use crate::Setting;
use crate::uplink::TREE_OPTIONS;

pub(crate) enum Trees {
    /// Without a master.
    Local { states: LocalFiles, mirrors: Mirrors, began: Instant },
    /// On a minion, which is never given the pillar tree.
    Remote { states: RemoteFiles, link: Arc<MasterLink> },
    /// On the master.
    Served { states: PinnedFiles, pillar: Arc<WatchedTree>, mirrors: Arc<Mirrors>, revision: Option<Revision> },
}

impl Trees {
    pub fn on_minion(setting: &Setting, cache: &Cache, function: &str, revision: Option<Revision>) -> Result<Trees> {
        let Some(uplink) = setting.master.clone() else {
            return Trees::keeping_in(&setting.config, cache.folder.clone());
        };
        let Some(vault) = cache.vault() else { bail!("the cache has no key") };
        let shelf = match function.strip_prefix("state.") {
            _ if uplink.is_offline() => Shelf::Either,
            Some("apply" | "highstate" | "sls" | "sls_id" | "top" | "single" | "high" | "low" | "template") => {
                Shelf::StateRuns
            }
            _ => Shelf::OtherJobs,
        };
        let link = Arc::new(MasterLink::new(uplink, revision));
        Ok(Trees::Remote { states: RemoteFiles::new(link.clone(), cache.folder.clone(), vault.clone(), shelf), link })
    }

    /// The master's setting for reading its tree, if `key` is one and the master has set it.
    pub fn option(&self, key: &str) -> Result<Option<Value>> {
        match self {
            Trees::Remote { states, .. } if TREE_OPTIONS.contains(&key) => states.option(key),
            _ => Ok(None),
        }
    }

    pub fn local(config: &Config) -> Result<Trees> {
        Trees::keeping_in(config, Arc::new(Folder::within(config.cache_dir())))
    }

    pub fn states(&self) -> &dyn FileServer {
        match self {
            Trees::Local { states, .. } => states,
            Trees::Remote { states, .. } => states,
            Trees::Served { states, .. } => states,
        }
    }

    /// What the user should know of the files that the job has read: that they may be old, and why.
    pub fn notices(&self) -> Vec<String> {
        match self {
            Trees::Local { mirrors, began, .. } => mirrors.notices(*began),
            // The master has logged them.
            Trees::Served { .. } => Vec::new(),
            Trees::Remote { states, link } => {
                if link.is_offline() && states.was_read() {
                    link.note_age("state tree", states.last_saved());
                }
                link.notices()
            }
        }
    }

    /// The git repositories behind the state tree.
    pub fn sources(&self) -> Result<Vec<SourceStatus>> {
        match self {
            Trees::Local { states, began, .. } => Ok(statuses(states.configured(), *began)),
            Trees::Remote { link, .. } => link.sources(),
            Trees::Served { .. } => bail!("the cache functions are for minions"),
        }
    }

    fn keeping_in(config: &Config, folder: Arc<Folder>) -> Result<Trees> {
        let (mirrors, began) = (Mirrors::within(config.cache_dir(), folder), Instant::now());
        Ok(Trees::Local { states: LocalFiles::new(state_roots(config, &mirrors)?, began), mirrors, began })
    }
}

pub(crate) fn statuses(roots: &Roots, typed: Instant) -> Vec<SourceStatus> {
    roots.remotes().map(|remote| remote.status(typed)).collect()
}

pub(crate) fn state_roots(config: &Config, mirrors: &Mirrors) -> Result<Roots> {
    let mut backends = Vec::new();
    for name in config.get::<Vec<String>>("fileserver_backend")? {
        match name.as_str() {
            "roots" => backends.push(Backend::Folders(Folders::new(&config.get("file_roots")?)?)),
            "git" | "gitfs" => backends.extend(git::state_remotes(config, mirrors)?.into_iter().map(Backend::Git)),
            other => {
                return Err(error!("fileserver_backend: brine has no backend '{other}'")
                    .with_hint("the backends are roots and gitfs"));
            }
        }
    }
    let patterns: Vec<String> = config.get("file_ignore_regex")?;
    Ok(Roots::new(backends, Ignored::new(config.get("file_ignore_glob")?, &patterns)?))
}

pub(crate) fn pillar_roots(config: &Config) -> Result<Roots> {
    Ok(Roots::new(vec![Backend::Folders(Folders::new(&config.get("pillar_roots")?)?)], Ignored::default()))
}
