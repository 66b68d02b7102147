//! Getting a minion's assignment from its master.

use brine_cache::{Digest, Revision};
use brine_data::{Map, Result};
use brine_modules::Job;
use brine_pillar::{Assignment, Definition};
use brine_render::Table;

use crate::context::{Context, Input};
use crate::trees::MasterLink;
use crate::uplink::{Delivery, unexpected_reply};
use crate::{DefinitionsRequest, PillarReply, PillarRequest, TreeReply, TreeRequest};

/// The master is asked every time. What the minion has cached only spares it from sending the same again.
pub(super) fn assignment(
    context: &Context,
    link: &MasterLink,
    revision: Option<Revision>,
    environment: Option<&str>,
) -> Result<Assignment> {
    let vault = context.resources.cache.as_ref().and_then(|cache| cache.vault());
    let name = format!("assignment {environment:?}").into_bytes();
    let held = vault.and_then(|vault| vault.get::<Delivery>(&name));
    let accept = |delivery: Delivery| {
        delivery.secrets.iter().for_each(|secret| context.note_secret(secret));
        delivery.assignment
    };
    if let Some(held) = held.as_ref().filter(|_| link.is_offline()) {
        link.note_age("pillar", vault.and_then(|vault| vault.confirmed(&name)));
        return Ok(accept(held.clone()));
    }
    let ask = |grains| {
        let (environment, held) = (environment.map(String::from), held.as_ref().map(|held| held.digest));
        match link.uplink.ask(TreeRequest::Pillar(PillarRequest { revision, environment, grains, held }))? {
            TreeReply::Pillar(reply) => Ok::<PillarReply, brine_data::Error>(reply),
            _ => Err(unexpected_reply()),
        }
    };

    let own = context.for_pillar(None, environment, Map::new());
    let mut reply = ask(None)?;
    if !grains_agree(&own, &reply.grains_read) {
        reply = ask(Some(own.table(Table::Grains)?))?;
    }
    link.note(reply.notices);
    let sent = reply.delivery?;
    match (vault, &sent) {
        (Some(vault), Some(sent)) => vault.put(&name, sent),
        (Some(vault), None) => vault.confirm(&name),
        (None, _) => {}
    }
    sent.or(held).map(accept).ok_or_else(unexpected_reply)
}

pub(super) fn definitions(
    context: &Context,
    link: &MasterLink,
    environment: Option<&str>,
    key: &[String],
) -> Result<Vec<Definition>> {
    let request = DefinitionsRequest {
        revision: link.revision,
        environment: environment.map(String::from),
        grains: context.for_pillar(None, environment, Map::new()).table(Table::Grains)?,
        key: key.to_vec(),
    };
    match link.uplink.ask(TreeRequest::Definitions(request))? {
        TreeReply::Definitions(definitions) => Ok(definitions),
        _ => Err(unexpected_reply()),
    }
}

fn grains_agree(own: &Context, read: &[(Option<String>, Digest)]) -> bool {
    read.iter().all(|(name, digest)| {
        let input = name.clone().map_or(Input::Table(Table::Grains), |name| Input::Entry(Table::Grains, name));
        own.fingerprint(&input).is_ok_and(|own| own == *digest)
    })
}
