//! An INI file as sections of lines. Comments, unknown lines and repeated keys survive an edit.

use brine_data::{Map, Result, Value, bail, map};

pub(super) struct Document {
    separator: String,
    /// What comes before the first heading.
    top: Section,
    sections: Vec<(String, Section)>,
}

#[derive(Default)]
pub(super) struct Section(Vec<Item>);

enum Item {
    Setting { key: String, value: String },
    Other(String),
}

impl Document {
    pub fn parse(text: &str, separator: &str) -> Document {
        let separator = if separator.trim().is_empty() { " " } else { separator.trim() };
        let mut document = Document { separator: separator.to_owned(), top: Section::default(), sections: Vec::new() };
        let (mut name, mut lines) = (None, Vec::new());
        for line in text.lines() {
            match line.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                Some(heading) if !heading.is_empty() => {
                    document.section_or_new(name.replace(heading)).read(&std::mem::take(&mut lines), separator);
                }
                _ => lines.push(line),
            }
        }
        document.section_or_new(name).read(&lines, separator);
        document
    }

    /// In Salt's layout: a blank line before each heading, and the separator spaced alike everywhere.
    pub fn render(&self, no_spaces: bool) -> String {
        let bare = no_spaces || self.separator == " ";
        let separator = if bare { self.separator.clone() } else { format!(" {} ", self.separator) };
        let mut text = self.top.render(&separator);
        for (name, section) in &self.sections {
            let gap = if text.is_empty() { "" } else { "\n" };
            text.extend([gap, "[", name, "]\n", &section.render(&separator)]);
        }
        text
    }

    pub fn to_map(&self) -> Map {
        let mut all = self.top.to_map();
        all.extend(self.sections.iter().map(|(name, section)| (name, section.to_map())));
        all
    }

    /// With `None`, what comes before the first heading.
    pub fn section(&mut self, name: Option<&str>) -> Option<&mut Section> {
        let Some(name) = name else { return Some(&mut self.top) };
        self.sections.iter_mut().find(|(heading, _)| heading == name).map(|(_, section)| section)
    }

    fn section_or_new(&mut self, name: Option<&str>) -> &mut Section {
        let Some(name) = name else { return &mut self.top };
        let at = self.sections.iter().position(|(heading, _)| heading == name).unwrap_or(self.sections.len());
        if at == self.sections.len() {
            self.sections.push((name.to_owned(), Section::default()));
        }
        &mut self.sections[at].1
    }

    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let at = self.sections.iter().position(|(heading, _)| heading == name)?;
        Some(self.sections.remove(at).1.to_map())
    }

    /// Sets the entries of `wanted`, of which mappings are sections, and says what each was before and is after.
    pub fn update(&mut self, wanted: &Map) -> Result<Map> {
        let (mut changes, separator) = (Map::new(), self.separator.clone());
        for (name, entry) in wanted {
            let name = one_line(name)?;
            let Value::Map(options) = entry else {
                changes.extend(self.top.set(&name, entry, &separator)?.map(|change| (&name, change)));
                continue;
            };
            let is_new = self.section(Some(&name)).is_none();
            let (section, mut within) = (self.section_or_new(Some(&name)), Map::new());
            for (key, value) in options {
                let key = one_line(key)?;
                within.extend(section.set(&key, value, &separator)?.map(|change| (key, change)));
            }
            if is_new {
                changes.insert(name, change(None::<Value>, section.to_map()));
            } else if !within.is_empty() {
                changes.insert(name, within);
            }
        }
        Ok(changes)
    }
}

pub(super) fn change(before: impl Into<Value>, after: impl Into<Value>) -> Map {
    map! { "before" => before.into(), "after" => after.into() }
}

fn one_line(name: &Value) -> Result<String> {
    let name = name.to_string();
    if name.is_empty() || name.contains(['\n', '\r']) {
        bail!("{name:?} cannot name a section or an option");
    }
    Ok(name)
}

