//! The pillar tree, on the host that holds it.

use std::sync::Arc;

use brine_cache::FileServer;
use brine_data::{Args, Map, Result, Value, bail};
use brine_modules::{Job, Writer};
use brine_pillar::{Assignment, File, Placement, Settings, Shared, Tree};
use brine_render::{Disclosure, Rendered, Table, Template};
use brine_target::{Subject, Target};

use crate::context::{Context, Order, TreeKind};

pub(crate) struct PillarTree<'a> {
    context: &'a Context,
    files: Arc<dyn FileServer>,
    settings: &'a Settings,
}

impl PillarTree<'_> {
    pub fn assign(
        context: &Context,
        files: Arc<dyn FileServer>,
        environment: Option<&str>,
        placement: Placement,
    ) -> Result<Assignment> {
        let settings = &Settings::read(context.config().values(), environment.map(String::from), placement)?;
        brine_pillar::assign(&PillarTree { context, files, settings }, settings)
    }

    fn seeing(&self, pillar: &Map) -> Context {
        self.context.for_pillar(Some(self.files.clone()), self.settings.environment.as_deref(), pillar.clone())
    }
}

impl Tree for PillarTree<'_> {
    fn environments(&self) -> Result<Vec<String>> {
        self.files.environments()
    }

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.files.read(environment, path)
    }

    fn list(&self, environment: &str, folder: &str) -> Result<Vec<String>> {
        Ok(self.files.list(environment, folder)?.files)
    }

    fn render(&self, file: File<'_>, pillar: &Map) -> Result<Rendered> {
        render(&self.seeing(pillar), &self.settings.shared, file)
    }

    fn disclosure(&self, file: File<'_>) -> Disclosure {
        brine_render::disclosure(template(&self.settings.shared, file))
    }

    fn matches(&self, target: &Target, pillar: &Map) -> Result<bool> {
        target.matches(&Minion(self.seeing(pillar)))
    }

    fn external(&self, name: &str, args: Args, pillar: &Map) -> Result<Map> {
        let context = self.seeing(pillar);
        if context.resources.inert {
            context.gathered.refusals.lock().push("ext_pillar".to_owned());
            bail!("it is not run by a check");
        }
        let job = Writer::grant(context.reader());
        job.extensions().external_pillar(&job, name, &context.resources.minion, pillar, args)
    }
}

/// The same on master and minion.
pub(super) fn render(context: &Context, settings: &Shared, file: File<'_>) -> Result<Rendered> {
    let template = template(settings, file);
    context.render_or_reuse(&Order { tree: TreeKind::Pillar, environment: file.environment, template, as_text: false })
}

fn template<'a>(settings: &'a Shared, file: File<'a>) -> Template<'a> {
    Template {
        path: file.path,
        source: file.source,
        variables: file.variables,
        default_pipe: &settings.renderer,
        jinja_options: &settings.jinja_options,
        allow_undefined: settings.allow_undefined,
    }
}

struct Minion(Context);

impl Subject for Minion {
    fn id(&self) -> &str {
        &self.0.resources.minion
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
