//! The `source` and `template` arguments that many states share.

use std::path::PathBuf;

use brine_data::{Map, Result};

use crate::Reader;

/// A file on this host, only for reading, with the contents of a `salt://`, `file://`, HTTP(S) or local source.
pub(crate) fn fetch(_job: &Reader, _source: &str, _saltenv: Option<String>) -> Result<PathBuf> {
    todo!()
}

/// The contents of `source`, rendered by the template `engine` with `variables`.
pub(crate) fn render(
    _job: &Reader,
    _source: &str,
    _saltenv: Option<String>,
    _engine: &str,
    _variables: &Map,
) -> Result<Vec<u8>> {
    todo!()
}
