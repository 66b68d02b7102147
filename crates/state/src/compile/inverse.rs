//! The requisites that rewrite declarations: the `_in` forms, `use` and `use_in`.

use std::cell::OnceCell;

use brine_data::{Error, Result, Value, error, glob, map};

use super::extend::{Address, Blocks, ByValue, Excluded, add};
use super::labels::Labels;
use super::reference::{Among, Reference};
use super::{CompileOptions, Consequence, Problems};
use crate::HashSet;
use crate::high::{Declaration, Item, Place, Setting};
use crate::keywords::inverse;

pub(super) fn apply(blocks: &mut Blocks, excluded: &Excluded, options: CompileOptions, problems: &mut Problems) {
    let mut pass = Pass {
        blocks,
        by_value: ByValue::default(),
        by_file: OnceCell::new(),
        by_label: OnceCell::new(),
        reached: HashSet::default(),
        edits: Vec::new(),
    };
    // As in Salt, a state that is excluded by its ID still gives its `_in` forms, which then fail by name. To drop
    // its `onchanges_in` would make the target run every time.
    for (number, block) in blocks.values().enumerate().filter(|(_, block)| !excluded.covers_file_of(block)) {
        for (state, declaration) in block.declarations.iter().enumerate() {
            for setting in declaration.settings() {
                let key = setting.key();
                let rewrites = inverse(key).is_some() || matches!(key, "use" | "use_in");
                if rewrites && !options.disabled_requisites.iter().any(|disabled| disabled == key) {
                    pass.follow((number, state), setting, problems);
                }
            }
        }
    }
    // Only now, so that `use` hands on what a state declares and not what it has itself been handed.
    for ((block, state), setting) in pass.edits {
        add(&mut blocks[block].declarations[state], Item::Setting(setting));
    }
}

struct Pass<'a> {
    blocks: &'a Blocks,
    by_value: ByValue,
    by_file: OnceCell<Labels<'a, usize>>,
    by_label: OnceCell<Labels<'a, Address>>,
    /// The targets that an `_in` form has found so far.
    reached: HashSet<&'a str>,
    edits: Vec<(Address, Setting)>,
}

impl<'a> Pass<'a> {
    fn follow(&mut self, from: Address, setting: &'a Setting, problems: &mut Problems) {
        let key = setting.key();
        let references: Vec<Result<_>> = match &setting.value {
            Value::List(items) => {
                items.iter().filter(|item| !item.is_null()).map(|item| Reference::parse(key, item)).collect()
            }
            Value::Map(pairs) => pairs.iter().map(|(module, target)| Reference::pair(key, module, target)).collect(),
            Value::Null => Vec::new(),
            _ => {
                let warning = error!("'{key}' has no effect, because it is not a list");
                return problems.warn(warning.with_hint("put each target below it, after a dash"), setting.place);
            }
        };
        for (index, reference) in references.into_iter().enumerate() {
            match reference {
                Ok(Some(reference)) => self.follow_one(from, key, reference, setting.item_place(index), problems),
                Ok(None) => {}
                Err(error) => problems.error(error, setting.item_place(index)),
            }
        }
    }

    fn follow_one(
        &mut self,
        from: Address,
        key: &str,
        reference: Reference<'a>,
        place: Place,
        problems: &mut Problems,
    ) {
        let targets = self.find(reference);
        if targets.is_empty() {
            // Salt insists on a target only for `module: name`, and only the first time that it meets the name.
            let insists = matches!(reference.among, Among::Module(_)) && !self.reached.contains(reference.target);
            let consequence = if insists && inverse(key).is_some() { Consequence::Error } else { Consequence::Warning };
            let error = |problems: &Problems| self.no_target(from, key, reference, problems);
            return problems.missing(consequence, reference, place, error);
        }
        let Some(requisite) = inverse(key) else {
            for other in targets {
                if key == "use" { self.lend(other, from) } else { self.lend(from, other) }
            }
            return;
        };
        self.reached.insert(reference.target);
        let back = map! { &self.declaration(from).module => self.id(from) };
        let setting = Setting { item_places: vec![place], ..Setting::new(requisite, vec![back], place) };
        self.edits.extend(targets.into_iter().map(|target| (target, setting.clone())));
    }

    /// Gives `borrower` the arguments of `lender` that it does not have itself.
    fn lend(&mut self, lender: Address, borrower: Address) {
        const KEPT: [&str; 11] = [
            "name",
            "names",
            "use",
            "use_in",
            "require",
            "watch",
            "prereq",
            "onfail",
            "onfail_stop",
            "onchanges",
            "register",
        ];
        let own = self.declaration(borrower);
        let lent = self.declaration(lender).settings().filter(|setting| {
            !KEPT.contains(&setting.key()) && inverse(setting.key()).is_none() && own.setting(setting.key()).is_none()
        });
        self.edits.extend(lent.map(|setting| (borrower, setting.clone())));
    }

    fn find(&self, reference: Reference) -> Vec<Address> {
        let by_id = self.blocks.get_full(reference.target);
        let found = match reference.among {
            Among::Files => return self.in_file(reference.target),
            Among::All => match by_id.filter(|(_, _, block)| !block.declarations.is_empty()) {
                Some((number, ..)) => vec![(number, 0)],
                None => self.by_value.find(self.blocks, None, reference.target).into_iter().take(1).collect(),
            },
            Among::Module(module) => match by_id.and_then(|(number, _, block)| Some((number, block.position(module)?)))
            {
                Some(address) => vec![address],
                None => self.by_value.find(self.blocks, Some(module), reference.target),
            },
        };
        if found.is_empty() && glob::is_pattern(reference.target) { self.matching(reference) } else { found }
    }

    fn in_file(&self, sls: &str) -> Vec<Address> {
        let files = self.blocks.values().map(|block| block.sls.as_deref().unwrap_or_default());
        let by_file = self.by_file.get_or_init(|| files.zip(0..).collect());
        by_file.exactly(sls).iter().flat_map(|number| self.addresses(*number)).collect()
    }

    fn matching(&self, reference: Reference) -> Vec<Address> {
        let labels = |address: Address| {
            let name = self.declaration(address).setting("name").and_then(|name| name.value.as_str());
            name.into_iter().chain([self.id(address)]).map(move |label| (label, address))
        };
        let all = (0..self.blocks.len()).flat_map(|number| self.addresses(number));
        let mut found = self.by_label.get_or_init(|| all.flat_map(labels).collect()).matching(reference.target);
        found
            .retain(|address| reference.among == Among::All || reference.module() == self.declaration(*address).module);
        found.sort_unstable();
        found.dedup();
        found
    }

    fn no_target(&self, from: Address, key: &str, reference: Reference, problems: &Problems) -> Error {
        let error = error!("'{key}' of '{}' names '{reference}', which is not in this run", self.id(from));
        match self.blocks.get(reference.target).and_then(|block| block.declarations.first()) {
            Some(other) => error.with_hint(format!("that ID has a '{}' state", other.module)),
            None if !problems.worth_a_hint() => error,
            None => error
                .with_hint("include the SLS that declares it")
                .suggesting(reference.target, self.blocks.keys().map(String::as_str)),
        }
    }

    fn addresses(&self, block: usize) -> impl Iterator<Item = Address> + use<> {
        (0..self.blocks[block].declarations.len()).map(move |state| (block, state))
    }

    fn declaration(&self, (block, state): Address) -> &'a Declaration {
        &self.blocks[block].declarations[state]
    }

    fn id(&self, (block, _): Address) -> &'a str {
        self.blocks.get_index(block).map_or("", |(id, _)| id)
    }
}
