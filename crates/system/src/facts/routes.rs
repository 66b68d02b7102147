//! The kernel's main routing table.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::network::Family;
use super::read;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub destination: IpNet,
    /// The unspecified address for a network that is reached directly.
    pub gateway: IpAddr,
    pub interface: String,
    pub(super) flags: u32,
}

const REJECT: u32 = 0x200;

impl Route {
    pub fn is_default(&self) -> bool {
        self.destination.prefix_len() == 0
    }

    /// As `netstat -r` spells them.
    pub fn flags(&self) -> String {
        let letters = [(0x1, 'U'), (0x2, 'G'), (0x4, 'H'), (0x10, 'D'), (0x20, 'M')];
        letters.into_iter().filter(|(bit, _)| self.flags & bit != 0).map(|(_, letter)| letter).collect()
    }
}

pub fn list(family: Family) -> Vec<Route> {
    #[cfg(windows)]
    if crate::WINDOWS {
        return super::windows::network::routes(family);
    }
    let (path, parse): (_, fn(&str) -> Option<Route>) = match family {
        Family::V4 => ("/proc/net/route", parse_v4),
        Family::V6 => ("/proc/net/ipv6_route", parse_v6),
    };
    read(path).unwrap_or_default().lines().filter_map(parse).filter(|route| route.flags & REJECT == 0).collect()
}

fn parse_v4(line: &str) -> Option<Route> {
    let [interface, destination, gateway, flags, _, _, _, mask, ..] = *line.split_whitespace().collect::<Vec<_>>()
    else {
        return None;
    };
    let address = |hex| Some(IpAddr::from(Ipv4Addr::from(u32::from_str_radix(hex, 16).ok()?.to_ne_bytes())));
    Some(Route {
        destination: IpNet::with_netmask(address(destination)?, address(mask)?).ok()?,
        gateway: address(gateway)?,
        interface: interface.to_owned(),
        flags: u32::from_str_radix(flags, 16).ok()?,
    })
}

fn parse_v6(line: &str) -> Option<Route> {
    let [destination, length, _, _, gateway, _, _, _, flags, interface] = *line.split_whitespace().collect::<Vec<_>>()
    else {
        return None;
    };
    let address = |hex| Some(IpAddr::from(Ipv6Addr::from(u128::from_str_radix(hex, 16).ok()?)));
    Some(Route {
        destination: IpNet::new(address(destination)?, u8::from_str_radix(length, 16).ok()?).ok()?,
        gateway: address(gateway)?,
        interface: interface.to_owned(),
        flags: u32::from_str_radix(flags, 16).ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_endian = "little")]
    fn reads_a_default_route_and_skips_the_heading() {
        assert_eq!(parse_v4("Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU"), None);
        let route = parse_v4("eth0\t00000000\t010200C0\t0003\t0\t0\t100\t00000000\t0\t0\t0").unwrap();
        assert!(route.is_default());
        assert_eq!((route.gateway.to_string(), route.flags()), ("192.0.2.1".to_owned(), "UG".to_owned()));
    }

    #[test]
    fn reads_an_ipv6_route() {
        let zero = "0".repeat(32);
        let line =
            format!("20010db8000000000000000000000000 40 {zero} 00 {zero} 00000100 00000001 00000000 00000001 e0");
        assert_eq!(parse_v6(&line).unwrap().destination.to_string(), "2001:db8::/64");
    }
}
