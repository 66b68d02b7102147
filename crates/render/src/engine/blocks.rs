//! Inheritance: `extends`, `block`, `super()` and `self`.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use brine_data::{Result, bail, error};
use parking_lot::Mutex;

use super::scope::Scope;
use super::{Session, printed_as};
use crate::lower::{Block, Program};
use crate::value::{Python, Value};

/// What a file shares with those that it extends.
#[derive(Default)]
pub struct Inheritance {
    /// The versions of each block, from the youngest file's to the oldest's.
    blocks: Mutex<HashMap<String, Vec<Block>>>,
    /// The file to run when the current one is done.
    parent: Mutex<Option<Arc<Program>>>,
    ancestors: Mutex<Vec<String>>,
}

impl Inheritance {
    fn add_blocks(&self, program: &Program) {
        let mut blocks = self.blocks.lock();
        for block in &program.blocks {
            blocks.entry(block.name.clone()).or_default().push(block.clone());
        }
    }
}

/// `self`, whose attributes are the blocks.
pub struct Blocks(Weak<Scope>);

/// One version of a block, as `super` and `self.name` give it.
pub struct BlockCall {
    scope: Weak<Scope>,
    name: String,
    generation: usize,
}

printed_as!(Blocks, |_| "self");
printed_as!(BlockCall, |this| "<block {}>", this.name);

/// The outermost scope of the file that `scope` is in.
fn file_of(scope: &Arc<Scope>) -> Result<(&Arc<Scope>, &Inheritance)> {
    let found = scope.outwards().find_map(|scope| Some((scope, scope.inheritance.as_deref()?)));
    found.ok_or_else(|| error!("there are no blocks here"))
}

pub fn has_extended(scope: &Arc<Scope>) -> Result<bool> {
    Ok(file_of(scope)?.1.parent.lock().is_some())
}

impl Session {
    pub(super) fn file_scope(&self, surroundings: &Arc<Scope>, program: &Program) -> Arc<Scope> {
        let inheritance = Box::<Inheritance>::default();
        inheritance.add_blocks(program);
        let scope = surroundings.child_with(Some(inheritance));
        if !program.blocks.is_empty() {
            scope.set_imported("self", Value::from_object(Blocks(Arc::downgrade(&scope))));
        }
        scope
    }

    pub(super) fn extend(&self, scope: &Arc<Scope>, name: &Value) -> Result<()> {
        let (_, inheritance) = file_of(scope)?;
        let program = self.load(name.text()?)?;
        let (path, mut ancestors) = (&program.main.file.path, inheritance.ancestors.lock());
        if let Some(start) = ancestors.iter().position(|ancestor| ancestor == path) {
            bail!("templates extend each other without end: {} -> {path}", ancestors[start..].join(" -> "));
        }
        ancestors.push(path.clone());
        inheritance.add_blocks(&program);
        match inheritance.parent.lock().replace(program) {
            Some(_) => bail!("a template can extend only one other"),
            None => Ok(()),
        }
    }

    /// Runs the files that the one which has just run extends, and returns what they print.
    pub(super) fn run_parents(&self, scope: &Arc<Scope>) -> Result<String> {
        let (_, inheritance) = file_of(scope)?;
        let mut output = String::new();
        let next = || inheritance.parent.lock().take();
        while let Some(parent) = next() {
            output += &self.run_unit(&parent.main, scope, None)?;
        }
        Ok(output)
    }

    /// A block sees the variables around its tag only if it is `scoped`.
    pub(super) fn block(&self, scope: &Arc<Scope>, name: &str, scoped: bool) -> Result<Value> {
        let scope = Arc::downgrade(if scoped { scope } else { file_of(scope)?.0 });
        BlockCall { scope, name: name.to_owned(), generation: 0 }.call(self)
    }
}

impl Blocks {
    pub fn member(&self, name: &str) -> Option<Value> {
        let exists = file_of(&self.0.upgrade()?).ok()?.1.blocks.lock().contains_key(name);
        exists.then(|| Value::from_object(BlockCall { scope: self.0.clone(), name: name.to_owned(), generation: 0 }))
    }
}

impl BlockCall {
    pub fn older(&self) -> Value {
        Value::from_object(BlockCall {
            scope: self.scope.clone(),
            name: self.name.clone(),
            generation: self.generation + 1,
        })
    }

    pub fn call(&self, session: &Session) -> Result<Value> {
        let name = &self.name;
        let outer = self.scope.upgrade().ok_or_else(|| error!("the block '{name}' is out of reach"))?;
        let version = file_of(&outer)?.1.blocks.lock().get(name).and_then(|all| all.get(self.generation)).cloned();
        let block = version.ok_or_else(|| error!("no parent template has a block '{name}'"))?;
        if block.required && self.generation == 0 {
            bail!("the block '{name}' is required, and no template fills it");
        }
        let scope = outer.child();
        scope.set("super", self.older());
        session.run_unit(&block.body, &scope, None).map(Value::from)
    }
}
