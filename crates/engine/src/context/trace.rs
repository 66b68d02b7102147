//! What a render has read, and whether that is still the same.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use brine_cache::{Answer, Digest, FileServer, Query, exact};
use brine_data::{Result, Value, error, msgpack};
use brine_modules::Job;
use brine_render::Table;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Context, TreeKind};
use crate::gpg;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Input {
    /// A file or a listing. That a file was missing counts too.
    Tree(TreeKind, Query),
    Entry(Table, String),
    Table(Table),
    /// Whether the tree has a function of this name, which would hide a built-in one.
    Function(String),
    GpgKeys,
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Input::Tree(tree, Query::File { environment, path }) => f.write_str(&tree.url(environment, path)),
            Input::Tree(tree, Query::Folder { environment, path }) => {
                write!(f, "the list of files in {}", tree.url(environment, path))
            }
            Input::Tree(_, Query::Environments) => f.write_str("the list of environments"),
            Input::Entry(Table::Grains, key) => write!(f, "grain {key}"),
            Input::Entry(Table::Pillar, key) => write!(f, "pillar {key}"),
            Input::Entry(Table::Options, key) => write!(f, "option {key}"),
            Input::Table(Table::Grains) => f.write_str("all grains"),
            Input::Table(Table::Pillar) => f.write_str("the whole pillar"),
            Input::Table(Table::Options) => f.write_str("all options"),
            Input::Function(name) => write!(f, "function {name}"),
            Input::GpgKeys => f.write_str("the GnuPG keys"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Trace(Mutex<Traced>);

#[derive(Default)]
pub(crate) struct Traced {
    pub inputs: HashSet<Input>,
    /// The first thing used that cannot be tracked.
    pub untracked: Option<String>,
    pub secrets: Vec<String>,
}

impl Trace {
    pub fn record(&self, input: Input) {
        self.0.lock().inputs.insert(input);
    }

    pub fn spoil(&self, cause: &str) {
        self.0.lock().untracked.get_or_insert_with(|| cause.to_owned());
    }

    pub fn take(&self) -> Traced {
        std::mem::take(&mut self.0.lock())
    }
}

impl Context {
    /// A digest of what `input` is now. Asking is not itself recorded.
    pub fn fingerprint(&self, input: &Input) -> Result<Digest> {
        match input {
            Input::Tree(tree, query) => Ok(Digest::of(&msgpack::encode(&self.tree(*tree)?.answer(query)?)?)),
            Input::Entry(Table::Pillar, key) => self.pillar.fingerprint(self, Some(key)),
            Input::Table(Table::Pillar) => self.pillar.fingerprint(self, None),
            Input::Entry(table, key) => Ok(digest_of(self.peek(*table, key)?)),
            Input::Table(table) => Ok(digest_of(Some(self.peek_all(*table)?.into()))),
            Input::Function(name) => {
                let is_own = self.extensions().has_function(&self.traced_by(None).reader(), name);
                Ok(digest_of(Some(is_own.into())))
            }
            Input::GpgKeys => Ok(Digest::of(gpg::key_stamp(self.config())?.as_bytes())),
        }
    }

    pub fn note_secret(&self, secret: &str) {
        self.gathered.secrets.add(secret);
        if let Some(trace) = &self.trace {
            trace.0.lock().secrets.push(secret.to_owned());
        }
    }

    pub fn answer_in(&self, tree: TreeKind, query: &Query) -> Result<Answer> {
        self.record(|| Input::Tree(tree, query.clone()));
        self.tree(tree)?.answer(query)
    }

    pub fn read_in(&self, tree: TreeKind, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.record(|| Input::Tree(tree, Query::file(environment, path)));
        self.gathered.sources.read(self.tree(tree)?, environment, path)
    }

    fn tree(&self, kind: TreeKind) -> Result<&dyn FileServer> {
        match kind {
            TreeKind::States => Ok(self.resources.trees.states()),
            TreeKind::Pillar => self
                .pillar_tree
                .as_ref()
                .map(|tree| &*tree.files)
                .ok_or_else(|| error!("a minion cannot read the pillar tree")),
        }
    }
}

/// Tells an absent entry from a null one.
pub(crate) fn digest_of(entry: Option<Value>) -> Digest {
    Digest::of(&entry.as_ref().map(exact::bytes).unwrap_or_default())
}

/// The state tree, with every use recorded.
impl FileServer for Context {
    fn answer(&self, query: &Query) -> Result<Answer> {
        self.answer_in(TreeKind::States, query)
    }

    fn fetch(&self, environment: &str, path: &str) -> Result<Option<PathBuf>> {
        self.record(|| Input::Tree(TreeKind::States, Query::file(environment, path)));
        self.resources.trees.states().fetch(environment, path)
    }

    fn stream(&self, environment: &str, path: &str, sink: &mut dyn std::io::Write) -> Result<bool> {
        self.record(|| Input::Tree(TreeKind::States, Query::file(environment, path)));
        self.resources.trees.states().stream(environment, path, sink)
    }

    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.read_in(TreeKind::States, environment, path)
    }
}
