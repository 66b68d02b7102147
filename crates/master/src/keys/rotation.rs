//! Replacing a key that is in use.

use brine_data::{Result, bail, map};
use brine_wire::KeyPair;

use super::{KeyState, Keys, MinionId, PublicKey, identity, read, write};
use crate::audit;

impl Keys {
    /// At the minion's own wish, so it must not undo what an operator has done to `from` meanwhile.
    pub(crate) fn replace(&self, id: &MinionId, from: PublicKey, to: PublicKey) -> Result<()> {
        self.edit(|drawers| {
            if read(drawers, KeyState::Accepted, id)? != Some(from) {
                bail!("the key of '{id}' has changed meanwhile");
            }
            write(drawers, KeyState::Accepted, id, to)
        })?;
        self.audit.note(&format!("minion@{id}"), "key", map! { "act" => "rotated", "id" => id });
        Ok(())
    }

    /// A master goes by it from its next start.
    pub fn set_own(&self, pair: &KeyPair) -> Result<()> {
        self.edit(|drawers| match self.is_shared {
            true => drawers.put(identity::DRAWER, identity::NAME, pair.secret_pem().as_bytes()),
            false => pair.write(&self.folder, "master"),
        })?;
        let fields = map! { "act" => "set", "fingerprint" => pair.public().fingerprint() };
        self.audit.note(&audit::operator(), "master_key", fields);
        Ok(())
    }
}
