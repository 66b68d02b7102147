//! Rendering SLS files and following their includes.

use std::ops::Range;

use brine_data::yaml::Outline;
use brine_data::{Error, Map, Result, Value, error, map};
use brine_render::Rendered;

use super::parse::{Include, Parser};
use super::{High, Item, Place, Setting, SlsFile};
use crate::tree::{Catalog, Cursor, Source};
use crate::{HashSet, Selection, Tree};

/// The `order` of the first state that has none of its own.
const FIRST_AUTOMATIC_ORDER: i64 = 10_000;

/// Gathers [`High`] data. A mistake does not stop it: all are kept, and come out when the data is compiled or shown.
pub struct Loader<'a> {
    catalog: Catalog<'a>,
    high: High,
    seen: HashSet<(String, String)>,
    /// `None` without `state_auto_order`.
    next_order: Option<i64>,
}

/// What is left to do. It is a stack of our own, so that no chain of includes is too long.
enum Task {
    Load {
        environment: String,
        sls: String,
        included_at: Option<Place>,
    },
    /// All of a file's includes are in, so its own states come next in the automatic order.
    Close {
        file: usize,
        blocks: Range<usize>,
    },
}

impl<'a> Loader<'a> {
    pub fn new(tree: &'a dyn Tree, auto_order: bool) -> Loader<'a> {
        let next_order = auto_order.then_some(FIRST_AUTOMATIC_ORDER);
        Loader { catalog: Catalog::new(tree), high: High::default(), seen: HashSet::default(), next_order }
    }

    pub fn selection(mut self, selection: &Selection) -> High {
        for (environment, chosen) in &selection.environments {
            for item in chosen {
                let before = self.high.errors.len();
                let tasks = self.tasks_for(environment, &item.pattern, None);
                self.work(tasks);
                if let Some(origin) = &item.origin {
                    let fresh = self.high.errors.split_off(before);
                    self.high.errors.extend(fresh.into_iter().map(|error| error.at(origin.location())));
                }
            }
        }
        self.high
    }

    /// A file from outside the tree, which `name` stands for in messages.
    pub fn text(mut self, environment: &str, name: &str, sls: Option<&str>, bytes: Vec<u8>) -> High {
        let source = Source { environment: environment.to_owned(), path: name.to_owned(), bytes };
        let rendered = self.catalog.render(&source, sls.unwrap_or_default());
        let tasks = self.open(source, sls.map(String::from), None, rendered);
        self.work(tasks);
        self.high
    }

    /// High data that comes from no file.
    pub fn data(mut self, environment: &str, value: Value) -> High {
        let source = Source { environment: environment.to_owned(), ..Source::default() };
        let tasks = self.open(source, None, None, Ok(Rendered { value, outline: Outline::default() }));
        self.work(tasks);
        self.high
    }

    /// One state, whose ID may be any text, even `include`.
    pub fn single(mut self, environment: &str, id: &str, function: &str, arguments: Map) -> High {
        let source = Source { environment: environment.to_owned(), ..Source::default() };
        self.high.files.0.push(SlsFile { source, sls: None, included_at: None, end: 1 });
        let body = map! { function => vec![arguments] };
        Parser { high: &mut self.high, file: 0 }.add_block(id, body.into(), Cursor::new(&Outline::default()));
        self.high
    }

    fn work(&mut self, mut stack: Vec<Task>) {
        stack.reverse();
        while let Some(task) = stack.pop() {
            match task {
                Task::Load { environment, sls, included_at } => {
                    stack.extend(self.load(environment, sls, included_at).into_iter().rev());
                }
                Task::Close { file, blocks } => self.close(file, blocks),
            }
        }
    }

    fn tasks_for(&mut self, environment: &str, pattern: &str, included_at: Option<Place>) -> Vec<Task> {
        let names = self.catalog.expand(environment, pattern).unwrap_or_else(|error| {
            self.report(error, included_at);
            Vec::new()
        });
        names.into_iter().map(|sls| Task::Load { environment: environment.to_owned(), sls, included_at }).collect()
    }

    fn load(&mut self, environment: String, sls: String, included_at: Option<Place>) -> Vec<Task> {
        let key = (environment, sls);
        if self.seen.contains(&key) {
            return Vec::new();
        }
        match self.catalog.read_sls(&key.0, &key.1) {
            Ok(source) => {
                let rendered = self.catalog.render(&source, &key.1);
                self.seen.insert(key.clone());
                self.open(source, Some(key.1), included_at, rendered)
            }
            Err(error) => {
                self.report(error, included_at);
                Vec::new()
            }
        }
    }

    /// Takes in a file's own declarations, and returns what remains to be done for it.
    fn open(
        &mut self,
        source: Source,
        sls: Option<String>,
        at: Option<Place>,
        rendered: Result<Rendered>,
    ) -> Vec<Task> {
        let (file, environment) = (self.high.files.0.len(), source.environment.clone());
        let rendered = rendered.map_err(|error| {
            let error = if error.location().is_none() { error.at(source.location(0)) } else { error };
            match &sls {
                Some(sls) => error.within(format_args!("cannot render '{environment}:{sls}'")),
                None => error,
            }
        });
        self.high.files.0.push(SlsFile { source, sls, included_at: at, end: file + 1 });
        let Ok(Rendered { value, outline }) = rendered.map_err(|error| self.report(error, at)) else {
            return Vec::new();
        };
        let first = self.high.blocks.len();
        let includes = Parser { high: &mut self.high, file }.parse(value, Cursor::new(&outline));
        let mut tasks = Vec::new();
        for Include { environment: other, pattern, place } in includes {
            match absolute(&pattern, &self.high.files.0[file]) {
                Ok(name) => tasks.extend(self.tasks_for(other.as_ref().unwrap_or(&environment), &name, Some(place))),
                Err(error) => self.report(error, Some(place)),
            }
        }
        tasks.push(Task::Close { file, blocks: first..self.high.blocks.len() });
        tasks
    }

    fn close(&mut self, file: usize, blocks: Range<usize>) {
        self.high.files.0[file].end = self.high.files.0.len();
        let Some(next) = &mut self.next_order else { return };
        for declaration in self.high.blocks[blocks].values_mut().flat_map(|block| &mut block.declarations) {
            if declaration.setting("order").is_none() {
                declaration.items.push(Item::Setting(Setting::new("order", *next, declaration.place)));
                *next += 1;
            }
        }
    }

    fn report(&mut self, error: Error, place: Option<Place>) {
        let error = match place {
            Some(place) => self.high.files.locate(error, place),
            None => error,
        };
        self.high.errors.push(error);
    }
}

/// Resolves leading dots: one for the folder that `file` is in, and one more for each folder above.
fn absolute(name: &str, file: &SlsFile) -> Result<String> {
    let rest = name.trim_start_matches('.');
    let levels = name.len() - rest.len();
    if levels == 0 {
        return Ok(name.to_owned());
    }
    let mut parts: Vec<&str> = file.sls.as_deref().unwrap_or_default().split(['.', '/']).collect();
    if file.source.path.ends_with("/init.sls") && parts.last() != Some(&"init") {
        parts.push("init");
    }
    let kept = parts.len().checked_sub(levels).ok_or_else(|| {
        error!("the include '{name}' climbs above the root of the tree").with_hint("one dot is this file's own folder")
    })?;
    parts.truncate(kept);
    parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
    Ok(parts.join("."))
}
