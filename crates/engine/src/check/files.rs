//! Reading and rendering each file of a tree once, and noting what the result depended on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use brine_cache::{FileServer, Query};
use brine_data::{Error, ErrorKind, Location, Map, Result, error, text};
use brine_modules::{Job, JobTree};
use brine_render::{Rendered, Table, Template};
use brine_state::Tree;

use super::report::{Remark, Report, Severity, Verdict};
use super::source;
use crate::context::{Context, Input, Trace};

/// An environment and a path in it.
pub(super) type FileId = (String, String);

/// One render, and what went into it.
pub(super) struct Attempt {
    pub result: Result<Rendered>,
    /// The other files that it read.
    pub imports: Vec<FileId>,
    /// It read grains or pillar.
    pub reads_minion: bool,
    /// It looked at this host, which stands in for the minion.
    pub reads_host: bool,
    /// What a check does not run.
    pub refused: Option<String>,
}

impl Attempt {
    pub fn watching(context: &Context, render: impl FnOnce(&Context) -> Result<Rendered>) -> Attempt {
        let trace = Arc::new(Trace::default());
        let result = render(&context.traced_by(Some(trace.clone())));
        let traced = trace.take();
        let (mut imports, mut reads_minion) = (Vec::new(), false);
        for input in traced.inputs {
            match input {
                Input::Tree(_, Query::File { environment, path }) => imports.push((environment, path)),
                Input::Entry(table, _) | Input::Table(table) => reads_minion |= table != Table::Options,
                _ => {}
            }
        }
        let refused = std::mem::take(&mut *context.gathered.refusals.lock()).pop();
        Attempt { result, imports, reads_minion, reads_host: traced.untracked.is_some(), refused }
    }

    /// Whether it might have gone otherwise on the minions that it is meant for.
    pub fn is_guess(&self, minion_is_known: bool) -> bool {
        self.reads_host || self.reads_minion && !minion_is_known
    }
}

/// The state tree or the pillar tree.
pub(super) struct Files<'a> {
    context: &'a Context,
    server: &'a dyn FileServer,
    /// As a pillar file can be by the one that includes it.
    is_given_variables: bool,
    linted: RefCell<HashMap<FileId, Verdict>>,
}

/// How a file is read.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    Sls,
    /// Jinja alone, as an import or a managed file is.
    Template,
}

impl<'a> Files<'a> {
    pub fn states(context: &'a Context) -> Files<'a> {
        Files { context, server: context, is_given_variables: false, linted: RefCell::default() }
    }

    pub fn pillar(context: &'a Context, server: &'a dyn FileServer) -> Files<'a> {
        Files { server, is_given_variables: true, ..Files::states(context) }
    }

    /// Those that a name can reach: a dot in a name stands for a slash.
    pub fn sls_files(&self) -> Result<Vec<FileId>> {
        let mut found = Vec::new();
        for environment in self.server.environments()? {
            let paths = self.server.list(&environment, "")?.files.into_iter();
            let reachable = paths.filter(|path| path.strip_suffix(".sls").is_some_and(|stem| !stem.contains('.')));
            found.extend(reachable.map(|path| (environment.clone(), path)));
        }
        Ok(found)
    }

    pub fn text(&self, (environment, path): &FileId) -> Option<String> {
        let bytes = self.server.read(environment, path).ok()??;
        Some(text::decode(path, &bytes).ok()?.into_owned())
    }

    pub fn on_disk(&self, environment: &str, path: &str) -> PathBuf {
        let others = self.server.environments().unwrap_or_default();
        let mut environments = std::iter::once(environment).chain(others.iter().map(String::as_str));
        environments.find_map(|environment| self.server.fetch(environment, path).ok()?).unwrap_or_else(|| path.into())
    }

    /// `file` stands in if the error does not say where it is.
    pub fn remark(&self, severity: Severity, (environment, path): &FileId, error: Error) -> Remark {
        let error = if error.location().is_some() { error } else { error.at(Location::file(path)) };
        let file = self.on_disk(environment, error.location().map_or(path, |location| &location.file));
        Remark { severity, file, error }
    }

    /// Reports what is wrong with a file whatever it is rendered for.
    pub fn lint(&self, file: &FileId, reading: Reading, report: &mut Report) -> Result<Verdict> {
        if let Some(known) = self.linted.borrow().get(file) {
            return Ok(*known);
        }
        let config = self.context.config();
        let (pipe, options) = match reading {
            Reading::Sls => (config.get("renderer")?, "jinja_sls_env"),
            Reading::Template => ("jinja".to_owned(), "jinja_env"),
        };
        let errors = match self.server.read(&file.0, &file.1) {
            Err(unreadable) => vec![unreadable],
            Ok(source) => {
                let template = Template {
                    path: &file.1,
                    source: &source.unwrap_or_default(),
                    variables: &Map::new(),
                    default_pipe: &pipe,
                    jinja_options: &config.get::<Option<Map>>(options)?.unwrap_or_default(),
                    allow_undefined: false,
                };
                let job = self.context.reader();
                match reading {
                    Reading::Sls => brine_render::lint(template, &|name| job.has_function(name)),
                    Reading::Template => brine_render::lint_jinja(template, &|name| job.has_function(name)),
                }
            }
        };
        let verdicts = errors.into_iter().map(|error| report.note(self.remark(Severity::Error, file, error)));
        let verdict = verdicts.max().unwrap_or_default();
        self.linted.borrow_mut().insert(file.clone(), verdict);
        Ok(verdict)
    }

