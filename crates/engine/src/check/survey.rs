//! The state tree for one minion: the top file, each SLS with what it includes, and the highstate.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use brine_data::{Error, Result, Value, glob};
use brine_modules::{JobTree, Reader};
use brine_state::{Chunk, Loader, Missing, Program, Register, Selection, Top};

use super::files::{Attempt, FileId, Files, Reading, Renders};
use super::report::{Report, Severity, Verdict};
use super::shape::{is_state_file, sls_name};
use super::{source, states};
use crate::context::Context;

/// `minion_is_known` if its grains and pillar are those of a real minion.
pub(super) fn survey(
    context: &Context,
    minion_is_known: bool,
    pillar: &HashSet<PathBuf>,
    report: &mut Report,
) -> Result<()> {
    let mut survey = Survey {
        job: context.reader(),
        files: Files::states(context),
        renders: Renders::new(context),
        known: HashSet::new(),
        named: HashSet::new(),
        labels: HashMap::new(),
        sources: Vec::new(),
    };
    let (top_files, highstate) = survey.top(minion_is_known, report)?;

    let mut all = survey.files.sls_files()?;
    all.retain(|file| !top_files.contains(file) && file.1 != "top.sls" && !pillar.contains(&survey.on_disk(file)));
    // Each program is made twice, since all of them together may not fit in memory.
    let mut included = survey.named.clone();
    for file in &all {
        let program = survey.alone(file)?;
        included.extend(files_of(&program).filter(|other| other != file));
        survey.learn(file, &program);
    }
    let imported: HashSet<FileId> = survey.renders.imported().into_iter().collect();
    for file in &all {
        let attempt = survey.renders.attempt(file);
        let rendered =
            attempt.as_ref().and_then(|attempt| attempt.result.as_ref().ok()).map(|rendered| &rendered.value);
        let source = survey.files.text(file).unwrap_or_default();
        // A fragment needs the variables of the template that includes it.
        let stands_alone = rendered.is_some() || attempt.is_some() && !imported.contains(file);
        if included.contains(file) || stands_alone && is_state_file(&file.1, &source, rendered) {
            let verdict = survey.judge(file, &survey.alone(file)?, false, report)?;
            report.judge_file(survey.on_disk(file), verdict);
        } else {
            report.skip(survey.on_disk(file));
        }
    }
    if let Some((top, program)) = top_files.first().zip(highstate) {
        survey.judge(top, &program, true, report)?;
    }
    Ok(())
}

struct Survey<'a> {
    job: Reader,
    files: Files<'a>,
    renders: Renders<'a>,
    /// The files that are assigned to the minion, if it is a real one.
    known: HashSet<FileId>,
    /// The files that the top file gives to any minion, with their includes.
    named: HashSet<FileId>,
    /// The files that declare each ID, name and SLS name.
    labels: HashMap<String, Vec<FileId>>,
    /// The text of the files that could declare more than they did for this minion.
    sources: Vec<(FileId, String)>,
}

