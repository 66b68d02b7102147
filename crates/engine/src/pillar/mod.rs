//! A job's pillar: compiled once when it is first read, and the same through every function.

mod bundled;
pub(crate) mod external;
mod fetch;
mod tree;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use brine_cache::Digest;
use brine_config::Config;
use brine_data::{Error, ErrorKind, Map, Result, Value};
use brine_modules::Scope;
use brine_pillar::{Assignment, Definition, Placement, Shared};
use bundled::BundledFiles;
use parking_lot::Mutex;
pub(crate) use tree::{Disclosures, PillarFiles, PillarTree, render};

use crate::context::{Context, digest_of};
use crate::trees::Trees;

/// The pillars of one job, by `pillarenv`.
#[derive(Default)]
pub(crate) struct Pillars {
    refreshes: AtomicU64,
    compiled: Mutex<HashMap<Option<String>, Result<Compiled>>>,
}

#[derive(Clone)]
struct Compiled {
    values: Map,
    settings: Shared,
}

impl Pillars {
    pub fn refresh(&self) {
        self.compiled.lock().clear();
        self.refreshes.fetch_add(1, Ordering::SeqCst);
    }

    fn get(&self, context: &Context, environment: &Option<String>) -> Result<Compiled> {
        if let Some(compiled) = self.compiled.lock().get(environment) {
            return compiled.clone();
        }
        // Not under the lock: a pillar file may call a function that refreshes the pillar.
        let refreshed = self.refreshes.load(Ordering::SeqCst) > 0;
        let compiled = compile(&context.traced_by(None), environment.as_deref(), refreshed).map_err(not_compiled);
        if let (Ok(compiled), Some(automation)) = (&compiled, context.resources.fleet.automation())
            && PillarView::for_scope(&context.resources.config, &Scope::default()).environment()
                == environment.as_deref()
        {
            automation.pillar_compiled(&compiled.values);
        }
        self.compiled.lock().entry(environment.clone()).or_insert(compiled).clone()
    }
}

/// After a refresh the pillar is that of now, not of the job's revision.
fn compile(context: &Context, environment: Option<&str>, refreshed: bool) -> Result<Compiled> {
    let assignment = match &context.resources.trees {
        Trees::Remote { link, .. } => {
            fetch::assignment(context, link, link.revision.filter(|_| !refreshed), environment)?
        }
        _ => PillarTree::open(context, environment, Placement::Masterless, refreshed)?.assign()?,
    };
    Ok(Compiled { values: assemble(context, environment, &assignment)?, settings: assignment.shared })
}

pub(crate) fn assemble(context: &Context, environment: Option<&str>, assignment: &Assignment) -> Result<Map> {
    assignment.assemble(&|file, bundle| {
        let files =
            bundle.map(|bundle| PillarFiles { files: Arc::new(BundledFiles(bundle.clone())), repository: None });
        tree::render(&context.for_pillar(files, environment, Map::new()), &assignment.shared, file)
    })
}

pub(crate) fn not_compiled(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Superseded | ErrorKind::Pillar => error,
        _ => error.within("the pillar cannot be compiled").of_kind(ErrorKind::Pillar),
    }
}

pub(crate) fn definitions(context: &Context, environment: Option<&str>, key: &[String]) -> Result<Vec<Definition>> {
    match &context.resources.trees {
        Trees::Remote { link, .. } => fetch::definitions(context, link, environment, key),
        _ => PillarTree::open(context, environment, Placement::Masterless, false)?.explain(key),
    }
}

/// The pillar as one scope sees it.
pub(crate) struct PillarView {
    source: Source,
    seen: Mutex<Option<Seen>>,
}

#[derive(PartialEq)]
enum Source {
    /// While a pillar or grains are being made.
    Fixed(Map),
    Compiled {
        environment: Option<String>,
        overlay: Map,
    },
}

struct Seen {
    refreshes: u64,
    values: Map,
    fingerprints: HashMap<Option<String>, Digest>,
}

impl PillarView {
    pub fn fixed(values: Map) -> PillarView {
        PillarView { source: Source::Fixed(values), seen: Mutex::default() }
    }

    pub fn for_scope(config: &Config, scope: &Scope) -> PillarView {
        let option =
            |key: &str| scope.options.get(key).or_else(|| config.values().get(key)).filter(|value| value.is_truthy());
        let environment = option("pillarenv").or_else(|| option("pillarenv_from_saltenv").and(option("saltenv")));
        let source =
            Source::Compiled { environment: environment.map(Value::to_string), overlay: scope.pillar_override.clone() };
        PillarView { source, seen: Mutex::default() }
    }

    /// The view for an inner scope, unless it is this one. A state's own environment does not change its pillar.
    pub fn changed_by(&self, config: &Config, scope: &Scope) -> Option<PillarView> {
        let Source::Compiled { overlay, .. } = &self.source else { return None };
        if scope.state.is_some() && *overlay == scope.pillar_override && !scope.options.contains_key("pillarenv") {
            return None;
        }
        Some(PillarView::for_scope(config, scope)).filter(|inner| inner.source != self.source)
    }

    pub fn environment(&self) -> Option<&str> {
        match &self.source {
            Source::Compiled { environment, .. } => environment.as_deref(),
            Source::Fixed(_) => None,
        }
    }

    pub fn values(&self, context: &Context) -> Result<Map> {
        self.with_seen(context, |seen| seen.values.clone())
    }

    /// Of one top-level entry, or of the whole. Each is hashed once, however many renders depend on it.
    pub fn fingerprint(&self, context: &Context, key: Option<&str>) -> Result<Digest> {
        self.with_seen(context, |Seen { values, fingerprints, .. }| {
            let entry = || key.map_or_else(|| Some(values.clone().into()), |key| values.get(key).cloned());
            *fingerprints.entry(key.map(String::from)).or_insert_with(|| digest_of(entry()))
        })
    }

    fn with_seen<T>(&self, context: &Context, look: impl FnOnce(&mut Seen) -> T) -> Result<T> {
        let refreshes = context.gathered.pillars.refreshes.load(Ordering::SeqCst);
        if let Some(seen) = self.seen.lock().as_mut().filter(|seen| seen.refreshes == refreshes) {
            return Ok(look(seen));
        }
        let values = self.work_out(context)?;
        Ok(look(self.seen.lock().insert(Seen { refreshes, values, fingerprints: HashMap::new() })))
    }

    fn work_out(&self, context: &Context) -> Result<Map> {
        let (environment, overlay) = match &self.source {
            Source::Fixed(values) => return Ok(values.clone()),
            Source::Compiled { environment, overlay } => (environment, overlay),
        };
        let Compiled { mut values, settings } = context.gathered.pillars.get(context, environment)?;
        if !overlay.is_empty() {
            settings.merge(&mut values, overlay);
        }
        let own_patterns = context.resources.config.get::<Option<Vec<String>>>("pillar_secrets")?.unwrap_or_default();
        context.gathered.secrets.add_matching(&values, &[settings.secret_keys, own_patterns].concat());
        Ok(values)
    }
}
