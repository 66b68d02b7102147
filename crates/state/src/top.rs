//! Top files: reading them, merging those of several environments, and matching a minion against them.

use std::rc::Rc;

use brine_data::{Error, FromValue, Location, Map, Result, Value, bail, error};
use brine_target::{Subject, TopEntry};

use crate::tree::{Catalog, Cursor, Source};
use crate::{HashSet, IndexMap, Tree};

#[derive(Clone, Debug, Default)]
pub struct TopOptions {
    /// `state_top`, as a path in the tree.
    pub path: String,
    /// Confines the run to one environment: its top file, and its section of that file.
    pub saltenv: Option<String>,
    /// The only environment whose top file is read.
    pub state_top_saltenv: Option<String>,
    pub merging: Merging,
    pub env_order: Vec<String>,
    pub default_top: String,
    pub nodegroups: Map,
}

/// `top_file_merging_strategy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merging {
    /// `base` speaks for any environment; another speaks for itself, where `base` does not.
    #[default]
    Merge,
    /// Each environment speaks for itself, and `default_top` for those without a top file.
    Same,
    /// Every section of every top file counts.
    MergeAll,
}

impl FromValue for Merging {
    fn from_value(value: Value) -> Result<Merging> {
        match value.as_str() {
            None | Some("merge") => Ok(Merging::Merge),
            Some("same") => Ok(Merging::Same),
            Some("merge_all") => Ok(Merging::MergeAll),
            Some(_) => bail!("expected merge, same or merge_all"),
        }
    }
}

/// The SLS names or patterns to apply, by environment.
#[derive(Debug, Default)]
pub struct Selection {
    pub(crate) environments: IndexMap<String, Vec<Chosen>>,
}

#[derive(Debug)]
pub(crate) struct Chosen {
    pub pattern: String,
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug)]
pub(crate) struct Origin {
    source: Rc<Source>,
    line: usize,
}

impl Origin {
    pub fn location(&self) -> Location {
        self.source.location(self.line)
    }
}

impl Selection {
    pub fn named(environment: &str, names: Vec<String>) -> Selection {
        let chosen = names.into_iter().map(|pattern| Chosen { pattern, origin: None }).collect();
        Selection { environments: [(environment.to_owned(), chosen)].into_iter().collect() }
    }

    /// Whether no target matched.
    pub fn is_empty(&self) -> bool {
        self.environments.is_empty()
    }

    pub fn keep_only(&mut self, names: &[String]) {
        self.environments.values_mut().for_each(|chosen| chosen.retain(|sls| names.contains(&sls.pattern)));
    }

    /// As `state.show_top` gives it.
    pub fn to_map(&self) -> Map {
        let names = |chosen: &[Chosen]| chosen.iter().map(|sls| &sls.pattern).collect::<Value>();
        self.environments.iter().map(|(environment, chosen)| (environment, names(chosen))).collect()
    }
}

/// One `target: [names]`.
#[derive(Clone)]
struct Entry {
    origin: Origin,
    items: Vec<(Value, Origin)>,
}

impl Entry {
    fn parse(&self, target: &Value, nodegroups: &Map) -> Result<TopEntry> {
        TopEntry::parse(target, &self.items.iter().map(|(item, _)| item).collect(), nodegroups)
    }
}

type Section = IndexMap<Value, Entry>;
/// The sections of one file, by the environment that each speaks of.
type Sections = IndexMap<String, Section>;

/// The merged top files.
pub struct Top {
    sections: Sections,
    nodegroups: Map,
    malformed: Vec<Error>,
    paths: Vec<(String, String)>,
}

