//! IP addresses and networks.

use std::fmt;
use std::net::IpAddr;

use brine_data::ip::{self, Class, IpNet};
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, error, filter};

/// An address, with or without a prefix length.
struct Address {
    interface: IpNet,
    zone: String,
    has_prefix: bool,
}

impl Address {
    fn read(value: &Value) -> Option<Address> {
        let text = match value {
            Value::Str(text) => text.clone(),
            Value::Int(number) => std::net::Ipv4Addr::from(u32::try_from(*number).ok()?).to_string(),
            _ => return None,
        };
        let host = text.split('/').next()?;
        let zone = host.split_once('%').map(|(_, zone)| format!("%{zone}")).unwrap_or_default();
        Some(Address { interface: ip::interface(&text)?, zone, has_prefix: text.contains('/') })
    }

    fn version(&self) -> u16 {
        if self.interface.addr().is_ipv4() { 4 } else { 6 }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.interface.addr(), self.zone)?;
        if self.has_prefix { write!(f, "/{}", self.interface.prefix_len()) } else { Ok(()) }
    }
}

/// Classes that an address must be in (`true`) or out of, from a list such as `private, loopback`.
#[derive(Default)]
struct Conditions(Vec<(Class, bool)>);

impl FromValue for Conditions {
    fn from_value(value: Value) -> Result<Conditions> {
        let condition = |word: &str| match word.replace(['-', '_'], "").as_str() {
            "global" | "public" => Ok((Class::Private, false)),
            "private" => Ok((Class::Private, true)),
            "linklocal" | "ll" => Ok((Class::LinkLocal, true)),
            "sitelocal" | "sl" => Ok((Class::SiteLocal, true)),
            "loopback" | "lo" => Ok((Class::Loopback, true)),
            "multicast" => Ok((Class::Multicast, true)),
            "reserved" => Ok((Class::Reserved, true)),
            "unspecified" => Ok((Class::Unspecified, true)),
            _ => {
                tracing::warn!("'{word}' is no class of IP addresses, so it selects them all");
                Err(())
            }
        };
        let words = String::from_value(value)?;
        Ok(Conditions(words.split(',').map(str::trim).filter(|word| !word.is_empty()).flat_map(condition).collect()))
    }
}

impl Conditions {
    fn accept(&self, value: &Value, version: u16) -> Option<Address> {
        let address = Address::read(value).filter(|address| address.version() == version)?;
        let holds = |(class, wanted): &(Class, bool)| class.contains(address.interface.addr()) == *wanted;
        self.0.iter().all(holds).then_some(address)
    }
}

/// One address or a list of them, and what they must be.
#[derive(Arguments)]
struct Candidates {
    value: Value,
    #[arg(default)]
    options: Conditions,
}

impl Candidates {
    fn is_of(&self, versions: &[u16]) -> bool {
        versions.iter().any(|version| self.options.accept(&self.value, *version).is_some())
    }

    /// `show` for each one that is accepted, IPv4 first: a list for a list, else one value or null.
    fn each<T: Into<Value>>(&self, versions: &[u16], show: impl Fn(Address) -> Result<T>) -> Result<Value> {
        let items = self.value.as_list().unwrap_or(std::slice::from_ref(&self.value));
        let accepted = |version: u16| items.iter().filter_map(move |item| self.options.accept(item, version));
        let mut shown = versions.iter().copied().flat_map(accepted).map(show);
        match self.value {
            Value::List(_) => shown.collect(),
            Value::Str(_) => shown.next().transpose().map(Value::from),
            _ => Ok(Value::Null),
        }
    }

    /// As [`Self::each`], but null in place of an empty list.
    fn describe<T: Into<Value>>(&self, version: Option<u16>, show: impl Fn(Address) -> Result<T>) -> Result<Value> {
        let found = self.each(version.as_ref().map_or(&[4, 6], std::slice::from_ref), show)?;
        Ok(if found.as_list() == Some(&[]) { Value::Null } else { found })
    }
}

