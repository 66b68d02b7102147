//! Low states: one function, one name and a flat mapping of arguments.

use std::sync::Arc;

use brine_data::{FromValue, Map, Result, Value, error};

use super::extend::Blocks;
use super::{CompileOptions, Problems};
use crate::HashSet;
use crate::high::{Block, Declaration, Place};

pub struct Chunk {
    pub id: String,
    pub module: String,
    /// With its module: `file.managed`.
    pub function: String,
    pub name: String,
    /// The arguments, with `state`, `fun`, `name`, `__id__`, `__sls__` and `__env__`.
    pub low: Map,
    /// The file of its ID.
    pub(crate) file: usize,
    /// Its position in `names`, from 1; or 0.
    pub(crate) name_order: usize,
    declaration: Arc<Declaration>,
}

impl Chunk {
    /// The key of its result.
    pub fn key(&self) -> String {
        [&self.module, &self.id, &self.name, self.short_function()].join("_|-")
    }

    pub fn sls(&self) -> Option<&str> {
        self.low.get("__sls__")?.as_str()
    }

    pub(crate) fn short_function(&self) -> &str {
        self.function.split_once('.').map_or("", |(_, function)| function)
    }

    /// Whether the argument `key` is given and not false.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.low.get(key).is_some_and(|value| bool::from_value(value.clone()).unwrap_or_default())
    }

    /// Whether it is one of several `names`, which all have the argument `key`.
    pub(crate) fn shares(&self, key: &str) -> bool {
        self.name_order > 0 && self.declaration.setting(key).is_some()
    }

    /// The low data without its bookkeeping and its requisites.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&str, &Value)> {
        let named = self.low.iter().filter_map(|(key, value)| Some((key.as_str()?, value)));
        named.filter(|(key, _)| !key.starts_with("__") && !crate::keywords::refers_to_states(key))
    }

    pub(crate) fn place(&self) -> Place {
        self.declaration.place
    }

    /// The place of an argument, or of one of its items.
    pub(crate) fn place_of(&self, key: &str, item: Option<usize>) -> Place {
        let own = self.declaration.setting(key);
        let own_items = own.and_then(|setting| setting.value.as_list()).map_or(0, <[_]>::len);
        // Items past a state's own `require` were written as `watch`.
        let (setting, item) = match (key.strip_prefix("require"), item) {
            (Some(form), Some(item)) if item >= own_items => {
                (self.declaration.setting(&format!("watch{form}")), Some(item - own_items))
            }
            _ => (own, item),
        };
        setting.map_or(self.place(), |setting| item.map_or(setting.place, |item| setting.item_place(item)))
    }

    /// The same state under another ID and function, without its requisites.
    pub(crate) fn listener(&self) -> Chunk {
        let id = format!("listener_{}", self.id);
        let mut low = self.low.clone();
        low.retain(|key, _| !key.as_str().is_some_and(crate::keywords::is_requisite));
        low.insert("__id__", &id);
        let (module, function, name) = (self.module.clone(), self.function.clone(), self.name.clone());
        Chunk { id, module, function, name, low, declaration: self.declaration.clone(), ..*self }
    }

    /// The state that `beacon: True` adds to the end of the run.
    pub(super) fn beacon(&self) -> Chunk {
        let id = format!("beacon_{}", self.id);
        let kept = ["state", "name", "__sls__", "__env__", "beacon_data"];
        let mut low: Map = kept.into_iter().filter_map(|key| Some((key, self.low.get(key)?))).collect();
        low.extend([
            ("__id__", id.as_str()),
            ("sfun", self.short_function()),
            ("fun", "mod_beacon"),
            ("order", "last"),
        ]);
        let (module, function, name) = (self.module.clone(), format!("{}.mod_beacon", self.module), self.name.clone());
        Chunk { id, module, function, name, low, declaration: self.declaration.clone(), ..*self }
    }
}

