//! The job as one template sees it.

use std::sync::Arc;

use brine_data::{Args, Map, Result, Value, error, glob};
use brine_modules::{Caller, Effect, Scope, Writer, registry};
use brine_render::{Table, World};

use super::{Context, Input, TreeKind};
use crate::gpg;

pub(super) struct TemplateWorld {
    context: Context,
    /// A template is the user's own code, so it may change the host even in a dry run.
    job: Writer,
    tree: TreeKind,
    environment: String,
}

impl Context {
    /// For a template of the state tree whose render is never kept.
    pub fn world(&self, environment: &str) -> Arc<dyn World> {
        let mut scope = Scope { caller: Caller::Code, ..Scope::clone(&self.scope) };
        scope.options.insert("saltenv", environment);
        Arc::new(TemplateWorld::new(Context { scope: Arc::new(scope), ..self.clone() }, TreeKind::States, environment))
    }
}

impl TemplateWorld {
    pub fn new(context: Context, tree: TreeKind, environment: &str) -> TemplateWorld {
        TemplateWorld { job: Writer::grant(context.reader()), context, tree, environment: environment.to_owned() }
    }

    fn refuse_if_inert(&self, what: &str) -> Result<()> {
        if !self.context.resources.inert {
            return Ok(());
        }
        self.context.gathered.refusals.lock().push(what.to_owned());
        Err(error!("{what} is not run by a check"))
    }
}

/// Whether a call leaves the host as it is, reaches no other, and does not wait.
fn is_harmless(name: &str, args: &Args) -> bool {
    const OUTWARD: [&str; 10] = [
        "http.*",
        "dig.*",
        "dnsutil.*",
        "cache.*",
        "network.connect",
        "network.dig",
        "network.dns_check",
        "network.ping",
        "network.traceroute",
        "test.*sleep",
    ];
    let is_url =
        |value: &Value| ["http://", "https://", "ftp://"].iter().any(|scheme| value.to_string().contains(scheme));
    let fetches = (name.starts_with("cp.") || name.starts_with("file."))
        && args.positional.iter().chain(args.named.values()).any(is_url);
    let writes = registry::function(name).is_some_and(|function| function.effect == Effect::Writes);
    !writes && !fetches && !OUTWARD.iter().any(|pattern| glob::matches(pattern, name))
}

impl World for TemplateWorld {
    fn template(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.context.read_in(self.tree, &self.environment, path)
    }

    fn entry(&self, table: Table, key: &str) -> Result<Option<Value>> {
        self.job.entry(table, key)
    }

    fn table(&self, table: Table) -> Result<Map> {
        self.job.table(table)
    }

    fn has_function(&self, name: &str) -> bool {
        self.context.record(|| Input::Function(name.to_owned()));
        self.job.has_function(name)
    }

    fn call(&self, name: &str, args: Args) -> Result<Value> {
        self.context.record(|| Input::Function(name.to_owned()));
        if self.context.resources.inert
            && (!is_harmless(name, &args) || self.job.extensions().has_function(&self.job, name))
        {
            self.refuse_if_inert(name)?;
        }
        self.job.call(name, args)
    }

    fn decrypt(&self, message: &str) -> Result<String> {
        if self.refuse_if_inert("gpg").is_err() {
            return Ok("encrypted".to_owned());
        }
        self.context.record(|| Input::GpgKeys);
        gpg::decrypt(self.job.config(), message).inspect(|secret| self.context.note_secret(secret))
    }

    fn run_python(&self, path: &str, source: &str, variables: &Map) -> Result<Value> {
        self.refuse_if_inert("Python")?;
        self.untracked("Python");
        self.job.extensions().render(&self.job, path, source, variables)
    }

    fn untracked(&self, cause: &str) {
        self.job.untracked(cause);
    }
}