#[filter]
fn is_ip(#[arg(flatten)] candidates: Candidates) -> Result<bool> {
    Ok(candidates.is_of(&[4, 6]))
}

#[filter]
fn is_ipv4(#[arg(flatten)] candidates: Candidates) -> Result<bool> {
    Ok(candidates.is_of(&[4]))
}

#[filter]
fn is_ipv6(#[arg(flatten)] candidates: Candidates) -> Result<bool> {
    Ok(candidates.is_of(&[6]))
}

#[filter]
fn ipaddr(#[arg(flatten)] candidates: Candidates) -> Result<Value> {
    candidates.each(&[4, 6], |address| Ok(address.to_string()))
}

#[filter]
fn ipv4(#[arg(flatten)] candidates: Candidates) -> Result<Value> {
    candidates.each(&[4], |address| Ok(address.to_string()))
}

#[filter]
fn ipv6(#[arg(flatten)] candidates: Candidates) -> Result<Value> {
    candidates.each(&[6], |address| Ok(address.to_string()))
}

#[filter]
fn ip_host(#[arg(flatten)] candidates: Candidates, version: Option<u16>) -> Result<Value> {
    candidates.describe(version, |address| Ok(Address { has_prefix: true, ..address }.to_string()))
}

#[filter]
fn network_hosts(#[arg(flatten)] candidates: Candidates, version: Option<u16>) -> Result<Value> {
    candidates
        .describe(version, |address| Ok(Value::from_iter(ip::hosts(address.interface)?.iter().map(IpAddr::to_string))))
}

#[filter]
fn network_size(#[arg(flatten)] candidates: Candidates, version: Option<u16>) -> Result<Value> {
    candidates.describe(version, |Address { interface, .. }| {
        let host_bits = interface.max_prefix_len() - interface.prefix_len();
        2_i128.checked_pow(host_bits.into()).ok_or_else(|| error!("the size of {interface} is too large a number"))
    })
}

/// IPv6 addresses in square brackets, and anything else as it is.
#[filter]
fn ipwrap(data: Value) -> Result<Value> {
    let wrap = |value: Value| match Address::read(&value) {
        Some(address) if address.version() == 6 && !address.has_prefix => format!("[{address}]").into(),
        _ => value,
    };
    Ok(match data {
        Value::List(items) => items.into_iter().map(wrap).collect(),
        single => wrap(single),
    })
}

/// From a list of addresses, or from each list of a mapping, those in one of `networks`.
#[filter]
fn filter_by_networks(values: Value, networks: Option<Vec<String>>) -> Result<Value> {
    let Some(networks) = networks else { return Ok(values) };
    let read = |text: &String| ip::interface(text).ok_or_else(|| error!("'{text}' is not a network"));
    let networks: Vec<IpNet> = networks.iter().map(read).collect::<Result<_>>()?;
    let Value::Map(lists) = values else { return inside(values, &networks) };
    let filtered = lists.into_iter().map(|(name, addresses)| Ok((name, inside(addresses, &networks)?)));
    filtered.collect::<Result<Map>>().map(Value::Map)
}

fn inside(addresses: Value, networks: &[IpNet]) -> Result<Value> {
    let mut kept = Vec::new();
    for text in Vec::<String>::from_value(addresses)? {
        let Some(address) = ip::address(&text) else { bail!("'{text}' is not an IP address") };
        kept.extend(networks.iter().filter(|network| network.contains(&address)).map(|_| text.clone()));
    }
    Ok(kept.into())
}

#[filter]
fn mac_str_to_bytes(mac_str: String) -> Result<Value> {
    let separator = mac_str.chars().nth(2).filter(|_| mac_str.len() == 17);
    let digits = mac_str.replace(|character| Some(character) == separator, "");
    match hex::decode(digits) {
        Ok(bytes) if bytes.len() == 6 => Ok(Value::Bytes(bytes)),
        _ => bail!("'{mac_str}' is not a MAC address"),
    }
}
