//! One state against its declaration: its function, its arguments and the files that it names.

use brine_data::args::{OneOrMany, ParamKind};
use brine_data::{Error, FromValue, Map, Value, error};
use brine_modules::{Reader, StateKind, registry};
use brine_state::{Chunk, RESULT_MARK};

use super::files::FileId;
use super::report::Severity;

pub(super) struct Complaint {
    pub severity: Severity,
    pub error: Error,
    pub argument: Option<String>,
    /// It is about a value, which another minion's grains or pillar might put right.
    pub about_value: bool,
}

#[derive(Default)]
pub(super) struct Inspection {
    pub complaints: Vec<Complaint>,
    /// The Jinja templates that the state renders.
    pub templates: Vec<FileId>,
}

pub(super) fn inspect(job: &Reader, chunk: &Chunk) -> Inspection {
    let mut found = Inspection::default();
    let function = chunk.function.as_str();
    if job.extensions().has_state(job, function) {
        found.add(Severity::Doubt, None, error!("{function} is the tree's own code, which a check does not run"));
    } else if let Some(kind) = StateKind::on_any_system(function) {
        found.arguments(&kind, chunk);
        found.sources(job, &kind, &chunk.low);
    } else {
        found.add(Severity::Error, None, registry::no_such_state(function));
    }
    let is_known = |name: &str| job.has_function(name) || registry::function_on_any_system(name).is_some();
    for (argument, name) in called_functions(chunk).into_iter().filter(|(_, name)| !is_known(name)) {
        found.add(Severity::Error, Some(&argument), registry::no_such_function(&name));
    }
    found
}

impl Inspection {
    fn add(&mut self, severity: Severity, argument: Option<&str>, error: Error) {
        self.complaints.push(Complaint { severity, error, argument: argument.map(String::from), about_value: false });
    }

    fn add_about_value(&mut self, argument: Option<&str>, error: Error) {
        let argument = argument.map(String::from);
        self.complaints.push(Complaint { severity: Severity::Error, error, argument, about_value: true });
    }

    fn arguments(&mut self, kind: &StateKind, chunk: &Chunk) {
        let (function, args) = (&chunk.function, kind.arguments(&chunk.low));
        for (name, complaint) in kind.unknown_arguments(&args) {
            let severity = if kind.refuses_unknown_arguments() { Severity::Error } else { Severity::Warning };
            self.add(severity, Some(&name), complaint.within(function));
        }
        let mut binds = true;
        let unsupported = kind.params.iter().filter(|param| param.kind == ParamKind::Unsupported);
        for name in
            unsupported.map(|param| param.name).filter(|name| args.named.get(*name).is_some_and(Value::is_truthy))
        {
            binds = false;
            self.add(Severity::Error, Some(name), error!("{function}: brine does not support the argument '{name}'"));
        }
        for name in kind.missing_arguments(&chunk.low) {
            binds = false;
            self.add_about_value(None, error!("{function}: the argument '{name}' is missing"));
        }
        let is_computed = |text: String| text.contains("__slot__:") || text.contains(RESULT_MARK);
        if binds
            && !args.named.values().map(Value::to_string).any(is_computed)
            && let Err(error) = (kind.function.binds)(args)
        {
            let argument =
                kind.params.iter().find(|param| error.message().starts_with(&format!("argument '{}'", param.name)));
            self.add_about_value(argument.map(|param| param.name), error.within(function));
        }
    }

    fn sources(&mut self, job: &Reader, kind: &StateKind, low: &Map) {
        let text = |key: &str| low.get(key).and_then(Value::as_str);
        let engine = text("template").filter(|_| kind.declares("template"));
        if let Some(engine) = engine.filter(|engine| !matches!(*engine, "jinja" | "py")) {
            self.add(Severity::Error, Some("template"), error!("brine has no template engine '{engine}'"));
        }
        let listed = low.get("source").filter(|_| kind.declares("source")).cloned().unwrap_or_default();
        let environment = text("saltenv").or(text("__env__")).unwrap_or("base");
        let urls = OneOrMany::<String>::from_value(listed).unwrap_or_default().0;
        let Some(candidates) = urls.iter().map(|url| in_tree(url, environment)).collect::<Option<Vec<_>>>() else {
            return;
        };
        for (environment, path) in candidates {
            let mut paths = match job.files().find(&environment, &path) {
                Ok(Some(_)) => vec![path],
                _ => match job.files().list(&environment, &path) {
                    Ok(folder) if !folder.folders.is_empty() => folder.files,
                    _ => continue,
                },
            };
            // Which files of a folder are rendered is for the state to say.
            paths.retain(|_| {
                engine == Some("jinja") && !low.contains_key("exclude_pat") && !low.contains_key("include_pat")
            });
            return self.templates.extend(paths.into_iter().map(|path| (environment.clone(), path)));
        }
        match urls.as_slice() {
            [] => {}
            [url] => self.add_about_value(Some("source"), error!("there is no file {url}")),
            _ => self.add_about_value(Some("source"), error!("none of these files exists: {}", urls.join(", "))),
        }
    }
}

fn in_tree(url: &str, environment: &str) -> Option<FileId> {
    let path = url.strip_prefix("salt://").filter(|path| !path.contains(RESULT_MARK))?.trim_start_matches('|');
    let (path, environment) = path.split_once("?saltenv=").unwrap_or((path, environment));
    Some((environment.to_owned(), path.trim_matches('/').to_owned()))
}

/// The execution functions that a state names, each with the argument that does so.
fn called_functions(chunk: &Chunk) -> Vec<(String, String)> {
    let mut called = Vec::new();
    if chunk.module == "module" {
        let keys = chunk.low.keys().filter_map(Value::as_str).filter(|key| key.contains('.'));
        called.extend(keys.map(|key| (key.to_owned(), key.split(':').next().unwrap_or(key).to_owned())));
        if called.is_empty() {
            called.push(("name".to_owned(), chunk.name.clone()));
        }
    }
    for guard in ["onlyif", "unless"] {
        let entries =
            OneOrMany::<Value>::from_value(chunk.low.get(guard).cloned().unwrap_or_default()).unwrap_or_default();
        called.extend(entries.0.iter().filter_map(|entry| Some((guard.to_owned(), entry.get("fun")?.to_string()))));
    }
    called.retain(|(_, function)| !function.contains(RESULT_MARK));
    called
}
