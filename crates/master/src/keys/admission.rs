//! What becomes of a key that a connection has shown.

use brine_data::{Result, map};
use brine_wire::Token;
use brine_wire::message::Admission;

use super::{KeyState, Keys, MinionId, PublicKey};

#[derive(Clone, Copy)]
pub struct Policy {
    pub auto_accept: bool,
    pub most_pending: usize,
}

impl Keys {
    pub(crate) fn is_accepted(&self, id: &MinionId, key: PublicKey) -> bool {
        self.get(KeyState::Accepted, id).is_ok_and(|accepted| accepted == Some(key))
    }

    /// Files the key as need be. An accepted key is never replaced here, with a token or without.
    pub(crate) fn admit(
        &self,
        id: &MinionId,
        key: PublicKey,
        token: Option<&Token>,
        policy: Policy,
    ) -> Result<Admission> {
        if self.is_accepted(id, key) {
            return Ok(Admission::Accepted);
        }
        let _lock = self.lock()?;
        match self.get(KeyState::Accepted, id)? {
            Some(accepted) if accepted == key => return Ok(Admission::Accepted),
            Some(_) => return self.deny(id, key),
            None if self.get(KeyState::Rejected, id)?.is_some() => return Ok(Admission::Rejected),
            None => {}
        }
        // A token also displaces a stranger who has claimed the id first.
        if token.map_or(Ok(false), |token| self.redeem(token, id))? {
            return self.welcome(id, key, "enrolment_token");
        }
        match self.get(KeyState::Pending, id)? {
            Some(pending) if pending != key => self.deny(id, key),
            _ if policy.auto_accept => self.welcome(id, key, "auto_accept"),
            Some(_) => Ok(Admission::Pending),
            None if self.list(KeyState::Pending)?.len() >= policy.most_pending => Ok(Admission::Full),
            None => key.write(&self.path(KeyState::Pending, id)).map(|()| Admission::Pending),
        }
    }

    fn welcome(&self, id: &MinionId, key: PublicKey, because: &str) -> Result<Admission> {
        key.write(&self.path(KeyState::Accepted, id))?;
        self.remove(KeyState::Pending, id)?;
        self.audit.note(because, "key", map! { "act" => "accepted", "id" => id });
        Ok(Admission::Accepted)
    }

    /// The first key that is denied stays on file, so that no stranger can swap it under an operator who has just
    /// checked its fingerprint.
    fn deny(&self, id: &MinionId, key: PublicKey) -> Result<Admission> {
        if self.get(KeyState::Denied, id)?.is_none() {
            key.write(&self.path(KeyState::Denied, id))?;
        }
        Ok(Admission::Denied)
    }
}
