//! The mail aliases file.

use brine_data::{FromValue, Result, bail};
use brine_system::process::{self, Command};
use brine_system::settings::Lines;

use crate::families::config::setting;
use crate::{Reader, Writer};

/// An alias with the indented lines that continue it, or one other line, whose `name` is empty.
#[derive(Default)]
struct Entry {
    name: String,
    target: String,
    /// With the blanks before it.
    comment: String,
    lines: Vec<String>,
}

impl Entry {
    fn parse(line: &str) -> Entry {
        let (setting, comment) = split_comment(line);
        let (name, target) = setting.split_once(':').filter(|_| !line.starts_with('#')).unwrap_or_default();
        Entry {
            name: name.trim().into(),
            target: target.trim().into(),
            comment: comment.into(),
            lines: vec![line.into()],
        }
    }

    /// An alias of one line is spaced as Salt spaces it.
    fn text(&self) -> Vec<String> {
        if self.name.is_empty() || self.lines.len() > 1 {
            return self.lines.clone();
        }
        vec![format!("{}: {}{}", self.name, self.target, self.comment)]
    }
}

fn split_comment(line: &str) -> (&str, &str) {
    let start = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len());
    line.split_at(line[..start].trim_end().len())
}

pub(super) struct Aliases {
    file: Lines,
    entries: Vec<Entry>,
}

impl Aliases {
    pub fn read(job: &Reader) -> Result<Aliases> {
        let file = Lines::read(String::from_value(setting(job, "aliases.file")?.unwrap_or_default())?)?;
        let mut entries: Vec<Entry> = Vec::new();
        for line in &file.lines {
            let more = split_comment(line).0.trim();
            let continues = line.starts_with([' ', '\t']) && !more.is_empty();
            match entries.last_mut().filter(|entry| continues && !entry.name.is_empty()) {
                Some(entry) => {
                    entry.target = format!("{} {more}", entry.target).trim().to_owned();
                    entry.lines.push(line.clone());
                }
                None => entries.push(Entry::parse(line)),
            }
        }
        Ok(Aliases { file, entries })
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let aliases = self.entries.iter().filter(|entry| !entry.name.is_empty());
        aliases.map(|entry| (entry.name.as_str(), entry.target.as_str()))
    }

    pub fn target(&self, name: &str) -> Option<&str> {
        self.pairs().find(|(alias, _)| *alias == name).map(|(_, target)| target)
    }

    /// Says whether anything had to change.
    pub fn set(&mut self, name: &str, target: &str) -> Result<bool> {
        let mut entry = Entry::parse(&format!("{name}: {target}"));
        let is_blank_or_broken = |text: &str| text.is_empty() || text.contains(['\n', '\r']);
        if is_blank_or_broken(name) || is_blank_or_broken(target) || entry.name != name || entry.target != target {
            bail!("{name:?} with the target {target:?} is not a valid alias");
        }
        if self.target(name) == Some(target) {
            return Ok(false);
        }
        let place = self.entries.iter().position(|old| old.name == name);
        entry.comment = place.map(|place| self.entries[place].comment.clone()).unwrap_or_default();
        self.remove(name);
        self.entries.insert(place.unwrap_or(self.entries.len()), entry);
        Ok(true)
    }

    /// Says whether the alias was there.
    pub fn remove(&mut self, name: &str) -> bool {
        let was_there = self.target(name).is_some();
        self.entries.retain(|entry| !was_there || entry.name != name);
        was_there
    }

    /// Also rebuilds the mail server's index of the file.
    pub fn save(mut self, job: &Writer) -> Result<()> {
        self.file.lines = self.entries.iter().flat_map(Entry::text).collect();
        self.file.save(job.permit())?;
        // A mail server that a later state will configure cannot build its index yet.
        if let Some(program) = process::which("newaliases")
            && let Err(failure) = Command::new(program).run(job.permit())?.success()
        {
            job.warn(failure);
        }
        Ok(())
    }
}
