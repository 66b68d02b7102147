//! What the reactor did and did not do: an event and a line in the audit log for each, and the log for trouble.

use brine_data::{Error, Map, map};
use brine_engine::reactor::{RECORDS, Reaction, USER, describe_fault};
use brine_wire::Jid;

use crate::{Master, audit};

/// The event that is reacted to.
#[derive(Clone)]
pub(super) struct Source {
    pub tag: String,
    pub number: u64,
}

pub(super) fn ran(master: &Master, source: &Source, reaction: &Reaction, jid: Jid) {
    let mut details = reaction.describe();
    details.insert("jid", &jid);
    record(master, "ran", Some(source), details);
}

/// `outcome` is `failed`, `stopped` or `skipped`.
pub(super) fn not_run(master: &Master, outcome: &str, source: &Source, reaction: &Reaction, why: Error) {
    let why = why.at(reaction.place.clone());
    tracing::error!("the reaction '{}' to {} {outcome}: {why}", reaction.id, source.tag);
    let mut details = reaction.describe();
    details.insert("error", why.to_string());
    record(master, outcome, Some(source), details);
}

pub(super) fn broken(master: &Master, source: Option<&Source>, error: &Error) {
    match source {
        Some(source) => tracing::error!("cannot react to {}: {error}", source.tag),
        None => tracing::error!("the reactor leaves out a rule: {error}"),
    }
    record(master, "failed", source, describe_fault(error));
}

pub(super) fn skipped(master: &Master, what: String) {
    tracing::warn!("the reactor may have missed events: {what}");
    record(master, "skipped", None, map! { "error" => what });
}

fn record(master: &Master, outcome: &str, source: Option<&Source>, mut details: Map) {
    details.extend(source.map_or_else(Map::new, |source| map! { "tag" => &source.tag, "number" => source.number }));
    let details: Map = details.iter().map(|(key, value)| (key, audit::shortened(value))).collect();
    // An error may quote a rendered line, and the audit log holds no arguments' values.
    let mut audited = map! { "outcome" => outcome };
    audited.extend(details.iter().filter(|(key, _)| key.as_str() != Some("error")));
    master.settings().audit.note(USER, "reaction", audited);
    master.bus.fire(&format!("{RECORDS}{outcome}"), details);
}
