//! What is remembered between runs, so that an archive that is in place is neither fetched nor read again.

use std::path::{Path, PathBuf};

use brine_cache::Digest;
use brine_data::{Result, msgpack};
use brine_system::private::{self, Durability};

use super::members::Member;
use crate::Reader;
use crate::sources::Source;

const LISTING_VERSION: &str = "brine archive listing 1";
const EXTRACTION_VERSION: &str = "brine extraction 1";

/// The entries of the archive with some hash.
pub(super) struct Listing(PathBuf);

impl Listing {
    pub fn of(job: &Reader, hash: &str) -> Listing {
        Listing(job.config().cache_dir().join("archives").join(hash))
    }

    /// `None` unless the record is whole.
    pub fn read(&self) -> Option<Vec<Member>> {
        let record = std::fs::read(&self.0).ok()?;
        let (heading, body) = record.split_at_checked(record.iter().position(|byte| *byte == b'\n')? + 1)?;
        (heading == Listing::heading(body).as_bytes()).then(|| msgpack::decode(body).ok())?
    }

    /// A record that cannot be written only costs time.
    pub fn write(&self, members: &[Member]) {
        let write = |body: Vec<u8>| {
            private::write(&self.0, &[Listing::heading(&body).as_bytes(), &body].concat(), Durability::Cached)
        };
        if let Err(error) = msgpack::encode(&members).and_then(write) {
            tracing::debug!("{error}");
        }
    }

    fn heading(body: &[u8]) -> String {
        format!("{LISTING_VERSION} {}\n", Digest::of(body))
    }
}

/// The hash that a source had when it was last extracted to some target. This is no cache: without it a changed
/// archive would go unnoticed.
pub(super) struct Extraction(PathBuf);

impl Extraction {
    pub fn of(job: &Reader, source: &Source, target: &Path) -> Extraction {
        let key = Digest::of(format!("{source}\n{}", target.display()).as_bytes());
        Extraction(job.config().state_dir().join("extracted").join(key.to_string()))
    }

    pub fn read(&self) -> Option<String> {
        Some(std::fs::read_to_string(&self.0).ok()?.strip_prefix(EXTRACTION_VERSION)?.trim().to_owned())
    }

    pub fn write(&self, hash: &str) -> Result<()> {
        private::write(&self.0, format!("{EXTRACTION_VERSION}\n{hash}\n").as_bytes(), Durability::Synced)
    }
}
