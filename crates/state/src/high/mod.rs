//! High data: what SLS files declare, with the place of each part, before anything is resolved.

mod load;
mod parse;

use brine_data::{Error, Location, Map, Value, map};

pub use load::Loader;

use crate::IndexMap;
use crate::tree::Source;

#[derive(Default)]
pub struct High {
    pub(crate) files: Files,
    /// A file's own IDs come before those of the files that it includes. The order of the run depends on that.
    pub(crate) blocks: IndexMap<String, Block>,
    pub(crate) extends: Vec<(String, Block)>,
    pub(crate) excludes: Vec<Value>,
    pub(crate) errors: Vec<Error>,
}

/// A line of one of the [`Files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub file: usize,
    pub line: usize,
}

/// In the order they were first reached, so that a file is followed by all that it brought in.
#[derive(Default)]
pub(crate) struct Files(pub Vec<SlsFile>);

pub(crate) struct SlsFile {
    pub source: Source,
    pub sls: Option<String>,
    pub included_at: Option<Place>,
    /// The index after the last file that this one brought in.
    pub end: usize,
}

/// One ID and the states under it.
#[derive(Clone)]
pub(crate) struct Block {
    pub place: Place,
    pub sls: Option<String>,
    pub environment: String,
    pub declarations: Vec<Declaration>,
}

/// One `module.function: [arguments]`.
#[derive(Clone)]
pub(crate) struct Declaration {
    pub module: String,
    pub place: Place,
    pub items: Vec<Item>,
}

#[derive(Clone)]
pub(crate) enum Item {
    Function(String),
    Setting(Setting),
}

#[derive(Clone)]
pub(crate) struct Setting {
    pub key: Value,
    pub value: Value,
    pub place: Place,
    /// The place of each item, where the value lists other states.
    pub item_places: Vec<Place>,
    /// Written in the same mapping as the setting before it.
    pub joined: bool,
}

impl High {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.extends.is_empty() && self.errors.is_empty()
    }

    /// Adds to what the files exclude: names or patterns of SLS files, `{sls: name}` or `{id: name}`.
    pub fn exclude(&mut self, items: Vec<Value>) {
        self.excludes.extend(items);
    }

    /// As `state.show_sls` gives it.
    pub fn show(self) -> Result<Map, Vec<Error>> {
        let mut errors = self.errors.clone();
        for (id, block) in &self.blocks {
            errors.extend(block.declarations.iter().filter_map(|state| state.function(id, &self.files).err()));
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut shown = Map::new();
        for (id, block) in &self.blocks {
            let mut body = block.show();
            body.extend(self.files.included_from(block.place.file));
            shown.insert(id, body);
        }
        if !self.extends.is_empty() {
            let extends = self.extends.iter().map(|(id, block)| map! { id => block.show() });
            shown.insert("__extend__", extends.collect::<Value>());
        }
        if !self.excludes.is_empty() {
            shown.insert("__exclude__", self.excludes);
        }
        Ok(shown)
    }
}

impl Files {
    /// Places `error`, and adds the includes that led there.
    pub fn locate(&self, error: Error, place: Place) -> Error {
        let Some(file) = self.0.get(place.file).filter(|file| !file.source.path.is_empty()) else { return error };
        let error = match error.location() {
            None => error.at(file.source.location(place.line)),
            Some(_) => error.at(self.mention(place)),
        };
        self.includers(place.file).fold(error, |error, step| error.at(self.mention(step)))
    }

    /// A place without an excerpt.
    pub fn mention(&self, place: Place) -> Location {
        let path = self.0.get(place.file).map_or("", |file| &file.source.path);
        if place.line == 0 { Location::file(path) } else { Location::line(path, place.line) }
    }

    /// The `__sls_included_from__` entry of a file's states, if it was included.
    pub fn included_from(&self, file: usize) -> Option<(&'static str, Vec<Value>)> {
        let names: Vec<Value> = self.includers(file).map(|step| self.0[step.file].sls.clone().into()).collect();
        (!names.is_empty()).then_some(("__sls_included_from__", names))
    }

    fn includers(&self, file: usize) -> impl Iterator<Item = Place> {
        let includer = |file: usize| self.0.get(file)?.included_at;
        std::iter::successors(includer(file), move |step| includer(step.file))
    }
}

impl Block {
    pub fn position(&self, module: &str) -> Option<usize> {
        self.declarations.iter().position(|declaration| declaration.module == module)
    }

    fn show(&self) -> Map {
        let mut body: Map = self.declarations.iter().map(|state| (&state.module, state.show())).collect();
        body.insert("__sls__", self.sls.clone());
        body.insert("__env__", &self.environment);
        body
    }
}

impl Declaration {
    pub fn settings(&self) -> impl DoubleEndedIterator<Item = &Setting> {
        self.items.iter().filter_map(|item| if let Item::Setting(setting) = item { Some(setting) } else { None })
    }

    /// Of several settings with one key, the last counts.
    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings().rfind(|setting| setting.key() == key)
    }

    pub fn function(&self, id: &str, files: &Files) -> Result<&str, Error> {
        let words =
            self.items.iter().filter_map(|item| if let Item::Function(name) = item { Some(name) } else { None });
        let (module, words) = (&self.module, words.map(String::as_str).collect::<Vec<_>>());
        let error = match words[..] {
            [function] if !function.trim().contains(' ') => return Ok(function),
            [] => brine_data::error!("the '{module}' state of '{id}' names no function")
                .with_hint(format!("write it as '{module}.FUNCTION:'")),
            _ => brine_data::error!("cannot tell the function of the '{module}' state of '{id}': {}", words.join(", "))
                .with_hint("an argument needs a colon and a space after its name, as in '- name: value'"),
        };
        Err(files.locate(error, self.place))
    }

    fn show(&self) -> Vec<Value> {
        let mut shown: Vec<Value> = Vec::new();
        for item in &self.items {
            match (item, shown.last_mut()) {
                (Item::Function(name), _) => shown.push(name.into()),
                (Item::Setting(setting), Some(Value::Map(last))) if setting.joined => {
                    last.insert(&setting.key, &setting.value);
                }
                (Item::Setting(setting), _) => shown.push(map! { &setting.key => &setting.value }.into()),
            }
        }
        shown
    }
}

impl Setting {
    pub fn new(key: &str, value: impl Into<Value>, place: Place) -> Setting {
        Setting { key: key.into(), value: value.into(), place, item_places: Vec::new(), joined: false }
    }

    /// Empty for a key that is not text.
    pub fn key(&self) -> &str {
        self.key.as_str().unwrap_or_default()
    }

    pub fn item_place(&self, index: usize) -> Place {
        self.item_places.get(index).copied().unwrap_or(self.place)
    }
}
