//! A crontab, with the part below Salt's marker line taken apart.

use std::fmt::{self, Write};

use brine_data::{Map, Result, bail, map};

use super::schedule::{FIELDS, Schedule};

/// These three are a file format, shared with the crontabs that Salt has written.
const MARKER: &str = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const DISABLED: &str = "#DISABLED#";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Tab {
    above: Vec<String>,
    variables: Vec<(String, String)>,
    pub entries: Vec<Entry>,
    /// Lines below the marker that belong to no entry.
    strays: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub schedule: Schedule,
    pub command: String,
    pub identifier: Option<String>,
    pub comment: Option<String>,
    pub disabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    Present,
    New,
    Updated,
    Removed,
    Absent,
}

impl Edit {
    pub fn word(self) -> &'static str {
        match self {
            Edit::Present => "present",
            Edit::New => "new",
            Edit::Updated => "updated",
            Edit::Removed => "removed",
            Edit::Absent => "absent",
        }
    }

    pub fn is_change(self) -> bool {
        !matches!(self, Edit::Present | Edit::Absent)
    }
}

impl Tab {
    pub fn parse(text: &str) -> Tab {
        let mut lines = text.lines();
        let above = lines.by_ref().take_while(|line| *line != MARKER).map(str::to_owned).collect();
        let mut tab = Tab { above, ..Tab::default() };
        let mut comments: Vec<&str> = Vec::new();
        for line in lines.filter(|line| *line != MARKER && !line.trim().is_empty()) {
            let active = line.strip_prefix(DISABLED);
            if let Some((schedule, command)) = Schedule::split(active.unwrap_or(line)) {
                let (comment, identifier) = read_comments(&std::mem::take(&mut comments));
                let (command, disabled) = (command.to_owned(), active.is_some());
                tab.entries.push(Entry { schedule, command, identifier, comment, disabled });
            } else if line.trim_start().starts_with('#') {
                comments.push(line);
            } else if let Some((name, value)) = line.split_once('=') {
                tab.variables.push((name.to_owned(), value.to_owned()));
            } else {
                tab.strays.push(line.to_owned());
            }
        }
        tab.strays.extend(comments.into_iter().map(str::to_owned));
        tab
    }

    /// A changed entry moves to the end, as it does with Salt. Without a comment it keeps the one it has.
    pub fn set(&mut self, mut wanted: Entry) -> Result<Edit> {
        if [Some(&wanted.command), wanted.identifier.as_ref()].into_iter().flatten().any(|text| text.contains('\n')) {
            bail!("a cron job's command and identifier must each be one line");
        }
        if wanted.command.is_empty() {
            bail!("a cron job needs a command");
        }
        let place = self.entries.iter().position(|entry| entry.is(&wanted.command, wanted.identifier.as_deref()));
        let old = place.map(|place| &self.entries[place]);
        wanted.schedule = wanted.schedule.settle(old.map(|old| &old.schedule))?;
        if let Some(old) = old {
            if wanted.comment.is_none() || essence(&wanted.comment) == essence(&old.comment) {
                wanted.comment = old.comment.clone();
            }
            if wanted == *old {
                return Ok(Edit::Present);
            }
        }
        let replaced = place.map(|place| self.entries.remove(place));
        self.entries.push(wanted);
        Ok(if replaced.is_some() { Edit::Updated } else { Edit::New })
    }

    pub fn remove(&mut self, command: &str, identifier: Option<&str>, fits: impl Fn(&Schedule) -> bool) -> Edit {
        let place = self.entries.iter().position(|entry| entry.is(command, identifier) && fits(&entry.schedule));
        place.map(|place| self.entries.remove(place)).map_or(Edit::Absent, |_| Edit::Removed)
    }

    pub fn set_variable(&mut self, name: &str, value: Option<&str>) -> Result<Edit> {
        let value = value.filter(|value| !value.is_empty()).unwrap_or("\"\"");
        if name.is_empty() || name.contains([' ', '\t', '\n', '=', '#']) || value.contains('\n') {
            bail!("{name:?} cannot be set in a crontab: a name is one word, and a value one line");
        }
        if self.variables.iter().rfind(|(known, _)| known.trim() == name).is_some_and(|(_, old)| old == value) {
            return Ok(Edit::Present);
        }
        let removal = self.remove_variable(name);
        self.variables.push((name.to_owned(), value.to_owned()));
        Ok(if removal == Edit::Removed { Edit::Updated } else { Edit::New })
    }

