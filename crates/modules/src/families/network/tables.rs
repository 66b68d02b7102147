//! Routes, neighbours and sockets.

use std::collections::HashMap;
use std::net::SocketAddr;

use brine_data::{Map, Result, Value, bail, map};
use brine_system::facts::network::Family;
use brine_system::facts::routes::{self as routing, Route};
use brine_system::facts::{processes, sockets};
use brine_system::process::Command;

use super::Ip;
use crate::{Module, function};

pub(super) const MODULE: Module = Module {
    name: "network",
    functions: &[ROUTES, DEFAULT_ROUTE, GET_ROUTE, ARP, IP_NEIGHS6, NETSTAT, ACTIVE_TCP],
    states: &[],
};

/// The routing table, or its `inet` or `inet6` part.
#[function]
fn routes(family: Option<String>) -> Result<Value> {
    Ok(routes_of(family)?.iter().map(describe).collect())
}

/// The default routes, or those for `inet` or `inet6`.
#[function]
fn default_route(family: Option<String>) -> Result<Value> {
    Ok(routes_of(family)?.iter().filter(|route| route.is_default()).map(describe).collect())
}

/// The `gateway`, `interface` and `source` address by which this host would reach an address.
#[function]
fn get_route(ip: Ip) -> Result<Map> {
    let destination = ip.0.to_string();
    let route = Command::new("ip").args(["route", "get", &destination]).query()?.success()?;
    let [gateway, interface, source] = ["via", "dev", "src"].map(|keyword| word_after(&route, keyword));
    Ok(map! { "destination" => &destination, "gateway" => gateway, "interface" => interface, "source" => source })
}

/// The IPv4 addresses of neighbours, by hardware address.
#[function(alias = "ip_neighs")]
fn arp() -> Result<Map> {
    neighbours("-4")
}

/// The IPv6 addresses of neighbours, by hardware address.
#[function]
fn ip_neighs6() -> Result<Map> {
    neighbours("-6")
}

/// All TCP and UDP sockets, with the programs that hold them.
#[function]
fn netstat() -> Result<Vec<Map>> {
    let mut owners = HashMap::new();
    for process in processes::list() {
        for inode in process.sockets() {
            owners.entry(inode).or_insert_with(|| format!("{}/{}", process.pid, process.name));
        }
    }
    let spelt = |end: SocketAddr| match end.port() {
        0 => format!("{}:*", end.ip()),
        port => format!("{}:{port}", end.ip()),
    };
    let row = |socket: sockets::Socket| {
        let mut row = map! {
            "proto" => socket.protocol,
            "recv-q" => socket.unread.to_string(),
            "send-q" => socket.unsent.to_string(),
            "local-address" => spelt(socket.local),
            "remote-address" => spelt(socket.remote),
            "user" => socket.uid.to_string(),
            "inode" => socket.inode.to_string(),
            "program" => owners.get(&socket.inode).map_or("-", String::as_str),
        };
        row.extend(socket.protocol.starts_with("tcp").then_some(("state", socket.state)));
        row
    };
    Ok(sockets::list().into_iter().map(row).collect())
}

/// The established TCP connections, numbered from 0.
#[function]
fn active_tcp() -> Result<Map> {
    let mut established = sockets::list();
    established.retain(|socket| socket.protocol.starts_with("tcp") && socket.state == "ESTABLISHED");
    let ends = established.iter().map(|sockets::Socket { local, remote, .. }| {
        map! {
            "local_addr" => local.ip().to_canonical().to_string(),
            "local_port" => u32::from(local.port()),
            "remote_addr" => remote.ip().to_canonical().to_string(),
            "remote_port" => u32::from(remote.port()),
        }
    });
    Ok(ends.enumerate().collect())
}

fn routes_of(family: Option<String>) -> Result<Vec<Route>> {
    let families = match family.as_deref() {
        None => &[Family::V4, Family::V6][..],
        Some("inet") => &[Family::V4],
        Some("inet6") => &[Family::V6],
        Some(other) => bail!("'family' must be inet or inet6, not '{other}'"),
    };
    Ok(families.iter().copied().flat_map(routing::list).collect())
}

fn describe(route: &Route) -> Map {
    let net = route.destination;
    let (family, destination, netmask) = if net.addr().is_ipv4() {
        ("inet", net.addr().to_string(), net.netmask().to_string())
    } else {
        ("inet6", net.to_string(), String::new())
    };
    map! {
        "addr_family" => family,
        "destination" => destination,
        "gateway" => route.gateway.to_string(),
        "netmask" => netmask,
        "flags" => route.flags(),
        "interface" => &route.interface,
    }
}

fn neighbours(family: &str) -> Result<Map> {
    let table = Command::new("ip").args([family, "neigh", "show"]).query()?.success()?;
    Ok(table.lines().filter_map(|line| Some((word_after(line, "lladdr")?, line.split(' ').next()?))).collect())
}

fn word_after<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    text.split_whitespace().skip_while(|word| *word != keyword).nth(1)
}
