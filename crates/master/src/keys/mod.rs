//! The minions' keys, a file each, so that they can be managed while the daemon is down.

mod admission;
mod rotation;
mod tokens;

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use brine_config::Config;
use brine_data::{Context, Map, Result, bail, map};
use brine_system::private;
use brine_wire::{KeyPair, key_folder};
pub use brine_wire::{MinionId, PublicKey};

pub(crate) use self::admission::Policy;
use crate::audit::{self, Audit};
use crate::salt_sockets;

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
            KeyState::Accepted => "minions",
            KeyState::Denied => "minions_denied",
            KeyState::Pending => "minions_pre",
            KeyState::Rejected => "minions_rejected",
        }
    }
}

pub struct Keys {
    folder: PathBuf,
    sock_dir: PathBuf,
    audit: Audit,
    /// Whom changes are put down to, if not to whoever runs this process.
    operator: Option<String>,
}

impl Keys {
    pub fn new(config: &Config) -> Keys {
        let (folder, sock_dir) = (key_folder(config.pki_dir()), config.sock_dir().to_owned());
        Keys { folder, sock_dir, audit: Audit::new(config), operator: None }
    }

    pub(crate) fn in_name_of(self, user: &str) -> Keys {
        Keys { operator: Some(user.to_owned()), ..self }
    }

    /// In order of id.
    pub fn list(&self, state: KeyState) -> Result<Vec<MinionId>> {
        let folder = self.folder_of(state);
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<Result<Vec<_>, _>>),
        };
        let entries = entries.context(|| format!("cannot list {}", folder.display()))?;
        let mut ids: Vec<MinionId> =
            entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        ids.sort();
        Ok(ids)
    }

    pub fn get(&self, state: KeyState, id: &MinionId) -> Result<Option<PublicKey>> {
        PublicKey::read(&self.path(state, id))
    }

    /// Accepts the key that `id` has in the state `from`. It takes the place of any that was accepted before.
    pub fn accept(&self, from: KeyState, id: &MinionId) -> Result<()> {
        self.transfer(from, KeyState::Accepted, id, "accepted")
    }

    pub fn reject(&self, from: KeyState, id: &MinionId) -> Result<()> {
        self.transfer(from, KeyState::Rejected, id, "rejected")
    }

    pub fn delete(&self, state: KeyState, id: &MinionId) -> Result<()> {
        let _lock = self.lock()?;
        self.remove(state, id)?;
        self.announce(map! { "result" => true, "act" => "delete", "id" => id });
        Ok(())
    }

    /// Accepts a key that no minion has shown yet. False if `id` has a key already and it is not to be replaced.
    pub(crate) fn seed(&self, id: &MinionId, key: PublicKey, replace: bool) -> Result<bool> {
        let _lock = self.lock()?;
        let taken = [KeyState::Accepted, KeyState::Pending, KeyState::Rejected];
        if !replace && taken.iter().any(|state| self.path(*state, id).exists()) {
            return Ok(false);
        }
        key.write(&self.path(KeyState::Accepted, id))?;
        self.remove(KeyState::Rejected, id)?;
        self.remove(KeyState::Pending, id)?;
        self.announce(map! { "result" => true, "act" => "accepted", "id" => id, "pub" => key.to_pem() });
        Ok(true)
    }

    /// The master's public key. The pair is made if there is none yet.
    pub fn own(&self) -> Result<PublicKey> {
        Ok(self.own_pair()?.public())
    }

    pub(crate) fn token_folder(&self) -> PathBuf {
        self.folder.join("tokens")
    }

    pub(crate) fn own_pair(&self) -> Result<KeyPair> {
        KeyPair::load_or_create(&self.folder, "master")
    }

    pub(crate) fn folder_of(&self, state: KeyState) -> PathBuf {
        self.folder.join(state.folder())
    }

    pub(crate) fn path(&self, state: KeyState, id: &MinionId) -> PathBuf {
        self.folder_of(state).join(id.as_str())
    }

    /// Held while deciding on a key, so that the daemon and a command never undo each other's work.
    pub(crate) fn lock(&self) -> Result<fs::File> {
        let file = private::open(&self.folder.join(".lock"))?;
        file.lock().context(|| format!("cannot lock {}", self.folder.display()))?;
        Ok(file)
    }

    pub(crate) fn remove(&self, state: KeyState, id: &MinionId) -> Result<()> {
        let path = self.path(state, id);
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => {
                removed.context(|| format!("cannot delete {}", path.display()))?;
                private::sync_folder(&self.folder_of(state))
            }
        }
    }

    fn transfer(&self, from: KeyState, to: KeyState, id: &MinionId, act: &str) -> Result<()> {
        let _lock = self.lock()?;
        let Some(key) = self.get(from, id)? else { bail!("there is no key for '{id}' in {}", from.folder()) };
        key.write(&self.path(to, id))?;
        if from != to {
            self.remove(from, id)?;
        }
        if to == KeyState::Accepted {
            self.remove(KeyState::Rejected, id)?;
            self.remove(KeyState::Pending, id)?;
        }
        self.announce(map! { "result" => true, "act" => act, "id" => id, "pub" => key.to_pem() });
        Ok(())
    }

    /// A running daemon acts on this event. One that is down reads the files when it starts.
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