    pub fn remove_variable(&mut self, name: &str) -> Edit {
        let count = self.variables.len();
        self.variables.retain(|(known, _)| known.trim() != name);
        if self.variables.len() < count { Edit::Removed } else { Edit::Absent }
    }

    pub fn describe(&self) -> Map {
        let described = |special| self.of_kind(special).map(Entry::describe).collect::<Vec<_>>();
        let variables = self.variables.iter().map(|(name, value)| map! { "name" => name, "value" => value });
        map! {
            "pre" => self.above.clone(),
            "crons" => described(false),
            "special" => described(true),
            "env" => variables.collect::<Vec<_>>(),
        }
    }

    fn of_kind(&self, special: bool) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.schedule.is_special() == special)
    }
}

impl fmt::Display for Tab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.above.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "{MARKER}")?;
        self.variables.iter().try_for_each(|(name, value)| writeln!(f, "{name}={value}"))?;
        self.of_kind(false).chain(self.of_kind(true)).try_for_each(|entry| entry.fmt(f))?;
        self.strays.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl Entry {
    /// An entry is known by its identifier, and one that has none by its command.
    fn is(&self, command: &str, identifier: Option<&str>) -> bool {
        match self.identifier.as_deref() {
            None | Some("NO ID SET") => self.command == command,
            own => own == identifier.map(str::trim),
        }
    }

    pub fn describe(&self) -> Map {
        let mut described: Map = match &self.schedule {
            Schedule::Times(times) => FIELDS.into_iter().zip(times).collect(),
            Schedule::Special(word) => map! { "spec" => word },
        };
        described.extend(map! {
            "identifier" => self.identifier.clone(),
            "cmd" => &self.command,
            "comment" => self.comment.clone(),
            "commented" => self.disabled,
        });
        described
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.comment.is_some() || self.identifier.is_some() {
            f.write_char('#')?;
            if let Some(comment) = self.comment.as_ref().filter(|comment| !comment.is_empty()) {
                write!(f, " {}", comment.replace('\n', "\n# "))?;
            }
            if let Some(identifier) = &self.identifier {
                write!(f, " {IDENTIFIER}{identifier}")?;
            }
            f.write_char('\n')?;
        }
        writeln!(f, "{}{} {}", if self.disabled { DISABLED } else { "" }, self.schedule, self.command)
    }
}

fn read_comments(lines: &[&str]) -> (Option<String>, Option<String>) {
    let mut identifier = None;
    let mut comment = Vec::new();
    for line in lines {
        let line = line.trim_start_matches(['#', ' ']);
        let (text, named) = line.split_once(IDENTIFIER).map_or((line, ""), |(text, name)| (text.trim_end(), name));
        comment.push(text);
        identifier = Some(named.trim().to_owned()).filter(|name| !name.is_empty()).or(identifier);
    }
    ((!lines.is_empty()).then(|| comment.join("\n")), identifier)
}

/// What is left of a comment once it has been written and read again.
fn essence(comment: &Option<String>) -> Vec<&str> {
    let lines = comment.iter().flat_map(|comment| comment.lines());
    lines.map(|line| line.trim_start_matches(['#', ' ']).trim_end()).filter(|line| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_set_is_found_again() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut text = |letters: &str| -> String {
                (0..random.usize(..8)).filter_map(|_| random.choice(Vec::from_iter(letters.chars()))).collect()
            };
            let wanted = Entry {
                schedule: Schedule::Times(["random", "1:5", "*", "JAN", "*/2"].map(str::to_owned)),
                command: format!("x{}x", text("a =#@\t%")),
                identifier: Some(text("b#=:")).filter(|name| !name.is_empty()),
                comment: Some(text("c #\n=*")),
                disabled: text("d").len() > 4,
            };
            let mut tab = Tab::parse(&format!("mine\n{MARKER}\n1\t2 3 4 5\ttabs\nodd line\n"));
            assert_eq!(tab.set(wanted.clone()).unwrap(), Edit::New);
            let written = tab.to_string();
            assert_eq!(Tab::parse(&written).set(wanted).unwrap(), Edit::Present, "{written}");
            assert!(["mine\n", "1 2 3 4 5 tabs\n", "odd line\n"].iter().all(|kept| written.contains(kept)));
        }
    }
}
