//! This host's interfaces, addresses and names.

use std::collections::BTreeSet;
use std::net::IpAddr;

use brine_data::ip::{Class, IpNet};
use brine_data::{Arguments, Map, Result, Value, bail, error, glob, map};
use brine_system::facts::network::{self, Address, Family, Interface};
use brine_system::facts::{dns, platform};

use super::{arithmetic, listed, subnet};
use crate::families::cmd::CommaList;
use crate::{Module, Reader, function};

#[rustfmt::skip]
pub(super) const MODULE: Module = Module {
    name: "network",
    functions: &[
        INTERFACES, INTERFACE, INTERFACE_IP, HW_ADDR, IFACESTARTSWITH, IP_ADDRS, IP_ADDRS6, IP_NETWORKS, IP_NETWORKS6,
        SUBNETS, SUBNETS6, IN_SUBNET, GET_HOSTNAME, GET_FQDN, FQDNS,
    ],
    states: &[],
};

/// Each interface with its state, hardware address and IP addresses.
#[function]
fn interfaces() -> Result<Map> {
    Ok(network::interfaces()?.iter().map(|interface| (&interface.name, describe(interface))).collect())
}

/// The IPv4 addresses of one interface, each with its netmask.
#[function]
fn interface(job: &Reader, iface: String) -> Result<Value> {
    detail(job, &iface, |described| described.get("inet").cloned())
}

/// The first IPv4 address of one interface.
#[function]
fn interface_ip(job: &Reader, iface: String) -> Result<Value> {
    detail(job, &iface, |described| described.get("inet")?.as_list()?.first()?.get("address").cloned())
}

/// The hardware address of one interface.
#[function(alias = "hwaddr")]
fn hw_addr(job: &Reader, iface: String) -> Result<Value> {
    detail(job, &iface, |described| described.get("hwaddr").cloned())
}

/// The interfaces that have an IPv4 address beginning with some text, such as `10.0`.
#[function]
fn ifacestartswith(cidr: String) -> Result<Value> {
    let addresses = network::interfaces()?.into_iter().flat_map(|interface| interface.addresses);
    let primary = addresses.filter(|address| address.net.addr().is_ipv4() && !address.secondary);
    Ok(primary.filter(|address| address.net.to_string().starts_with(&cidr)).map(|address| address.label).collect())
}

#[derive(Default, Arguments)]
struct Selection {
    /// Names or globs of the only interfaces to look at.
    interface: CommaList,
    #[arg(default)]
    include_loopback: bool,
}

/// This host's IPv4 addresses, in numeric order.
#[function(alias = "ipaddrs")]
fn ip_addrs(
    job: &Reader,
    #[arg(flatten)] selection: Selection,
    /// Only those in this network.
    cidr: Option<String>,
    /// Only `public` or only `private` ones.
    #[arg(rename = "type")]
    kind: Option<String>,
) -> Result<Value> {
    let private = match kind.as_deref() {
        None => None,
        Some(kind @ ("public" | "private")) => Some(kind == "private"),
        Some(other) => bail!("'type' must be public or private, not '{other}'"),
    };
    let mut addresses = selection.addresses(job, Family::V4, cidr)?;
    addresses.retain(|address| private.is_none_or(|private| private == Class::Private.contains(*address)));
    Ok(listed(addresses))
}

/// This host's IPv6 addresses, in numeric order.
#[function(alias = "ipaddrs6")]
fn ip_addrs6(
    job: &Reader,
    #[arg(flatten)] selection: Selection,
    /// Only those in this network.
    cidr: Option<String>,
) -> Result<Value> {
    selection.addresses(job, Family::V6, cidr).map(listed)
}

/// The IPv4 networks that this host is in. `verbose` gives each one's netmask and size.
#[function]
fn ip_networks(#[arg(flatten)] selection: Selection, #[arg(default)] verbose: bool) -> Result<Value> {
    selection.networks(Family::V4, verbose)
}

/// The IPv6 networks that this host is in. `verbose` gives each one's netmask and size.
#[function]
fn ip_networks6(#[arg(flatten)] selection: Selection, #[arg(default)] verbose: bool) -> Result<Value> {
    selection.networks(Family::V6, verbose)
}

/// The IPv4 networks of all interfaces, or of those named.
#[function]
fn subnets(interfaces: CommaList) -> Result<Value> {
    Selection { interface: interfaces, include_loopback: false }.networks(Family::V4, false)
}

/// The IPv6 networks of all interfaces.
#[function]
fn subnets6() -> Result<Value> {
    Selection::default().networks(Family::V6, false)
}