pub(super) fn expand(blocks: Blocks, options: CompileOptions, problems: &mut Problems) -> Vec<Chunk> {
    let mut chunks = Vec::with_capacity(blocks.len());
    for (id, mut block) in blocks {
        for declaration in std::mem::take(&mut block.declarations) {
            let declaration = Arc::new(declaration);
            let Some(whole) = flatten(&id, &block, &declaration, problems) else { continue };
            match declaration.setting("names") {
                None => chunks.push(whole),
                Some(names) => match split(whole, &declaration) {
                    Ok(parts) => chunks.extend(parts),
                    Err(error) => {
                        problems.error(error, names.place);
                        problems.complete = false;
                    }
                },
            }
        }
    }
    for chunk in &mut chunks {
        for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
            if chunk.low.get(watch).is_some_and(|value| value.as_list().is_some()) && !(options.reacts)(&chunk.module) {
                demote(&mut chunk.low, watch, require);
            }
        }
    }
    chunks
}

fn flatten(id: &str, block: &Block, declaration: &Arc<Declaration>, problems: &mut Problems) -> Option<Chunk> {
    let function = declaration.function(id, problems.files).map_err(|error| problems.errors.push(error));
    problems.complete &= function.is_ok();
    let (module, function) = (&declaration.module, function.ok()?);
    let mut low = Map::with_capacity(declaration.items.len() + 5);
    low.extend([("state", module.as_str()), ("name", id)]);
    low.insert("__sls__", block.sls.clone());
    low.extend([("__env__", block.environment.as_str()), ("__id__", id)]);
    let mut name = id;
    for setting in declaration.settings() {
        match (setting.key(), &setting.value) {
            ("names" | "state", _) => {}
            ("name", Value::Str(text)) => name = text,
            ("name", Value::Null) => name = id,
            ("name", other) => {
                name = id;
                let warning = error!("the name of '{id}' is {}, not text, so the ID is used instead", other.kind());
                problems.warn(warning.with_hint("put it in quotes"), setting.place);
            }
            _ => drop(low.insert(&setting.key, &setting.value)),
        }
    }
    low.extend([("name", name), ("fun", function)]);
    Some(Chunk {
        id: id.to_owned(),
        module: module.clone(),
        function: [module, function].join("."),
        name: name.to_owned(),
        low,
        file: block.place.file,
        name_order: 0,
        declaration: declaration.clone(),
    })
}

/// One chunk for each of `names`. With an empty list the state stands as it is, as in Salt.
fn split(whole: Chunk, declaration: &Declaration) -> Result<Vec<Chunk>> {
    let mut parts = Vec::new();
    let mut seen = HashSet::default();
    for setting in declaration.settings().filter(|setting| setting.key() == "names") {
        let entries = setting.value.as_list().ok_or_else(|| {
            error!("'names' of '{}' must be a list, not {}", whole.id, setting.value.kind())
                .with_hint("start each name with a dash, or use 'name' for a single one")
        })?;
        for entry in entries {
            let low = with_name(&whole, entry)?;
            let name = low.get("name").map(Value::to_string).unwrap_or_default();
            if seen.insert(name.clone()) {
                let (id, module, function) = (whole.id.clone(), whole.module.clone(), whole.function.clone());
                let (name_order, declaration) = (parts.len() + 1, whole.declaration.clone());
                parts.push(Chunk { id, module, function, name, low, file: whole.file, name_order, declaration });
            }
        }
    }
    Ok(if parts.is_empty() { vec![whole] } else { parts })
}

/// The low data for one entry of `names`: a name, or a name with a list of arguments of its own.
fn with_name(whole: &Chunk, entry: &Value) -> Result<Map> {
    let mut low = whole.low.clone();
    let Some((name, arguments)) = entry.as_map().and_then(|map| map.iter().next()) else {
        low.insert("name", entry);
        return Ok(low);
    };
    low.insert("name", name);
    let arguments = Vec::<Map>::from_value(arguments.clone()).map_err(|_| {
        error!("'{name}' in the names of '{}' must be followed by a list of arguments", whole.id)
            .with_hint("start each argument with a dash; quote a name that contains a colon")
    })?;
    let fixed = |key: &Value| matches!(key.as_str(), Some("state" | "fun"));
    low.extend(arguments.into_iter().flatten().filter(|(key, _)| !fixed(key)));
    Ok(low)
}

fn demote(low: &mut Map, watch: &str, require: &str) {
    let Some(Value::List(watched)) = low.remove(watch) else { return };
    if let Value::List(required) = low.entry(require).or_insert(Value::List(Vec::new())) {
        required.extend(watched);
    }
}