impl Top {
    /// An `Err` means that a top file could not be read or rendered. Other mistakes come from [`Top::select`].
    pub fn read(tree: &dyn Tree, options: &TopOptions) -> Result<Top> {
        let nodegroups = options.nodegroups.clone();
        let mut top = Top { sections: Sections::default(), nodegroups, malformed: Vec::new(), paths: Vec::new() };
        let mut catalog = Catalog::new(tree);
        let mut files = IndexMap::default();
        for environment in environments_to_read(tree, options)? {
            let found = top.read_environment(&mut catalog, &environment, &options.path)?;
            files.insert(environment, found);
        }
        top.sections = match options.merging {
            Merging::Merge => merge_base_first(files),
            Merging::Same => merge_same(&files, &options.default_top),
            Merging::MergeAll => merge_all(files),
        };
        if let Some(only) = &options.saltenv {
            top.sections.retain(|environment, _| environment == only);
        }
        Ok(top)
    }

    /// The environment and path of each file that was read.
    pub fn paths(&self) -> &[(String, String)] {
        &self.paths
    }

    pub fn select(&self, subject: &dyn Subject) -> Result<Selection, Vec<Error>> {
        let mut selection = Selection::default();
        let mut errors = self.malformed.clone();
        for (environment, section) in &self.sections {
            for (target, entry) in section {
                match entry.parse(target, &self.nodegroups).and_then(|parsed| parsed.target.matches(subject)) {
                    Ok(true) => errors.extend(assign(&mut selection, environment, entry)),
                    Ok(false) => {}
                    Err(error) => errors.push(error.at(entry.origin.location())),
                }
            }
        }
        if errors.is_empty() { Ok(selection) } else { Err(errors) }
    }

    /// What is wrong with the files for any minion, also with targets that a run only logs.
    pub fn mistakes(&self) -> Vec<Error> {
        let mut errors = self.malformed.clone();
        for (environment, section) in &self.sections {
            for (target, entry) in section {
                let problems =
                    entry.parse(target, &self.nodegroups).map_or_else(|error| vec![error], |parsed| parsed.problems);
                errors.extend(problems.into_iter().map(|error| error.at(entry.origin.location())));
                errors.extend(assign(&mut Selection::default(), environment, entry));
            }
        }
        errors
    }

    /// What any minion could be given, whatever the targets say.
    pub fn select_all(&self) -> Selection {
        let mut selection = Selection::default();
        for (environment, section) in &self.sections {
            section.values().for_each(|entry| drop(assign(&mut selection, environment, entry)));
        }
        selection
    }

    /// An environment's top file, then the files that it includes.
    fn read_environment(&mut self, catalog: &mut Catalog, environment: &str, path: &str) -> Result<Vec<Sections>> {
        let Some(source) = catalog.read_path(environment, path)? else { return Ok(Vec::new()) };
        let (sections, includes) = self.parse(catalog, source)?;
        let mut files = vec![sections];
        let mut seen = HashSet::default();
        for (pattern, origin) in includes {
            for sls in catalog.expand(environment, &pattern.to_string())? {
                if seen.insert(sls.clone()) {
                    let included = catalog.read_sls(environment, &sls).and_then(|source| self.parse(catalog, source));
                    files.push(included.map_err(|error| error.at(origin.location()))?.0);
                }
            }
        }
        Ok(files)
    }

    fn parse(&mut self, catalog: &Catalog, source: Source) -> Result<(Sections, Vec<(Value, Origin)>)> {
        self.paths.push((source.environment.clone(), source.path.clone()));
        let rendered = catalog.render(&source, "")?;
        let source = Rc::new(source);
        let origin = |cursor: Cursor| Origin { source: source.clone(), line: cursor.line };
        let items = |value: &Value, cursor: Cursor| match value {
            Value::List(items) => (0..).zip(items).map(|(n, item)| (item.clone(), origin(cursor.child(n)))).collect(),
            Value::Null => Vec::new(),
            single => vec![(single.clone(), origin(cursor))],
        };
        let root = Cursor::new(&rendered.outline);
        let (mut sections, mut includes) = (Sections::default(), Vec::new());
        for (index, (key, value)) in self.mapping(&rendered.value, &origin(root), "a top file").iter().enumerate() {
            let cursor = root.child(index);
            if key.as_str() == Some("include") {
                includes = items(value, cursor);
                continue;
            }
            let targets = self.mapping(value, &origin(cursor), &format!("the environment '{key}'"));
            for (index, (target, body)) in targets.iter().enumerate() {
                let entry = Entry { origin: origin(cursor.child(index)), items: items(body, cursor.child(index)) };
                sections.entry(key.to_string()).or_default().insert(target.clone(), entry);
            }
        }
        Ok((sections, includes))
    }

