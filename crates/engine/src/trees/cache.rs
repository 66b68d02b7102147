//! Where a minion or master keeps what it has made of its files.

use std::sync::{Arc, OnceLock};

use brine_cache::{Folder, Vault};
use brine_config::Config;
use brine_data::Result;
use brine_system::private::{self, Durability};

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
