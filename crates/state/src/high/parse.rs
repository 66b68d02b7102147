//! Reading one rendered SLS file into high data.

use brine_data::{Error, FromValue, Map, Value, error};

use super::{Block, Declaration, High, Item, Place, Setting};
use crate::keywords::refers_to_states;
use crate::tree::Cursor;

pub(super) struct Include {
    pub environment: Option<String>,
    pub pattern: String,
    pub place: Place,
}

/// Adds one file's declarations to `high`, or its mistakes to `high.errors`.
pub(super) struct Parser<'a> {
    pub high: &'a mut High,
    pub file: usize,
}

impl Parser<'_> {
    pub fn parse(&mut self, document: Value, root: Cursor) -> Vec<Include> {
        let mut includes = Vec::new();
        let entries = match document {
            Value::Map(entries) => entries,
            empty if !empty.is_truthy() => Map::new(),
            other => {
                let name = self.high.files.0[self.file].sls.clone().unwrap_or_default();
                let error = error!("the SLS '{name}' must be a mapping of IDs to states, not {}", other.kind());
                self.report(error.with_hint("start with an ID and a colon, and indent its states below"), root);
                Map::new()
            }
        };
        for (index, (key, value)) in entries.into_iter().enumerate() {
            let cursor = root.child(index);
            match key.as_str() {
                Some("include") => includes = self.includes(value, cursor),
                Some("extend") => self.extends(value, cursor),
                Some("exclude" | "__exclude__") => {
                    let items = self.list("exclude", value, cursor);
                    self.high.excludes.extend(items);
                }
                Some("__extend__") => {
                    self.list("extend", value, cursor).into_iter().for_each(|item| self.extends(item, cursor));
                }
                Some(id) if id.starts_with("__") => {}
                Some(id) => self.add_block(id, value, cursor),
                None => {
                    let error = error!("the ID {key} is {}, not text", key.kind());
                    self.report(error.with_hint("put it in quotes"), cursor);
                }
            }
        }
        includes
    }

    fn includes(&mut self, value: Value, cursor: Cursor) -> Vec<Include> {
        let mut includes = Vec::new();
        for (index, item) in self.list("include", value, cursor).into_iter().enumerate() {
            let (environment, name) = match item.as_map().and_then(|map| map.iter().next()) {
                Some((environment, name)) => (Some(environment.to_string()), name.clone()),
                None => (None, item),
            };
            match String::from_value(name) {
                Ok(pattern) => includes.push(Include { environment, pattern, place: self.place(cursor.child(index)) }),
                Err(_) => {
                    let error = error!("each item of 'include' must name an SLS");
                    self.report(error.with_hint("write '- name' or '- environment: name'"), cursor.child(index));
                }
            }
        }
        includes
    }

    fn extends(&mut self, value: Value, cursor: Cursor) {
        let Value::Map(entries) = value else {
            return self.report(error!("'extend' must be a mapping of IDs to states, not {}", value.kind()), cursor);
        };
        for (index, (id, body)) in entries.into_iter().enumerate() {
            let id = id.to_string();
            if let Some(block) = self.block(&id, body, cursor.child(index)) {
                self.high.extends.push((id, block));
            }
        }
    }

    pub fn add_block(&mut self, id: &str, body: Value, cursor: Cursor) {
        let Some(block) = self.block(id, body, cursor) else { return };
        let Some(first) = self.high.blocks.get(id) else {
            self.high.blocks.insert(id.to_owned(), block);
            return;
        };
        let name = |block: &Block| format!("{}:{}", block.environment, block.sls.as_deref().unwrap_or_default());
        let error = error!("the ID '{id}' is declared in both '{}' and '{}'", name(first), name(&block));
        let hint = format!(
            "the first is at {}; rename one, and give it '- name:' if its ID served as its name",
            self.high.files.mention(first.place)
        );
        self.report(error.with_hint(hint), cursor);
    }

    fn block(&mut self, id: &str, body: Value, cursor: Cursor) -> Option<Block> {
        let body = match body {
            Value::Map(body) => body,
            Value::Str(short) if short.contains('.') => Map::from_iter([(short, Value::List(Vec::new()))]),
            other => {
                let error = error!("the ID '{id}' must hold states, not {}", other.kind());
                self.report(error.with_hint("indent a state such as 'pkg.installed:' below it, with no dash"), cursor);
                return None;
            }
        };
        let file = &self.high.files.0[self.file];
        let text = |key: &str| body.get(key).and_then(Value::as_str).map(str::to_owned);
        let sls = text("__sls__").or_else(|| file.sls.clone());
        let environment = text("__env__").unwrap_or_else(|| file.source.environment.clone());
        let mut block = Block { place: self.place(cursor), sls, environment, declarations: Vec::new() };

        let mut states: Vec<_> =
            body.into_iter().enumerate().map(|(n, (key, items))| (n, key.to_string(), items)).collect();
        // Salt runs an ID's states that are written as `module:` before those written as `module.function:`.
        states.sort_by_key(|(_, key, _)| key.contains('.'));
        for (index, key, items) in states.into_iter().filter(|(_, key, _)| !key.starts_with("__")) {
            let Some(declaration) = self.declaration(id, &key, items, cursor.child(index)) else { continue };
            if block.position(&declaration.module).is_some() {
                let error = error!("the ID '{id}' has more than one '{}' state", declaration.module);
                self.report(error.with_hint("give each its own ID, and the same '- name:'"), cursor.child(index));
            } else {
                block.declarations.push(declaration);
            }
        }
        Some(block)
    }

    fn declaration(&mut self, id: &str, key: &str, body: Value, cursor: Cursor) -> Option<Declaration> {
        let Value::List(arguments) = body else {
            let hint = match body {
                Value::Null => format!("without arguments, leave out the colon or write '{key}: []'"),
                _ => "start each argument with a dash, as in '- name: value'".to_owned(),
            };
            let error = error!("the state '{key}' of '{id}' must hold a list of arguments, not {}", body.kind());
            self.report(error.with_hint(hint), cursor);
            return None;
        };
        let mut items = Vec::with_capacity(arguments.len() + 2);
        for (index, argument) in arguments.into_iter().enumerate() {
            match argument {
                Value::Str(function) => items.push(Item::Function(function)),
                Value::Map(settings) => items.extend(self.settings(settings, cursor.child(index)).map(Item::Setting)),
                // What a template leaves of an argument that it did not write, such as a bare dash.
                _ => {}
            }
        }
        let (module, function) = key.split_once('.').map_or((key, None), |(module, function)| (module, Some(function)));
        items.extend(function.map(|function| Item::Function(function.to_owned())));
        Some(Declaration { module: module.to_owned(), place: self.place(cursor), items })
    }

    fn settings(&self, settings: Map, cursor: Cursor) -> impl Iterator<Item = Setting> {
        settings.into_iter().enumerate().map(move |(index, (key, value))| {
            let cursor = cursor.child(index);
            let listed = value.as_list().filter(|_| key.as_str().is_some_and(refers_to_states)).map_or(0, <[_]>::len);
            let item_places = (0..listed).map(|item| self.place(cursor.child(item))).collect();
            Setting { key, value, place: self.place(cursor), item_places, joined: index > 0 }
        })
    }

    fn list(&mut self, key: &str, value: Value, cursor: Cursor) -> Vec<Value> {
        let Value::List(items) = value else {
            let error = error!("'{key}' must be a list, not {}", value.kind());
            self.report(error.with_hint("start each item with a dash; write '[]' if there may be none"), cursor);
            return Vec::new();
        };
        items
    }

    fn place(&self, cursor: Cursor) -> Place {
        Place { file: self.file, line: cursor.line }
    }

    fn report(&mut self, error: Error, cursor: Cursor) {
        self.high.errors.push(self.high.files.locate(error, self.place(cursor)));
    }
}
