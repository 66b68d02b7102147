//! Grains of addresses, gateways and names.

use std::net::IpAddr;

use brine_data::{Map, Value, map};
use brine_system::facts::network::{self, Family, Interface};
use brine_system::facts::{dns, routes};

use crate::Reader;

fn listed(addresses: impl IntoIterator<Item = IpAddr>) -> Value {
    addresses.into_iter().map(|address| address.to_string()).collect()
}

fn all_interfaces(job: &Reader) -> Vec<Interface> {
    network::interfaces().unwrap_or_else(|error| {
        job.warn(error);
        Vec::new()
    })
}

pub(super) fn interfaces(job: &Reader) -> Map {
    let interfaces = all_interfaces(job);
    let by_interface = |families: &[Family]| -> Map {
        let addresses = |interface: &Interface| {
            let mut addresses = interface.addresses.clone();
            addresses.sort_by_key(|address| (address.secondary, address.net.addr().is_ipv6()));
            let addresses = addresses.into_iter().map(|address| address.net.addr());
            listed(addresses.filter(|address| families.iter().any(|family| family.holds(*address))))
        };
        interfaces.iter().map(|interface| (&interface.name, addresses(interface))).collect()
    };
    let hardware = interfaces.iter().filter_map(|each| Some((&each.name, each.hardware_address.as_ref()?)));
    map! {
        "ipv4" => listed(network::addresses(&interfaces, Family::V4)),
        "ipv6" => listed(network::addresses(&interfaces, Family::V6)),
        "ip_interfaces" => by_interface(&[Family::V4, Family::V6]),
        "ip4_interfaces" => by_interface(&[Family::V4]),
        "ip6_interfaces" => by_interface(&[Family::V6]),
        "hwaddr_interfaces" => hardware.collect::<Map>(),
    }
}

/// A gateway's address, `True` for a default route without one, or `False` for no default route.
pub(super) fn gateways(_: &Reader) -> Map {
    let [v4, v6] =
        [Family::V4, Family::V6].map(|family| match routes::list(family).into_iter().find(routes::Route::is_default) {
            Some(route) if !route.gateway.is_unspecified() => Value::from(route.gateway.to_string()),
            route => route.is_some().into(),
        });
    map! { "ip_gw" => v4.is_truthy() || v6.is_truthy(), "ip4_gw" => v4, "ip6_gw" => v6 }
}

fn fqdn(job: &Reader) -> String {
    struct Fqdn(String);
    job.host().observed(|| Ok(Fqdn(dns::fqdn()))).map(|known| known.0.clone()).unwrap_or_default()
}

pub(super) fn names(job: &Reader) -> Map {
    let fqdn = fqdn(job);
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    map! { "fqdn" => &fqdn, "host" => host, "domain" => domain }
}

pub(super) fn fqdn_ip4(job: &Reader) -> Map {
    map! { "fqdn_ip4" => own_addresses(job, Family::V4) }
}

pub(super) fn fqdn_ip6(job: &Reader) -> Map {
    map! { "fqdn_ip6" => own_addresses(job, Family::V6) }
}

/// Sorted, because DNS rotates its answers and pillar is cached by grains.
fn own_addresses(job: &Reader, family: Family) -> Value {
    let in_use = !network::addresses(&all_interfaces(job), family).is_empty();
    let mut addresses = if in_use { dns::addresses(&fqdn(job), family) } else { Vec::new() };
    addresses.sort();
    listed(addresses)
}

pub(super) fn fqdns(job: &Reader) -> Map {
    let enabled = job.config().get("enable_fqdns_grains").unwrap_or(false);
    let interfaces = if enabled { all_interfaces(job) } else { Vec::new() };
    let addresses = [Family::V4, Family::V6].into_iter().flat_map(|family| network::addresses(&interfaces, family));
    map! { "fqdns" => dns::names(&addresses.filter(|address| !address.is_loopback()).collect::<Vec<_>>()) }
}
