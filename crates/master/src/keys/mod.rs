//! The minions' keys. They are in files or in the shared database, so that they can be managed while the daemon is down.

mod admission;
mod identity;
mod tokens;

use std::path::PathBuf;
use std::sync::Arc;

use brine_config::Config;
use brine_data::{Map, Result, bail, error, map};
use brine_store::Postgres;
use brine_store::keys::{ACCEPTED, Drawers, KeyFiles, KeyStore, OpenDrawers};
use brine_store::postgres::SharedKeys;
use brine_wire::key_folder;
pub use brine_wire::{MinionId, PublicKey};

pub(crate) use self::admission::Policy;
use crate::audit::{self, Audit};
use crate::{cluster, salt_sockets};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyState {
    Accepted,
    /// Offered under an id that belongs to another key.
    Denied,
    Pending,
    Rejected,
}

impl KeyState {
    pub const ALL: [KeyState; 4] = [KeyState::Accepted, KeyState::Denied, KeyState::Pending, KeyState::Rejected];

    /// The states that a word such as `accepted`, `pre` or `all` stands for.
    pub fn named(word: &str) -> Option<&'static [KeyState]> {
        let starts: [(&str, &[KeyState]); 6] = [
            ("acc", &[KeyState::Accepted]),
            ("pre", &[KeyState::Pending]),
            ("un", &[KeyState::Pending]),
            ("rej", &[KeyState::Rejected]),
            ("den", &[KeyState::Denied]),
            ("all", &KeyState::ALL),
        ];
        starts.into_iter().find(|(start, _)| word.to_lowercase().starts_with(start)).map(|(_, states)| states)
    }

    /// The folder that holds such keys, which is also their heading in Salt's listings.
    pub fn folder(self) -> &'static str {
        match self {
            KeyState::Accepted => ACCEPTED,
            KeyState::Denied => "minions_denied",
            KeyState::Pending => "minions_pre",
            KeyState::Rejected => "minions_rejected",
        }
    }
}

pub struct Keys {
    /// An error if `store` cannot be read.
    store: Result<Arc<dyn KeyStore>>,
    is_shared: bool,
    folder: PathBuf,
    sock_dir: PathBuf,
    audit: Audit,
    /// Whom changes are put down to, if not to whoever runs this process.
    operator: Option<String>,
}

impl Keys {
    pub fn new(config: &Config) -> Keys {
        match cluster::database(config) {
            Ok(database) => Keys::within(config, database.as_ref()),
            Err(error) => Keys { store: Err(error), is_shared: true, ..Keys::within(config, None) },
        }
    }

    pub(crate) fn within(config: &Config, database: Option<&Postgres>) -> Keys {
        let (folder, sock_dir) = (key_folder(config.pki_dir()), config.sock_dir().to_owned());
        let store: Arc<dyn KeyStore> = match database {
            Some(database) => Arc::new(SharedKeys(database.clone())),
            None => Arc::new(KeyFiles(folder.clone())),
        };
        Keys {
            store: Ok(store),
            is_shared: database.is_some(),
            folder,
            sock_dir,
            audit: Audit::new(config),
            operator: None,
        }
    }

    pub(crate) fn in_name_of(self, user: &str) -> Keys {
        Keys { operator: Some(user.to_owned()), ..self }
    }

