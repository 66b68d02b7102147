//! The job as one template sees it.

use brine_data::{Args, Map, Result, Value, error};
use brine_modules::{Effect, Writer, registry};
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
        let writes = registry::function(name).is_some_and(|function| function.effect == Effect::Writes);
        if self.context.resources.inert && (writes || self.job.extensions().has_function(&self.job, name)) {
            self.refuse_if_inert(name)?;
        }
        self.job.call(name, args)
    }

    fn decrypt(&self, message: &str) -> Result<String> {
        self.refuse_if_inert("gpg")?;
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
