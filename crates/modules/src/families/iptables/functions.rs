//! The execution functions. Where Salt returns the tool's complaint as if all were well, these fail with it.

use std::path::PathBuf;

use brine_data::{Arguments, Map, Result, Value, bail, path};
use brine_system::firewall::Firewall;

use super::saved::{self, SavedRules};
use super::{Chain, rule};
use crate::families::cmd::split_words;
use crate::{Function, Reader, Writer, function};

#[rustfmt::skip]
pub(super) const ALL: &[Function] = &[
    VERSION, BUILD_RULE, GET_RULES, GET_SAVED_RULES, GET_POLICY, GET_SAVED_POLICY, SET_POLICY, SAVE, CHECK, CHECK_CHAIN,
    NEW_CHAIN, DELETE_CHAIN, APPEND, INSERT, DELETE, FLUSH,
];

#[derive(Arguments)]
struct Place {
    #[arg(default = "filter")]
    table: String,
    chain: String,
}

#[derive(Arguments)]
struct Version {
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Firewall,
}

impl Place {
    fn within(self, version: Version) -> Chain {
        Chain { firewall: version.family, table: self.table, name: self.chain }
    }
}

/// The tool's version, such as `v1.8.9`.
#[function]
fn version(#[arg(flatten)] version: Version) -> Result<String> {
    version.family.version()
}

/// Spells out a rule from options named as for the state `iptables.append`.
#[function(tracked)]
fn build_rule(
    #[arg(default = "filter")] table: String,
    chain: Option<String>,
    /// Such as `A` or `insert`.
    command: Option<String>,
    position: Option<String>,
    /// Gives a whole command line, with the table, command, chain and position.
    #[arg(default)]
    full: bool,
    #[arg(flatten)] version: Version,
    #[arg(extra)] mut options: Map,
) -> Result<String> {
    // Callers pass a state's arguments on as they are.
    options.retain(|key, _| !matches!(key.as_str(), Some("name" | "save")));
    let mut words = Vec::new();
    if full {
        let (Some(chain), Some(command)) = (chain, command) else { bail!("'full' needs 'chain' and 'command'") };
        let command = format!("{}{command}", if command.len() == 1 { "-" } else { "--" });
        words.extend([version.family.program(), "--wait", "-t", &table, &command, &chain].map(String::from));
        words.extend(position.filter(|position| !position.is_empty()));
    }
    words.extend(rule::words(options)?);
    Ok(rule::spelt(&words))
}

/// The rules in force, by table and chain.
#[function]
fn get_rules(#[arg(flatten)] version: Version) -> Result<Map> {
    saved::parse(&version.family.dump()?)
}

/// The saved rules, by table and chain.
#[function]
fn get_saved_rules(job: &Reader, conf_file: Option<PathBuf>, #[arg(flatten)] version: Version) -> Result<Map> {
    SavedRules::at(job, version.family, conf_file)?.parse()
}

/// A built-in chain's policy.
#[function]
fn get_policy(#[arg(flatten)] place: Place, #[arg(flatten)] version: Version) -> Result<Option<String>> {
    place.within(version).policy()
}

/// A chain's policy in the saved rules.
#[function]
fn get_saved_policy(
    job: &Reader,
    #[arg(flatten)] place: Place,
    conf_file: Option<PathBuf>,
    #[arg(flatten)] version: Version,
) -> Result<Option<Value>> {
    let tables = get_saved_rules(job, conf_file, version)?;
    Ok(path::get_in(&tables, &[&place.table, &place.chain, "policy"].join("\n"), "\n").cloned())
}

/// Sets a built-in chain's policy, and returns an empty string.
#[function]
fn set_policy(
    job: &Writer,
    #[arg(flatten)] place: Place,
    policy: String,
    #[arg(flatten)] version: Version,
) -> Result<&'static str> {
    place.within(version).alter(job.permit(), "-P", &[policy]).map(|()| "")
}

/// Saves the rules in force: to the file that the system restores them from, or to another.
#[function]
fn save(job: &Writer, filename: Option<PathBuf>, #[arg(flatten)] version: Version) -> Result<String> {
    let file = SavedRules::at(job, version.family, filename)?;
    file.write(job)?;
    Ok(format!("Saved the rules to {}", file.path.display()))
}

/// Whether a chain has a rule, which is given as on the tool's command line.
#[function]
fn check(#[arg(flatten)] place: Place, rule: String, #[arg(flatten)] version: Version) -> Result<bool> {
    place.within(version).has(&words_of(&rule)?)
}

/// Whether a chain exists.
#[function]
fn check_chain(#[arg(flatten)] place: Place, #[arg(flatten)] version: Version) -> Result<bool> {
    place.within(version).exists()
}

/// Makes a chain.
#[function]
fn new_chain(job: &Writer, #[arg(flatten)] place: Place, #[arg(flatten)] version: Version) -> Result<bool> {
    place.within(version).alter(job.permit(), "-N", &[]).map(|()| true)
}

/// Deletes a chain, which must be empty.
#[function]
fn delete_chain(job: &Writer, #[arg(flatten)] place: Place, #[arg(flatten)] version: Version) -> Result<bool> {
    place.within(version).alter(job.permit(), "-X", &[]).map(|()| true)
}

/// Adds a rule at the end of a chain. It returns `False` if the chain has that rule already.
#[function]
fn append(job: &Writer, #[arg(flatten)] place: Place, rule: String, #[arg(flatten)] version: Version) -> Result<bool> {
    let (chain, rule) = (place.within(version), words_of(&rule)?);
    if chain.has(&rule)? {
        return Ok(false);
    }
    chain.alter(job.permit(), "-A", &rule).map(|()| true)
}

/// Adds a rule at a position, and returns an empty string, or `False` if the chain has that rule already.
#[function]
fn insert(
    job: &Writer,
    #[arg(flatten)] place: Place,
    /// The first is 1, and -1 is before the last rule.
    position: i64,
    rule: String,
    #[arg(flatten)] version: Version,
) -> Result<Value> {
    let (chain, rule) = (place.within(version), words_of(&rule)?);
    if chain.has(&rule)? {
        return Ok(false.into());
    }
    chain.insert(job.permit(), position, &rule).map(|()| "".into())
}

/// Deletes the rule at a position, or the one that is spelt out, and returns an empty string.
#[function]
fn delete(
    job: &Writer,
    #[arg(flatten)] place: Place,
    position: Option<u32>,
    rule: Option<String>,
    #[arg(flatten)] version: Version,
) -> Result<&'static str> {
    let which = match (position, rule) {
        (Some(position), None) => vec![position.to_string()],
        (None, Some(rule)) => words_of(&rule)?,
        _ => bail!("give either 'position' or 'rule'"),
    };
    place.within(version).alter(job.permit(), "-D", &which).map(|()| "")
}

/// Deletes all rules of a chain, or of a whole table, and returns an empty string.
#[function]
fn flush(
    job: &Writer,
    #[arg(default = "filter")] table: String,
    chain: Option<String>,
    #[arg(flatten)] version: Version,
) -> Result<&'static str> {
    version
        .family
        .alter(job.permit(), &table, "-F", chain.as_deref().filter(|chain| !chain.is_empty()), &[])
        .map(|()| "")
}

fn words_of(rule: &str) -> Result<Vec<String>> {
    if rule.trim().is_empty() {
        bail!("the rule is empty");
    }
    split_words(rule)
}
