//! A small configuration file that is edited line by line.

use std::path::PathBuf;

use brine_data::{Context, Result};

use crate::Permit;
use crate::fs::{self, Attributes};

#[derive(Clone, Debug)]
pub struct Lines {
    pub path: PathBuf,
    pub lines: Vec<String>,
    /// `None` if there is no such file.
    original: Option<Vec<String>>,
}

impl Lines {
    /// A file that does not exist has no lines.
    pub fn read(path: impl Into<PathBuf>) -> Result<Lines> {
        let path = path.into();
        let text = fs::read_if_exists(&path)?.map(String::from_utf8).transpose();
        let text = text.context(|| format!("{} is not UTF-8 text", path.display()))?;
        let original: Option<Vec<String>> = text.map(|text| text.lines().map(str::to_owned).collect());
        Ok(Lines { path, lines: original.clone().unwrap_or_default(), original })
    }

    pub fn exists(&self) -> bool {
        self.original.is_some()
    }

    pub fn is_changed(&self) -> bool {
        self.original.as_deref().unwrap_or_default() != self.lines
    }

    /// Puts `line` in the place of the first that `is_old`, or at the end, and drops the other old ones.
    pub fn put(&mut self, is_old: impl Fn(&str) -> bool, line: String) {
        let place = self.lines.iter().position(|old| is_old(old));
        self.lines.retain(|old| !is_old(old));
        self.lines.insert(place.unwrap_or(self.lines.len()), line);
    }

    /// The value of a `NAME=value` line, as a shell would read it.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.lines.iter().rev().find_map(|line| assigned(line, name))
    }

    /// `value` is written as it is, with any quotes.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.put(|line| assigned(line, name).is_some(), format!("{name}={value}"));
    }

    /// Writes the file if its lines have changed. A new one is readable by all, whatever the umask.
    pub fn save(&self, permit: &Permit) -> Result<()> {
        if !self.is_changed() {
            return Ok(());
        }
        let mut attributes = Attributes::default();
        if let (false, Some(folder)) = (self.exists(), self.path.parent()) {
            fs::create_dirs(permit, folder, Attributes { mode: Some(0o755), ..attributes })?;
            attributes.mode = Some(0o644);
        }
        let text: String = self.lines.iter().flat_map(|line| [line, "\n"]).collect();
        fs::replace(permit, &self.path, text.as_bytes(), attributes)
    }
}

fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let value = line.trim().trim_start_matches("export ").strip_prefix(name)?.strip_prefix('=')?;
    Some(value.trim_matches(['"', '\'']))
}
