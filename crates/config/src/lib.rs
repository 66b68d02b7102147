//! Salt's master and minion configuration files.

mod entries;
mod files;
mod id;
pub mod keys;
mod paths;
mod store;
mod unhonoured;

use std::path::{Path, PathBuf};

use brine_data::{Context, Error, FromValue, Map, Result, Value};
use brine_system::{WINDOWS, private};
use serde::{Deserialize, Serialize};

pub use crate::entries::{Entry, Section};
use crate::files::Written;
pub use crate::paths::expand_glob;
use crate::store::DatabaseUrl;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Master,
    Minion,
}

impl Role {
    /// Also the name of the role's configuration file.
    pub fn name(self) -> &'static str {
        match self {
            Role::Master => "master",
            Role::Minion => "minion",
        }
    }
}

/// The name that the program was started under, which picks the default folders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flavor {
    Brine,
    Salt,
}

impl Flavor {
    pub fn name(self) -> &'static str {
        match self {
            Flavor::Brine => "brine",
            Flavor::Salt => "salt",
        }
    }

    /// `SALT_CONFIG_DIR`, or else [`Flavor::usual_dir`].
    pub fn default_dir(self) -> PathBuf {
        let given = std::env::var_os("SALT_CONFIG_DIR").filter(|dir| !dir.is_empty());
        given.map_or_else(|| self.usual_dir(), PathBuf::from)
    }

    /// The folder that this host's services read.
    pub fn usual_dir(self) -> PathBuf {
        if WINDOWS { self.default_root().join("conf") } else { Path::new("/etc").join(self.name()) }
    }

    /// The default of `root_dir`.
    fn default_root(self) -> PathBuf {
        private::default_root(self.name())
    }

    /// On Windows any user could have made the default root, and so have written what is about to be read.
    fn guard(self, used: &Path) -> Result<()> {
        let lowered = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        let is_below = WINDOWS && lowered(used).starts_with(lowered(&self.default_root()));
        if is_below { private::guard_root(&self.default_root()) } else { Ok(()) }
    }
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
    id_is_derived: bool,
    warnings: Vec<String>,
    /// The first restriction that is set and that brine cannot enforce.
    refusal: Option<Error>,
    entries: Vec<Entry>,
    /// It is handed to no other process.
    #[serde(skip)]
    database_url: DatabaseUrl,
    #[serde(skip)]
    store_file: Option<PathBuf>,
}

impl Config {
    /// A missing file or folder gives the defaults. It only reads, but for closing the default root on Windows.
    pub fn load(mut origin: Origin) -> Result<Config> {
        origin.dir = std::path::absolute(&origin.dir).context(|| "cannot find the configuration folder")?;
        origin.flavor.guard(&origin.dir)?;
        let file = origin.dir.join(origin.role.name());
        let written = Written::read(&file, origin.role).map_err(store::without_urls)?;
        let mut values: Map = keys::all().map(|key| (key.name, key.default(origin.role, origin.flavor))).collect();
        keys::ABSENT_UNLESS_SET.iter().for_each(|name| drop(values.remove(*name)));
        let lists_masters = origin.overrides.get("master").or(written.values.get("master")).and_then(Value::as_list);
        let mut warnings = unhonoured::warnings(&written);
        for (name, value) in &written.values {
            let value = match checked(name, value) {
                Err(error) if lists_masters.is_none() && is_about_failover(name) => {
                    warnings.push(unhonoured::ignored_value(&written, name, &error));
                    Some(value.clone())
                }
                checked => checked.map_err(|error| store::without_urls(written.locate(name, error)))?,
            };
            values.extend(value.map(|value| (name, value)));
        }
        for (name, value) in &origin.overrides {
            values.extend(checked(name, value)?.map(|value| (name, value)));
        }
        origin.flavor.guard(&paths::resolve(&mut values)?)?;
        let id_is_derived = values.get("id").is_none_or(|id| !id.is_truthy());
        if id_is_derived {
            let id = id::discover(&origin, &values)?;
            values.insert("id", id);
        }
        values.insert("config_dir", &origin.dir);
        values.insert("conf_file", file);
        values.insert("__role", origin.role.name());
        values.insert("__cli", format!("salt-{}", origin.role.name()));
        let refusal = unhonoured::refusal(&written).map(store::without_urls);
        let store_file = written.place(&"store".into()).map(|place| place.file.into());
        let entries = entries::settle(written.entries, &mut values);
        let database_url = if origin.role == Role::Master { store::take_url(&mut values) } else { Default::default() };
        Ok(Config { origin, values, id_is_derived, warnings, refusal, entries, database_url, store_file })
    }

    /// Sets `__cli`, by which templates tell `salt-call` from the daemon, without counting as an override.
    pub fn started_as(mut self, salt_command: &str) -> Config {
        self.values.insert("__cli", salt_command);
        self
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The `id` key, which is always set.
    pub fn id(&self) -> &str {
        self.text("id")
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
        Path::new(self.text("cachedir"))
    }

    /// `state_dir` (`var/lib/brine/<role>` under `root_dir`), for what must last: journals, stores, locks.
    pub fn state_dir(&self) -> &Path {
        Path::new(self.text("state_dir"))
    }

    pub fn pki_dir(&self) -> &Path {
        Path::new(self.text("pki_dir"))
    }

    pub fn sock_dir(&self) -> &Path {
        Path::new(self.text("sock_dir"))
    }

    /// `store`, unless that is the embedded one. [`Config::values`] has only a mask for it.
    pub fn database_url(&self) -> Option<&str> {
        (self.origin.role == Role::Master && store::is_shared(&self.values)).then_some(&self.database_url.0)
    }

    /// The file that sets `store`.
    pub fn store_file(&self) -> Option<&Path> {
        self.store_file.as_deref()
    }

    /// The `umask` key as permission bits.
    pub fn umask(&self) -> u32 {
        u32::from_str_radix(self.text("umask"), 8).unwrap_or(0o022)
    }

    /// Messages about keys of Salt's that are set and that brine does not honour.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    /// Fails if the files set a restriction that brine cannot enforce. Whatever runs jobs must ask first.
    pub fn check_restrictions(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Keeps an id that was derived from the host's name, so that renaming the host does not make it another minion.
    pub fn remember_id(&self) -> Result<()> {
        id::remember(self)
    }

    fn text(&self, key: &str) -> &str {
        self.values.get(key).and_then(Value::as_str).unwrap_or_default()
    }
}

/// Such a key is not read unless `master` is a list, so a value that only Salt knows must not stop a minion that has one.
fn is_about_failover(name: &Value) -> bool {
    keys::failover::KEYS.iter().any(|key| name.as_str() == Some(key.name))
}

/// The value in its key's usual form, or `None` for a known key left empty, which keeps its default.
fn checked(name: &Value, value: &Value) -> Result<Option<Value>> {
    match name.as_str().and_then(keys::find) {
        None => Ok(Some(value.clone())),
        Some(_) if value.is_null() => Ok(None),
        Some(key) => key.check(value).map(Some).map_err(|error| error.within(format_args!("wrong value for '{name}'"))),
    }
}
