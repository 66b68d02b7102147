//! `iptables`: the rules, chains and policies of the packet filter.

mod chains;
mod functions;
mod rule;
mod rules;
mod saved;

use brine_data::Result;
use brine_system::firewall::Firewall;
use brine_system::{Foreseen, Permit};

use crate::{Module, Reader};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "iptables",
    functions: functions::ALL,
    states: &[
        rules::APPEND,
        rules::INSERT,
        rules::DELETE,
        chains::CHAIN_PRESENT,
        chains::CHAIN_ABSENT,
        chains::SET_POLICY,
        chains::FLUSH,
    ],
}];

#[derive(Clone, Debug, PartialEq)]
struct Chain {
    firewall: Firewall,
    table: String,
    name: String,
}

impl Chain {
    fn exists(&self) -> Result<bool> {
        Ok(!self.entries("-N")?.is_empty() || self.policy()?.is_some())
    }

    /// Only a built-in chain has one.
    fn policy(&self) -> Result<Option<String>> {
        Ok(self.entries("-P")?.pop())
    }

    fn rule_count(&self) -> Result<usize> {
        Ok(self.entries("-A")?.len())
    }

    /// Whether a dry run is to take the chain for empty, whatever it holds now.
    fn would_be_empty(&self, job: &Reader) -> bool {
        let mut flushes =
            [None, Some(self.name.clone())].into_iter().map(|chain| flushed(self.firewall, &self.table, chain));
        is_awaited(job, self.firewall) || flushes.any(|flush| job.host().expects(&flush))
    }

    fn has(&self, rule: &[String]) -> Result<bool> {
        self.firewall.has_rule(&self.table, &self.name, rule)
    }

    /// The first position is 1. A negative one counts from the end, so that -1 is before the last rule.
    fn insert(&self, permit: &Permit, position: i64, rule: &[String]) -> Result<()> {
        let position = if position < 0 { (self.rule_count()? as i64 + position + 1).max(1) } else { position };
        self.alter(permit, "-I", &[&[position.to_string()], rule].concat())
    }

    fn alter(&self, permit: &Permit, action: &str, rest: &[String]) -> Result<()> {
        self.firewall.alter(permit, &self.table, action, Some(&self.name), rest)
    }

    /// What follows the chain's name on each of its lines of one kind in the table's listing.
    fn entries(&self, kind: &str) -> Result<Vec<String>> {
        let entry = |line: &str| {
            let mut parts = line.splitn(3, ' ');
            (parts.next()? == kind && parts.next()? == self.name).then(|| parts.next().unwrap_or_default().to_owned())
        };
        Ok(self.firewall.listing(&self.table)?.lines().filter_map(entry).collect())
    }
}

impl std::fmt::Display for Chain {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} ({} table {})", self.name, self.firewall.program(), self.table)
    }
}

fn flushed(firewall: Firewall, table: &str, chain: Option<String>) -> Foreseen {
    Foreseen::Flushed { program: firewall.program(), table: table.to_owned(), chain }
}

/// Whether an earlier state of a dry run may be about to install the tool. Until then the filter counts as empty.
fn is_awaited(job: &Reader, firewall: Firewall) -> bool {
    !firewall.is_installed() && job.host().foresees(&Foreseen::Anything)
}
