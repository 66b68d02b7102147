//! Salt's master and minion configuration files.

use std::path::{Path, PathBuf};

use brine_data::{FromValue, Map, Result, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Master,
    Minion,
}

/// The name that the program was started under, which picks the default folders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flavor {
    Brine,
    Salt,
}

/// All that is needed to read a configuration, again or in another process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub role: Role,
    pub flavor: Flavor,
    /// Holds `master` or `minion`, and `master.d/` or `minion.d/`.
    pub dir: PathBuf,
    /// From command-line flags. They win over the files.
    pub overrides: Map,
}

/// Defaults, files and overrides, merged and checked. Paths are absolute, with `root_dir` applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    origin: Origin,
    values: Map,
}

impl Config {
    pub fn load(_origin: Origin) -> Result<Config> {
        todo!()
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The `id` key, which is always set.
    pub fn id(&self) -> &str {
        todo!()
    }

    /// Every key, the user's own included: what templates know as `opts`.
    pub fn values(&self) -> &Map {
        &self.values
    }

    /// A key as a typed value. One that is not set counts as null.
    pub fn get<T: FromValue>(&self, key: &str) -> Result<T> {
        let value = self.values.get(key).cloned().unwrap_or(Value::Null);
        T::from_value(value).map_err(|error| error.within(format_args!("configuration key '{key}'")))
    }

    /// `cachedir`, which may be deleted or damaged at any moment.
    pub fn cache_dir(&self) -> &Path {
        todo!()
    }

    /// `state_dir` (`var/lib/brine/<role>` under `root_dir`), for what must last: journals, stores, locks.
    pub fn state_dir(&self) -> &Path {
        todo!()
    }

    pub fn pki_dir(&self) -> &Path {
        todo!()
    }

    pub fn sock_dir(&self) -> &Path {
        todo!()
    }

    /// Messages about keys of Salt's that are set and that brine does not honour.
    pub fn warnings(&self) -> Vec<String> {
        todo!()
    }
}
