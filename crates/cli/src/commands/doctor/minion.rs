//! The way from a minion to each of its masters.

use brine_config::Config;
use brine_data::{Error, error};
use brine_minion::inquiry::{self, Contact};
use brine_wire::MinionId;
use tokio::runtime::Runtime;

use super::clock;
use super::report::Findings;

pub fn examine(config: &Config, stopped: Error, runtime: &Runtime, findings: &mut Findings) {
    if config.get::<String>("file_client").is_ok_and(|client| client == "local") {
        return findings.fine("master", "none is needed, because file_client is local");
    }
    let named = config.id().parse::<MinionId>().map_err(|error| error.with_hint("set 'id' to a name such as web1"));
    let Some(id) = findings.pass("config", named) else { return };
    findings.check("daemon", inquiry::daemon_is_running(config).then(|| format!("running as {id}")).ok_or(stopped));
    let contacts = runtime.block_on(inquiry::inquire(config)).map_err(|error| {
        error.with_hint("restore the minion's key; or delete it here and on the master, and enrol the minion again")
    });
    let contacts = findings.pass("key", contacts).unwrap_or_default();
    let apart = first_two_apart(&contacts);
    for contact in contacts {
        follow(contact, findings);
    }
    if let Some(apart) = apart {
        findings.warning("master", apart);
    }
}

/// Masters that share a store share a key.
fn first_two_apart(contacts: &[Contact]) -> Option<Error> {
    let mut keys = contacts.iter().filter_map(|contact| {
        Some((&contact.master, &contact.resolved.as_ref().ok()?.reached.as_ref().ok()?.fingerprint))
    });
    let (one, first_key) = keys.next()?;
    let (other, _) = keys.find(|(_, key)| *key != first_key)?;
    let error = error!("{one} and {other} do not share a store, so only the one in use can reach this minion");
    Some(error.with_hint("give them the same 'store'; see docs/high-availability.md"))
}

/// `None` where it could go no further.
fn follow(Contact { master, resolved }: Contact, findings: &mut Findings) -> Option<()> {
    let resolved = findings.pass("name", resolved)?;
    let addresses: Vec<String> = resolved.addresses.iter().map(ToString::to_string).collect();
    findings.fine("name", format!("{master} is at {}", addresses.join(", ")));

    let reached = findings.pass("master", resolved.reached)?;
    let trusted = findings.pass("master", reached.trusted)?;
    if trusted.is_pinned {
        findings.fine("master", format!("{master} answers, with a key that this minion trusts"));
    } else {
        let error = error!("{master} answers, but this minion would trust any master that did");
        let hint = format!("if 'key -f master.pub' there shows {}, set master_finger to that", reached.fingerprint);
        findings.warning("master", error.with_hint(hint));
    }

    let Some(answer) = trusted.answer else {
        let error = error!("{master} does not say whether it accepts this minion, or what time it is");
        findings.warning("key", error.with_hint("look with 'brine key' there; if that master is older, upgrade it"));
        return None;
    };
    findings.check("key", answer.accepted.map(|()| format!("accepted by {master}")));
    clock::compare(&master, answer.seconds_ahead, findings);
    Some(())
}
