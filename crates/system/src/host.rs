//! One job's view of the host, and its permission to change it.

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_data::Result;
use parking_lot::Mutex;

type Shelf = Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>;

/// What one job has learnt about the host, kept so that it is asked only once.
#[derive(Default)]
pub struct Host {
    observations: Shelf,
    notes: Shelf,
    foreseen: Mutex<HashSet<Foreseen>>,
}

/// Something that an earlier state of a dry run would have brought about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Foreseen {
    User(String),
    Group(String),
    File(PathBuf),
    Directory(PathBuf),
    /// The removal of what is at a path.
    Removal(PathBuf),
    /// A database of a database server, by name.
    Database(String),
    /// A chain of the packet filter, or with `None` a whole table, would have lost its rules.
    Flushed {
        program: &'static str,
        table: String,
        chain: Option<String>,
    },
    /// A package or command whose effects cannot be known: any account, file or service may follow.
    Anything,
}

impl Host {
    /// The result of `observe`, which is reused until a program that may change the host has run.
    pub fn observed<T: Any + Send + Sync>(&self, observe: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(known) = find(&self.observations) {
            return Ok(known);
        }
        let fresh = Arc::new(observe()?);
        self.observations.lock().insert(TypeId::of::<T>(), fresh.clone());
        Ok(fresh)
    }

    pub fn forget_observations(&self) {
        self.observations.lock().clear();
    }

    /// The job's one `T`, for what states tell each other, such as that package lists are fresh.
    pub fn note<T: Any + Send + Sync + Default>(&self) -> Arc<T> {
        let note = self.notes.lock().entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        note.downcast().unwrap_or_default()
    }

    pub fn foresee(&self, effect: Foreseen) {
        self.foreseen.lock().insert(effect);
    }

    /// For when a dry run is followed by real work in the same job.
    pub fn forget_foreseen(&self) {
        self.foreseen.lock().clear();
    }

    /// Whether `effect` would or might have happened by now. Always false outside a dry run.
    pub fn foresees(&self, effect: &Foreseen) -> bool {
        let foreseen = self.foreseen.lock();
        foreseen.contains(effect) || foreseen.contains(&Foreseen::Anything)
    }

    /// Whether `path`, or a folder above it, would have been removed for certain.
    pub fn expects_removal(&self, path: &Path) -> bool {
        let foreseen = self.foreseen.lock();
        !foreseen.is_empty() && path.ancestors().any(|above| foreseen.contains(&Foreseen::Removal(above.to_owned())))
    }

    /// Whether `effect` would have happened for certain.
    pub fn expects(&self, effect: &Foreseen) -> bool {
        self.foreseen.lock().contains(effect)
    }
}

fn find<T: Any + Send + Sync>(shelf: &Shelf) -> Option<Arc<T>> {
    shelf.lock().get(&TypeId::of::<T>())?.clone().downcast().ok()
}

/// Proof that the caller is carrying a change out, not planning one.
#[derive(Clone)]
pub struct Permit {
    host: Arc<Host>,
}

impl Permit {
    pub fn grant(host: Arc<Host>) -> Permit {
        Permit { host }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }
}
