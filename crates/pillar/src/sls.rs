//! Pillar files by name, with their includes.

use std::collections::{BTreeSet, HashMap};

use brine_data::{Error, FromValue, Location, Map, Result, Value, error, glob, path};

use crate::assignment::{as_mapping, variables};
use crate::origins::Part;
use crate::{File, Settings, Tree};

const DEEPEST_INCLUDE: usize = 200;

/// The path and source of the file called `name`.
pub(crate) fn find(tree: &dyn Tree, environment: &str, name: &str) -> Result<Option<(String, Vec<u8>)>> {
    let stem = name.replace('.', "/");
    for path in [format!("{stem}.sls"), format!("{stem}/init.sls")] {
        if let Some(source) = tree.read(environment, &path)? {
            return Ok(Some((path, source)));
        }
    }
    Ok(None)
}

/// The names that `pattern` matches, or else `pattern` itself.
pub(crate) fn expand(tree: &dyn Tree, environment: &str, pattern: &str) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    if glob::is_pattern(pattern) {
        let dotted = pattern.replace('/', ".");
        let folder: Vec<&str> = dotted.split('.').take_while(|part| !glob::is_pattern(part)).collect();
        for path in tree.list(environment, &folder.join("/"))? {
            let stem = path.strip_suffix("/init.sls").or_else(|| path.strip_suffix(".sls"));
            names.extend(stem.map(|stem| stem.replace('/', ".")).filter(|name| glob::matches(&dotted, name)));
        }
    }
    Ok(if names.is_empty() { vec![pattern.to_owned()] } else { Vec::from_iter(names) })
}

pub(crate) fn missing(name: &str, environment: &str) -> Error {
    let stem = name.replace('.', "/");
    error!("there is no pillar file '{name}' in the environment '{environment}'")
        .with_hint(format!("create {stem}.sls or {stem}/init.sls under pillar_roots"))
}

/// Renders the files of one environment.
pub(crate) struct Loader<'a> {
    pub tree: &'a dyn Tree,
    pub settings: &'a Settings,
    pub environment: &'a str,
    pub pillar: &'a Map,
    /// As in Salt, a file is rendered for its first include only, and later ones get its own keys without those
    /// of the files that it includes. That is also what ends a cycle.
    pub rendered: HashMap<String, Loaded>,
}

#[derive(Clone, Default)]
pub(crate) struct Loaded {
    pub values: Map,
    /// The files that gave them, in the order in which they merged.
    pub parts: Vec<Part>,
}

struct Include {
    name: String,
    key: Option<String>,
    defaults: Option<Map>,
}

impl Loader<'_> {
    /// The values of one file, merged with all that it includes.
    pub fn load(&mut self, name: &str, path: &str, source: &[u8], defaults: &Map, depth: usize) -> Result<Loaded> {
        let mut variables = variables(self.environment, name, path);
        variables.extend(defaults);
        let file = File { environment: self.environment, path, source, variables: &variables };
        let rendered = self.tree.render(file, self.pillar)?;
        let (mut values, mut outline) = (as_mapping(rendered.value, path)?, rendered.outline);
        let position = values.index_of("include").filter(|position| *position < outline.children.len());
        let line = position.map(|position| outline.children.remove(position).line);
        let (includes, written_at) = (values.remove("include"), Location { line, ..Location::file(path) });
        let part = Part {
            path: path.to_owned(),
            values: values.clone().into(),
            outline: outline.into(),
            nested_under: Vec::new(),
        };
        let own = Loaded { values, parts: vec![part] };
        self.rendered.insert(name.to_owned(), own.clone());
        let Some(includes) = includes else { return Ok(own) };

        let included = self.load_includes(name, path, includes, defaults, depth);
        let mut layers = included.map_err(|error| error.at(written_at))?;
        layers.insert(if self.settings.includes_override { 0 } else { layers.len() }, own);
        let merged = layers.into_iter().reduce(|mut base, newer| {
            self.settings.shared.merge(&mut base.values, &newer.values);
            base.parts.extend(newer.parts);
            base
        });
        Ok(merged.unwrap_or_default())
    }

    fn load_includes(
        &mut self,
        name: &str,
        path: &str,
        list: Value,
        defaults: &Map,
        depth: usize,
    ) -> Result<Vec<Loaded>> {
        if depth >= DEEPEST_INCLUDE {
            return Err(error!("pillar includes go more than {DEEPEST_INCLUDE} deep"));
        }
        let mut layers = Vec::new();
        for include in Vec::<Include>::from_value(list).map_err(|error| error.within("include"))? {
            let defaults = include.defaults.as_ref().unwrap_or(defaults);
            for name in self.resolve(&include.name, name, path)? {
                let loaded = self.load_included(&name, defaults, depth + 1)?;
                if loaded.values.is_empty() {
                    continue;
                }
                layers.push(match &include.key {
                    Some(key) => loaded.nested_under(key),
                    None => loaded,
                });
            }
        }
        Ok(layers)
    }

    fn load_included(&mut self, name: &str, defaults: &Map, depth: usize) -> Result<Loaded> {
        if let Some(loaded) = self.rendered.get(name) {
            return Ok(loaded.clone());
        }
        let (path, source) = find(self.tree, self.environment, name)?.ok_or_else(|| missing(name, self.environment))?;
        self.load(name, &path, &source, defaults, depth)
    }

    /// The names that `written` stands for in the file `includer` at `path`.
    fn resolve(&self, written: &str, includer: &str, path: &str) -> Result<Vec<String>> {
        let bare = written.trim_start_matches('.');
        let dots = written.len() - bare.len();
        if dots == 0 {
            return expand(self.tree, self.environment, &written.replace('/', "."));
        }
        let mut parts: Vec<&str> = includer.split(['.', '/']).collect();
        parts.truncate(parts.len().saturating_sub(dots - usize::from(path.ends_with("/init.sls"))));
        parts.push(bare);
        let relative = parts.join(".");
        // Salt also looks for a relative name at the top of the tree, and some trees count on it.
        let at_top = !glob::is_pattern(bare)
            && find(self.tree, self.environment, &relative)?.is_none()
            && find(self.tree, self.environment, bare)?.is_some();
        expand(self.tree, self.environment, if at_top { bare } else { &relative })
    }
}

impl Loaded {
    fn nested_under(mut self, key: &str) -> Loaded {
        for part in &mut self.parts {
            part.nested_under.splice(..0, path::split(key, path::DELIMITER).map(String::from));
        }
        Loaded { values: path::nest(key, path::DELIMITER, self.values.into()), parts: self.parts }
    }
}

impl FromValue for Include {
    fn from_value(value: Value) -> Result<Include> {
        let Value::Map(entry) = value else {
            return Ok(Include { name: String::from_value(value)?, key: None, defaults: None });
        };
        let (name, options) = entry.into_iter().next().ok_or_else(|| error!("an entry is empty"))?;
        let mut options = Option::<Map>::from_value(options)?.unwrap_or_default();
        Ok(Include {
            name: String::from_value(name)?,
            key: Option::<String>::from_value(options.remove("key").unwrap_or_default())?.filter(|key| !key.is_empty()),
            defaults: Some(Option::from_value(options.remove("defaults").unwrap_or_default())?.unwrap_or_default()),
        })
    }
}
