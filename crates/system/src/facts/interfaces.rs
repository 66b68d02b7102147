//! Asking a Unix kernel for its network interfaces.

use std::net::IpAddr;

use brine_data::{Context, Result};
use ipnet::IpNet;
use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::SockaddrStorage;

use super::network::{Address, Interface};
use super::read_value;

/// In the kernel's order.
pub fn interfaces() -> Result<Vec<Interface>> {
    let mut interfaces: Vec<Interface> = Vec::new();
    for entry in getifaddrs().context(|| "cannot list the network interfaces")? {
        let name = entry.interface_name.split(':').next().unwrap_or_default();
        let index = interfaces.iter().position(|interface| interface.name == name).unwrap_or_else(|| {
            let up = entry.flags.contains(InterfaceFlags::IFF_UP);
            interfaces.push(Interface { name: name.to_owned(), up, hardware_address: None, addresses: Vec::new() });
            interfaces.len() - 1
        });
        interfaces[index].learn(&entry);
    }
    Ok(interfaces)
}

impl Interface {
    /// The interface that this one, a VLAN for instance, is built on.
    pub fn parent(&self) -> Option<String> {
        let index: u32 = read_value(format!("/sys/class/net/{}/iflink", self.name))?.parse().ok()?;
        let known = nix::net::if_::if_indextoname(index).ok().map(|name| name.to_string_lossy().into_owned());
        Some(known.unwrap_or_else(|| format!("if{index}"))).filter(|parent| index != 0 && *parent != self.name)
    }

    fn learn(&mut self, entry: &InterfaceAddress) {
        if let Some(link) = entry.address.as_ref().and_then(SockaddrStorage::as_link_addr) {
            let bytes = link.addr().filter(|_| link.halen() == 6);
            let spelt = bytes.map(|bytes| bytes.map(|byte| format!("{byte:02x}")).join(":"));
            self.hardware_address = spelt.or_else(|| read_value(format!("/sys/class/net/{}/address", self.name)));
        }
        let (Some(address), Some(mask)) = (ip_of(entry.address), ip_of(entry.netmask)) else { return };
        let Ok(net) = IpNet::with_netmask(address, mask) else { return };
        let broadcast = entry.broadcast.as_ref().and_then(SockaddrStorage::as_sockaddr_in).map(|socket| socket.ip());
        self.addresses.push(Address {
            net,
            broadcast: broadcast.filter(|broadcast| !broadcast.is_unspecified() && *broadcast != address),
            label: entry.interface_name.clone(),
            secondary: address.is_ipv4() && self.addresses.iter().any(|earlier| earlier.net.trunc() == net.trunc()),
        });
    }
}

fn ip_of(socket: Option<SockaddrStorage>) -> Option<IpAddr> {
    let socket = socket?;
    socket.as_sockaddr_in().map(|v4| v4.ip().into()).or_else(|| socket.as_sockaddr_in6().map(|v6| v6.ip().into()))
}
