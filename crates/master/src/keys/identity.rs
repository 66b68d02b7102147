//! The master's own key. Masters that share a database have one between them, so that a minion's pin holds on all.

use brine_data::Result;
use brine_wire::KeyPair;

use super::{Keys, PublicKey};

pub(super) const DRAWER: &str = "own";
pub(super) const NAME: &str = "master.pem";

impl Keys {
    /// The master's public key. The pair is made if there is none yet.
    pub fn own(&self) -> Result<PublicKey> {
        Ok(self.own_pair()?.public())
    }

    /// A new database takes the pair of the first master, if that has one.
    pub(crate) fn own_pair(&self) -> Result<KeyPair> {
        if !self.is_shared {
            return KeyPair::load_or_create(&self.folder, "master");
        }
        self.edit(|drawers| {
            if let Some(pem) = drawers.get(DRAWER, NAME)? {
                return KeyPair::from_pem(&pem).map_err(|error| error.within(drawers.describe(DRAWER, NAME)));
            }
            let pair = KeyPair::read(&self.folder.join(NAME))?.map_or_else(KeyPair::generate, Ok)?;
            drawers.put(DRAWER, NAME, pair.secret_pem().as_bytes()).map(|()| pair)
        })
    }
}