impl Survey<'_> {
    /// Gives the top files, and the minion's highstate.
    fn top(&mut self, minion_is_known: bool, report: &mut Report) -> Result<(Vec<FileId>, Option<Program>)> {
        let tree = JobTree(&self.job);
        let options = tree.top_options(None)?;
        let read = Top::read(&self.renders, &options);
        let usual =
            brine_state::Tree::environments(&tree)?.into_iter().map(|environment| (environment, options.path.clone()));
        let mut paths: Vec<FileId> = read.as_ref().map_or_else(|_| usual.collect(), |top| top.paths().to_vec());
        paths.retain(|file| self.renders.attempt(file).is_some());
        for (file, attempt) in paths.iter().filter_map(|file| Some((file, self.renders.attempt(file)?))) {
            self.files.judge(file, &attempt, minion_is_known, report)?;
        }
        let Some(first) = paths.first().cloned() else { return Ok((paths, None)) };
        let top = match read {
            Ok(top) => top,
            Err(error) => {
                if !Renders::is_failed_render(&error) {
                    self.note(Severity::Error, &first, error, report);
                }
                return Ok((paths, None));
            }
        };
        for mistake in top.mistakes() {
            // Nodegroups are in the master's configuration, which a check of a checkout does not have.
            let lacks_configuration = options.nodegroups.is_empty() && mistake.message().contains("nodegroup");
            self.note(if lacks_configuration { Severity::Doubt } else { Severity::Error }, &first, mistake, report);
        }
        // Two minions may be given the same ID by different files, so of this only the names count.
        let everything = self.compile(&top.select_all())?;
        self.named = files_of(&everything).collect();
        let in_top = |error: &&Error| error.location().is_some_and(|at| paths.iter().any(|(_, path)| *path == at.file));
        for error in everything.errors().iter().filter(in_top) {
            self.note_if_certain(Severity::Error, &first, error.clone(), report);
        }
        let Ok(selection) = top.select(&tree) else { return Ok((paths, None)) };
        let highstate = self.compile(&selection)?;
        if minion_is_known {
            self.known = files_of(&highstate).chain(paths.clone()).collect();
        }
        Ok((paths, Some(highstate)))
    }

    fn compile(&self, selection: &Selection) -> Result<Program> {
        JobTree(&self.job).compile(Loader::new(&self.renders, true).selection(selection))
    }

    fn alone(&self, (environment, path): &FileId) -> Result<Program> {
        self.compile(&Selection::named(environment, vec![sls_name(path)]))
    }

    fn learn(&mut self, file: &FileId, program: &Program) {
        let name = sls_name(&file.1);
        let own = program.chunks().iter().filter(|chunk| chunk.sls() == Some(&name));
        let registers = own.clone().filter_map(|chunk| Register::of(&chunk.low).ok()?);
        let results: Vec<String> = registers.map(|register| Register::label(&register.name)).collect();
        for label in own.flat_map(|chunk| [&chunk.id, &chunk.name]).chain([&name]).chain(&results) {
            self.labels.entry(label.clone()).or_default().push(file.clone());
        }
        let has_more = |attempt: &Attempt| attempt.result.is_err() || attempt.is_guess(false);
        if !program.errors().is_empty() || self.renders.attempt(file).is_some_and(|attempt| has_more(&attempt)) {
            self.sources.extend(self.files.text(file).map(|text| (file.clone(), text)));
        }
    }

    /// The verdict is on `root` with all that it includes.
    fn judge(&self, root: &FileId, program: &Program, is_highstate: bool, report: &mut Report) -> Result<Verdict> {
        let mut verdict = Verdict::Runs;
        for (file, attempt) in
            files_of(program).filter_map(|file| self.renders.attempt(&file).map(|attempt| (file, attempt)))
        {
            verdict = verdict.max(self.files.judge(&file, &attempt, self.known.contains(&file), report)?);
        }
        let dangling = program.dangling_listeners().chain(program.dangling_references());
        let errors = program.errors().iter().chain(dangling).map(|error| (Severity::Error, error));
        for (severity, error) in errors.chain(program.warnings().iter().map(|warning| (Severity::Warning, warning))) {
            verdict = verdict.max(match program.missing(error) {
                _ if Renders::is_failed_render(error) => Verdict::Unjudged,
                Some(_) if is_highstate && !self.known.is_empty() => {
                    self.note_if_certain(severity, root, error.clone(), report)
                }
                Some(missing) => self.judge_reference(severity, root, error, missing, report),
                None => self.note_if_certain(severity, root, error.clone(), report),
            });
        }
        for chunk in program.chunks() {
            let own = self.judge_state(root, program, chunk, report)?;
            if !is_highstate && chunk.sls() == Some(&sls_name(&root.1)) {
                report.judge_state(self.on_disk(root), chunk.key(), own);
            }
            verdict = verdict.max(own);
        }
        Ok(verdict)
    }

    fn judge_state(&self, root: &FileId, program: &Program, chunk: &Chunk, report: &mut Report) -> Result<Verdict> {
        let inspection = states::inspect(&self.job, chunk);
        let mut verdict = Verdict::Runs;
        // A template is also given the arguments that its state has no use for.
        let may_be_variable = |name: &String| {
            let templates: Vec<String> = inspection.templates.iter().filter_map(|file| self.files.text(file)).collect();
            chunk.low.get("template").is_some_and(Value::is_truthy)
                && (templates.is_empty() || templates.iter().any(|text| source::words(text).any(|word| word == name)))
        };
        for complaint in inspection.complaints {
            if complaint.severity == Severity::Warning && complaint.argument.as_ref().is_some_and(may_be_variable) {
                continue;
            }
            let error = program.locate(complaint.error, chunk, complaint.argument.as_deref());
            let is_guarded = ["onlyif", "unless"].iter().any(|guard| chunk.low.contains_key(*guard));
            verdict = verdict.max(match complaint.about_value {
                true if is_guarded => {
                    self.note(Severity::Doubt, root, error.within("unless its guard holds it back"), report)
                }
                true => self.note_if_certain(complaint.severity, root, error, report),
                false => self.note(complaint.severity, root, error, report),
            });
        }
        for template in &inspection.templates {
            verdict = verdict.max(self.files.lint(template, Reading::Template, report)?);
        }
        Ok(verdict)
    }

    /// An SLS may count on another that is applied with it.
    fn judge_reference(
        &self,
        severity: Severity,
        root: &FileId,
        error: &Error,
        missing: &Missing,
        report: &mut Report,
    ) -> Verdict {
        let target = missing.target.as_str();
        let declared: Vec<&FileId> = match self.labels.get(target) {
            None if glob::is_pattern(target) => self
                .labels
                .iter()
                .filter(|(label, _)| glob::matches(target, label))
                .flat_map(|(_, files)| files)
                .collect(),
            found => found.into_iter().flatten().collect(),
        };
        let elsewhere = || declared.iter().copied().filter(|file| *file != root);
        if self.named.contains(root) && elsewhere().any(|file| self.named.contains(file)) {
            return Verdict::Runs;
        }
        let may_declare = |(file, text): &&(FileId, String)| match missing.module.as_deref() {
            Some("sls") => {
                self.renders.attempt(file).is_some_and(|attempt| attempt.is_guess(false)) && sls_name(&file.1) == target
            }
            _ => source::may_declare(text, missing),
        };
        let written = || self.sources.iter().find(may_declare).map(|(file, _)| file);
        // What is in the top file runs only with what else is.
        match elsewhere().find(|_| !self.named.contains(root)).or_else(written) {
            Some((_, path)) => {
                let doubt = error.clone().within(format_args!("it depends on what {path} declares for a minion"));
                self.note(Severity::Doubt, root, doubt, report)
            }
            None => self.note_if_certain(severity, root, error.clone(), report),
        }
    }

    /// A mistake in what a template made from guessed data is only a doubt.
    fn note_if_certain(&self, severity: Severity, root: &FileId, error: Error, report: &mut Report) -> Verdict {
        let file = (root.0.clone(), error.location().map_or(&root.1, |location| &location.file).clone());
        let is_guess = self.renders.attempt(&file).is_some_and(|attempt| attempt.is_guess(self.known.contains(&file)));
        if is_guess && self.files.may_come_from_data(&root.0, &error) {
            return self.note(Severity::Doubt, root, error.within("as it renders for this minion"), report);
        }
        self.note(severity, root, error, report)
    }

    fn note(&self, severity: Severity, root: &FileId, error: Error, report: &mut Report) -> Verdict {
        report.note(self.files.remark(severity, root, error))
    }

    fn on_disk(&self, (environment, path): &FileId) -> PathBuf {
        self.files.on_disk(environment, path)
    }
}

fn files_of(program: &Program) -> impl Iterator<Item = FileId> {
    program.files().map(|(environment, path)| (environment.to_owned(), path.to_owned()))
}
