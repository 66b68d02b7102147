//! Rendering a file, unless an earlier render of it read nothing that has changed since.

use std::sync::{Arc, LazyLock};

use brine_cache::{Digest, exact};
use brine_data::yaml::Outline;
use brine_data::{Location, Result, Value, error, text};
use brine_modules::{Caller, Job, RenderNote, Reuse, Scope};
use brine_render::{Rendered, Template, World};
use serde::{Deserialize, Serialize};

use super::world::TemplateWorld;
use super::{Context, Input, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum TreeKind {
    States,
    Pillar,
}

impl TreeKind {
    pub(super) fn url(self, environment: &str, path: &str) -> String {
        let (scheme, parameter) = match self {
            TreeKind::States => ("salt", "saltenv"),
            TreeKind::Pillar => ("pillar", "pillarenv"),
        };
        match environment {
            "base" => format!("{scheme}://{path}"),
            other => format!("{scheme}://{path}?{parameter}={other}"),
        }
    }
}

/// One render to be done.
pub(crate) struct Order<'a> {
    /// Where its imports are looked for.
    pub tree: TreeKind,
    pub environment: &'a str,
    pub template: Template<'a>,
    /// Run only the template engine that `default_pipe` names, and give text.
    pub as_text: bool,
}

#[derive(Serialize, Deserialize)]
struct Record {
    program: String,
    source: Digest,
    /// Sorted so that files come first: they are the cheapest to check.
    inputs: Vec<(Input, Digest)>,
    secrets: Vec<String>,
    #[serde(with = "serde_bytes")]
    rendered: Vec<u8>,
}

/// Differs between any two builds of brine, also of the same version.
static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let file = brine_system::daemon::running_program().metadata().ok();
    format!("{} {:?}", env!("CARGO_PKG_VERSION"), file.map(|file| (file.len(), file.modified().ok())))
});

impl Context {
    pub fn render_or_reuse(&self, order: &Order<'_>) -> Result<Rendered> {
        let Some(vault) = self.resources.cache.as_ref().and_then(|cache| cache.vault()) else {
            return self.render_afresh(order);
        };
        let (name, source) = (self.record_name(order), Digest::of(order.template.source));
        let earlier = match vault.get::<Record>(&name) {
            Some(record)
                if self.changes_since(&record, order, source).next().is_none()
                    && let Some((value, outline)) = exact::read_outlined(&record.rendered) =>
            {
                self.note(order, record.inputs.iter().map(|(input, _)| input), || Reuse::Hit);
                self.pass_on(record.inputs.into_iter().map(|(input, _)| input), &record.secrets);
                return Ok(Rendered { value, outline });
            }
            earlier => earlier,
        };

        tracing::debug!("rendering {}", order.tree.url(order.environment, order.template.path));
        let trace = Arc::new(Trace::default());
        let result = self.traced_by(Some(trace.clone())).render_afresh(order);
        let traced = trace.take();
        self.pass_on(traced.inputs.iter().cloned(), &traced.secrets);
        self.note(order, traced.inputs.iter(), || match (&result, &traced.untracked, &earlier) {
            (Err(error), _, _) => Reuse::Failed(error.message().to_owned()),
            (_, Some(cause), _) => Reuse::Never(cause.clone()),
            (_, _, Some(record)) => Reuse::Changed(self.changes_since(record, order, source).collect()),
            _ => Reuse::NoRecord,
        });
        if let Some(cause) = traced.untracked {
            self.untracked(&cause);
            return result;
        }
        if self.notes.is_some() {
            return result;
        }
        let Rendered { value, outline } = result?;
        let inputs = traced.inputs.into_iter().map(|input| self.fingerprint(&input).map(|digest| (input, digest)));
        // An input that cannot be read now was one whose error the template survived. Nothing is kept then.
        let Ok(mut inputs) = inputs.collect::<Result<Vec<_>>>() else { return Ok(Rendered { value, outline }) };
        inputs.sort_by_key(|(input, _)| !matches!(input, Input::Tree(..)));
        let rendered = exact::outlined(&value, &outline);
        vault.put(&name, &Record { program: PROGRAM.clone(), source, inputs, secrets: traced.secrets, rendered });
        Ok(Rendered { value, outline })
    }

    /// Everything about an order but its source, so that an edit replaces the record instead of adding one.
    fn record_name(&self, order: &Order<'_>) -> Vec<u8> {
        let Order { tree, environment, template, as_text } = order;
        exact::bytes(&Value::List(vec![
            self.resources.minion.as_str().into(),
            (*tree == TreeKind::Pillar).into(),
            self.renders_pillar().into(),
            self.pillar_tree.as_ref().and_then(|tree| tree.repository.clone()).into(),
            (*environment).into(),
            template.path.into(),
            template.variables.clone().into(),
            template.default_pipe.into(),
            template.jinja_options.clone().into(),
            template.allow_undefined.into(),
            (*as_text).into(),
        ]))
    }

    /// Lazy, so that a check can stop at the first. An input that cannot be read has changed.
    fn changes_since(&self, record: &Record, order: &Order<'_>, source: Digest) -> impl Iterator<Item = String> {
        let program = (record.program != *PROGRAM).then(|| "brine itself".to_owned());
        let source = (record.source != source).then(|| order.tree.url(order.environment, order.template.path));
        let changed = record.inputs.iter().filter(|(input, digest)| self.fingerprint(input).ok() != Some(*digest));
        program.into_iter().chain(source).chain(changed.map(|(input, _)| input.to_string()))
    }

    fn note<'a>(&self, order: &Order<'_>, inputs: impl Iterator<Item = &'a Input>, reuse: impl FnOnce() -> Reuse) {
        let Some(notes) = &self.notes else { return };
        let mut inputs: Vec<String> = inputs.map(Input::to_string).collect();
        inputs.sort();
        let note = RenderNote { file: order.tree.url(order.environment, order.template.path), reuse: reuse(), inputs };
        notes.lock().push(note);
    }

    /// An enclosing render depends on all that this one did.
    fn pass_on(&self, inputs: impl Iterator<Item = Input>, secrets: &[String]) {
        inputs.for_each(|input| self.record(|| input));
        secrets.iter().for_each(|secret| self.note_secret(secret));
    }

    fn render_afresh(&self, order: &Order<'_>) -> Result<Rendered> {
        // Functions that the template calls find `salt://` paths in its environment.
        let mut scope = Scope { caller: Caller::Code, ..self.scope().clone() };
        if order.tree == TreeKind::States && self.reader().environment(None)? != order.environment {
            scope.options.insert("saltenv", order.environment);
        }
        let context = Context { scope: Arc::new(scope), ..self.clone() };
        let world: Arc<dyn World> = Arc::new(TemplateWorld::new(context, order.tree, order.environment));
        let template = order.template;
        let value = match (order.as_text, template.default_pipe) {
            (false, _) => return brine_render::render(&world, template),
            (true, "jinja") => brine_render::jinja(&world, template)?.into(),
            (true, "py") => {
                world.run_python(template.path, &text::decode(template.path, template.source)?, template.variables)?
            }
            (true, engine) => {
                let error = error!("brine has no template engine '{engine}'").at(Location::file(template.path));
                return Err(error.with_hint("the engines are jinja and py"));
            }
        };
        Ok(Rendered { value, outline: Outline::default() })
    }
}