impl Section {
    fn read(&mut self, lines: &[&str], separator: &str) {
        let start = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(lines.len());
        let end = lines.iter().rposition(|line| !line.trim().is_empty()).map_or(start, |last| last + 1);
        let mut setting_depth = 0;
        for line in &lines[start..end] {
            let content = line.trim_start();
            let depth = line.replace('\t', "    ").chars().take_while(|letter| *letter == ' ').count();
            match (self.0.last_mut(), split_setting(content, separator)) {
                _ if content.is_empty() || content.starts_with(['#', ';']) => self.0.push(Item::Other((*line).into())),
                (Some(Item::Setting { value, .. }), _) if depth > setting_depth => value.extend(["\n", line]),
                (_, Some((key, value))) => {
                    setting_depth = depth;
                    self.0.push(Item::Setting { key: key.into(), value: value.into() });
                }
                (_, None) => self.0.push(Item::Other((*line).into())),
            }
        }
    }

    fn render(&self, separator: &str) -> String {
        let line = |item: &Item| match item {
            Item::Setting { key, value } => format!("{key}{separator}{value}\n"),
            Item::Other(line) => format!("{line}\n"),
        };
        self.0.iter().map(line).collect()
    }

    /// Of a repeated key, the last value counts.
    pub fn to_map(&self) -> Map {
        let settings = self.0.iter().filter_map(|item| match item {
            Item::Setting { key, value } => Some((key, value)),
            Item::Other(_) => None,
        });
        settings.collect()
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let old = self.to_map().remove(key);
        self.0.retain(|item| !item.sets(key));
        old
    }

    /// A new option takes the place of its commented-out line, if there is one.
    fn set(&mut self, key: &str, value: &Value, separator: &str) -> Result<Option<Map>> {
        if value.as_map().is_some() {
            bail!("the option '{key}' is a mapping, but sections do not nest");
        }
        let new = value.to_string();
        if let Some(Item::Setting { value, .. }) = self.0.iter_mut().rfind(|item| item.sets(key)) {
            return Ok((value.trim() != new.trim()).then(|| change(std::mem::replace(value, new.clone()), new)));
        }
        let is_commented = |item: &&mut Item| match item {
            Item::Other(line) => {
                split_setting(line.trim_start_matches('#'), separator).is_some_and(|(old, _)| old == key)
            }
            Item::Setting { .. } => false,
        };
        let setting = Item::Setting { key: key.to_owned(), value: new.clone() };
        match self.0.iter_mut().find(is_commented) {
            Some(comment) => *comment = setting,
            None => self.0.push(setting),
        }
        Ok(Some(change(None::<Value>, new)))
    }
}

impl Item {
    fn sets(&self, wanted: &str) -> bool {
        matches!(self, Item::Setting { key, .. } if key == wanted)
    }
}

fn split_setting<'a>(line: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (key, value) = line.trim_start().split_once(separator)?;
    Some((key.trim_end(), value.trim())).filter(|(key, _)| !key.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewriting_loses_no_line_and_keeps_what_was_set() {
        let pieces = ["[a]", "[b]", "", " ", "k=1", "k = 2", "é=", "  more", "\tj=3", "#k=0", "; note", "flag", "[]"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let lines: Vec<&str> = (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let once = Document::parse(&lines.join("\n"), "=").render(true);
            for kept in ["k=", "more", "#k=0", "; note", "flag"] {
                let count = |text: &str| text.replace(" =", "=").matches(kept).count();
                assert_eq!(count(&once), count(&lines.join("\n")), "{lines:?}");
            }
            let mut document = Document::parse(&once, "=");
            let wanted = map! { "a" => map! { "k" => 7 }, "top" => "x" };
            document.update(&wanted).unwrap();
            let mut again = Document::parse(&document.render(false), "=");
            assert_eq!(again.section(None).unwrap().to_map().get("top"), Some(&"x".into()), "{lines:?}");
        }
    }
}
