//! The `source`, `source_hash` and `template` arguments that many states share.

mod checksum;
mod choice;
mod download;
pub(crate) mod http;
mod signature;
mod source;
mod template;

use std::path::PathBuf;

use brine_data::{Map, Result};

pub(crate) use checksum::{Checksum, Verification, hash_file};
pub(crate) use choice::Sources;
pub(crate) use download::{Download, Fetching};
pub(crate) use signature::{Signature, Signed, Signers, draft};
pub(crate) use source::Source;
pub(crate) use template::{looks_binary, render_text, variables};

use crate::Reader;

/// A file on this host, only for reading, with the contents of a `salt://`, `file://`, HTTP(S) or local source.
pub(crate) fn fetch(job: &Reader, source: &str, saltenv: Option<String>) -> Result<PathBuf> {
    Source::parse(job, source, saltenv)?.fetch(job, &Fetching::default())
}

/// The contents of `source`, rendered by the template `engine` with `variables`.
pub(crate) fn render(
    job: &Reader,
    source: &str,
    saltenv: Option<String>,
    engine: &str,
    variables: &Map,
) -> Result<Vec<u8>> {
    let source = Source::parse(job, source, saltenv)?;
    source.render(job, source.read(job, &Fetching::default())?, engine, variables)
}
