//! The packet filter, through `iptables` and `ip6tables`.

use std::path::PathBuf;

use brine_data::{FromValue, Result, Value, bail, error};

use crate::Permit;
use crate::facts::network::Family;
use crate::process::{self, Command, operand};

/// The filter of one address family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Firewall(Family);

/// From `ipv4` or `ipv6`.
impl FromValue for Firewall {
    fn from_value(value: Value) -> Result<Firewall> {
        match value.as_str() {
            Some("ipv4") => Ok(Firewall(Family::V4)),
            Some("ipv6") => Ok(Firewall(Family::V6)),
            _ => bail!("expected ipv4 or ipv6"),
        }
    }
}

impl Firewall {
    pub fn program(self) -> &'static str {
        if self.0 == Family::V4 { "iptables" } else { "ip6tables" }
    }

    pub fn is_installed(self) -> bool {
        process::which(self.program()).is_some()
    }

    pub fn version(self) -> Result<String> {
        let answer = Command::new(self.program()).arg("--version").query()?.success()?;
        Ok(answer.split_whitespace().nth(1).unwrap_or_default().to_owned())
    }

    /// All tables, as `iptables-restore` reads them.
    pub fn dump(self) -> Result<String> {
        Command::new(format!("{}-save", self.program())).query()?.success()
    }

    /// A table's policies (`-P`), chains (`-N`) and rules (`-A`). Unlike a dump, it shows a table that is untouched.
    pub fn listing(self, table: &str) -> Result<String> {
        self.command(table)?.arg("-S").query()?.success()
    }

    pub fn has_rule(self, table: &str, chain: &str, rule: &[String]) -> Result<bool> {
        let output = self.command(table)?.args(["-C", operand("chain", chain)?]).args(rule).query()?;
        // A rule cannot be there if the chain or set that it names is not.
        let absences = ["does not exist", "doesn't exist", "Couldn't load target"];
        let names_something_absent = absences.iter().any(|words| output.complaint().contains(words));
        if output.code == 1 || (output.code == 2 && names_something_absent) {
            return Ok(false);
        }
        output.success().map(|_| true)
    }

    /// Runs a command such as `-A` on a chain, or on a whole table.
    pub fn alter(self, permit: &Permit, table: &str, action: &str, chain: Option<&str>, rest: &[String]) -> Result<()> {
        let chain = chain.map(|chain| operand("chain", chain)).transpose()?;
        self.command(table)?.arg(action).args(chain).args(rest).run(permit)?.success().map(drop)
    }

    /// The file that a system of this family restores its rules from when it starts.
    pub fn saved_rules(self, os_family: &str) -> Result<PathBuf> {
        let [v4, v6] = match os_family {
            "Debian" => ["/etc/iptables/rules.v4", "/etc/iptables/rules.v6"],
            "RedHat" => ["/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"],
            "Arch" | "Void" => ["/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"],
            "Alpine" => ["/etc/iptables/rules-save", "/etc/iptables/rules6-save"],
            "Gentoo" => ["/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"],
            other => return Err(error!("{other} has no usual file for saved rules").with_hint("name the file")),
        };
        Ok(if self.0 == Family::V4 { v4 } else { v6 }.into())
    }

    fn command(self, table: &str) -> Result<Command> {
        Ok(Command::new(self.program()).args(["--wait", "-t", operand("table", table)?]))
    }
}
