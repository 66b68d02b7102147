//! A running job, as functions, states and templates see it.

mod inspection;
mod renders;
mod sources;
mod trace;
mod world;

use std::collections::HashSet;
use std::sync::Arc;

use brine_cache::{FileServer, Revision};
use brine_config::Config;
use brine_data::{Error, Map, Result, Value};
use brine_modules::extensions::Extensions;
use brine_modules::grains::Grains;
use brine_modules::{Caller, Fleet, Inspection, Job, JobInfo, Purpose, Reader, RenderNote, RenderRequest, Scope};
use brine_render::{Rendered, Table};
use brine_system::Host;
use parking_lot::Mutex;
pub(crate) use renders::{Order, TreeKind};
pub(crate) use trace::{Input, Trace, Traced, digest_of};

use crate::Setting;
use crate::pillar::{PillarFiles, PillarView, Pillars};
use crate::secrets::Secrets;
use crate::trees::{Cache, Trees};

/// What all scopes of one job share.
pub(crate) struct Resources {
    pub info: JobInfo,
    pub config: Arc<Config>,
    /// The minion that the job runs on, or that a master renders for.
    pub minion: String,
    pub fleet: Arc<dyn Fleet>,
    pub trees: Trees,
    /// `None` if nothing is to be read from a cache or written to one.
    pub cache: Option<Arc<Cache>>,
    pub grains: Grains,
    /// For `brine check`: templates may not change the host or run the tree's own code.
    pub inert: bool,
}

/// What a job gathers as it runs.
#[derive(Default)]
pub(crate) struct Gathered {
    pub host: Arc<Host>,
    pub extensions: Extensions,
    pub pillars: Pillars,
    pub secrets: Secrets,
    sources: sources::Sources,
    /// What an inert job would have had to run.
    pub refusals: Mutex<Vec<String>>,
    retcode: Mutex<Option<i32>>,
    /// Each with the ID of the state that it is about.
    warnings: Mutex<Vec<(Option<Value>, Error)>>,
    warned: Mutex<HashSet<String>>,
}

/// One scope of a job. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Context {
    pub resources: Arc<Resources>,
    pub gathered: Arc<Gathered>,
    scope: Arc<Scope>,
    pillar: Arc<PillarView>,
    /// Set while a pillar is compiled, on a host that holds the pillar tree.
    pillar_tree: Option<PillarFiles>,
    /// Set while a render records what it reads.
    trace: Option<Arc<Trace>>,
    /// Set while renders are explained.
    notes: Option<Arc<Mutex<Vec<RenderNote>>>>,
}

impl Resources {
    pub fn on_minion(info: JobInfo, setting: &Setting, revision: Option<Revision>) -> Result<Resources> {
        let cache = Cache::new(setting.config.clone(), setting.secret.clone());
        let trees = Trees::on_minion(setting, &cache, &info.function, revision)?;
        Ok(Resources {
            info,
            minion: setting.config.id().to_owned(),
            config: setting.config.clone(),
            fleet: setting.fleet.clone(),
            trees,
            cache: Some(Arc::new(cache)),
            grains: Grains::default(),
            inert: false,
        })
    }
}

impl Context {
    pub fn new(resources: Resources) -> Context {
        let mut scope = Scope::default();
        if resources.inert {
            scope.options.insert("run_extensions", false);
        }
        let pillar = Arc::new(PillarView::for_scope(&resources.config, &scope));
        Context {
            resources: resources.into(),
            gathered: Arc::default(),
            scope: scope.into(),
            pillar,
            pillar_tree: None,
            trace: None,
            notes: None,
        }
    }

    pub fn reader(&self) -> Reader {
        Reader::new(Arc::new(self.clone()))
    }

    /// The exit status that the job's function has set.
    pub fn retcode(&self) -> Option<i32> {
        *self.gathered.retcode.lock()
    }

    /// Puts the cache in order for the next job.
    pub fn finish(&self) {
        if let Trees::Remote { states, link } = &self.resources.trees
            && !link.is_offline()
        {
            states.save();
        }
        if let Some(cache) = &self.resources.cache {
            cache.trim();
        }
    }

    /// The scope in which pillar files are rendered. It owes nothing to the scope that first asked for the
    /// pillar, since the result serves the whole job.
    pub fn for_pillar(&self, tree: Option<PillarFiles>, environment: Option<&str>, so_far: Map) -> Context {
        let mut options = Context::options_kept_for_pillar(&self.scope);
        options.insert("id", &self.resources.minion);
        options.insert("pillarenv", environment);
        options.insert("__pillar", true);
        let scope = Arc::new(Scope { caller: Caller::Code, options, ..Scope::default() });
        Context { scope, pillar: Arc::new(PillarView::fixed(so_far)), pillar_tree: tree, ..self.clone() }
    }

    pub fn with_pillar(&self, values: Map) -> Context {
        Context { pillar: Arc::new(PillarView::fixed(values)), ..self.clone() }
    }

    pub fn traced_by(&self, trace: Option<Arc<Trace>>) -> Context {
        Context { trace, ..self.clone() }
    }

    fn options_kept_for_pillar(scope: &Scope) -> Map {
        scope.options.iter().filter(|(key, _)| key.as_str() == Some("run_extensions")).collect()
    }

