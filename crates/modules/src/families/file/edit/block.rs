//! `file.blockreplace`: the lines between two markers.

use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Result, bail, error};

use super::{line_ending, terminated, without_ending};

pub(crate) struct Block {
    pub start: String,
    pub end: String,
    pub content: String,
    /// With `None`, a newline follows the content unless it ends in one.
    pub append_newline: Option<bool>,
    pub placement: Placement,
}

/// Where a block goes that the file does not have yet.
#[derive(Arguments)]
pub(crate) struct Placement {
    #[arg(default)]
    pub append_if_not_found: bool,
    #[arg(default)]
    pub prepend_if_not_found: bool,
    /// Put a missing block before the first line that this regular expression matches.
    pub insert_before_match: Option<String>,
    pub insert_after_match: Option<String>,
}

impl Block {
    pub fn apply(&self, text: &str) -> Result<String> {
        if self.start.is_empty() || self.end.is_empty() {
            bail!("a marker cannot be empty");
        }
        let ending = line_ending(text);
        let mut body = self.content.replace("\r\n", "\n").replace('\n', ending);
        if self.append_newline.unwrap_or(!self.content.ends_with('\n')) {
            body.push_str(ending);
        }
        if let Some(new) = self.refill(text, &body)? {
            return Ok(new);
        }
        let (before, after) = text.split_at(self.placement.position(text)?);
        Ok([terminated(before).as_str(), &self.start, ending, &body, &self.end, ending, after].concat())
    }

    /// `text` with `body` in each of its blocks, or `None` if it has none.
    fn refill(&self, text: &str, body: &str) -> Result<Option<String>> {
        let (mut new, mut inside, mut found) = (String::with_capacity(text.len()), false, false);
        for line in text.split_inclusive('\n') {
            // One marker may be a part of the other, as `# app` is of `# app end`.
            let is_start = line.contains(&self.start) && (!inside || self.start.len() > self.end.len());
            match line.find(&self.end).and_then(|at| line.get(at..)) {
                Some(marker) if inside && !is_start => {
                    new.extend([body, without_ending(marker), line_ending(text)]);
                    (inside, found) = (false, true);
                }
                _ if inside => {}
                _ => {
                    new.push_str(line);
                    inside = is_start;
                }
            }
        }
        if inside {
            bail!("the block has no end: '{}' does not follow '{}'", self.end, self.start);
        }
        Ok(found.then_some(new))
    }
}

impl Placement {
    /// An offset in `text` at which a line starts or the text ends.
    fn position(&self, text: &str) -> Result<usize> {
        let [before, after] = [&self.insert_before_match, &self.insert_after_match]
            .map(|pattern| pattern.as_deref().filter(|pattern| !pattern.is_empty()));
        match (self.append_if_not_found, self.prepend_if_not_found, before, after) {
            (true, false, None, None) => Ok(text.len()),
            (false, true, None, None) => Ok(0),
            (false, false, Some(pattern), None) => Ok(first_line(text, pattern)?.start),
            (false, false, None, Some(pattern)) => Ok(first_line(text, pattern)?.end),
            (false, false, None, None) => {
                Err(error!("the file does not have the markers").with_hint("set append_if_not_found: True to add them"))
            }
            _ => bail!("give only one of append_if_not_found, prepend_if_not_found and the two insert_*_match"),
        }
    }
}

fn first_line(text: &str, pattern: &str) -> Result<std::ops::Range<usize>> {
    let (regex, mut start) = (Regex::new(pattern, Flags::default())?, 0);
    for line in text.split_inclusive('\n') {
        if regex.is_found(line)? {
            return Ok(start..start + line.len());
        }
        start += line.len();
    }
    bail!("the file has neither the markers nor a line that matches '{pattern}'")
}
