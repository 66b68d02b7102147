//! The pillar tree, on the host that holds it.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use brine_cache::git::Mirrors;
use brine_cache::{Digest, FileServer, LocalFiles, PinnedFiles, Query, exact};
use brine_data::{Args, Location, Map, Result, Value, bail, error};
use brine_modules::{Job, Writer};
use brine_pillar::{Assignment, Definition, External, File, Placement, Settings, Shared, Tree};
use brine_render::{Disclosure, Rendered, Table, Template};
use brine_target::{Subject, Target};
use parking_lot::Mutex;

use super::external::{command, file_tree, git};
use crate::context::{Context, Input, Order, TreeKind};
use crate::trees::{Trees, pillar_roots};

#[derive(Clone)]
pub(crate) struct PillarTree<'a> {
    context: &'a Context,
    files: PillarFiles,
    settings: Rc<Settings>,
    mirrors: &'a Mirrors,
    typed: Instant,
    disclosures: Option<&'a Disclosures>,
}

/// Which files may be shown to minions. That follows from a file alone, so a master works it out once for all.
#[derive(Default)]
pub(crate) struct Disclosures(Mutex<(HashMap<Digest, Disclosure>, usize)>);

impl Disclosures {
    /// Past this much source all are forgotten.
    const MOST_BYTES: usize = 4 << 20;

    fn of(&self, template: Template<'_>) -> Disclosure {
        let source = Value::Bytes(template.source.to_vec());
        let name =
            Digest::of(&exact::bytes(&vec![template.path.into(), template.variables.clone().into(), source].into()));
        if let Some(known) = self.0.lock().0.get(&name) {
            return known.clone();
        }
        let disclosure = brine_render::disclosure(template);
        let (known, bytes) = &mut *self.0.lock();
        if *bytes > Self::MOST_BYTES {
            (*known, *bytes) = Default::default();
        }
        *bytes += template.source.len() + size_of::<(Digest, Disclosure)>();
        known.insert(name, disclosure.clone());
        disclosure
    }
}

/// `pillar_roots`, or one repository of the `git` external pillar.
#[derive(Clone)]
pub(crate) struct PillarFiles {
    pub files: Arc<dyn FileServer>,
    pub repository: Option<String>,
}

impl<'a> PillarTree<'a> {
    /// The tree at the job's revision or, if `refreshed`, as it is now.
    pub fn open(
        context: &'a Context,
        environment: Option<&str>,
        placement: Placement,
        refreshed: bool,
    ) -> Result<Self> {
        let (files, mirrors, typed): (Arc<dyn FileServer>, &Mirrors, _) = match &context.resources.trees {
            Trees::Local { mirrors, began, .. } => {
                let typed = if refreshed { Instant::now() } else { *began };
                (Arc::new(LocalFiles::new(pillar_roots(context.config())?, typed)), mirrors, typed)
            }
            Trees::Served { pillar, mirrors, revision, .. } => {
                let revision = revision.filter(|_| !refreshed);
                (Arc::new(PinnedFiles::new(pillar.clone(), revision)), mirrors, pillar.typed(revision))
            }
            Trees::Remote { .. } => bail!("a minion cannot read the pillar tree"),
        };
        let settings = Rc::new(Settings::read(context.config().values(), environment.map(String::from), placement)?);
        let files = PillarFiles { files, repository: None };
        Ok(PillarTree { context, files, settings, mirrors, typed, disclosures: None })
    }

    pub fn sharing(self, disclosures: &'a Disclosures) -> Self {
        PillarTree { disclosures: Some(disclosures), ..self }
    }

    /// One digest of what all of `inputs` are, in the very snapshot that this tree is read at.
    pub fn fingerprint(&self, inputs: &[Input]) -> Result<Digest> {
        let (context, mut all) = (self.seeing(&Map::new()), Vec::new());
        for input in inputs {
            all.extend_from_slice(context.fingerprint(input)?.as_ref());
        }
        Ok(Digest::of(&all))
    }

    fn record(&self, query: impl FnOnce() -> Query) {
        self.context.record(|| Input::Tree(TreeKind::Pillar, query()));
    }

