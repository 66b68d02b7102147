//! `extend` and `exclude`: one file's changes to the states of another.

use std::cell::OnceCell;

use brine_data::{Value, error, glob};

use super::reference::{Among, Reference};
use super::{Consequence, Problems};
use crate::high::{Block, Declaration, Item, Setting};
use crate::keywords::is_requisite;
use crate::{HashMap, HashSet, IndexMap};

pub(super) type Blocks = IndexMap<String, Block>;

/// A block, and a declaration in it.
pub(super) type Address = (usize, usize);

pub(super) struct Excluded {
    ids: HashSet<String>,
    files: Vec<String>,
}

impl Excluded {
    pub fn new(items: &[Value]) -> Excluded {
        let ids = items.iter().filter_map(|item| item.get("id")).map(Value::to_string).collect();
        let files = items.iter().filter_map(|item| item.get("sls").unwrap_or(item).as_str()).map(str::to_owned);
        Excluded { ids, files: files.collect() }
    }

    pub fn covers(&self, id: &str, block: &Block) -> bool {
        self.ids.contains(id) || self.covers_file_of(block)
    }

    pub fn covers_file_of(&self, block: &Block) -> bool {
        block.sls.as_ref().is_some_and(|sls| self.files.iter().any(|pattern| glob::matches(pattern, sls)))
    }
}

/// Finds a declaration by something other than its ID. As in Salt, the value of any argument will do, though a
/// `name` is preferred.
#[derive(Default)]
pub(super) struct ByValue(OnceCell<HashMap<String, Vec<(Address, bool)>>>);

impl ByValue {
    pub fn find(&self, blocks: &Blocks, module: Option<&str>, value: &str) -> Vec<Address> {
        let all = self.0.get_or_init(|| Self::build(blocks)).get(value).map_or(&[][..], Vec::as_slice);
        let fits = |((block, state), is_name): &&(Address, bool)| match module {
            Some(module) => blocks[*block].declarations[*state].module == module,
            None => *is_name,
        };
        let by_name = all.iter().filter(fits).any(|(_, is_name)| *is_name);
        let mut found: Vec<_> = all.iter().filter(fits).filter(|hit| hit.1 == by_name).map(|hit| hit.0).collect();
        found.dedup();
        found
    }

    fn build(blocks: &Blocks) -> HashMap<String, Vec<(Address, bool)>> {
        let mut index: HashMap<String, Vec<_>> = HashMap::default();
        for (number, block) in blocks.values().enumerate() {
            for (state, declaration) in block.declarations.iter().enumerate() {
                for setting in declaration.settings() {
                    if let Some(text) = setting.value.as_str() {
                        index.entry(text.to_owned()).or_default().push(((number, state), setting.key() == "name"));
                    }
                }
            }
        }
        index
    }
}

pub(super) fn apply(blocks: &mut Blocks, extends: Vec<(String, Block)>, excluded: &Excluded, problems: &mut Problems) {
    let by_value = ByValue::default();
    for (id, extension) in extends.into_iter().filter(|(_, block)| !excluded.covers_file_of(block)) {
        let module = extension.declarations.first().map(|declaration| declaration.module.as_str());
        let by_name = || if let [(block, _)] = by_value.find(blocks, module, &id)[..] { Some(block) } else { None };
        let Some(target) = blocks.get_index_of(&id).or_else(by_name) else {
            let error = |_: &Problems| {
                error!("cannot extend '{id}': no state of this run has that ID")
                    .with_hint("include the SLS that declares it")
                    .suggesting(&id, blocks.keys().map(String::as_str))
            };
            let reference = Reference { among: module.map_or(Among::All, Among::Module), target: &id };
            problems.missing(Consequence::Error, reference, extension.place, error);
            continue;
        };
        let block = &mut blocks[target];
        for declaration in extension.declarations {
            match block.position(&declaration.module) {
                Some(state) => declaration.items.into_iter().for_each(|item| add(&mut block.declarations[state], item)),
                None => block.declarations.push(declaration),
            }
        }
    }
}

/// Requisites add up; a function or any other argument replaces the one before.
pub(super) fn add(declaration: &mut Declaration, item: Item) {
    if matches!(&item, Item::Setting(new) if new.key() == "name") {
        declaration.items.retain(|old| !matches!(old, Item::Setting(old) if old.key() == "names"));
    }
    let same = declaration.items.iter_mut().rfind(|old| match (&**old, &item) {
        (Item::Function(_), Item::Function(_)) => true,
        (Item::Setting(old), Item::Setting(new)) => old.key == new.key,
        _ => false,
    });
    match (same, item) {
        (Some(Item::Setting(old)), Item::Setting(new)) if is_requisite(new.key()) => append(old, new),
        (Some(old), item) => *old = item,
        (None, item) => declaration.items.push(item),
    }
}

/// If either is not a list, that one is kept, to be reported later.
fn append(old: &mut Setting, new: Setting) {
    match (&mut old.value, new.value) {
        (Value::List(items), Value::List(more)) => {
            old.item_places.resize(items.len(), old.place);
            old.item_places.extend(new.item_places);
            items.extend(more);
        }
        (Value::List(_), value) => *old = Setting { value, ..new },
        _ => {}
    }
}
