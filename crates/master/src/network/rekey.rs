//! A minion's request to go by another key.

use brine_data::{Result, bail, error, map};
use brine_wire::message::Rekey;
use brine_wire::{MinionId, PublicKey, body};

use crate::Master;

/// `shown` is the key of the connection that asks. Success reaches the minion only on one with the new key.
pub(super) fn answer(master: &Master, minion: &MinionId, shown: PublicKey, request: &[u8]) -> Result<()> {
    let Rekey { from, to, has_several_masters } = body::decode(request)?;
    if shown == to {
        return Ok(());
    }
    if shown != from {
        bail!("the key of '{minion}' has changed meanwhile");
    }
    if has_several_masters && master.database().is_none() {
        return Err(error!("this master keeps its keys to itself, so the minion's other masters would deny a new one")
            .with_hint("delete the key on the minion and on each master, and enrol the minion again"));
    }
    master.roster.rekey(minion, from, to)?;
    master.bus.fire("salt/key", map! { "result" => true, "act" => "rotated", "id" => minion, "pub" => to.to_pem() });
    Ok(())
}