    pub fn assign(&self) -> Result<Assignment> {
        brine_pillar::assign(self, &self.settings)
    }

    pub fn explain(&self, key: &[String]) -> Result<Vec<Definition>> {
        brine_pillar::explain(self, &self.settings, key)
    }

    fn seeing(&self, pillar: &Map) -> Context {
        self.context.for_pillar(Some(self.files.clone()), self.settings.environment.as_deref(), pillar.clone())
    }

    fn repositories(&self, args: Args) -> Result<External<'_>> {
        let wanted = self.settings.environment.as_deref();
        let trees = git::trees(args, wanted, self.context.config(), self.mirrors, self.typed)?.into_iter();
        let tree = |files| Box::new(PillarTree { files, ..self.clone() }) as Box<dyn Tree>;
        Ok(External::Trees(trees.map(|(environment, files)| (environment, tree(files))).collect()))
    }
}

impl Tree for PillarTree<'_> {
    fn environments(&self) -> Result<Vec<String>> {
        self.record(|| Query::Environments);
        self.files.files.environments()
    }

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.record(|| Query::file(environment, path));
        self.files.files.read(environment, path)
    }

    fn list(&self, environment: &str, folder: &str) -> Result<Vec<String>> {
        self.record(|| Query::Folder { environment: environment.to_owned(), path: folder.to_owned() });
        Ok(self.files.files.list(environment, folder)?.files)
    }

    fn render(&self, file: File<'_>, pillar: &Map) -> Result<Rendered> {
        let context = self.seeing(pillar);
        let rendered = render(&context, &self.settings.shared, file)?;
        // A grain that is printed bare can add keys, and with `include` among them fetch any other host's files.
        if rendered.value.get("include").is_some()
            && !spells_out_include(file.source)
            && has_line_break(&context.table(Table::Grains)?.into())
        {
            let error = error!("this file has no 'include' of its own, so a grain with a line break may have added it");
            return Err(error.at(Location::file(file.path)).with_hint("print grains with the json filter"));
        }
        Ok(rendered)
    }

    fn disclosure(&self, file: File<'_>) -> Disclosure {
        let template = template(&self.settings.shared, file);
        self.disclosures.map_or_else(|| brine_render::disclosure(template), |known| known.of(template))
    }

    fn imports(&self, file: File<'_>, is_imported: bool) -> Result<Vec<String>, &'static str> {
        let find = if is_imported { brine_render::jinja_imports } else { brine_render::imports };
        find(template(&self.settings.shared, file))
    }

    fn matches(&self, target: &Target, pillar: &Map) -> Result<bool> {
        target.matches(&Minion(self.seeing(pillar)))
    }

    fn external(&self, name: &str, args: Args, pillar: &Map) -> Result<External<'_>> {
        let context = self.seeing(pillar);
        context.untracked("an external pillar");
        if context.resources.inert {
            context.gathered.refusals.lock().push("ext_pillar".to_owned());
            return Ok(External::Values(Map::new()));
        }
        let values = match name {
            "git" => return self.repositories(args),
            "cmd_json" => command::json(&context, args),
            "cmd_yaml" => command::yaml(&context, args),
            "file_tree" => file_tree::read(&context, &self.settings, &Minion(context.clone()), args),
            _ => {
                let job = Writer::grant(context.reader());
                job.extensions().external_pillar(&job, name, &context.resources.minion, pillar, args)
            }
        };
        values.map(External::Values)
    }

    fn repository(&self) -> Option<String> {
        self.files.repository.clone()
    }
}

/// The same on master and minion.
pub(crate) fn render(context: &Context, settings: &Shared, file: File<'_>) -> Result<Rendered> {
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

/// As a key or in quotes, and outside a comment.
fn spells_out_include(source: &[u8]) -> bool {
    let is_key = |line: &str| ["include:", "include'", "include\""].iter().any(|key| line.contains(key));
    String::from_utf8_lossy(source).lines().any(|line| !line.trim_start().starts_with('#') && is_key(line))
}

fn has_line_break(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']),
        Value::List(items) => items.iter().any(has_line_break),
        Value::Map(map) => map.keys().chain(map.values()).any(has_line_break),
        _ => false,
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
