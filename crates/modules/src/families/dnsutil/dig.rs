//! Looking records up with `dig`.

use std::collections::HashSet;

use brine_data::{Result, Value, ip};
use brine_system::process::{Command, operand};

use crate::{Module, Reader, function};

pub(super) const MODULE: Module =
    Module { name: "dig", functions: &[CHECK_IP, A, AAAA, CNAME, PTR, TXT, NS, MX, SPF], states: &[] };

/// Whether a value is an IP address, with or without a prefix length.
#[function(tracked)]
fn check_ip(addr: Value) -> Result<bool> {
    Ok(addr.as_str().is_some_and(is_address))
}

/// The IPv4 addresses of a name.
#[function(name = "A", alias = "a")]
fn a(job: &Reader, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    Resolver { job, nameserver }.addresses(&host, "A")
}

/// The IPv6 addresses of a name.
#[function(name = "AAAA", alias = "aaaa")]
fn aaaa(job: &Reader, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    Resolver { job, nameserver }.addresses(&host, "AAAA")
}

/// The name that a name is an alias of.
#[function(name = "CNAME", alias = "cname")]
fn cname(job: &Reader, host: String, nameserver: Option<String>) -> Result<String> {
    Ok(Resolver { job, nameserver }.records(&host, "CNAME")?.join("\n"))
}

/// The names of an address.
#[function(name = "PTR", alias = "ptr")]
fn ptr(job: &Reader, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    Resolver { job, nameserver }.ask(&["-x", operand("address", &host)?])
}

/// The TXT records of a name, in their quotes.
#[function(name = "TXT")]
fn txt(job: &Reader, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    Resolver { job, nameserver }.records(&host, "TXT")
}

/// A domain's name servers: their addresses, or with `resolve=False` their names.
#[function(name = "NS", alias = "ns")]
fn ns(
    job: &Reader,
    domain: String,
    #[arg(default = true)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    let resolver = Resolver { job, nameserver };
    let names = resolver.records(&domain, "NS")?;
    if !resolve {
        return Ok(names);
    }
    Ok(names.iter().map(|name| resolver.addresses(name, "A")).collect::<Result<Vec<_>>>()?.concat())
}

/// A domain's mail servers, as pairs of a priority and a name, or with `resolve` an address.
#[function(name = "MX", alias = "mx")]
fn mx(
    job: &Reader,
    domain: String,
    #[arg(default)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<Vec<String>>> {
    let resolver = Resolver { job, nameserver };
    let mut servers = Vec::new();
    for (priority, name) in resolver.records(&domain, "MX")?.iter().filter_map(|record| record.split_once(' ')) {
        let server = if resolve { resolver.addresses(name, "A")?.into_iter().next() } else { Some(name.to_owned()) };
        servers.extend(server.map(|server| vec![priority.to_owned(), server]));
    }
    Ok(servers)
}

/// The addresses and networks that a domain's SPF policy names, with those of the policies that it includes.
#[function(name = "SPF", alias = "spf")]
fn spf(
    job: &Reader,
    domain: String,
    #[arg(default = "SPF")] record: String,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    Resolver { job, nameserver }.senders(&domain, &record, &mut HashSet::new())
}

pub(super) struct Resolver<'a> {
    pub job: &'a Reader,
    pub nameserver: Option<String>,
}

impl Resolver<'_> {
    /// The aliases on the way are left out.
    pub fn addresses(&self, name: &str, kind: &str) -> Result<Vec<String>> {
        Ok(self.records(name, kind)?.into_iter().filter(|record| is_address(record)).collect())
    }

    fn senders(&self, domain: &str, kind: &str, visited: &mut HashSet<String>) -> Result<Vec<String>> {
        const MOST_POLICIES: usize = 100;
        if visited.len() >= MOST_POLICIES || !visited.insert(domain.to_owned()) {
            return Ok(Vec::new());
        }
        let mut records = self.records(domain, kind)?;
        if records.is_empty() && kind == "SPF" {
            records = self.records(domain, "TXT")?;
        }
        // A long record comes in several quoted pieces.
        let mut texts = records.iter().map(|record| record.replace("\" \"", "").replace('"', ""));
        let policy = texts.find(|text| text.starts_with("v=spf1 ")).unwrap_or_default();
        let mut senders = Vec::new();
        for term in policy.split_whitespace() {
            match term.trim_start_matches(['+', '~']).split_once([':', '=']) {
                Some(("ip4" | "ip6", address)) if is_address(address) => senders.push(address.to_owned()),
                Some(("include" | "redirect", other)) => senders.extend(self.senders(other, "SPF", visited)?),
                _ => {}
            }
        }
        Ok(senders)
    }

    fn records(&self, name: &str, kind: &str) -> Result<Vec<String>> {
        self.ask(&["-q", operand("name", name)?, "-t", operand("record type", kind)?])
    }

    /// As in Salt, a server that does not answer gives a warning and no records.
    fn ask(&self, question: &[&str]) -> Result<Vec<String>> {
        let server = self.nameserver.iter().map(|server| format!("@{server}"));
        let answer = Command::new("dig").arg("+short").args(server).args(question).query()?.success();
        let answer = answer.unwrap_or_else(|error| {
            self.job.warn(error);
            String::new()
        });
        Ok(answer.lines().filter(|line| !line.starts_with(';')).map(String::from).collect())
    }
}

pub(super) fn is_address(text: &str) -> bool {
    ip::interface(text).is_some_and(|net| net.prefix_len() >= if net.addr().is_ipv4() { 1 } else { 8 })
}
