//! The `hosts` functions and the `host` states: names in `/etc/hosts`, or in the file that `hosts.file` names.

mod states;
mod table;

use brine_data::args::OneOrMany;
use brine_data::{Map, Result};

use crate::{Module, Reader, Writer, function};
use table::Hosts;

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "hosts",
        functions: &[LIST_HOSTS, GET_IP, GET_ALIAS, HAS_PAIR, SET_HOST, ADD_HOST, RM_HOST, SET_COMMENT],
        states: &[],
    },
    Module { name: "host", functions: &[], states: &[states::PRESENT, states::ABSENT, states::ONLY] },
];

/// The names and the comment of each address.
#[function]
fn list_hosts(job: &Reader) -> Result<Map> {
    Ok(Hosts::read(job)?.listing())
}

/// The first address of `host`, or empty text.
#[function]
fn get_ip(job: &Reader, host: String) -> Result<String> {
    let entry = Hosts::read(job)?.entries().into_iter().find(|entry| entry.names.contains(&host));
    Ok(entry.unwrap_or_default().address)
}

/// The names of an address.
#[function]
fn get_alias(job: &Reader, ip: String) -> Result<Vec<String>> {
    Ok(Hosts::read(job)?.entry(&ip).unwrap_or_default().names)
}

/// Whether the address has that name, or all of those names.
#[function]
fn has_pair(job: &Reader, ip: String, alias: OneOrMany<String>) -> Result<bool> {
    Ok(Hosts::read(job)?.has(&ip, &alias.0.join(" ")))
}

/// Replaces the names of an address. With an empty `alias`, removes the address.
#[function]
fn set_host(job: &Writer, ip: String, alias: String, #[arg(default)] comment: String) -> Result<bool> {
    let mut hosts = Hosts::read(job)?;
    hosts.set(&ip, &alias, &comment)?;
    hosts.save(job).map(|()| true)
}

/// Adds a name to an address.
#[function]
fn add_host(job: &Writer, ip: String, alias: String) -> Result<bool> {
    let mut hosts = Hosts::read(job)?;
    hosts.add(&ip, &alias)?;
    hosts.save(job).map(|()| true)
}

/// Removes a name from an address.
#[function]
fn rm_host(job: &Writer, ip: String, alias: String) -> Result<bool> {
    let mut hosts = Hosts::read(job)?;
    hosts.remove(&ip, &alias);
    hosts.save(job).map(|()| true)
}

/// Sets the comment on an address's line. False if the address is not there.
#[function]
fn set_comment(job: &Writer, ip: String, comment: String) -> Result<bool> {
    let mut hosts = Hosts::read(job)?;
    hosts.set_comment(&ip, &comment)?;
    hosts.save(job)?;
    Ok(hosts.entry(&ip).is_some())
}
