//! The main file and those it includes.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use brine_data::args::OneOrMany;
use brine_data::merge::{self, Lists};
use brine_data::{Context, Error, FromValue, Location, Map, Result, Value, error, text, yaml};

use crate::{Entry, Role, Section, paths};

/// What the files say, before defaults and checks.
#[derive(Default)]
pub(crate) struct Written {
    pub values: Map,
    /// Where each key was last set.
    places: HashMap<Value, (Rc<Source>, usize)>,
    /// Includes that name nothing, and sections that hold no entries.
    pub warnings: Vec<String>,
    /// From every file, whatever replaces its section.
    pub entries: Vec<Entry>,
}

struct Source {
    name: String,
    text: String,
}

impl Written {
    /// As in Salt, an included file replaces a key of the main file whole, while included files merge with each other.
    pub fn read(main: &Path, role: Role) -> Result<Written> {
        let mut written = Written::parse(main)?;
        let mut drop_ins = written.patterns("default_include")?;
        if !written.values.contains_key("default_include") {
            drop_ins.push(format!("{}.d/*.conf", role.name()));
        }
        let named = written.patterns("include")?;
        let mut chain = vec![main.to_owned()];
        written.replace_with(Written::included(&drop_ins, &mut chain)?);
        written.replace_with(Written::included(&named, &mut chain)?);
        Ok(written)
    }

    pub fn place(&self, key: &Value) -> Option<Location> {
        self.places.get(key).map(|(source, line)| Location::line(&source.name, *line))
    }

    /// Only the key's own line is quoted: its neighbours may hold passwords.
    pub fn locate(&self, key: &Value, error: Error) -> Error {
        let Some((source, line)) = self.places.get(key) else { return error };
        let excerpt = source.text.lines().nth(line.saturating_sub(1)).map(|text| format!("  > {line} | {text}"));
        error.at(Location { excerpt, ..Location::line(&source.name, *line) })
    }

    fn parse(path: &Path) -> Result<Written> {
        let name = path.display().to_string();
        let bytes = match std::fs::read(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Written::default()),
            read => read.context(|| format!("cannot read {name}"))?,
        };
        let text = text::decode(&name, &bytes)?.into_owned();
        let (values, outline) = match yaml::parse_outlined(&name, &text)? {
            (Value::Null, _) => return Ok(Written::default()),
            (Value::Map(values), outline) => (values, outline),
            (other, outline) => {
                let error = error!("a configuration file must hold 'key: value' lines, found {}", other.kind());
                return Err(error.at(Location::quoting(name, outline.line.max(1), &text)));
            }
        };
        let source = Rc::new(Source { name, text });
        let lines = values.keys().zip(&outline.children);
        let places = lines.map(|(key, child)| (key.clone(), (source.clone(), child.line))).collect();
        let mut written = Written { values, places, ..Written::default() };
        Section::ALL.into_iter().for_each(|section| written.gather(section, &source.name, &outline));
        Ok(written)
    }

    fn gather(&mut self, section: Section, file: &str, outline: &yaml::Outline) {
        let key = section.key();
        let outline = self.values.index_of(key).and_then(|index| outline.children.get(index));
        let (Some(value), Some(outline)) = (self.values.get(key).filter(|value| value.is_truthy()), outline) else {
            return;
        };
        let Some(entries) = value.as_map() else {
            let (place, found) = (Location::line(file, outline.line), value.kind());
            return self.warnings.push(format!("{place}: '{key}' must be a mapping by name, found {found}"));
        };
        self.entries.extend(entries.iter().enumerate().map(|(index, (name, value))| {
            let place = Location::line(file, outline.children.get(index).unwrap_or(outline).line);
            Entry { section, name: name.to_string(), value: value.clone(), place }
        }));
    }

    fn patterns(&self, key: &str) -> Result<Vec<String>> {
        let patterns = OneOrMany::from_value(self.values.get(key).cloned().unwrap_or_default());
        let wrong = |error: Error| self.locate(&key.into(), error.within(format_args!("wrong value for '{key}'")));
        Ok(patterns.map_err(wrong)?.0)
    }

    /// `chain` is the file that includes `patterns`, after those that led to it.
    fn included(patterns: &[String], chain: &mut Vec<PathBuf>) -> Result<Written> {
        let folder = chain.last().and_then(|file| file.parent()).unwrap_or(Path::new("/")).to_owned();
        let mut all = Written::default();
        for pattern in patterns {
            let files = paths::expand_glob(&folder, pattern)?;
            if files.is_empty() && !brine_data::glob::is_pattern(pattern) {
                all.warnings
                    .push(format!("the included configuration file {} does not exist", folder.join(pattern).display()));
            }
            for file in files.into_iter().filter(|file| !file.is_dir()) {
                let is_saved_schedule = file.ends_with(Section::Schedule.saved_name());
                let one = match Written::with_includes(file, chain) {
                    // Programs write it, and one that was cut short must not put the minion out of reach.
                    Err(error) if is_saved_schedule && error.location().is_some() => {
                        all.warnings.push(error.within("the saved schedule is left out").to_string());
                        continue;
                    }
                    read => read?,
                };
                merge::update(&mut all.values, &one.values, Lists::Extend);
                all.places.extend(one.places);
                all.warnings.extend(one.warnings);
                all.entries.extend(one.entries);
            }
        }
        Ok(all)
    }

    fn with_includes(file: PathBuf, chain: &mut Vec<PathBuf>) -> Result<Written> {
        let mut written = Written::parse(&file)?;
        let patterns = written.patterns("include")?;
        if patterns.is_empty() {
            return Ok(written);
        }
        let real = file.canonicalize().ok();
        if chain.iter().any(|earlier| earlier.canonicalize().ok() == real) {
            return Err(written.locate(&"include".into(), error!("{} includes itself", file.display())));
        }
        chain.push(file);
        written.replace_with(Written::included(&patterns, chain)?);
        chain.pop();
        Ok(written)
    }

    fn replace_with(&mut self, later: Written) {
        self.values.extend(later.values);
        self.places.extend(later.places);
        self.warnings.extend(later.warnings);
        self.entries.extend(later.entries);
    }
}
