//! `dnsutil` and `dig`: looking names up.

mod dig;

use std::path::PathBuf;

use brine_data::{Map, Result, Value, error, text};
use brine_system::facts::dns;
use brine_system::facts::network::Family;
use brine_system::{fs, process};

use crate::{Module, Reader, Writer, function, grains};
use dig::Resolver;

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "dnsutil",
        functions: &[A, AAAA, dig::NS, dig::MX, dig::SPF, CHECK_IP, PARSE_HOSTS, SERIAL],
        states: &[],
    },
    dig::MODULE,
];

/// The IPv4 addresses of a name: from `dig` if that is installed, and otherwise from the system's resolver.
#[function(name = "A")]
fn a(job: &Reader, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    addresses(Resolver { job, nameserver }, &host, Family::V4)
}

/// The IPv6 addresses of a name: from `dig` if that is installed, and otherwise from the system's resolver.
#[function(name = "AAAA")]
fn aaaa(job: &Reader, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    addresses(Resolver { job, nameserver }, &host, Family::V6)
}

/// Whether a value is an IP address, with or without a prefix length.
#[function(tracked)]
fn check_ip(ip_addr: Value) -> Result<bool> {
    Ok(ip_addr.as_str().is_some_and(dig::is_address))
}

/// The names of each address in a hosts file, or in the text `hosts`.
#[function]
fn parse_hosts(#[arg(default = "/etc/hosts")] hostsfile: PathBuf, hosts: Option<String>) -> Result<Map> {
    let hosts = match hosts {
        Some(given) => given,
        None => {
            let name = hostsfile.display().to_string();
            let bytes = fs::read_if_exists(&hostsfile)?.ok_or_else(|| error!("{name} does not exist"))?;
            text::decode(&name, &bytes)?.into_owned()
        }
    };
    let mut names = Map::new();
    for line in hosts.lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        if let Some(address) = words.next()
            && let Value::List(known) = names.entry(address).or_insert(Value::List(Vec::new()))
        {
            known.extend(words.map(Value::from));
        }
    }
    Ok(names)
}

/// A zone's serial number of the form YYYYMMDDnn, which is kept in the grain `dnsserial_ZONE`.
#[function]
fn serial(
    job: &Writer,
    #[arg(default = "")] zone: String,
    /// Moves it on first.
    #[arg(default)]
    update: bool,
) -> Result<String> {
    let grain = if zone.is_empty() { "dnsserial".to_owned() } else { format!("dnsserial_{zone}") };
    let today = jiff::ZonedDateTime::now().date();
    let first_today =
        ((i64::from(today.year()) * 100 + i64::from(today.month())) * 100 + i64::from(today.day())) * 100 + 1;
    let stored: Option<i64> = job.grain(&grain)?;
    if !update {
        return Ok(stored.unwrap_or(first_today).to_string());
    }
    let next = stored.map_or(first_today, |stored| first_today.max(stored.saturating_add(1))).to_string();
    grains::store(job, vec![(grain, Some(next.as_str().into()))])?;
    Ok(next)
}

fn addresses(resolver: Resolver, host: &str, family: Family) -> Result<Vec<String>> {
    if resolver.nameserver.is_some() || process::which("dig").is_some() {
        return resolver.addresses(host, if family == Family::V4 { "A" } else { "AAAA" });
    }
    Ok(dns::addresses(host, family).iter().map(ToString::to_string).collect())
}