    fn rescoped(&self, scope: Scope) -> Context {
        let pillar = match self.pillar.changed_by(&self.resources.config, &scope) {
            Some(view) => {
                // A record of this render would be checked against the outer scope's pillar.
                self.untracked("another pillar");
                Arc::new(view)
            }
            None => self.pillar.clone(),
        };
        Context { scope: Arc::new(scope), pillar, ..self.clone() }
    }

    /// Grains are the same in every scope and come before the pillar, so their code is shown none.
    fn grain_reader(&self) -> Reader {
        let scope = Arc::new(Scope {
            caller: Caller::Code,
            options: Context::options_kept_for_pillar(&self.scope),
            ..Scope::default()
        });
        Context { scope, pillar: Arc::new(PillarView::fixed(Map::new())), trace: None, ..self.clone() }.reader()
    }

    fn peek(&self, table: Table, key: &str) -> Result<Option<Value>> {
        match table {
            // A minion must not choose whose pillar it gets by setting a grain.
            Table::Grains if key == "id" && self.renders_pillar() => Ok(Some(self.resources.minion.as_str().into())),
            Table::Grains => self.resources.grains.get(&self.grain_reader(), key),
            Table::Pillar => Ok(self.pillar.values(self)?.get(key).cloned()),
            Table::Options => match self.scope.options.get(key) {
                Some(value) => Ok(Some(value.clone())),
                None => Ok(self.resources.trees.option(key)?.or_else(|| self.config().values().get(key).cloned())),
            },
        }
    }

    fn peek_all(&self, table: Table) -> Result<Map> {
        match table {
            Table::Grains => {
                let mut grains = self.resources.grains.all(&self.grain_reader())?;
                if self.renders_pillar() {
                    grains.insert("id", &self.resources.minion);
                    // It differs from job to job, and would keep any pillar from being reused.
                    grains.remove("pid");
                }
                Ok(grains)
            }
            Table::Pillar => self.pillar.values(self),
            Table::Options => Ok(self.config().values().iter().chain(&self.scope.options).collect()),
        }
    }

    fn state_id(&self) -> Option<&Value> {
        self.scope.state.as_ref()?.get("__id__")
    }

    fn renders_pillar(&self) -> bool {
        self.scope.options.contains_key("__pillar")
    }

    pub fn record(&self, input: impl FnOnce() -> Input) {
        if let Some(trace) = &self.trace {
            trace.record(input());
        }
    }
}

impl Job for Context {
    fn info(&self) -> &JobInfo {
        &self.resources.info
    }

    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn with_scope(&self, scope: Scope) -> Reader {
        Reader::new(Arc::new(self.rescoped(scope)))
    }

    fn entry(&self, table: Table, key: &str) -> Result<Option<Value>> {
        self.record(|| Input::Entry(table, key.to_owned()));
        self.peek(table, key)
    }

    fn table(&self, table: Table) -> Result<Map> {
        self.record(|| Input::Table(table));
        self.peek_all(table)
    }

    fn files(&self) -> &dyn FileServer {
        self
    }

    fn untracked(&self, cause: &str) {
        if let Some(trace) = &self.trace {
            trace.spoil(cause);
        }
    }

    fn render(&self, request: RenderRequest<'_>) -> Result<Rendered> {
        // Read as options, so that an enclosing render depends on them.
        let job = self.reader();
        let (renderer, options_key) = match request.purpose {
            Purpose::Sls => (job.option("renderer")?, "jinja_sls_env"),
            Purpose::Pipe(renderer) | Purpose::Text(renderer) => (renderer.to_owned(), "jinja_env"),
        };
        let template = brine_render::Template {
            path: request.path,
            source: request.source,
            variables: request.variables,
            default_pipe: &renderer,
            jinja_options: &job.option::<Option<Map>>(options_key)?.unwrap_or_default(),
            allow_undefined: job.option("allow_undefined")?,
        };
        let as_text = matches!(request.purpose, Purpose::Text(_));
        self.render_or_reuse(&Order { tree: TreeKind::States, environment: request.environment, template, as_text })
    }

    fn config(&self) -> &Config {
        &self.resources.config
    }

    fn host(&self) -> &Arc<Host> {
        &self.gathered.host
    }

    fn fleet(&self) -> &dyn Fleet {
        &*self.resources.fleet
    }

    fn grains(&self) -> &Grains {
        &self.resources.grains
    }

    fn extensions(&self) -> &Extensions {
        &self.gathered.extensions
    }

    fn inspection(&self) -> &dyn Inspection {
        self
    }

    fn refresh_pillar(&self) {
        self.gathered.pillars.refresh();
    }

    fn redact(&self, value: &mut Value) {
        self.gathered.secrets.redact(value);
    }

    fn conceal(&self, result: &Value) {
        self.gathered.secrets.add_result(result);
    }

    fn concealed(&self) -> Vec<String> {
        self.gathered.secrets.results()
    }

    fn set_retcode(&self, retcode: i32) {
        if self.scope.caller == Caller::User {
            *self.gathered.retcode.lock() = Some(retcode);
        }
    }

    fn warn(&self, warning: Error) {
        // A reused render would not repeat it.
        self.untracked("a warning");
        let state = self.state_id();
        if state.is_some() || self.gathered.warned.lock().insert(warning.to_string()) {
            self.gathered.warnings.lock().push((state.cloned(), warning));
        }
    }

    fn take_warnings(&self) -> Vec<Error> {
        let (own, mut all) = (self.state_id(), self.gathered.warnings.lock());
        all.extract_if(.., |(state, _)| own.is_none() || state.as_ref() == own).map(|(_, warning)| warning).collect()
    }
}
