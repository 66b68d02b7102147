//! The lines of other programs' listings that mention a name.

use brine_data::regex::{Flags, Regex};
use brine_data::{Result, Value};
use brine_system::process::{Command, operand};

use crate::{Module, function};

pub(super) const MODULE: Module = Module { name: "ps", functions: &[PSAUX, SS, NETSTAT, LSOF], states: &[] };

/// The regular expression, the lines of `ps aux` that it matches, and their number in words.
#[function]
fn psaux(name: String) -> Result<Vec<Value>> {
    let (pattern, mut found) = (Regex::new(&name, Flags::default())?, Vec::new());
    // The command that asks has the pattern among its arguments.
    for line in Command::new("ps").arg("auxww").query()?.success()?.lines().filter(|line| !line.contains("ps.psaux")) {
        found.extend(pattern.is_found(line)?.then(|| line.to_owned()));
    }
    let count = format!("{} occurrence(s).", found.len());
    Ok(vec![name.into(), found.into(), count.into()])
}

/// The name, and the lines of `ss -neap` that hold it.
#[function]
fn ss(name: String) -> Result<Vec<Value>> {
    mentions(&Command::new("ss").arg("-neap"), name)
}

/// The name, and the lines of `netstat -nap` that hold it.
#[function]
fn netstat(name: String) -> Result<Vec<Value>> {
    mentions(&Command::new("netstat").arg("-nap"), name)
}

/// The name, and what `lsof` prints of the programs that start with it.
#[function]
fn lsof(name: String) -> Result<Vec<String>> {
    let printed = Command::new("lsof").args(["-c", operand("program name", &name)?]).query()?.text();
    Ok(vec![name, printed.trim_end().to_owned()])
}

fn mentions(listing: &Command, name: String) -> Result<Vec<Value>> {
    let found: Value = listing.query()?.success()?.lines().filter(|line| line.contains(&name)).collect();
    Ok(vec![name.into(), found])
}
