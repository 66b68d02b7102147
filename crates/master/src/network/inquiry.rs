//! Telling a minion's `doctor` where its key stands.

use brine_data::Result;
use brine_wire::message::{self, Admission, KeyReport};
use brine_wire::time::calendar_micros;
use brine_wire::{Channel, MinionId, PublicKey};
use bytes::Bytes;

use super::Port;
use crate::keys::{KeyState, Keys};

impl Port {
    pub(super) async fn report_key(&self, mut channel: Channel, id: MinionId, key: PublicKey) -> Result<()> {
        let turn = self.key_work.acquire().await;
        let admission = self.master.blocking(move |master| filed_as(&master.roster.keys, &id, key)).await?;
        drop(turn);
        let report = KeyReport { admission, calendar_micros: calendar_micros() };
        channel.outbox().push(message::pack(&report, Bytes::new()));
        channel.flush().await
    }
}

/// Only the key that the peer holds counts, so a stranger learns nothing about which ids exist.
fn filed_as(keys: &Keys, id: &MinionId, key: PublicKey) -> Result<Option<Admission>> {
    for (state, admission) in [
        (KeyState::Accepted, Admission::Accepted),
        (KeyState::Rejected, Admission::Rejected),
        (KeyState::Pending, Admission::Pending),
        (KeyState::Denied, Admission::Denied),
    ] {
        if keys.get(state, id)? == Some(key) {
            return Ok(Some(admission));
        }
    }
    Ok(None)
}
