//! Finding SLS files by name.

use brine_data::yaml::Outline;
use brine_data::{Error, Location, Map, Result, error, glob, text};
use brine_render::Rendered;

use crate::HashMap;

/// The `salt://` tree, as the compiler needs it.
pub trait Tree {
    fn environments(&self) -> Result<Vec<String>>;

    /// Every path of an environment. It is asked for only to expand a pattern or to explain a mistake.
    fn files(&self, environment: &str) -> Result<Vec<String>>;

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>>;

    fn render(&self, environment: &str, path: &str, source: &[u8], variables: &Map) -> Result<Rendered>;
}

/// The names of the SLS files among `paths`, sorted.
pub fn sls_names(paths: &[String]) -> Vec<String> {
    let stems = paths.iter().filter_map(|path| path.strip_suffix("/init.sls").or_else(|| path.strip_suffix(".sls")));
    let mut names: Vec<String> = stems.map(|stem| stem.replace('/', ".")).collect();
    names.sort();
    names.dedup();
    names
}

/// A file as it was read, kept so that errors can quote it.
#[derive(Debug, Default)]
pub(crate) struct Source {
    pub environment: String,
    pub path: String,
    pub bytes: Vec<u8>,
}

impl Source {
    /// Line 0 stands for one that is not known.
    pub fn location(&self, line: usize) -> Location {
        match text::decode(&self.path, &self.bytes) {
            Ok(text) if line > 0 => Location::quoting(&self.path, line, &text),
            _ => Location::file(&self.path),
        }
    }
}

/// A [`Tree`] that lists each environment at most once.
pub(crate) struct Catalog<'a> {
    tree: &'a dyn Tree,
    names: HashMap<String, Vec<String>>,
}

impl<'a> Catalog<'a> {
    pub fn new(tree: &'a dyn Tree) -> Catalog<'a> {
        Catalog { tree, names: HashMap::default() }
    }

    /// The names that `pattern` stands for. One that matches nothing stands for itself, and is then not found.
    pub fn expand(&mut self, environment: &str, pattern: &str) -> Result<Vec<String>> {
        let mut found = Vec::new();
        if glob::is_pattern(pattern) {
            found.extend(self.names(environment)?.iter().filter(|name| glob::matches(pattern, name)).cloned());
        }
        Ok(if found.is_empty() { vec![pattern.to_owned()] } else { found })
    }

    pub fn read_path(&self, environment: &str, path: &str) -> Result<Option<Source>> {
        let bytes = self.tree.read(environment, path)?;
        Ok(bytes.map(|bytes| Source { environment: environment.to_owned(), path: path.to_owned(), bytes }))
    }

    pub fn read_sls(&mut self, environment: &str, sls: &str) -> Result<Source> {
        let stem = sls.split(['.', '/']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        for path in [format!("{stem}.sls"), format!("{stem}/init.sls")] {
            if let Some(source) = self.read_path(environment, &path)? {
                return Ok(source);
            }
        }
        Err(self.not_found(environment, sls, &stem)?)
    }

    pub fn render(&self, source: &Source, sls: &str) -> Result<Rendered> {
        let mut variables = brine_render::sls_variables(sls, &source.path);
        variables.insert("saltenv", &source.environment);
        self.tree.render(&source.environment, &source.path, &source.bytes, &variables)
    }

    fn names(&mut self, environment: &str) -> Result<&[String]> {
        if !self.names.contains_key(environment) {
            self.names.insert(environment.to_owned(), sls_names(&self.tree.files(environment)?));
        }
        Ok(self.names.get(environment).map_or(&[], Vec::as_slice))
    }

    fn not_found(&mut self, environment: &str, sls: &str, stem: &str) -> Result<Error> {
        let error = error!("there is no SLS '{sls}' in the environment '{environment}'");
        let environments = self.tree.environments()?;
        if !environments.iter().any(|known| known == environment || known == "__env__") {
            return Ok(error.with_hint(format!("the environments are: {}", environments.join(", "))));
        }
        let hint = match sls.strip_suffix(".sls") {
            Some(name) => format!("leave out the extension: '{name}'"),
            None if glob::is_pattern(sls) => "the pattern matches no file".to_owned(),
            None => format!("neither {stem}.sls nor {stem}/init.sls exists"),
        };
        Ok(error.with_hint(hint).suggesting(sls, self.names(environment)?.iter().map(String::as_str)))
    }
}

/// A position in an [`Outline`]. Where the outline gives out, it keeps the last line that was known.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    outline: Option<&'a Outline>,
    pub line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(outline: &'a Outline) -> Cursor<'a> {
        Cursor { outline: Some(outline), line: outline.line }
    }

    pub fn child(self, index: usize) -> Cursor<'a> {
        let outline = self.outline.and_then(|outline| outline.children.get(index));
        Cursor { outline, line: outline.map(|child| child.line).filter(|line| *line > 0).unwrap_or(self.line) }
    }
}
