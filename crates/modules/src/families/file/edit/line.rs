//! `file.line`: one line inserted, replaced or deleted.

use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Result, bail, error};

use super::{line_ending, without_ending};

#[derive(Arguments)]
pub(crate) struct LineEdit {
    content: Option<String>,
    /// The line to replace or delete, by a part of it or a regular expression. By default `content`.
    #[arg(rename = "match")]
    pattern: Option<String>,
    /// `ensure`, `insert`, `replace` or `delete`.
    mode: String,
    /// For `insert`: `start` or `end`.
    location: Option<String>,
    /// For `ensure` and `insert`: the one line that is to follow, given as `match` is.
    before: Option<String>,
    /// The one line that is to come first.
    after: Option<String>,
}

impl LineEdit {
    pub fn apply(&self, text: &str, indent: bool) -> Result<String> {
        let mut lines =
            Lines { all: text.split_inclusive('\n').map(String::from).collect(), ending: line_ending(text), indent };
        match (self.mode.to_ascii_lowercase().as_str(), self.content.as_deref()) {
            ("delete", _) => {
                // As in Salt: the first line that matches, and its equals.
                if let Some(doomed) = self.matched(&lines)?.map(|at| without_ending(lines.get(at)).to_owned()) {
                    lines.all.retain(|line| without_ending(line) != doomed);
                }
            }
            ("replace", Some(content)) => self.matched(&lines)?.into_iter().for_each(|at| lines.set(at, content, at)),
            ("insert", Some(content)) => self.insert(&mut lines, content)?,
            ("ensure", Some(content)) => self.ensure(&mut lines, content)?,
            ("replace" | "insert" | "ensure", None) => bail!("only 'mode: delete' can do without 'content'"),
            _ => bail!("'mode' is ensure, insert, replace or delete"),
        }
        Ok(lines.all.concat())
    }

    fn matched(&self, lines: &Lines) -> Result<Option<usize>> {
        let by_content = self.content.as_ref().filter(|_| self.before.is_none() && self.after.is_none());
        let pattern = self.pattern.as_ref().filter(|pattern| !pattern.is_empty()).or(by_content);
        let found = pattern.map(|pattern| lines.matching(pattern)).transpose()?;
        Ok(found.and_then(|found| found.first().copied()))
    }

    fn insert(&self, lines: &mut Lines, content: &str) -> Result<()> {
        let unindented = usize::MAX;
        match self.location.as_deref().filter(|location| !location.is_empty()) {
            Some("start") if lines.is(0, content) => {}
            Some("start") => lines.insert(0, content, unindented),
            Some("end") => lines.put_before(lines.all.len(), content, unindented),
            Some(_) => bail!("'location' is start or end"),
            None => match (lines.only("after", &self.after)?, lines.only("before", &self.before)?) {
                (_, Some(before)) => lines.put_before(before, content, before),
                (Some(after), None) => lines.put_after(after, content),
                (None, None) => {
                    bail!("there is no place to insert at: give 'location', or a 'before' or 'after' that matches")
                }
            },
        }
        Ok(())
    }

    fn ensure(&self, lines: &mut Lines, content: &str) -> Result<()> {
        match (lines.only("after", &self.after)?, lines.only("before", &self.before)?) {
            (Some(after), Some(before)) if (after + 1..before).any(|between| lines.is(between, content)) => {}
            (Some(after), Some(before)) if before == after + 1 => lines.insert(before, content, after),
            (Some(after), Some(before)) if before == after + 2 => lines.set(after + 1, content, after),
            (Some(_), Some(_)) => bail!("'after' must come first, with at most one line between it and 'before'"),
            (None, Some(before)) => lines.put_before(before, content, before.wrapping_sub(1)),
            (Some(after), None) => lines.put_after(after, content),
            (None, None) => bail!("there is no place for the line: give a 'before' or 'after' that matches"),
        }
        Ok(())
    }
}

/// Lines with their endings. Where a method takes a `model`, that is the line whose indentation is copied.
struct Lines {
    all: Vec<String>,
    ending: &'static str,
    indent: bool,
}

impl Lines {
    fn get(&self, at: usize) -> &str {
        self.all.get(at).map_or("", String::as_str)
    }

    fn matching(&self, pattern: &str) -> Result<Vec<usize>> {
        // The pattern may be plain text that happens to be no regular expression.
        let regex = Regex::new(pattern, Flags { dot_all: true, ..Flags::default() }).ok();
        let mut found = Vec::new();
        for (at, line) in self.all.iter().enumerate().filter(|_| !pattern.is_empty()) {
            let line = line.replace("\r\n", "\n");
            if line.contains(pattern) || regex.as_ref().map_or(Ok(false), |regex| regex.is_found(&line))? {
                found.push(at);
            }
        }
        Ok(found)
    }

    fn only(&self, argument: &str, pattern: &Option<String>) -> Result<Option<usize>> {
        match self.matching(pattern.as_deref().unwrap_or_default())?[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            ref several => Err(error!("'{argument}' matches {} lines, but must match one", several.len())),
        }
    }

    /// Whether `content` stands at this line already.
    fn is(&self, at: usize, content: &str) -> bool {
        let bare = |line: &str| if self.indent { line.trim() } else { line.trim_end() }.to_owned();
        let count = content.lines().count().max(1);
        let present = self.all.get(at..at.saturating_add(count)).map(|lines| lines.iter().map(|line| bare(line)));
        present.is_some_and(|present| present.eq(without_ending(content).split('\n').map(bare)))
    }

    fn put_after(&mut self, anchor: usize, content: &str) {
        if !self.is(anchor + 1, content) {
            self.insert(anchor + 1, content, anchor);
        }
    }

    fn put_before(&mut self, anchor: usize, content: &str, model: usize) {
        let start = anchor.checked_sub(content.lines().count().max(1));
        if !start.is_some_and(|start| self.is(start, content)) {
            self.insert(anchor, content, model);
        }
    }

    fn insert(&mut self, at: usize, content: &str, model: usize) {
        let line = self.shaped(content, model) + self.ending;
        if let Some(previous) = self.all.get_mut(at.wrapping_sub(1)).filter(|line| !line.ends_with('\n')) {
            previous.push_str(self.ending);
        }
        self.all.insert(at.min(self.all.len()), line);
    }

    fn set(&mut self, at: usize, content: &str, model: usize) {
        let shaped = self.shaped(content, model);
        if let Some(line) = self.all.get_mut(at) {
            line.replace_range(..without_ending(line).len(), &shaped);
        }
    }

    fn shaped(&self, content: &str, model: usize) -> String {
        let Some(model) = self.all.get(model).filter(|_| self.indent) else { return content.trim_end().to_owned() };
        let indentation = model.chars().take_while(|letter| matches!(letter, ' ' | '\t'));
        indentation.chain(content.trim().chars()).collect()
    }
}
