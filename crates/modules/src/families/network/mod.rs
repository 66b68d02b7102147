//! `network` and `netaddress`: this host's addresses and routes, arithmetic on addresses, and reaching other hosts.

mod arithmetic;
mod interfaces;
mod probes;
mod rename;
mod tables;

use std::net::IpAddr;

use brine_data::ip::{self, IpNet};
use brine_data::{FromValue, Result, Value, error};

use crate::Module;

pub(crate) const MODULES: &[Module] =
    &[interfaces::MODULE, arithmetic::NETWORK, arithmetic::NETADDRESS, tables::MODULE, probes::MODULE, rename::MODULE];

/// An argument that is an IP address.
struct Ip(IpAddr);

/// An argument that is an address with a prefix length or a netmask. It may have host bits.
struct Cidr(IpNet);

impl FromValue for Ip {
    fn from_value(value: Value) -> Result<Ip> {
        let text = String::from_value(value)?;
        ip::address(&text).map(Ip).ok_or_else(|| error!("'{text}' is not an IP address"))
    }
}

impl FromValue for Cidr {
    fn from_value(value: Value) -> Result<Cidr> {
        let text = String::from_value(value)?;
        ip::interface(&text).map(Cidr).ok_or_else(|| error!("'{text}' is not a network such as 10.0.0.0/8"))
    }
}

/// As in Salt, one that is malformed or has host bits holds no address.
fn subnet(job: &crate::Reader, cidr: &str) -> impl Fn(&IpAddr) -> bool + use<> {
    let network = ip::interface(cidr).filter(|network| *network == network.trunc());
    if network.is_none() {
        job.warn(error!("'{cidr}' is not a network such as 10.0.0.0/8, so no address is in it"));
    }
    move |address| network.is_some_and(|network| network.contains(address))
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> Value {
    items.into_iter().map(|item| item.to_string()).collect()
}
