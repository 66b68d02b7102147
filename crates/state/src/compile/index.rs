//! Finding the low states that a reference names.

use std::sync::Arc;

use brine_data::{Error, error};

use super::labels::Labels;
use super::reference::{Among, Reference};
use super::{Chunk, Problems};
use crate::HashMap;
use crate::high::{Files, Place};

pub(super) struct Index<'a> {
    chunks: &'a [Chunk],
    files: &'a Files,
    /// By ID and by name.
    by_label: Labels<'a, usize>,
    by_sls: Labels<'a, usize>,
    files_by_sls: Labels<'a, usize>,
    answers: HashMap<Reference<'a>, Arc<[usize]>>,
}

impl<'a> Index<'a> {
    pub fn new(chunks: &'a [Chunk], files: &'a Files) -> Index<'a> {
        let labels = |(chunk, number): (&'a Chunk, usize)| {
            let name = Some(chunk.name.as_str()).filter(|name| *name != chunk.id);
            name.into_iter().chain([chunk.id.as_str()]).map(move |label| (label, number))
        };
        Index {
            chunks,
            files,
            by_label: chunks.iter().zip(0..).flat_map(labels).collect(),
            by_sls: chunks.iter().map(|chunk| chunk.sls().unwrap_or_default()).zip(0..).collect(),
            files_by_sls: files.0.iter().map(|file| file.sls.as_deref().unwrap_or_default()).zip(0..).collect(),
            answers: HashMap::default(),
        }
    }

    /// In the order they were declared.
    pub fn find(&mut self, reference: Reference<'a>) -> Arc<[usize]> {
        if let Some(known) = self.answers.get(&reference) {
            return known.clone();
        }
        let mut found = match reference.among {
            Among::Files => self.in_files(reference.target),
            Among::All | Among::Module(_) => self.labelled(reference),
        };
        found.sort_unstable();
        found.dedup();
        self.answers.entry(reference).or_insert(found.into()).clone()
    }

    /// Each reference in the argument `key` of `chunk`. Malformed ones are reported and left out.
    pub fn references(chunk: &'a Chunk, key: &str, problems: &mut Problems) -> Vec<(Reference<'a>, Place)> {
        let Some(value) = chunk.low.get(key) else { return Vec::new() };
        let Some(items) = value.as_list() else {
            let error = error!("'{key}' of '{}' must be a list, not {}", chunk.id, value.kind())
                .with_hint("put each target below it, after a dash; write '[]' if there may be none");
            problems.error(error, chunk.place_of(key, None));
            return Vec::new();
        };
        let mut references = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            let place = chunk.place_of(key, Some(index));
            match Reference::parse(key, item) {
                Ok(reference) => references.extend(reference.map(|reference| (reference, place))),
                Err(error) => problems.error(error, place),
            }
        }
        references
    }

    pub fn no_target(&self, chunk: &Chunk, reference: Reference, problems: &Problems) -> Error {
        let error = error!("'{}' refers to '{reference}', which is not in this run", chunk.id);
        let target = reference.target;
        if reference.among == Among::Files {
            return match !self.files_by_sls.exactly(target).is_empty() {
                true => error.with_hint("that SLS brings in no state; give it one, such as 'test.nop'"),
                false => {
                    error.with_hint(format!("add '{target}' to 'include'")).suggesting(target, self.files_by_sls.all())
                }
            };
        }
        match self.by_label.exactly(target).first() {
            Some(other) => error.with_hint(format!("did you mean '{}: {target}'?", self.chunks[*other].module)),
            None if !problems.worth_a_hint() => error,
            None => error.with_hint("include the SLS that declares it").suggesting(target, self.by_label.all()),
        }
    }

    fn labelled(&self, reference: Reference) -> Vec<usize> {
        let fits = |number: &usize| reference.among == Among::All || self.chunks[*number].module == reference.module();
        self.by_label.matching(reference.target).into_iter().filter(fits).collect()
    }

    /// The states of the named files, and of all that those were the first to include.
    fn in_files(&self, pattern: &str) -> Vec<usize> {
        let mut found = self.by_sls.matching(pattern);
        for file in self.files_by_sls.matching(pattern) {
            // Chunks are in the order of their files.
            let first_of = |file: usize| self.chunks.partition_point(|chunk| chunk.file < file);
            found.extend(first_of(file + 1)..first_of(self.files.0[file].end));
        }
        found
    }
}