    /// Reports what is wrong with a file, its imports and its render.
    pub fn judge(
        &self,
        file: &FileId,
        attempt: &Attempt,
        minion_is_known: bool,
        report: &mut Report,
    ) -> Result<Verdict> {
        let mut verdict = self.lint(file, Reading::Sls, report)?;
        // Others may have been read as plain text.
        let is_template = |path: &str| [".jinja", ".jinja2", ".j2", ".sls"].iter().any(|ending| path.ends_with(ending));
        for import in attempt.imports.iter().filter(|(_, path)| is_template(path)) {
            verdict = verdict.max(self.lint(import, Reading::Template, report)?);
        }
        let Err(error) = &attempt.result else { return Ok(verdict) };
        let remark = match &attempt.refused {
            Some(what) if error.kind() != ErrorKind::Unavailable => {
                let doubt = error!("{what} is not run by a check, so what follows from it is not known");
                let doubt = error.location().cloned().into_iter().fold(doubt, Error::at);
                self.remark(Severity::Doubt, file, doubt)
            }
            _ if attempt.is_guess(minion_is_known) && self.may_come_from_data(&file.0, error) => {
                self.remark(Severity::Doubt, file, error.clone().within("it does not render for this minion"))
            }
            _ => self.remark(Severity::Error, file, error.clone()),
        };
        Ok(verdict.max(if report.has_at(&remark, Severity::Error) { Verdict::Fails } else { report.note(remark) }))
    }

    /// Whether other grains or another pillar could do away with `error`.
    pub fn may_come_from_data(&self, environment: &str, error: &Error) -> bool {
        let Some(Location { file, line: Some(line), .. }) = error.location() else { return true };
        let Some(text) = self.text(&(environment.to_owned(), file.clone())) else { return true };
        if let Some(name) = quoted_after(error, "the variable '") {
            let steps = error.chain().iter().filter_map(|step| self.text(&(environment.to_owned(), step.file.clone())));
            return self.is_given_variables || steps.chain([text]).any(|text| source::may_assign(&text, name));
        }
        let own_line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let names_it = quoted_after(error, "there is no template '").is_some_and(|name| own_line.contains(name));
        !names_it && source::computes_line(&text, *line)
    }
}

fn quoted_after<'e>(error: &'e Error, opening: &str) -> Option<&'e str> {
    Some(error.message().split_once(opening)?.1.split_once('\'')?.0)
}

/// The state tree for the compiler, which asks for a file again with each SLS that includes it.
pub(super) struct Renders<'a> {
    context: &'a Context,
    attempts: RefCell<HashMap<FileId, Rc<Attempt>>>,
}

impl<'a> Renders<'a> {
    pub fn new(context: &'a Context) -> Renders<'a> {
        Renders { context, attempts: RefCell::default() }
    }

    pub fn attempt(&self, file: &FileId) -> Option<Rc<Attempt>> {
        self.attempts.borrow().get(file).cloned()
    }

    pub fn imported(&self) -> Vec<FileId> {
        self.attempts.borrow().values().flat_map(|attempt| attempt.imports.clone()).collect()
    }

    /// Tells a failed render, which [`Files::judge`] reports, from the compiler's own errors.
    pub fn is_failed_render(error: &Error) -> bool {
        error.kind() == ErrorKind::Unavailable
    }
}

impl Tree for Renders<'_> {
    fn environments(&self) -> Result<Vec<String>> {
        self.context.environments()
    }

    fn files(&self, environment: &str) -> Result<Vec<String>> {
        Ok(self.context.list(environment, "")?.files)
    }

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.context.read(environment, path)
    }

    fn render(&self, environment: &str, path: &str, source: &[u8], variables: &Map) -> Result<Rendered> {
        let render = |context: &Context| JobTree(&context.reader()).render(environment, path, source, variables);
        let mut attempts = self.attempts.borrow_mut();
        let attempt = attempts.entry((environment.to_owned(), path.to_owned()));
        let attempt = attempt.or_insert_with(|| Rc::new(Attempt::watching(self.context, render)));
        attempt.result.clone().map_err(|error| error.of_kind(ErrorKind::Unavailable))
    }
}
