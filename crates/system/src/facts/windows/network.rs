//! Network adapters, with their addresses, gateways and name servers.

use std::io;
use std::iter::successors;
use std::net::{IpAddr, Ipv4Addr};

use brine_data::{Context, Result};
use ipnet::IpNet;
use windows_sys::Win32::Foundation::{ERROR_BUFFER_OVERFLOW, ERROR_NO_DATA};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GAA_FLAG_INCLUDE_GATEWAYS, GetAdaptersAddresses, IP_ADAPTER_ADDRESSES_LH,
};
use windows_sys::Win32::NetworkManagement::Ndis::IfOperStatusUp;
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6, AF_UNSPEC, SOCKET_ADDRESS};

use crate::facts::network::{Address, Family, Interface};
use crate::facts::routes::Route;
use crate::windows::ffi;

const UP_THROUGH_GATEWAY: u32 = 3;

struct Adapter {
    interface: Interface,
    gateways: Vec<IpAddr>,
    name_servers: Vec<IpAddr>,
    domain: String,
}

/// In the system's order. As in Salt, an interface is named by its adapter's description.
pub fn interfaces() -> Result<Vec<Interface>> {
    let adapters = adapters().context(|| "cannot list the network interfaces")?;
    Ok(adapters.into_iter().map(|adapter| adapter.interface).collect())
}

impl Interface {
    /// Windows does not say what an adapter is built on.
    pub fn parent(&self) -> Option<String> {
        None
    }
}

/// Only the default routes.
pub fn routes(family: Family) -> Vec<Route> {
    let through = |adapter: Adapter| {
        let gateways = adapter.gateways.into_iter().filter(|gateway| family.holds(*gateway));
        gateways.filter_map(move |gateway| {
            let destination = IpNet::new(gateway, 0).ok()?.trunc();
            Some(Route { destination, gateway, interface: adapter.interface.name.clone(), flags: UP_THROUGH_GATEWAY })
        })
    };
    adapters().into_iter().flatten().filter(|adapter| adapter.interface.up).flat_map(through).collect()
}

/// The resolver's settings, as `resolv.conf` would have them.
pub fn resolver_settings() -> Option<String> {
    let mut lines = Vec::new();
    for adapter in adapters().ok()?.into_iter().filter(|adapter| adapter.interface.up) {
        let servers = adapter.name_servers.iter().map(|server| format!("nameserver {server}"));
        for line in servers.chain([format!("domain {}", adapter.domain)]) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    let searched = super::text(r"SYSTEM\CurrentControlSet\Services\Tcpip\Parameters", "SearchList");
    lines.extend(searched.map(|list| format!("search {}", list.replace(',', " "))));
    Some(lines.join("\n"))
}

#[allow(unsafe_code)]
fn adapters() -> io::Result<Vec<Adapter>> {
    let mut size = 16 << 10;
    loop {
        let mut room = ffi::room(size);
        let first = room.as_mut_ptr().cast::<IP_ADAPTER_ADDRESSES_LH>();
        // SAFETY: the call writes no more than `size` bytes: a list of adapters, and all that they point to.
        unsafe {
            match GetAdaptersAddresses(AF_UNSPEC.into(), GAA_FLAG_INCLUDE_GATEWAYS, std::ptr::null(), first, &mut size)
            {
                ERROR_BUFFER_OVERFLOW => continue,
                ERROR_NO_DATA => return Ok(Vec::new()),
                number => ffi::status(number)?,
            }
            return Ok(linked(first, |adapter| adapter.Next).map(|adapter| describe(&adapter)).collect());
        }
    }
}

/// # Safety
/// Each pointer of the list must be null or valid. They need not be aligned.
#[allow(unsafe_code)]
unsafe fn linked<T>(first: *mut T, next: fn(&T) -> *mut T) -> impl Iterator<Item = T> {
    // SAFETY: the caller vouches for it.
    let read = |entry: *mut T| (!entry.is_null()).then(|| unsafe { entry.read_unaligned() });
    successors(read(first), move |entry| read(next(entry)))
}

/// # Safety
/// What `adapter` points to must still be there.
#[allow(unsafe_code)]
unsafe fn describe(adapter: &IP_ADAPTER_ADDRESSES_LH) -> Adapter {
    // SAFETY: the caller vouches for every pointer.
    unsafe {
        let name = ffi::text_at(adapter.Description);
        let address = |net: IpNet| {
            let broadcast = if let IpNet::V4(net) = net { Some(net.broadcast()) } else { None };
            Address { net, broadcast, label: name.clone(), secondary: false }
        };
        let own = linked(adapter.FirstUnicastAddress, |entry| entry.Next);
        let nets = own.filter_map(|entry| IpNet::new(ip_of(entry.Address)?, entry.OnLinkPrefixLength).ok());
        let addresses = nets.map(address).collect();
        let bytes = adapter.PhysicalAddress.iter().take(adapter.PhysicalAddressLength as usize);
        let spelt = bytes.map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":");
        let gateways = linked(adapter.FirstGatewayAddress, |entry| entry.Next);
        let servers = linked(adapter.FirstDnsServerAddress, |entry| entry.Next);
        Adapter {
            interface: Interface {
                name,
                up: adapter.OperStatus == IfOperStatusUp,
                hardware_address: Some(spelt).filter(|spelt| !spelt.is_empty()),
                addresses,
            },
            gateways: gateways.filter_map(|entry| ip_of(entry.Address)).collect(),
            name_servers: servers.filter_map(|entry| ip_of(entry.Address)).collect(),
            domain: ffi::text_at(adapter.DnsSuffix),
        }
    }
}

/// # Safety
/// `socket` must point to as many bytes as it says.
#[allow(unsafe_code)]
unsafe fn ip_of(socket: SOCKET_ADDRESS) -> Option<IpAddr> {
    let length = usize::try_from(socket.iSockaddrLength).ok().filter(|_| !socket.lpSockaddr.is_null())?;
    // SAFETY: the caller vouches for it.
    let bytes = unsafe { std::slice::from_raw_parts(socket.lpSockaddr.cast::<u8>(), length) };
    match u16::from_ne_bytes(*bytes.first_chunk()?) {
        AF_INET => Some(Ipv4Addr::from(*bytes.get(4..)?.first_chunk::<4>()?).into()),
        AF_INET6 => Some((*bytes.get(8..)?.first_chunk::<16>()?).into()),
        _ => None,
    }
}
