//! A tree on this host, for a job without a master.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use brine_data::Result;
use parking_lot::Mutex;

use crate::probe::Probes;
use crate::{Answer, FileServer, Query, Roots};

/// Reads the roots afresh for each job, so there is nothing that could go stale.
pub struct LocalFiles {
    configured: Roots,
    pinned: OnceLock<Roots>,
    answers: Mutex<HashMap<Query, Answer>>,
}

impl LocalFiles {
    pub fn new(roots: Roots) -> LocalFiles {
        LocalFiles { configured: roots, pinned: OnceLock::new(), answers: Mutex::default() }
    }

    fn roots(&self) -> &Roots {
        self.pinned.get_or_init(|| self.configured.pinned())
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
        Ok(self.find(environment, path)?.and_then(|_| self.roots().locate(environment, path, &mut Probes::default())))
    }
}
