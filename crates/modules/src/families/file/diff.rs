//! What `changes` shows of a change to a file's contents.

use std::time::Duration;

use similar::TextDiff;

use crate::sources::looks_binary;

/// Stands for the diff under `show_changes: False`.
pub(crate) const HIDDEN: &str = "<show_changes=False>";
/// A diff of anything larger is of no use to read, and costly to make and to send.
pub(crate) const LARGEST: u64 = 4 << 20;
pub(crate) const TOO_LARGE: &str = "Replace large file";

/// A unified diff without file names.
pub(crate) fn unified(old: &[u8], new: &[u8]) -> String {
    between(old, new, "", "")
}

pub(crate) fn between(old: &[u8], new: &[u8], old_name: &str, new_name: &str) -> String {
    match (looks_binary(old), looks_binary(new)) {
        _ if old == new => String::new(),
        (true, true) => "Replace binary file".into(),
        (true, false) => "Replace binary file with text file".into(),
        (false, true) => "Replace text file with binary file".into(),
        (false, false) => {
            let (old, new) = (readable(old), readable(new));
            let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old.as_str(), new.as_str());
            diff.unified_diff().header(old_name, new_name).to_string()
        }
    }
}

/// Only the lines that a unified diff adds and removes.
pub(crate) fn changed_lines(unified: &str) -> String {
    let Some((_, hunks)) = unified.split_once("\n@@") else { return unified.to_owned() };
    let changed = hunks.split_inclusive('\n').filter_map(|line| line.split_at_checked(1));
    changed.filter(|(sign, _)| matches!(*sign, "+" | "-")).flat_map(|(sign, line)| [sign, " ", line]).collect()
}

/// Bytes that are not UTF-8 are shown as Latin-1, so that different ones stay different.
fn readable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}

/// Differences that are written to the file but do not set off `watch` and `onchanges`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tolerance {
    pub ordering: bool,
    pub whitespace: bool,
    pub comment_marks: Vec<String>,
}

impl Tolerance {
    pub fn is_set(&self) -> bool {
        self.ordering || self.whitespace || !self.comment_marks.is_empty()
    }

    /// As in Salt, any of the settings also overlooks the order of lines.
    pub fn overlooks(&self, old: &[u8], new: &[u8]) -> bool {
        self.essence(old) == self.essence(new)
    }

    fn essence(&self, contents: &[u8]) -> Vec<String> {
        let reduce = |line: &str| {
            let comment = self.comment_marks.iter().filter_map(|mark| line.find(mark.as_str())).min();
            let code = comment.and_then(|start| line.get(..start)).unwrap_or(line);
            if self.whitespace { code.trim() } else { code }.to_owned()
        };
        let text = readable(contents);
        let mut lines: Vec<String> = text.split_inclusive('\n').map(reduce).filter(|line| !line.is_empty()).collect();
        lines.sort();
        lines
    }
}
