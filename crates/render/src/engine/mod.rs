//! Running lowered templates: one [`Session`] for each render.

pub mod access;
mod blocks;
mod instructions;
mod line_map;
mod loader;
mod loops;
mod macros;
mod salt;
mod scope;
mod table;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};

use brine_data::{Error, Location, Result, error};
use minijinja::Environment;
use minijinja::value::{Object, ObjectRepr};
use parking_lot::Mutex;

pub use line_map::LineMap;
pub use loader::Module;
pub use scope::Scope;

use self::loader::Loader;
use crate::limits::{Budget, check_text, with_stack};
use crate::lower::{Program, Unit};
use crate::syntax::{Options, Source};
use crate::value::{Undefined, Value};
use crate::{Template, World};

/// Enough of the way to an error to find it, even when that way is an endless recursion.
const LONGEST_CHAIN: usize = 16;

pub struct Session {
    pub world: Arc<dyn World>,
    pub budget: Budget,
    /// Whether using something undefined is an error.
    pub strict: bool,
    options: Options,
    machine: Environment<'static>,
    /// Lowered units that the machine has not asked for yet, by name.
    code: Mutex<HashMap<String, String>>,
    loader: Loader,
    globals: Arc<Scope>,
    lookups: salt::Lookups,
    /// Scopes that a macro in them may refer back to. They are emptied at the end, or they would never be freed.
    enclosed: Mutex<Vec<Weak<Scope>>>,
}

/// Renders `text`, the decoded source of `template`. The map is absent if Jinja had nothing to do.
pub fn run(world: &Arc<dyn World>, template: Template<'_>, text: &str) -> Result<Option<(String, LineMap)>> {
    let here = || Location::file(template.path);
    let (options, header) = Options::for_file(template.jinja_options, text).map_err(|error| error.at(here()))?;
    if header.is_none() && options.leave_unchanged(text) {
        return Ok(None);
    }
    let session = Session::new(world, template, options);
    let render = || with_stack(|| session.render(Source { path: template.path, text, header }));
    let result = catch_unwind(AssertUnwindSafe(render));
    for scope in session.enclosed.lock().iter().filter_map(Weak::upgrade) {
        scope.clear();
    }
    result.unwrap_or_else(|_| Err(error!("the template engine failed, which is a bug in brine").at(here()))).map(Some)
}

impl Session {
    fn new(world: &Arc<dyn World>, template: Template<'_>, options: Options) -> Arc<Session> {
        let strict = !template.allow_undefined;
        Arc::new_cyclic(|session| Session {
            world: world.clone(),
            budget: Budget::default(),
            strict,
            options,
            machine: instructions::machine(session),
            code: Mutex::default(),
            loader: Loader::new(template.variables),
            globals: Scope::globals(world, template.variables, strict),
            lookups: salt::Lookups::default(),
            enclosed: Mutex::default(),
        })
    }

    fn render(&self, source: Source<'_>) -> Result<(String, LineMap)> {
        let program = self.compile(source)?;
        let scope = self.file_scope(&self.globals, &program);
        let (mut output, lines) = self.run_file(&program, &scope)?;
        check_text(output.len()).map_err(|error| error.at(Location::file(source.path)))?;
        if source.text.ends_with('\n') {
            output.push('\n');
        }
        Ok((output, lines))
    }

    /// Runs a file and those that it extends.
    fn run_file(&self, program: &Program, scope: &Arc<Scope>) -> Result<(String, LineMap)> {
        self.budget.print(program.main.text_size)?;
        let (output, spans) =
            self.execute(&program.main, scope, None, |code, context| code.render_with_spans(context))?;
        let lines = LineMap::new(&program.main, &output, &spans);
        Ok((output + &self.run_parents(scope)?, lines))
    }

    pub fn undefined(&self, reason: impl Into<std::borrow::Cow<'static, str>>) -> Value {
        Undefined::because(self.strict, reason)
    }

    /// Runs a unit from within another, and returns what it prints.
    fn run_unit(&self, unit: &Unit, scope: &Arc<Scope>, rounds: Option<Value>) -> Result<String> {
        self.budget.step(4)?;
        self.budget.print(unit.text_size)?;
        let render = || self.execute(unit, scope, rounds, |template, context| template.render(context));
        let output = self.budget.descend(render)?;
        check_text(output.len()).map(|()| output)
    }

    fn execute<T>(
        &self,
        unit: &Unit,
        scope: &Arc<Scope>,
        rounds: Option<Value>,
        render: impl FnOnce(minijinja::Template<'_, '_>, Value) -> Result<T, minijinja::Error>,
    ) -> Result<T> {
        let context =
            Value::from_object(Activation { scope: scope.clone(), constants: unit.constants.clone(), rounds });
        let result = self.machine.get_template(&unit.name).and_then(|template| render(template, context));
        result.map_err(|failure| locate(&failure, unit))
    }
}

/// Our own error out of minijinja's, with the place in `unit` added to its way.
fn locate(failure: &minijinja::Error, unit: &Unit) -> Error {
    let error = match std::error::Error::source(failure).and_then(|cause| cause.downcast_ref::<Error>()) {
        Some(error) => error.clone(),
        None => error!(
            "the template cannot be run ({}), which is a bug in brine",
            failure.detail().unwrap_or("unknown cause")
        ),
    };
    let here = match failure.range() {
        Some(range) => unit.locate(range.start),
        None => Location::file(&unit.file.path),
    };
    let is_repeated = error.location().into_iter().chain(error.chain()).any(|step| *step == here);
    if is_repeated || error.chain().len() >= LONGEST_CHAIN { error } else { error.at(here) }
}

/// The variables that a unit starts with.
#[derive(Debug)]
struct Activation {
    scope: Arc<Scope>,
    constants: Value,
    /// The loop that a recursive one is to run.
    rounds: Option<Value>,
}

impl Object for Activation {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Map
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        match name {
            "scope0" => Some(Value::from_dyn_object(self.scope.clone())),
            "constants" => Some(self.constants.clone()),
            "loop1" => self.rounds.clone(),
            _ => None,
        }
    }
}

/// Gives objects that minijinja only passes along the text that they print as, and makes each equal only to itself.
macro_rules! printed_as {
    ($name:ty, |$this:pat_param| $($format:tt)*) => {
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                write!(f, $($format)*)
            }
        }

        impl minijinja::value::Object for $name {
            fn repr(self: &std::sync::Arc<Self>) -> minijinja::value::ObjectRepr {
                minijinja::value::ObjectRepr::Plain
            }

            fn custom_cmp(self: &std::sync::Arc<Self>, other: &minijinja::value::DynObject) -> Option<std::cmp::Ordering> {
                Some(std::sync::Arc::as_ptr(self).cmp(&std::ptr::from_ref(other.downcast_ref()?)))
            }
        }
    };
}
pub(crate) use printed_as;
