//! The states for whole chains.

use brine_data::{Arguments, Result, bail, map};
use brine_state::Outcome;
use brine_system::Permit;
use brine_system::firewall::Firewall;

use super::saved::Save;
use super::{Chain, flushed, is_awaited};
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Setting {
    #[arg(default = "filter")]
    table: String,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    family: Firewall,
    /// After a change, saves all rules: to the system's usual file, or to this path.
    save: Save,
}

/// Makes a chain.
#[state]
fn chain_present(job: &Reader, name: String, #[arg(flatten)] setting: Setting) -> Result<Plan> {
    let chain = setting.chain(&name);
    if !is_awaited(job, setting.family) && chain.exists()? {
        return Ok(Plan::unchanged(format!("The chain {chain} exists")));
    }
    setting.change(job, name, format!("The chain {chain}"), "made", move |permit| chain.alter(permit, "-N", &[]))
}

/// Deletes a chain with its rules. No other rule may jump to it.
#[state]
fn chain_absent(job: &Reader, name: String, #[arg(flatten)] setting: Setting) -> Result<Plan> {
    let chain = setting.chain(&name);
    if is_awaited(job, setting.family) || !chain.exists()? {
        return Ok(Plan::unchanged(format!("The chain {chain} does not exist")));
    }
    if chain.policy()?.is_some() {
        bail!("the chain {chain} is built in, and cannot be deleted");
    }
    setting.change(job, name, format!("The chain {chain}"), "deleted", move |permit| {
        // Emptying a chain that then cannot go would open whatever it guards.
        let jumps = [format!(" -j {} ", chain.name), format!(" -g {} ", chain.name)];
        let listing = chain.firewall.listing(&chain.table)?;
        if let Some(user) = listing.lines().find(|line| jumps.iter().any(|jump| format!("{line} ").contains(jump))) {
            bail!("the chain {chain} is still in use: {user}");
        }
        chain.alter(permit, "-F", &[])?;
        chain.alter(permit, "-X", &[])
    })
}

/// Sets what becomes of packets that no rule of a built-in chain has decided on.
#[state(lenient)]
fn set_policy(
    job: &Reader,
    name: String,
    #[arg(flatten)] setting: Setting,
    chain: String,
    /// `ACCEPT` or `DROP`.
    policy: String,
) -> Result<Plan> {
    if !["ACCEPT", "DROP"].contains(&policy.as_str()) {
        bail!("a policy must be ACCEPT or DROP, not '{policy}'");
    }
    let chain = setting.chain(&chain);
    if !is_awaited(job, setting.family) {
        match chain.policy()? {
            Some(current) if current == policy => {
                return Ok(Plan::unchanged(format!("The policy of {chain} is {policy}")));
            }
            Some(_) => {}
            None => bail!("{chain} is not a built-in chain, and only those have a policy"),
        }
    }
    let (subject, verb) = (format!("The policy of {chain}"), format!("set to {policy}"));
    setting.change(job, name, subject, &verb, move |permit| chain.alter(permit, "-P", &[policy]))
}

/// Deletes all rules of a chain, or without `chain` of the whole table.
// Not lenient: with `chain` misspelt it would empty the table.
#[state]
fn flush(job: &Reader, name: String, #[arg(flatten)] setting: Setting, chain: Option<String>) -> Result<Plan> {
    let (firewall, table, chain) = (setting.family, setting.table.clone(), chain.filter(|chain| !chain.is_empty()));
    let subject = match &chain {
        Some(chain) => format!("The chain {}", setting.chain(chain)),
        None => format!("The {} table {table}", firewall.program()),
    };
    let start = chain.as_ref().map_or("-A ".to_owned(), |chain| format!("-A {chain} "));
    if is_awaited(job, firewall)
        || !firewall.listing(&table)?.lines().any(|line| format!("{line} ").starts_with(&start))
    {
        return Ok(Plan::unchanged(format!("{subject} has no rules")));
    }
    let effect = flushed(firewall, &table, chain.clone());
    let flush = move |permit: &Permit| firewall.alter(permit, &table, "-F", chain.as_deref(), &[]);
    Ok(setting.change(job, name, subject, "flushed", flush)?.foreseeing(effect))
}

impl Setting {
    fn chain(&self, name: &str) -> Chain {
        Chain { firewall: self.family, table: self.table.clone(), name: name.to_owned() }
    }

    fn change(
        self,
        job: &Reader,
        name: String,
        subject: String,
        verb: &str,
        alter: impl FnOnce(&Permit) -> Result<()> + Send + 'static,
    ) -> Result<Plan> {
        let file = self.save.file(job, self.family)?;
        // Salt's key, odd as it is.
        let changes = map! { "locale" => name };
        let done = Outcome::changed(format!("{subject} was {verb}"), changes.clone());
        Ok(Plan::change(format!("{subject} would be {verb}"), changes, move |job| {
            alter(job.permit())?;
            Ok(match file.map_or(Ok(()), |file| file.write(job)) {
                Ok(()) => done,
                Err(error) => {
                    Outcome::failed(error.within(done.comment + ", and not saved")).with_changes(done.changes)
                }
            })
        }))
    }
}
