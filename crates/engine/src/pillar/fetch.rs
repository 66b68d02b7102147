//! Getting a minion's assignment from its master.

use brine_cache::{Digest, Revision};
use brine_data::{Map, Result};
use brine_modules::Job;
use brine_pillar::Assignment;
use brine_render::Table;

use crate::context::{Context, Input};
use crate::uplink::{Delivery, unexpected_reply};
use crate::{PillarReply, PillarRequest, TreeReply, TreeRequest, Uplink};

/// The master is asked every time. What the minion has cached only spares it from sending the same again.
pub(super) fn assignment(
    context: &Context,
    uplink: &dyn Uplink,
    revision: Option<Revision>,
    environment: Option<&str>,
) -> Result<Assignment> {
    let vault = context.resources.cache.as_ref().and_then(|cache| cache.vault());
    let name = format!("assignment {environment:?}");
    let held = vault.and_then(|vault| vault.get::<Delivery>(name.as_bytes()));
    let ask = |grains| {
        let (environment, held) = (environment.map(String::from), held.as_ref().map(|held| held.digest));
        match uplink.ask(TreeRequest::Pillar(PillarRequest { revision, environment, grains, held }))? {
            TreeReply::Pillar(reply) => Ok::<PillarReply, brine_data::Error>(reply),
            _ => Err(unexpected_reply()),
        }
    };

    let own = context.for_pillar(None, environment, Map::new());
    let mut reply = ask(None)?;
    if !grains_agree(&own, &reply.grains_read) {
        reply = ask(Some(own.table(Table::Grains)?))?;
    }
    let sent = reply.delivery?;
    if let (Some(vault), Some(sent)) = (vault, &sent) {
        vault.put(name.as_bytes(), sent);
    }
    let delivery = sent.or(held).ok_or_else(unexpected_reply)?;
    delivery.secrets.iter().for_each(|secret| context.note_secret(secret));
    Ok(delivery.assignment)
}

fn grains_agree(own: &Context, read: &[(Option<String>, Digest)]) -> bool {
    read.iter().all(|(name, digest)| {
        let input = name.clone().map_or(Input::Table(Table::Grains), |name| Input::Entry(Table::Grains, name));
        own.fingerprint(&input).is_ok_and(|own| own == *digest)
    })
}
