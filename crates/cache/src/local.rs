//! A tree on this host, for a job without a master.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

use brine_data::Result;
use parking_lot::Mutex;

use crate::probe::Probes;
use crate::roots::{Located, Pinned};
use crate::{Answer, FileServer, Query, Roots};

/// Reads the roots afresh for each job, so there is nothing that could go stale.
pub struct LocalFiles {
    configured: Roots,
    typed: Instant,
    pinned: OnceLock<Pinned>,
    answers: Mutex<HashMap<Query, Answer>>,
}

impl LocalFiles {
    /// Sees every edit saved, and every commit pushed, before `typed`.
    pub fn new(roots: Roots, typed: Instant) -> LocalFiles {
        LocalFiles { configured: roots, typed, pinned: OnceLock::new(), answers: Mutex::default() }
    }

    pub fn configured(&self) -> &Roots {
        &self.configured
    }

    fn roots(&self) -> &Pinned {
        self.pinned.get_or_init(|| self.configured.pinned(self.typed))
    }
}

impl FileServer for LocalFiles {
    fn answer(&self, query: &Query) -> Result<Answer> {
        if let Some(known) = self.answers.lock().get(query) {
            return Ok(known.clone());
        }
        let answer = self.roots().observe(query, &mut Probes::default())?;
        Ok(self.answers.lock().entry(query.clone()).or_insert(answer).clone())
    }

    fn fetch(&self, environment: &str, path: &str) -> Result<Option<PathBuf>> {
        if self.find(environment, path)?.is_none() {
            return Ok(None);
        }
        self.roots().locate(environment, path, &mut Probes::default())?.map(Located::path).transpose()
    }
}
