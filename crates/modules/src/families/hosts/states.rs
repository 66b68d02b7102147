//! States for the hosts file.

use brine_data::args::OneOrMany;
use brine_data::{Map, Result, Value, bail, error, map};
use brine_state::Outcome;

use super::table::Hosts;
use crate::{Plan, Reader, state};

fn saving(hosts: Hosts, what: &str, planned: Map, changes: Map) -> Plan {
    let done = format!("Changed {what} in the hosts file");
    Plan::change(format!("Would change {what} in the hosts file"), planned, move |job| {
        hosts.save(job)?;
        Ok(Outcome::changed(done, changes))
    })
}

/// Ensures that the host `name` has the address, or each of the addresses, in `ip`.
#[state]
fn present(
    job: &Reader,
    name: String,
    ip: OneOrMany<String>,
    /// Put at the end of the address's line.
    #[arg(default = "")]
    comment: String,
    /// Remove the name from all other addresses. Otherwise they draw a warning.
    #[arg(default)]
    clean: bool,
) -> Result<Plan> {
    if ip.0.is_empty() && !clean {
        bail!("the argument 'ip' names no address");
    }
    let (mut hosts, mut changes) = (Hosts::read(job)?, Map::new());
    let mut note = |kind: &str, address: &str, what: &str| {
        if let Value::Map(by_address) = changes.entry(kind).or_insert(Map::new().into()) {
            by_address.insert(address, vec![what]);
        }
    };
    for address in &ip.0 {
        if hosts.add(address, &name)? {
            note("added", address, &name);
        }
        if !comment.is_empty() && hosts.set_comment(address, &comment)? {
            note("comment_added", address, &comment);
        }
    }
    for other in hosts.entries().iter().filter(|entry| entry.names.contains(&name) && !ip.0.contains(&entry.address)) {
        if clean {
            hosts.remove(&other.address, &name);
            note("removed", &other.address, &name);
        } else {
            let warning = error!("{name} also has the address {}", other.address);
            job.warn(warning.with_hint("add it to 'ip', or set 'clean' to remove it"));
        }
    }
    if changes.is_empty() {
        return Ok(Plan::unchanged(format!("Host {name} ({}) is already present", ip.0.join(", "))));
    }
    Ok(saving(hosts, &name, changes.clone(), changes))
}

/// Ensures that the host `name` has none of the addresses in `ip`.
#[state]
fn absent(job: &Reader, name: String, ip: OneOrMany<String>) -> Result<Plan> {
    if ip.0.is_empty() {
        bail!("the argument 'ip' names no address");
    }
    let mut hosts = Hosts::read(job)?;
    let removals = ip.0.iter().filter(|address| hosts.remove(address, &name)).count();
    if removals == 0 {
        return Ok(Plan::unchanged(format!("Host {name} ({}) is already absent", ip.0.join(", "))));
    }
    Ok(saving(hosts, &name, Map::new(), map! { "host" => &name }))
}

/// Ensures that the address `name` has exactly these `hostnames`. An empty list removes it.
#[state]
fn only(job: &Reader, name: String, hostnames: Value) -> Result<Plan> {
    let hostnames: OneOrMany<String> = brine_data::FromValue::from_value(hostnames)?;
    let mut hosts = Hosts::read(job)?;
    let old = hosts.entry(&name).unwrap_or_default().names.join(" ");
    let new = hostnames.0.iter().flat_map(|names| names.split_whitespace()).collect::<Vec<_>>().join(" ");
    if old == new {
        return Ok(Plan::unchanged(format!("The names of {name} are already \"{new}\"")));
    }
    hosts.set(&name, &new, "")?;
    Ok(saving(hosts, &name, Map::new(), map! { &name => map! { "old" => old, "new" => new } }))
}
