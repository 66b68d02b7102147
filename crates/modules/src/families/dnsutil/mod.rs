//! `dnsutil` and `dig`: looking names up.

mod dig;

use std::path::{Path, PathBuf};

use brine_data::{Map, Result, Value, bail, error, text};
use brine_system::facts::dns;
use brine_system::facts::network::Family;
use brine_system::{fs, process};

use super::cmd::CommaList;
use crate::{Module, Reader, Writer, function, grains};
use dig::Resolver;

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "dnsutil",
        functions: &[A, AAAA, dig::NS, dig::MX, dig::SPF, CHECK_IP, PARSE_HOSTS, HOSTS_APPEND, HOSTS_REMOVE, SERIAL],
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
    let hosts = hosts.map_or_else(|| read_hosts(&hostsfile), Ok)?;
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

/// Adds a line to a hosts file, with those of the names that the address does not have yet.
#[function]
fn hosts_append(
    job: &Writer,
    #[arg(default = "/etc/hosts")] hostsfile: PathBuf,
    ip_addr: String,
    entries: CommaList,
) -> Result<String> {
    if ip_addr.parse::<std::net::IpAddr>().is_err() || entries.0.iter().any(|name| name.contains(char::is_whitespace)) {
        bail!("give an IP address, and names without white space");
    }
    let (mut text, file) = (read_hosts(&hostsfile)?, hostsfile.display());
    let known = parse_hosts(PathBuf::new(), Some(text.clone()))?.remove(&ip_addr).unwrap_or_default();
    let mut names = entries.0;
    names.retain(|name| !known.as_list().unwrap_or_default().contains(&name.into()));
    if names.is_empty() {
        return Ok(format!("{file} has those names already"));
    }
    let line = format!("{ip_addr} {}", names.join(" "));
    text.extend([if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }, &line, "\n"]);
    fs::replace(job.permit(), &hostsfile, text.as_bytes(), fs::Attributes::default())?;
    Ok(format!("Added to {file}: {line}"))
}

/// Removes names from a hosts file, and the lines that have no other.
#[function]
fn hosts_remove(job: &Writer, #[arg(default = "/etc/hosts")] hostsfile: PathBuf, entries: CommaList) -> Result<()> {
    let edit = |line: &str| {
        let (code, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        let words = Vec::from_iter(code.split_whitespace());
        let kept = Vec::from_iter(words.iter().copied().filter(|word| entries.0.iter().all(|name| name != word)));
        match kept.len() {
            count if count == words.len() => format!("{line}\n"),
            0 | 1 => String::new(),
            _ => format!("{}\n", format!("{} {comment}", kept.join(" ")).trim_end()),
        }
    };
    let text: String = read_hosts(&hostsfile)?.lines().map(edit).collect();
    fs::replace(job.permit(), &hostsfile, text.as_bytes(), fs::Attributes::default())
}

fn read_hosts(file: &Path) -> Result<String> {
    let name = file.display().to_string();
    let bytes = fs::read_if_exists(file)?.ok_or_else(|| error!("{name} does not exist"))?;
    Ok(text::decode(&name, &bytes)?.into_owned())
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
