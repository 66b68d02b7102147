//! Functions of addresses alone.

use std::net::IpAddr;

use brine_data::args::OneOrMany;
use brine_data::ip::{self, Class, IpNet};
use brine_data::{FromValue, Map, Result, Value, bail, map};
use ipnet::{IpAddrRange, Ipv4AddrRange, Ipv6AddrRange};

use super::{Cidr, Ip, listed, subnet};
use crate::{Module, Reader, function};

pub(super) const NETWORK: Module = Module {
    name: "network",
    functions: &[IP_IN_SUBNET, CONVERT_CIDR, CALC_NET, IS_PRIVATE, IS_LOOPBACK, REVERSE_IP, IPHEXVAL],
    states: &[],
};

pub(super) const NETADDRESS: Module = Module {
    name: "netaddress",
    functions: &[LIST_CIDR_IPS, LIST_CIDR_IPS_IPV6, CIDR_NETMASK, CIDR_BROADCAST],
    states: &[],
};

/// Whether an address, or any of a list, is in a network.
#[function(tracked)]
fn ip_in_subnet(job: &Reader, ip_addr: OneOrMany<Ip>, cidr: String) -> Result<bool> {
    let holds = subnet(job, &cidr);
    Ok(ip_addr.0.iter().any(|Ip(address)| holds(address)))
}

/// The `network`, `netmask` and `broadcast` addresses of a network.
#[function(tracked)]
fn convert_cidr(cidr: Cidr) -> Result<Map> {
    let Cidr(net) = cidr;
    let parts = [("network", net.network()), ("netmask", net.netmask()), ("broadcast", net.broadcast())];
    Ok(parts.into_iter().map(|(name, address)| (name, address.to_string())).collect())
}

/// The network that an address is in, such as `10.1.0.0/16` for `10.1.2.3/16`.
#[function(tracked)]
fn calc_net(ip_addr: String, netmask: Option<String>) -> Result<String> {
    let whole = netmask.map_or_else(|| ip_addr.clone(), |netmask| format!("{ip_addr}/{netmask}"));
    Ok(Cidr::from_value(whole.into())?.0.trunc().to_string())
}

/// Whether an address is reserved for use outside the public internet.
#[function(tracked)]
fn is_private(ip_addr: Ip) -> Result<bool> {
    Ok(Class::Private.contains(ip_addr.0))
}

/// Whether an address is one of those that mean the host itself.
#[function(tracked)]
fn is_loopback(ip_addr: Ip) -> Result<bool> {
    Ok(ip_addr.0.is_loopback())
}

/// The name of an address's PTR record.
#[function(tracked)]
fn reverse_ip(ip_addr: Ip) -> Result<String> {
    let (labels, zone): (Vec<String>, _) = match ip_addr.0 {
        IpAddr::V4(address) => (address.octets().iter().rev().map(u8::to_string).collect(), "in-addr"),
        IpAddr::V6(address) => (hex::encode(address.octets()).chars().rev().map(String::from).collect(), "ip6"),
    };
    Ok(format!("{}.{zone}.arpa", labels.join(".")))
}

/// An address in hexadecimal, as PXE names its files.
#[function(tracked)]
fn iphexval(ip: Ip) -> Result<String> {
    Ok(match ip.0 {
        IpAddr::V4(address) => hex::encode_upper(address.octets()),
        IpAddr::V6(address) => hex::encode_upper(address.octets()),
    })
}

/// Every address of a network, the first and last included.
#[function(tracked)]
fn list_cidr_ips(cidr: Cidr) -> Result<Value> {
    every_address(cidr.0).map(listed)
}

/// Every address of a network, with IPv4 addresses mapped into IPv6.
#[function(tracked)]
fn list_cidr_ips_ipv6(cidr: Cidr) -> Result<Value> {
    Ok(listed(every_address(cidr.0)?.map(|address| match address {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    })))
}

/// The netmask of a network.
#[function(tracked)]
fn cidr_netmask(cidr: Cidr) -> Result<String> {
    Ok(cidr.0.netmask().to_string())
}

/// The last address of a network.
#[function(tracked)]
fn cidr_broadcast(cidr: Cidr) -> Result<String> {
    Ok(cidr.0.broadcast().to_string())
}

pub(super) fn describe(net: IpNet) -> Map {
    let size = 1_i128.checked_shl(host_bits(net)).filter(|size| *size > 0);
    map! {
        "address" => net.network().to_string(),
        "netmask" => net.netmask().to_string(),
        "num_addresses" => size.map(Value::Int),
        "prefixlen" => u32::from(net.prefix_len()),
    }
}

fn every_address(net: IpNet) -> Result<IpAddrRange> {
    if host_bits(net) > ip::MOST_LISTED.ilog2() {
        bail!("{net} has more than {} addresses, too many to list", ip::MOST_LISTED);
    }
    Ok(match net {
        IpNet::V4(net) => Ipv4AddrRange::new(net.network(), net.broadcast()).into(),
        IpNet::V6(net) => Ipv6AddrRange::new(net.network(), net.broadcast()).into(),
    })
}

fn host_bits(net: IpNet) -> u32 {
    u32::from(net.max_prefix_len() - net.prefix_len())
}
