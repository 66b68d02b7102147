//! IP addresses and networks, read and classed as Python's `ipaddress` does.

use std::net::IpAddr;

pub use ipnet::IpNet;

use crate::{Result, bail};

/// A /12 of IPv4. A list of more addresses than this is a mistake.
pub const MOST_LISTED: usize = 1 << 20;

/// An address, with any IPv6 zone such as `%eth0` left out.
pub fn address(text: &str) -> Option<IpAddr> {
    match text.split_once('%') {
        Some((address, zone)) if !zone.is_empty() && !zone.contains(['%', '/']) => address.parse().ok().map(IpAddr::V6),
        _ => text.parse().ok(),
    }
}

/// An address with a prefix length, a netmask, a host mask or none of them. It keeps its host bits.
pub fn interface(text: &str) -> Option<IpNet> {
    let Some((host, mask)) = text.split_once('/') else { return address(text).map(IpNet::from) };
    let host = address(host)?;
    let length = if mask.bytes().all(|digit| digit.is_ascii_digit()) {
        mask.parse().ok()?
    } else {
        let mask: std::net::Ipv4Addr = mask.parse().ok().filter(|_| host.is_ipv4())?;
        ipnet::ipv4_mask_to_prefix(mask).or_else(|_| ipnet::ipv4_mask_to_prefix(!mask)).ok()?
    };
    IpNet::new(host, length).ok()
}

/// The addresses that hosts in `network` can have.
pub fn hosts(network: IpNet) -> Result<Vec<IpAddr>> {
    let host_bits = u32::from(network.max_prefix_len() - network.prefix_len());
    if host_bits > MOST_LISTED.ilog2() {
        bail!("{network} has more than {MOST_LISTED} addresses, too many to list");
    }
    // The first address of an IPv6 network stands for its routers.
    let skipped = usize::from(network.addr().is_ipv6() && host_bits > 1);
    Ok(network.trunc().hosts().skip(skipped).collect())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Private,
    Loopback,
    LinkLocal,
    SiteLocal,
    Multicast,
    Reserved,
    Unspecified,
}

impl Class {
    pub fn contains(self, address: IpAddr) -> bool {
        let address = if self == Class::Private { address.to_canonical() } else { address };
        let mut networks = self.networks().split_ascii_whitespace().filter_map(interface);
        networks.any(|network| network.contains(&address))
    }

    fn networks(self) -> &'static str {
        match self {
            Class::Private => {
                "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 192.0.2.0/24
                 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
                 ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10"
            }
            Class::Loopback => "127.0.0.0/8 ::1",
            Class::LinkLocal => "169.254.0.0/16 fe80::/10",
            Class::SiteLocal => "fec0::/10",
            Class::Multicast => "224.0.0.0/4 ff00::/8",
            Class::Reserved => "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9",
            Class::Unspecified => "0.0.0.0 ::",
        }
    }
}
