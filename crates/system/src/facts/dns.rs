//! Names and addresses, from the system's resolver, and that resolver's settings.

use std::net::IpAddr;
use std::sync::mpsc;
use std::time::Duration;

use brine_data::{Map, Value, map};
use dns_lookup::{AddrInfo, AddrInfoHints};

#[cfg(unix)]
use libc as numbers;
#[cfg(windows)]
use windows_sys::Win32::Networking::WinSock as numbers;

use super::network::Family;
#[cfg(windows)]
use super::windows::network::resolver_settings;

/// Long enough for the resolver to give up on one dead server and hear from the next.
const PATIENCE: Duration = Duration::from_secs(6);

/// The host's fully qualified name, or its plain name if the resolver knows no other.
pub fn fqdn() -> String {
    let hostname = super::platform::hostname();
    let answers = resolve(&hostname, numbers::AF_UNSPEC as _, numbers::AI_CANONNAME as _);
    answers.into_iter().find_map(|answer| answer.canonname).unwrap_or(hostname)
}

/// The distinct addresses of `name`, in the resolver's order.
pub fn addresses(name: &str, family: Family) -> Vec<IpAddr> {
    let mut addresses = Vec::new();
    for answer in resolve(name, if family == Family::V4 { numbers::AF_INET } else { numbers::AF_INET6 } as _, 0) {
        if !addresses.contains(&answer.sockaddr.ip()) {
            addresses.push(answer.sockaddr.ip());
        }
    }
    addresses
}

/// The sorted names of `addresses`, which are asked for side by side.
pub fn names(addresses: &[IpAddr]) -> Vec<String> {
    const AT_ONCE: usize = 32;
    let name_of = |address: IpAddr| bounded(&address.to_string(), move || dns_lookup::lookup_addr(&address).ok());
    let mut names = Vec::new();
    for batch in addresses.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let lookups: Vec<_> = batch.iter().map(|address| scope.spawn(|| name_of(*address))).collect();
            names.extend(lookups.into_iter().filter_map(|lookup| lookup.join().ok().flatten()));
        });
    }
    names.sort();
    names.dedup();
    names
}

fn resolve(name: &str, address: i32, flags: i32) -> Vec<AddrInfo> {
    let (host, hints) =
        (name.to_owned(), AddrInfoHints { flags, address, socktype: numbers::SOCK_STREAM, protocol: 0 });
    let lookup = move || Some(dns_lookup::getaddrinfo(Some(&host), None, Some(hints)).ok()?.flatten().collect());
    bounded(name, lookup).unwrap_or_default()
}

/// The resolver cannot be interrupted, so a lookup that takes too long is left behind on its thread.
fn bounded<T: Send + 'static>(subject: &str, lookup: impl FnOnce() -> Option<T> + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(lookup())).ok()?;
    receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| {
        tracing::warn!("the resolver gave no answer for {subject} in {} seconds", PATIENCE.as_secs());
        None
    })
}

/// The `dns` grain. Behind systemd-resolved it names the real servers, not the local stub.
pub fn settings() -> Option<Map> {
    resolver_settings().map(|text| parse_settings(&text))
}

#[cfg(unix)]
fn resolver_settings() -> Option<String> {
    super::read("/run/systemd/resolve/resolv.conf").or_else(|| super::read("/etc/resolv.conf"))
}

fn parse_settings(text: &str) -> Map {
    let lines = |directive: &'static str| {
        text.lines().filter_map(move |line| {
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with(['#', ';']));
            (words.next() == Some(directive)).then_some(words)
        })
    };
    let servers: Vec<&str> = lines("nameserver").filter_map(|mut words| words.next()).collect();
    let of_family = |v6: bool| servers.iter().copied().filter(|server| server.contains(':') == v6).collect::<Value>();
    map! {
        "nameservers" => servers.clone(),
        "ip4_nameservers" => of_family(false),
        "ip6_nameservers" => of_family(true),
        "sortlist" => lines("sortlist").flatten().collect::<Value>(),
        "domain" => lines("domain").flatten().last().unwrap_or_default(),
        "search" => lines("search").next_back().into_iter().flatten().collect::<Value>(),
        "options" => lines("options").flatten().collect::<Value>(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_search_line_counts_and_comments_do_not() {
        let settings =
            parse_settings("search old\nnameserver 192.0.2.1 # ours\n;nameserver 1\nnameserver ::1\nsearch a b");
        assert_eq!(settings.get("nameservers"), Some(&vec!["192.0.2.1", "::1"].into()));
        assert_eq!(settings.get("ip6_nameservers"), Some(&vec!["::1"].into()));
        assert_eq!(settings.get("search"), Some(&vec!["a", "b"].into()));
    }
}