    fn mapping(&mut self, value: &Value, origin: &Origin, what: &str) -> Map {
        if value.is_truthy() && value.as_map().is_none() {
            let error = error!("{what} must be a mapping, not {}", value.kind()).at(origin.location());
            self.malformed.push(error.with_hint("a top file has three levels: base: {'*': [common]}"));
        }
        value.as_map().cloned().unwrap_or_default()
    }
}

fn environments_to_read(tree: &dyn Tree, options: &TopOptions) -> Result<Vec<String>> {
    if let Some(only) = options.saltenv.as_ref().or(options.state_top_saltenv.as_ref()) {
        return Ok(vec![only.clone()]);
    }
    let mut known = tree.environments()?;
    if !options.env_order.is_empty() {
        return Ok(options.env_order.iter().filter(|environment| known.contains(environment)).cloned().collect());
    }
    known.retain(|environment| environment != "base" && environment != "__env__");
    known.insert(0, "base".to_owned());
    Ok(known)
}

/// Adds what a matching entry assigns, and returns what is wrong with it.
fn assign(selection: &mut Selection, environment: &str, entry: &Entry) -> Vec<Error> {
    selection.environments.entry(environment.to_owned()).or_default();
    let mut errors = Vec::new();
    for (item, origin) in &entry.items {
        let (environment, name) = match item.as_map().and_then(|map| map.iter().next()) {
            Some((key, _)) if matches!(key.as_str(), Some("match" | "order" | "ignore_missing")) => continue,
            Some((other, name)) => (other.to_string(), name),
            None => (environment.to_owned(), item),
        };
        match String::from_value(name.clone()) {
            Ok(pattern) => {
                let chosen = Chosen { pattern, origin: Some(origin.clone()) };
                selection.environments.entry(environment).or_default().push(chosen);
            }
            Err(_) => errors.push(error!("expected the name of an SLS, found {}", name.kind()).at(origin.location())),
        }
    }
    errors
}

fn merge_base_first(mut files: IndexMap<String, Vec<Sections>>) -> Sections {
    let mut merged = Sections::default();
    for (environment, section) in files.shift_remove("base").into_iter().flatten().flatten() {
        merged.entry(environment).or_default().extend(section);
    }
    for (environment, own) in &files {
        if !merged.contains_key(environment) {
            add_sections(&mut merged, environment, own);
        }
    }
    merged
}

fn merge_same(files: &IndexMap<String, Vec<Sections>>, default_top: &str) -> Sections {
    let mut merged = Sections::default();
    for (environment, own) in files {
        let speaking = if own.iter().all(Sections::is_empty) { files.get(default_top).unwrap_or(own) } else { own };
        add_sections(&mut merged, environment, speaking);
    }
    merged
}

fn add_sections(merged: &mut Sections, environment: &str, files: &[Sections]) {
    for section in files.iter().filter_map(|file| file.get(environment)) {
        merged.entry(environment.to_owned()).or_default().extend(section.clone());
    }
}

fn merge_all(files: IndexMap<String, Vec<Sections>>) -> Sections {
    let is_matcher = |(item, _): &(Value, Origin)| item.get("match").is_some();
    let mut merged = Sections::default();
    for (environment, section) in files.into_values().flatten().flatten() {
        let into = merged.entry(environment).or_default();
        for (target, entry) in section {
            let known = into.entry(target).or_insert_with(|| Entry { items: Vec::new(), ..entry.clone() });
            if entry.items.iter().any(is_matcher) {
                known.items.retain(|item| !is_matcher(item));
            }
            for item in entry.items {
                if !known.items.iter().any(|(old, _)| *old == item.0) {
                    known.items.push(item);
                }
            }
        }
    }
    merged
}
