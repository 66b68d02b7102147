//! What becomes of a key that a connection has shown.

use brine_data::{Result, map};
use brine_store::keys::OpenDrawers;
use brine_wire::Token;
use brine_wire::message::Admission;

use super::tokens::redeem;
use super::{KeyState, Keys, MinionId, PublicKey, read, remove, write};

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
        let (admission, because) = self.edit(|drawers| decide(drawers, id, key, token, policy))?;
        if let Some(because) = because {
            self.audit.note(because, "key", map! { "act" => "accepted", "id" => id });
        }
        Ok(admission)
    }
}

/// With the reason, if the key is accepted only now.
fn decide(
    drawers: &dyn OpenDrawers,
    id: &MinionId,
    key: PublicKey,
    token: Option<&Token>,
    policy: Policy,
) -> Result<(Admission, Option<&'static str>)> {
    let welcome = |because| {
        write(drawers, KeyState::Accepted, id, key)?;
        remove(drawers, &[KeyState::Pending], id).map(|()| (Admission::Accepted, Some(because)))
    };
    let admission = match read(drawers, KeyState::Accepted, id)? {
        Some(accepted) if accepted == key => Admission::Accepted,
        Some(_) => deny(drawers, id, key)?,
        None if read(drawers, KeyState::Rejected, id)?.is_some() => Admission::Rejected,
        // A token also displaces a stranger who has claimed the id first.
        None if token.map_or(Ok(false), |token| redeem(drawers, token, id))? => return welcome("enrolment_token"),
        None => match read(drawers, KeyState::Pending, id)? {
            Some(pending) if pending != key => deny(drawers, id, key)?,
            _ if policy.auto_accept => return welcome("auto_accept"),
            Some(_) => Admission::Pending,
            None if drawers.list(KeyState::Pending.folder())?.len() >= policy.most_pending => Admission::Full,
            None => write(drawers, KeyState::Pending, id, key).map(|()| Admission::Pending)?,
        },
    };
    Ok((admission, None))
}

/// The first key that is denied stays on file, so that no stranger can swap it under an operator who has just
/// checked its fingerprint.
fn deny(drawers: &dyn OpenDrawers, id: &MinionId, key: PublicKey) -> Result<Admission> {
    if read(drawers, KeyState::Denied, id)?.is_none() {
        write(drawers, KeyState::Denied, id, key)?;
    }
    Ok(Admission::Denied)
}
