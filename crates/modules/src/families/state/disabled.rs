//! What a minion is not to run: the grain `state_runs_disabled`, and `global_state_conditions`.

use brine_data::args::OneOrMany;
use brine_data::{Args, FromValue, Map, Result, Value, error, glob, map, path};
use brine_render::Table;
use brine_state::{Outcome, Verdict};
use brine_target::Target;

use super::JobTree;
use super::options::Items;
use super::session::Halt;
use crate::{Reader, Writer, function};

const GRAIN: &str = "state_runs_disabled";

/// Keeps this minion from running `highstate`, an SLS (`name` or `name.*`) or a state function such as `pkg.*`.
#[function]
fn disable(job: &Writer, states: Items) -> Result<Map> {
    let mut all = entries(job)?;
    let mut said = Vec::new();
    for name in states.names()? {
        if all.contains(&name) {
            said.push(format!("{name} was already disabled"));
        } else {
            said.push(format!("{name} is now disabled"));
            all.push(name);
        }
    }
    store(job, all, &said)
}

/// Undoes `state.disable`.
#[function]
fn enable(job: &Writer, states: Items) -> Result<Map> {
    let mut all = entries(job)?;
    let mut said = Vec::new();
    for name in states.names()? {
        said.push(format!("{name} {}", if all.contains(&name) { "is now enabled" } else { "was not disabled" }));
        all.retain(|entry| *entry != name);
    }
    store(job, all, &said)
}

/// What `state.disable` has been given.
#[function(tracked)]
fn list_disabled(job: &Reader) -> Result<Value> {
    Ok(job.entry(Table::Grains, GRAIN)?.unwrap_or_else(|| "".into()))
}

fn store(job: &Writer, all: Vec<String>, said: &[String]) -> Result<Map> {
    if all != entries(job)? {
        job.call("grains.setval", Args::positional([Value::from(GRAIN), all.into()]))?;
    }
    Ok(map! { "res" => true, "msg" => said.join("\n") })
}

pub(super) fn entries(job: &Reader) -> Result<Vec<String>> {
    Ok(job.grain::<OneOrMany<String>>(GRAIN)?.0)
}

pub(super) fn refuse_sls(job: &Reader, names: &[String]) -> Result<(), Halt> {
    let entries = entries(job)?;
    let refusal = |name: &String| {
        let covers = |entry: &&String| *entry == name || entry.contains(".*") && glob::matches(entry, name);
        let entry = entries.iter().find(covers)?;
        Some(error!("the SLS '{name}' is disabled on this minion").with_hint(format!("run: state.enable {entry}")))
    };
    let refusals: Vec<_> = names.iter().filter_map(refusal).collect();
    if refusals.is_empty() { Ok(()) } else { Err(refusals.into()) }
}

/// The state functions that are barred for the length of one run.
pub(super) struct Bars {
    disabled: Vec<String>,
    conditions: Map,
}

impl Bars {
    pub fn read(job: &Reader) -> Result<Bars> {
        const KEY: &str = "global_state_conditions";
        let mut conditions: Map = job.option::<Option<Map>>(KEY)?.unwrap_or_default();
        if conditions.is_empty() {
            let elsewhere = [Table::Grains, Table::Pillar].into_iter().find_map(|table| job.entry(table, KEY).ok()?);
            conditions = Option::<Map>::from_value(elsewhere.unwrap_or_default())?.unwrap_or_default();
        }
        Ok(Bars { disabled: entries(job)?, conditions })
    }

    pub fn outcome(&self, job: &Reader, function: &str) -> Result<Option<Outcome>> {
        if let Some(entry) = self.disabled.iter().find(|entry| glob::matches(entry, function)) {
            let comment = format!("{function} is disabled on this minion. To allow it, run: state.enable {entry}");
            return Ok(Some(Outcome::failed(comment)));
        }
        let module = function.split_once('.').map_or(function, |(module, _)| module);
        let mut targets = Vec::new();
        for listed in ["*", module, function].into_iter().filter_map(|key| self.conditions.get(key)) {
            targets.extend(OneOrMany::<Value>::from_value(listed.clone())?.0);
        }
        for target in &targets {
            let nodegroups = job.option::<Option<Map>>("nodegroups")?.unwrap_or_default();
            if Target::parse(target, "compound", path::DELIMITER, &nodegroups)?.matches(&JobTree(job))? {
                return Ok(None);
            }
        }
        let comment = "Not run: this minion meets none of its global_state_conditions";
        Ok((!targets.is_empty()).then(|| Outcome::new(Verdict::WouldChange, comment, Map::new())))
    }
}
