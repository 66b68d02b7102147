//! The events of a minion whose fields are not all under `data`.

use brine_data::{Map, Result, map};
use brine_wire::MinionId;
use brine_wire::time::{calendar_micros, stamp};

use crate::{Master, bus};

/// A beacon's fields, or an event with `preload`. The fields that say who sent it are always the master's word.
pub fn fire(master: &Master, minion: &MinionId, tag: &str, mut fields: Map) -> Result<()> {
    bus::check_minions_tag(master, minion, tag)?;
    fields.insert("id", minion);
    if !tag.starts_with("salt/beacon/") {
        fields.extend(map! { "tag" => tag, "cmd" => "_minion_event", "pretag" => (), "ts" => bus::seconds_now() });
    }
    master.bus.fire(tag, fields);
    Ok(())
}

/// The start events, with the grains that are named in the minion's `start_event_grains`.
pub fn announce_start(master: &Master, minion: &MinionId, names: &[String]) -> Result<()> {
    let mut grains = master.roster.grains.held(minion).map_or(Ok(Map::new()), |grains| grains.all())?;
    grains.retain(|name, _| names.iter().any(|wanted| name.as_str() == Some(wanted)));
    let grains = bus::trimmed(grains.into(), master.settings().max_event_size);
    let sentence = format!("Minion {minion} started at {}", stamp(calendar_micros()));
    for tag in ["minion_start", &format!("salt/minion/{minion}/start")] {
        let mut fields = map! { "id" => minion, "tag" => tag, "data" => &sentence, "grains" => &grains };
        fields.extend(map! { "cmd" => "_minion_event", "pretag" => (), "ts" => bus::seconds_now() });
        master.bus.fire(tag, fields);
    }
    Ok(())
}
