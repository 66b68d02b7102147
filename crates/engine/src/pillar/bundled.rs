//! On a minion, the part of the pillar tree that came with an unsealed unit.

use std::path::PathBuf;

use brine_cache::{Answer, Digest, FileInfo, FileServer, Query};
use brine_data::{Error, Result, error};
use brine_pillar::Bundle;

pub(super) struct BundledFiles(pub Bundle);

impl FileServer for BundledFiles {
    fn answer(&self, query: &Query) -> Result<Answer> {
        let Query::File { environment, path } = query else { return Err(not_sent(query)) };
        let describe = |text: Vec<u8>| FileInfo { digest: Digest::of(&text), size: text.len() as u64, mode: 0o600 };
        Ok(Answer::File(self.read(environment, path)?.map(describe)))
    }

    /// Pillar sources are never on a minion's disk in plain text.
    fn fetch(&self, _environment: &str, path: &str) -> Result<Option<PathBuf>> {
        Err(not_sent(path))
    }

    fn read(&self, _environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.files.get(path).ok_or_else(|| not_sent(path))?.clone().map(String::into_bytes))
    }
}

fn not_sent(what: impl std::fmt::Display) -> Error {
    error!("{what} was not sent to this minion").with_hint("take this pillar file out of pillar_local")
}
