//! Finding, importing and including other files.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use brine_data::{Error, Map, Result, error, text};
use minijinja::value::{Object, ObjectRepr};
use parking_lot::Mutex;

use super::scope::Scope;
use super::{LineMap, Session};
use crate::lower::{self, File, Program};
use crate::syntax::{self, Source};
use crate::value::{Dict, Python, Undefined, Value, View};

/// As in Salt, files are remembered by their name as it was written, even a relative one.
pub struct Loader {
    programs: Mutex<HashMap<String, Arc<Program>>>,
    /// Those that were run without context, which happens once.
    modules: Mutex<HashMap<String, Value>>,
    /// The files that are being imported, outermost first.
    under_way: Mutex<Vec<String>>,
    place: Mutex<Place>,
    compiled: AtomicUsize,
}

/// Salt keeps one `tpldir` for a whole render, which each file that is loaded by a full path moves to its own folder.
/// Relative paths start from there, and it is what a file that is imported without context sees.
struct Place {
    folder: Option<String>,
    /// The file that was loaded last.
    file: Option<String>,
}

/// What importing a file gives.
pub struct Module {
    file: Arc<File>,
    pub text: String,
    lines: LineMap,
    exports: Dict,
}

impl Loader {
    pub fn new(variables: &Map) -> Loader {
        let folder = variables.get("tpldir").map(ToString::to_string);
        Loader {
            programs: Mutex::default(),
            modules: Mutex::default(),
            under_way: Mutex::default(),
            place: Mutex::new(Place { folder, file: None }),
            compiled: AtomicUsize::new(0),
        }
    }

    /// The path in the tree that `name` stands for, unless it leads out.
    fn resolve(&self, name: &str) -> Option<String> {
        let mut place = self.place.lock();
        let is_relative = matches!(name.split('/').next(), Some("." | ".."));
        let path = match is_relative {
            true => normalize(&format!("{}/{name}", place.folder.as_ref()?))?,
            false => normalize(name)?,
        };
        if !is_relative {
            place.folder = Some(name.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned());
        }
        place.file = Some(name.to_owned());
        Some(path)
    }
}

fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

impl Session {
    pub(super) fn compile(&self, source: Source<'_>) -> Result<Program> {
        let body = syntax::parse(source, &self.options)?;
        let file = File { path: source.path.to_owned(), text: source.text.to_owned() };
        let mut program = lower::lower(file, self.loader.compiled.fetch_add(1, Relaxed), &body, &self.options.newline);
        self.code.lock().extend(program.code.drain(..));
        Ok(program)
    }

    fn find(&self, name: &str) -> Result<Option<Arc<Program>>> {
        if let Some(program) = self.loader.programs.lock().get(name) {
            return Ok(Some(program.clone()));
        }
        let Some(path) = self.loader.resolve(name) else { return Ok(None) };
        let Some(bytes) = self.world.template(&path)? else { return Ok(None) };
        self.budget.build(bytes.len())?;
        let program =
            Arc::new(self.compile(Source { path: &path, text: &text::decode(&path, &bytes)?, header: None })?);
        self.loader.programs.lock().insert(name.to_owned(), program.clone());
        Ok(Some(program))
    }

    pub(super) fn load(&self, name: &str) -> Result<Arc<Program>> {
        self.find(name)?.ok_or_else(|| self.not_found(name))
    }

    fn not_found(&self, name: &str) -> Error {
        let error = error!("there is no template '{name}'");
        match (name.starts_with('.'), self.loader.resolve(name)) {
            _ if name.starts_with("salt://") => error.with_hint("leave out 'salt://'"),
            (true, Some(path)) => error.with_hint(format!(
                "it was taken for '{path}': a relative path starts at the folder of the last file imported by a full one"
            )),
            (_, None) => error.with_hint("the path leads out of the tree, or is relative where there is no 'tpldir'"),
            (false, _) => error.with_hint("a path starts at the root of the tree, or with './' at the SLS's folder"),
        }
    }

    /// `importer` is given for an import with context.
    pub(super) fn import(&self, name: &Value, importer: Option<&Arc<Scope>>) -> Result<Value> {
        let name = name.text()?;
        let program = self.load(name)?;
        if let Some(importer) = importer {
            return self.run_module(&program, &importer.freeze(&self.globals));
        }
        if let Some(module) = self.loader.modules.lock().get(name) {
            return Ok(module.clone());
        }
        let module = self.run_module(&program, &self.scope_of_place())?;
        self.loader.modules.lock().insert(name.to_owned(), module.clone());
        Ok(module)
    }

    /// `names` is one, or several of which the first that exists is taken.
    pub(super) fn include(&self, names: &Value, includer: Option<&Arc<Scope>>, ignore_missing: bool) -> Result<Value> {
        let names = if let View::Seq(_) = names.view() { names.items()? } else { vec![names.clone()] };
        for name in &names {
            if (names.len() == 1 || !matches!(name.view(), View::Undefined(_))) && self.find(name.text()?)?.is_some() {
                return self.import(name, includer);
            }
        }
        match &names[..] {
            _ if ignore_missing => Ok("".into()),
            [name] => Err(self.not_found(name.text()?)),
            _ => Err(error!("none of these templates exists: {}", crate::value::print::join(&names, ", ")?)),
        }
    }

    fn scope_of_place(&self) -> Arc<Scope> {
        let scope = self.globals.child();
        if let Place { folder: Some(folder), file: Some(file) } = &*self.loader.place.lock() {
            scope.set("tplfile", file.as_str().into());
            scope.set("tpldir", if folder.is_empty() { "." } else { folder }.into());
            scope.set("tpldot", folder.replace('/', ".").into());
        }
        scope
    }

    fn run_module(&self, program: &Program, surroundings: &Arc<Scope>) -> Result<Value> {
        let file = program.main.file.clone();
        let scope = self.file_scope(surroundings, program);
        self.budget.step(8)?;
        self.loader.under_way.lock().push(file.path.clone());
        let result = self.budget.descend(|| self.run_file(program, &scope)).map_err(|error| self.name_cycle(error));
        self.loader.under_way.lock().pop();
        let (text, lines) = result?;
        Ok(Value::from_object(Module { file, text, lines, exports: scope.exports() }))
    }

    /// A file may include itself for as long as something ends it, so a cycle shows only when the depth runs out.
    fn name_cycle(&self, error: Error) -> Error {
        let under_way = self.loader.under_way.lock();
        let Some((last, earlier)) = under_way.split_last() else { return error };
        match earlier.iter().rposition(|path| path == last) {
            Some(start) if self.budget.is_deepest() && error.location().is_none() => {
                error!("templates import each other without end: {}", under_way[start..].join(" -> "))
                    .with_hint("move what they share to a third file")
            }
            _ => error,
        }
    }
}

impl Module {
    /// Reads what the file printed as data.
    pub fn parse<T>(&self, parse: fn(&str, &str) -> Result<T>) -> Result<T> {
        parse(&self.file.path, &self.text).map_err(|error| self.lines.relocate(error, &self.file.text, &self.text))
    }

    pub fn member(&self, session: &Session, name: &str) -> Value {
        self.exports.get(name).unwrap_or_else(|| {
            let (path, name) = (self.file.path.clone(), name.to_owned());
            let known: Vec<String> = self.exports.lock().keys().map(|key| key.value().to_string()).collect();
            Undefined::value(session.strict, move || {
                error!("'{path}' does not export '{name}'")
                    .with_hint("a file exports what it sets at its top level, but not what it imports")
                    .suggesting(&name, known.iter().map(String::as_str))
            })
        })
    }
}

/// A module prints as the text of its file.
impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Object for Module {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}
