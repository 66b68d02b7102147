//! Where keys and enrolment tokens are kept: small values by name, in drawers.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use brine_data::{Context, Result, bail};
use brine_system::portable;
use brine_system::private::{self, Durability};

/// The keys that are accepted.
pub const ACCEPTED: &str = "minions";

/// A name must be safe as that of a file. Every method may block.
pub trait Drawers {
    /// In order.
    fn list(&self, drawer: &str) -> Result<Vec<String>>;

    fn get(&self, drawer: &str, name: &str) -> Result<Option<Vec<u8>>>;

    /// For messages.
    fn describe(&self, drawer: &str, name: &str) -> String;
}

/// A change survives a power cut once the edit that it is part of is over.
pub trait OpenDrawers: Drawers {
    fn put(&self, drawer: &str, name: &str, value: &[u8]) -> Result<()>;

    fn remove(&self, drawer: &str, name: &str) -> Result<()>;
}

pub trait KeyStore: Drawers + Send + Sync {
    /// No other edit, by any process, overlaps this one.
    fn edit(&self, work: &mut dyn FnMut(&dyn OpenDrawers) -> Result<()>) -> Result<()>;
}

/// A folder for each drawer, and a file for each value.
pub struct KeyFiles(pub PathBuf);

impl KeyFiles {
    fn path(&self, drawer: &str, name: &str) -> PathBuf {
        self.0.join(drawer).join(name)
    }

    /// On Windows `WEB1` and `web1.` would lead to the file of `web1`, and so be let in with its key.
    fn own_path(&self, drawer: &str, name: &str) -> Result<PathBuf> {
        let path = self.path(drawer, name);
        if !portable::is_plain_name(name) || portable::is_misspelt(&path) {
            bail!("'{name}' cannot name a file of its own on Windows");
        }
        Ok(path)
    }
}

impl Drawers for KeyFiles {
    fn list(&self, drawer: &str) -> Result<Vec<String>> {
        let folder = self.0.join(drawer);
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<Result<Vec<_>, _>>),
        };
        let entries = entries.context(|| format!("cannot list {}", folder.display()))?;
        let mut names: Vec<String> = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        // Those are the drafts of writes.
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        Ok(names)
    }

    fn get(&self, drawer: &str, name: &str) -> Result<Option<Vec<u8>>> {
        match fs::read(self.own_path(drawer, name)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).context(|| format!("cannot read {}", self.describe(drawer, name))),
        }
    }

    fn describe(&self, drawer: &str, name: &str) -> String {
        self.path(drawer, name).display().to_string()
    }
}

impl OpenDrawers for KeyFiles {
    fn put(&self, drawer: &str, name: &str, value: &[u8]) -> Result<()> {
        private::write(&self.own_path(drawer, name)?, value, Durability::Synced)
    }

    fn remove(&self, drawer: &str, name: &str) -> Result<()> {
        match fs::remove_file(self.own_path(drawer, name)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => {
                removed.context(|| format!("cannot delete {}", self.describe(drawer, name)))?;
                private::sync_folder(&self.0.join(drawer))
            }
        }
    }
}

impl KeyStore for KeyFiles {
    fn edit(&self, work: &mut dyn FnMut(&dyn OpenDrawers) -> Result<()>) -> Result<()> {
        let lock = private::open(&self.0.join(".lock"))?;
        lock.lock().context(|| format!("cannot lock {}", self.0.display()))?;
        work(self)
    }
}
