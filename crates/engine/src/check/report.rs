//! What a check found, what it could not judge, and how much of the tree will run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use brine_data::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It fails, or would in a branch that this minion does not take.
    Error,
    /// It runs, but something in it has no effect.
    Warning,
    /// It could not be judged.
    Doubt,
}

pub struct Remark {
    pub severity: Severity,
    /// On this host.
    pub file: PathBuf,
    /// Its location is in `file`.
    pub error: Error,
}

/// The worse of two verdicts is the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    #[default]
    Runs,
    Unjudged,
    Fails,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub run: usize,
    pub fail: usize,
    pub unjudged: usize,
}

#[derive(Default)]
pub struct Report {
    remarks: BTreeMap<(PathBuf, Option<usize>, String), Remark>,
    /// Each SLS, judged with all that it includes.
    files: BTreeMap<PathBuf, Verdict>,
    /// By file and the key of their result.
    states: BTreeMap<(PathBuf, String), Verdict>,
    skipped: BTreeSet<PathBuf>,
}

impl Report {
    /// In the order of files and lines.
    pub fn findings(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.values().filter(|remark| remark.severity != Severity::Doubt)
    }

    pub fn doubts(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.values().filter(|remark| remark.severity == Severity::Doubt)
    }

    /// Files named `.sls` that nothing includes and that hold no states, such as reactions and sample pillars.
    pub fn skipped(&self) -> impl Iterator<Item = &PathBuf> {
        self.skipped.iter()
    }

    pub fn files(&self) -> Tally {
        Tally::of(self.files.values())
    }

    /// Only those of the files that rendered.
    pub fn states(&self) -> Tally {
        Tally::of(self.states.values())
    }

    /// Keeps one of several remarks that say the same of one place, and gives what it means for the file.
    pub(super) fn note(&mut self, remark: Remark) -> Verdict {
        let verdict = remark.severity.into();
        let key = (remark.file.clone(), remark.line(), remark.error.message().to_owned());
        if self.remarks.get(&key).is_none_or(|known| remark.severity < known.severity) {
            self.remarks.insert(key, remark);
        }
        verdict
    }

    /// Whether something at least this severe has been said of the place of `remark`.
    pub(super) fn has_at(&self, remark: &Remark, severity: Severity) -> bool {
        let from = (remark.file.clone(), remark.line(), String::new());
        let mut here = self
            .remarks
            .range(from..)
            .take_while(|((file, line, _), _)| (file, *line) == (&remark.file, remark.line()));
        here.any(|(_, known)| known.severity <= severity)
    }

    pub(super) fn judge_file(&mut self, file: PathBuf, verdict: Verdict) {
        self.files.entry(file).and_modify(|known| *known = known.across_minions(verdict)).or_insert(verdict);
    }

    pub(super) fn judge_state(&mut self, file: PathBuf, key: String, verdict: Verdict) {
        self.states.entry((file, key)).and_modify(|known| *known = known.across_minions(verdict)).or_insert(verdict);
    }

    pub(super) fn skip(&mut self, file: PathBuf) {
        self.skipped.insert(file);
    }

    /// What one minion left in doubt, another may have settled.
    pub(super) fn settle(&mut self) {
        let files = &self.files;
        self.remarks
            .retain(|_, remark| remark.severity != Severity::Doubt || files.get(&remark.file) != Some(&Verdict::Runs));
        self.skipped.retain(|file| !files.contains_key(file));
    }
}

impl Remark {
    pub fn line(&self) -> Option<usize> {
        self.error.location()?.line
    }
}

impl Verdict {
    fn across_minions(self, other: Verdict) -> Verdict {
        if self.max(other) == Verdict::Fails { Verdict::Fails } else { self.min(other) }
    }
}

impl From<Severity> for Verdict {
    fn from(severity: Severity) -> Verdict {
        match severity {
            Severity::Error => Verdict::Fails,
            Severity::Warning => Verdict::Runs,
            Severity::Doubt => Verdict::Unjudged,
        }
    }
}

impl Tally {
    fn of<'a>(verdicts: impl Iterator<Item = &'a Verdict> + Clone) -> Tally {
        let count = |wanted| verdicts.clone().filter(|verdict| **verdict == wanted).count();
        Tally { run: count(Verdict::Runs), fail: count(Verdict::Fails), unjudged: count(Verdict::Unjudged) }
    }

    pub fn total(self) -> usize {
        self.run + self.fail + self.unjudged
    }

    /// Rounded down, so that only a tree that runs in full has 100.
    pub fn percent(self) -> usize {
        (self.run * 100).checked_div(self.total()).unwrap_or(0)
    }
}
