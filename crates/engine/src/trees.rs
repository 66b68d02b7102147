//! Where a job's files come from, and where it keeps what it has made of them.

use std::sync::{Arc, OnceLock};

use brine_cache::{FileServer, Folder, LocalFiles, RemoteFiles, Revision, Roots, Vault, WatchedTree};
use brine_config::Config;
use brine_data::{Result, bail};
use brine_system::private::{self, Durability};

use crate::uplink::MasterFiles;
use crate::{Setting, Uplink};

pub(crate) enum Trees {
    /// Without a master.
    Local { states: LocalFiles },
    /// On a minion, which is never given the pillar tree.
    Remote { states: RemoteFiles, uplink: Arc<dyn Uplink>, revision: Option<Revision> },
    /// On the master.
    Served { states: brine_cache::PinnedFiles, pillar: Arc<WatchedTree>, revision: Option<Revision> },
}

impl Trees {
    pub fn on_minion(setting: &Setting, cache: &Cache, revision: Option<Revision>) -> Result<Trees> {
        let Some(uplink) = setting.master.clone() else { return Trees::local(&setting.config) };
        let Some(vault) = cache.vault() else { bail!("the cache has no key") };
        let origin = Box::new(MasterFiles { uplink: uplink.clone(), revision });
        Ok(Trees::Remote { states: RemoteFiles::new(origin, cache.folder.clone(), vault.clone()), uplink, revision })
    }

    pub fn local(config: &Config) -> Result<Trees> {
        Ok(Trees::Local { states: LocalFiles::new(state_roots(config)?) })
    }

    pub fn states(&self) -> &dyn FileServer {
        match self {
            Trees::Local { states } => states,
            Trees::Remote { states, .. } => states,
            Trees::Served { states, .. } => states,
        }
    }
}

pub(crate) fn state_roots(config: &Config) -> Result<Roots> {
    let list = |key| config.get::<brine_data::args::OneOrMany<String>>(key).map(|list| list.0);
    Roots::new(&config.get("file_roots")?)?.ignoring(list("file_ignore_glob")?, &list("file_ignore_regex")?)
}

pub(crate) fn pillar_roots(config: &Config) -> Result<Roots> {
    Roots::new(&config.get("pillar_roots")?)
}

/// The cache of one minion or master. It is not touched until it is needed.
pub(crate) struct Cache {
    pub folder: Arc<Folder>,
    config: Arc<Config>,
    secret: Option<Vec<u8>>,
    vault: OnceLock<Option<Arc<Vault>>>,
}

impl Cache {
    pub fn new(config: Arc<Config>, secret: Option<Vec<u8>>) -> Cache {
        Cache { folder: Arc::new(Folder::within(config.cache_dir())), config, secret, vault: OnceLock::new() }
    }

    /// `None` if no key can be had, as for a user who may not write the state folder.
    pub fn vault(&self) -> Option<&Arc<Vault>> {
        let open = || {
            let secret = self.secret.clone().map_or_else(|| self.own_secret(), Ok)?;
            Vault::new(self.folder.clone(), &secret).map(Arc::new)
        };
        self.vault
            .get_or_init(|| open().inspect_err(|error| tracing::debug!("renders are not cached: {error}")).ok())
            .as_ref()
    }

    pub fn trim(&self) {
        self.folder.trim(self.config.get::<u64>("cache_size_limit").unwrap_or(u64::MAX));
    }

    /// Kept outside the cache, so that a copy of the cache alone reveals nothing.
    fn own_secret(&self) -> Result<Vec<u8>> {
        const LENGTH: usize = 32;
        let path = self.config.state_dir().join("cache.key");
        if let Some(secret) = std::fs::read(&path).ok().filter(|secret| secret.len() == LENGTH) {
            return Ok(secret);
        }
        let secret = Vault::new_secret::<LENGTH>()?;
        private::write(&path, &secret, Durability::Cached)?;
        Ok(secret.to_vec())
    }
}