    /// In order of id.
    pub fn list(&self, state: KeyState) -> Result<Vec<MinionId>> {
        Ok(self.store()?.list(state.folder())?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn get(&self, state: KeyState, id: &MinionId) -> Result<Option<PublicKey>> {
        read(self.store()?, state, id)
    }

    /// Even one that cannot be read.
    pub(crate) fn has(&self, state: KeyState, id: &MinionId) -> Result<bool> {
        Ok(self.store()?.get(state.folder(), id.as_str())?.is_some())
    }

    /// Accepts the key that `id` has in the state `from`. It takes the place of any that was accepted before.
    pub fn accept(&self, from: KeyState, id: &MinionId) -> Result<()> {
        self.transfer(from, KeyState::Accepted, id, "accepted")
    }

    pub fn reject(&self, from: KeyState, id: &MinionId) -> Result<()> {
        self.transfer(from, KeyState::Rejected, id, "rejected")
    }

    pub fn delete(&self, state: KeyState, id: &MinionId) -> Result<()> {
        self.edit(|drawers| remove(drawers, &[state], id))?;
        self.announce(map! { "result" => true, "act" => "delete", "id" => id });
        Ok(())
    }

    /// Accepts a key that no minion has shown yet. False if `id` has a key already and it is not to be replaced.
    pub(crate) fn seed(&self, id: &MinionId, key: PublicKey, replace: bool) -> Result<bool> {
        let is_seeded = self.edit(|drawers| {
            for taken in [KeyState::Accepted, KeyState::Pending, KeyState::Rejected] {
                if !replace && drawers.get(taken.folder(), id.as_str())?.is_some() {
                    return Ok(false);
                }
            }
            write(drawers, KeyState::Accepted, id, key)?;
            remove(drawers, &[KeyState::Rejected, KeyState::Pending], id).map(|()| true)
        })?;
        if is_seeded {
            self.announce(map! { "result" => true, "act" => "accepted", "id" => id, "pub" => key.to_pem() });
        }
        Ok(is_seeded)
    }

    /// Of a master without a database.
    pub(crate) fn folder_of(&self, state: KeyState) -> PathBuf {
        self.folder.join(state.folder())
    }

    /// All keys and tokens, each with its drawer and its name.
    pub(crate) fn everything(&self) -> Result<Vec<(&'static str, String, Vec<u8>)>> {
        let (store, mut all) = (self.store()?, Vec::new());
        for drawer in KeyState::ALL.map(KeyState::folder).into_iter().chain([tokens::DRAWER]) {
            for name in store.list(drawer)? {
                all.extend(store.get(drawer, &name)?.map(|value| (drawer, name, value)));
            }
        }
        all.push((identity::DRAWER, identity::NAME.to_owned(), self.own_pair()?.secret_pem().into_bytes()));
        Ok(all)
    }

    fn store(&self) -> Result<&dyn KeyStore> {
        self.store.as_deref().map_err(Clone::clone)
    }

    /// For deciding on a key, so that daemons and commands never undo each other's work.
    fn edit<T>(&self, mut work: impl FnMut(&dyn OpenDrawers) -> Result<T>) -> Result<T> {
        let mut done = None;
        self.store()?.edit(&mut |drawers| work(drawers).map(|result| done = Some(result)))?;
        done.ok_or_else(|| error!("brine has a bug: an edit of the keys was left out"))
    }

    fn transfer(&self, from: KeyState, to: KeyState, id: &MinionId, act: &str) -> Result<()> {
        let key = self.edit(|drawers| {
            let Some(key) = read(drawers, from, id)? else { bail!("there is no key for '{id}' in {}", from.folder()) };
            write(drawers, to, id, key)?;
            if from != to {
                remove(drawers, &[from], id)?;
            }
            if to == KeyState::Accepted {
                remove(drawers, &[KeyState::Rejected, KeyState::Pending], id)?;
            }
            Ok(key)
        })?;
        self.announce(map! { "result" => true, "act" => act, "id" => id, "pub" => key.to_pem() });
        Ok(())
    }

    /// A running daemon acts on this event. One that is down reads the keys when it starts.
    fn announce(&self, data: Map) {
        self.audit.note(
            &self.operator.clone().unwrap_or_else(audit::operator),
            "key",
            data.iter().filter(|(key, _)| matches!(key.as_str(), Some("act" | "id"))).collect(),
        );
        if let Err(error) = salt_sockets::fire(&self.sock_dir, "salt/key", data) {
            tracing::debug!("no running master was told of the change: {error}");
        }
    }
}

fn read(drawers: &dyn Drawers, state: KeyState, id: &MinionId) -> Result<Option<PublicKey>> {
    let key = drawers.get(state.folder(), id.as_str())?.map(|pem| PublicKey::from_pem(&pem));
    key.transpose().map_err(|error| error.within(drawers.describe(state.folder(), id.as_str())))
}

fn write(drawers: &dyn OpenDrawers, state: KeyState, id: &MinionId, key: PublicKey) -> Result<()> {
    drawers.put(state.folder(), id.as_str(), key.to_pem().as_bytes())
}

fn remove(drawers: &dyn OpenDrawers, states: &[KeyState], id: &MinionId) -> Result<()> {
    states.iter().try_for_each(|state| drawers.remove(state.folder(), id.as_str()))
}