/// Whether this host has an address in a network. Loopback addresses do not count.
#[function]
fn in_subnet(job: &Reader, cidr: String) -> Result<bool> {
    let holds = subnet(job, &cidr);
    Ok(Selection::default().assigned()?.iter().any(|net| holds(&net.addr())))
}

/// The host's name.
#[function]
fn get_hostname() -> Result<String> {
    Ok(platform::hostname())
}

/// The host's fully qualified name.
#[function]
fn get_fqdn() -> Result<String> {
    Ok(dns::fqdn())
}

/// The names that this host's addresses resolve to.
#[function]
fn fqdns() -> Result<Map> {
    let addresses: Vec<IpAddr> = Selection::default().assigned()?.iter().map(IpNet::addr).collect();
    Ok(map! { "fqdns" => dns::names(&addresses) })
}

impl Selection {
    fn assigned(&self) -> Result<Vec<IpNet>> {
        let patterns = &self.interface.0;
        let mut interfaces = network::interfaces()?;
        interfaces.retain(|each| patterns.is_empty() || patterns.iter().any(|glob| glob::matches(glob, &each.name)));
        let assigned = interfaces.iter().flat_map(|interface| &interface.addresses).map(|address| address.net);
        Ok(assigned.filter(|net| self.include_loopback || !net.addr().is_loopback()).collect())
    }

    fn addresses(&self, job: &Reader, family: Family, cidr: Option<String>) -> Result<BTreeSet<IpAddr>> {
        let within = cidr.filter(|cidr| !cidr.is_empty()).map(|cidr| subnet(job, &cidr));
        let wanted = |address: &IpAddr| family.holds(*address) && within.as_ref().is_none_or(|holds| holds(address));
        Ok(self.assigned()?.iter().map(IpNet::addr).filter(wanted).collect())
    }

    fn networks(&self, family: Family, verbose: bool) -> Result<Value> {
        let networks: BTreeSet<IpNet> =
            self.assigned()?.iter().filter(|net| family.holds(net.addr())).map(IpNet::trunc).collect();
        if verbose {
            return Ok(Map::from_iter(networks.iter().map(|net| (net.to_string(), arithmetic::describe(*net)))).into());
        }
        Ok(listed(networks))
    }
}

/// For an interface that is missing Salt returns a message, and templates test for its words instead of failing.
fn detail(job: &Reader, name: &str, pick: impl Fn(&Map) -> Option<Value>) -> Result<Value> {
    let interfaces = network::interfaces()?;
    if let Some(interface) = interfaces.iter().find(|interface| interface.name == name) {
        return Ok(pick(&describe(interface)).unwrap_or_else(|| "".into()));
    }
    let known: Vec<&str> = interfaces.iter().map(|interface| interface.name.as_str()).collect();
    job.warn(error!("this host has no interface '{name}'").suggesting(name, known.iter().copied()));
    job.set_retcode(1);
    Ok(format!("Interface \"{name}\" not in available interfaces: \"{}\"", known.join("\", \"")).into())
}

fn describe(interface: &Interface) -> Map {
    let mut described = map! { "up" => interface.up };
    described.extend(interface.parent().map(|parent| ("parent", parent)));
    described.extend(interface.hardware_address.as_ref().map(|address| ("hwaddr", address)));
    for address in &interface.addresses {
        let family = if address.net.addr().is_ipv4() { "inet" } else { "inet6" };
        let (group, mut entry) =
            if address.secondary { ("secondary", map! { "type" => family }) } else { (family, Map::new()) };
        entry.extend(describe_address(address));
        if let Value::List(entries) = described.entry(group).or_insert(Value::List(Vec::new())) {
            entries.push(entry.into());
        }
    }
    described
}

fn describe_address(address: &Address) -> Map {
    let Address { net, broadcast, label, .. } = address;
    let ip = net.addr();
    if ip.is_ipv4() {
        let (netmask, broadcast) = (net.netmask().to_string(), broadcast.map(|broadcast| broadcast.to_string()));
        return map! { "address" => ip.to_string(), "netmask" => netmask, "broadcast" => broadcast, "label" => label };
    }
    let scopes = [(Class::Loopback, "host"), (Class::LinkLocal, "link"), (Class::SiteLocal, "site")];
    let scope = scopes.into_iter().find(|(class, _)| class.contains(ip)).map_or("global", |(_, scope)| scope);
    map! { "address" => ip.to_string(), "prefixlen" => net.prefix_len().to_string(), "scope" => scope }
}
