//! Bringing the tree's own modules into use.

use brine_data::{Map, Result, Value, error};
use brine_state::Outcome;

use crate::extensions::sync::{self, Choice, Sync};
use crate::{Module, Plan, Reader, Writer, function, state};

/// The folders that Salt syncs on every minion, without their underscore.
#[rustfmt::skip]
const KINDS: [&str; 18] = [
    "clouds", "beacons", "modules", "states", "sdb", "grains", "renderers", "returners", "output", "utils",
    "log_handlers", "executors", "proxymodules", "engines", "thorium", "serializers", "matchers", "resources",
];
const MASTERLESS_KINDS: [&str; 3] = ["tops", "pillar", "wrapper"];

/// Declares `sync_KIND` as a function and as a state for each kind.
macro_rules! one_kind_each {
    ($($kind:ident: $name:literal, $doc:literal;)*) => {
        $(mod $kind {
            use super::*;

            #[doc = $doc]
            #[function(name = $name)]
            fn run(job: &Writer, #[arg(flatten)] choice: Choice) -> Result<Value> {
                Ok(perform(job, &[stringify!($kind)], &choice)?.remove(stringify!($kind)).unwrap_or_default())
            }

            #[doc = $doc]
            #[state(name = $name)]
            fn ensure(job: &Reader, _name: Value, #[arg(flatten)] choice: Choice) -> Result<Plan> {
                plan(job, &[stringify!($kind)], &choice)
            }
        })*

        pub(super) const MODULE: Module = Module {
            name: "saltutil",
            functions: &[SYNC_ALL, LIST_EXTMODS, $($kind::RUN),*],
            states: &[ALL_SYNCED, $($kind::ENSURE),*],
        };
    };
}

one_kind_each! {
    modules: "sync_modules", "Brings `_modules` into use, and names those that are new or changed.";
    states: "sync_states", "Brings `_states` into use, and names those that are new or changed.";
    grains: "sync_grains", "Brings `_grains` into use, and names those that are new or changed.";
    utils: "sync_utils", "Brings `_utils` into use, and names those that are new or changed.";
    pillar: "sync_pillar", "Names the modules in `_pillar` that are new or changed.";
    beacons: "sync_beacons", "Warns if the tree has `_beacons`, which brine does not load.";
    engines: "sync_engines", "Warns if the tree has `_engines`, which brine does not load.";
    renderers: "sync_renderers", "Warns if the tree has `_renderers`, which brine does not load.";
    returners: "sync_returners", "Warns if the tree has `_returners`, which brine does not load.";
}

/// Brings all of the tree's own modules into use, and names by kind those that are new or changed.
///
/// One sync or highstate is enough: from then on every job sees the modules as they are in the tree.
#[function]
fn sync_all(job: &Writer, #[arg(flatten)] choice: Choice) -> Result<Map> {
    perform(job, &all_kinds(job)?, &choice)
}

/// Brings all of the tree's own modules into use.
#[state(name = "sync_all")]
fn all_synced(job: &Reader, _name: Value, #[arg(flatten)] choice: Choice) -> Result<Plan> {
    plan(job, &all_kinds(job)?, &choice)
}

/// The tree's own modules that are in use, by kind.
#[function]
fn list_extmods(job: &Reader) -> Result<Map> {
    sync::list(job)
}

fn all_kinds(job: &Reader) -> Result<Vec<&'static str>> {
    let masterless = job.is_masterless()?;
    Ok(KINDS.into_iter().chain(MASTERLESS_KINDS.into_iter().filter(|_| masterless)).collect())
}

fn perform(job: &Writer, kinds: &[&str], choice: &Choice) -> Result<Map> {
    let sync = prepare(job, kinds, choice)?;
    sync.record(job)?;
    let fresh = |kind: &str| sync.fresh.get(kind).cloned().unwrap_or(Value::List(Vec::new()));
    Ok(kinds.iter().map(|kind| (*kind, fresh(kind))).collect())
}

fn plan(job: &Reader, kinds: &[&str], choice: &Choice) -> Result<Plan> {
    let sync = prepare(job, kinds, choice)?;
    if !sync.alters_files() {
        return Ok(Plan::unchanged("The tree's modules are in use already"));
    }
    let changes: Map = sync.fresh.iter().filter(|(_, names)| names.is_truthy()).collect();
    Ok(Plan::change("The tree's modules would be synced", changes.clone(), move |job| {
        sync.record(job)?;
        Ok(Outcome::changed("The tree's modules were synced", changes))
    }))
}

fn prepare(job: &Reader, kinds: &[&str], choice: &Choice) -> Result<Sync> {
    let sync = Sync::prepare(job, kinds, choice)?;
    for kind in kinds.iter().filter(|kind| !sync.fresh.contains_key(**kind)) {
        for environment in &sync.environments {
            if !job.files().list(environment, &format!("_{kind}"))?.files.is_empty() {
                job.warn(error!("the environment '{environment}' has modules in _{kind}, which brine does not load"));
            }
        }
    }
    Ok(sync)
}
