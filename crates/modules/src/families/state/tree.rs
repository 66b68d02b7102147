//! The state tree as one job sees it.

use brine_data::args::OneOrMany;
use brine_data::{Map, Result, Value};
use brine_render::{Rendered, Table};
use brine_state::{CompileOptions, High, Loader, Program, Top, TopOptions, Tree};
use brine_target::Subject;

use super::StateKind;
use crate::{Purpose, Reader, RenderRequest};

/// Reads and compiles with the settings of the job's scope. It is also the subject of top files.
pub struct JobTree<'a>(pub &'a Reader);

impl JobTree<'_> {
    pub fn top(&self, path: Option<&str>) -> Result<Top> {
        Top::read(self, &self.top_options(path)?)
    }

    /// For the top files at `path`, or else at `state_top`.
    pub fn top_options(&self, path: Option<&str>) -> Result<TopOptions> {
        let job = self.0;
        let configured: String = job.option("state_top")?;
        let path = path.unwrap_or(&configured);
        Ok(TopOptions {
            path: path.strip_prefix("salt://").unwrap_or(path).to_owned(),
            saltenv: job.option("saltenv")?,
            state_top_saltenv: job.option("state_top_saltenv")?,
            merging: job.option("top_file_merging_strategy")?,
            env_order: job.option::<OneOrMany<String>>("env_order")?.0,
            default_top: job.option("default_top")?,
            nodegroups: job.option::<Option<Map>>("nodegroups")?.unwrap_or_default(),
        })
    }

    pub fn loader(&self) -> Result<Loader<'_>> {
        Ok(Loader::new(self, self.0.option("state_auto_order")?))
    }

    pub fn compile(&self, high: High) -> Result<Program> {
        let OneOrMany(disabled) = self.0.option("disabled_requisites")?;
        let reacts = |module: &str| StateKind::module_reacts(self.0, module);
        let takes_beacon = |function: &str| StateKind::named(function).is_some_and(|kind| kind.declares("beacon_data"));
        let options = CompileOptions { reacts: &reacts, takes_beacon: &takes_beacon, disabled_requisites: &disabled };
        Ok(brine_state::compile(high, options))
    }
}

impl Tree for JobTree<'_> {
    fn environments(&self) -> Result<Vec<String>> {
        self.0.files().environments()
    }

    fn files(&self, environment: &str) -> Result<Vec<String>> {
        Ok(self.0.files().list(environment, "")?.files)
    }

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.0.files().read(environment, path)
    }

    fn render(&self, environment: &str, path: &str, source: &[u8], variables: &Map) -> Result<Rendered> {
        self.0.render(RenderRequest { environment, path, source, variables, purpose: Purpose::Sls })
    }
}

impl Subject for JobTree<'_> {
    fn id(&self) -> &str {
        self.0.scope().options.get("id").and_then(Value::as_str).unwrap_or(self.0.config().id())
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.0.entry(Table::Grains, name)
    }

    fn pillar(&self, key: &str) -> Result<Option<Value>> {
        self.0.entry(Table::Pillar, key)
    }

    fn all_grains(&self) -> Result<Map> {
        self.0.table(Table::Grains)
    }

    fn all_pillar(&self) -> Result<Map> {
        self.0.table(Table::Pillar)
    }
}
