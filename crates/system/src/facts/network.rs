//! Network interfaces and their addresses.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

#[cfg(unix)]
pub use super::interfaces::interfaces;
#[cfg(windows)]
pub use super::windows::network::interfaces;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: String,
    pub up: bool,
    pub hardware_address: Option<String>,
    pub addresses: Vec<Address>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The address itself, with the length of its network's prefix.
    pub net: IpNet,
    pub broadcast: Option<Ipv4Addr>,
    /// The interface's name, or an alias such as `eth0:1`.
    pub label: String,
    /// A further IPv4 address in a subnet where the interface already has one.
    pub secondary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    pub fn holds(self, address: IpAddr) -> bool {
        address.is_ipv4() == (self == Family::V4)
    }
}

/// The distinct addresses of one family, in numeric order.
pub fn addresses<'a>(interfaces: impl IntoIterator<Item = &'a Interface>, family: Family) -> Vec<IpAddr> {
    let all = interfaces.into_iter().flat_map(|interface| &interface.addresses).map(|address| address.net.addr());
    let mut addresses: Vec<IpAddr> = all.filter(|address| family.holds(*address)).collect();
    addresses.sort();
    addresses.dedup();
    addresses
}
