//! `file.cached` and `file.not_cached`.

use std::path::Path;

use brine_data::{Arguments, Map, Result, map};
use brine_state::Outcome;
use brine_system::fs::{self, Links};

use crate::families::cp::{cache, listing};
use crate::families::file::contents::Contents;
use crate::sources::{self, Download, Signature, Signed, Signers, Source, Verification};
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Cached {
    /// A `salt://` or HTTP(S) address. A local path is only checked.
    name: String,
    source_hash: Option<String>,
    source_hash_name: Option<String>,
    #[arg(default)]
    skip_verify: bool,
    saltenv: Option<String>,
    #[arg(default)]
    use_etag: bool,
    /// True if the file of hashes must be clear-signed, or the address of a detached signature for it.
    source_hash_sig: Signature,
    #[arg(flatten)]
    signers: Signers,
    /// True if the contents must bear a GPG signature, or the address of a detached one.
    signature: Signature,
}

/// Keeps a copy of a file in the cache, where `cp.is_cached` finds it.
#[state]
fn cached(job: &Reader, #[arg(flatten)] state: Cached) -> Result<Plan> {
    state.signers.check_use(&[&state.signature, &state.source_hash_sig])?;
    let source = Source::parse(job, &state.name, state.saltenv.clone())?;
    let verification = Verification {
        hash: state.source_hash,
        hash_name: state.source_hash_name,
        skip: state.skip_verify,
        use_etag: state.use_etag,
        saltenv: state.saltenv,
        hash_signature: state.source_hash_sig,
        signers: state.signers,
        ..Verification::default()
    };
    let fetching = verification.of(job, &source, Path::new(""))?;
    let signed = verification.demand(&state.signature);
    let copy = cache::place(job, &source)?;
    let algorithm =
        fetching.checksum.as_ref().map_or_else(|| listing::hash_type(job), |sum| Ok(sum.algorithm.into()))?;
    let old = copy.is_file().then(|| sources::hash_file(&algorithm, &copy)).transpose()?;
    let is_current = match (&source, fs::status(&copy, Links::Follow)?) {
        (Source::Local(_), _) => source.fetch(job, &fetching).map(|_| true)?,
        // Only the server knows whether a copy without a hash is current, and asking it renews the copy.
        (Source::Remote(_), Some(_)) if fetching.checksum.is_none() => {
            old == Some(sources::hash_file(&algorithm, &source.fetch(job, &fetching)?)?)
        }
        (_, status) => {
            let contents = Contents::of(job, source.clone(), fetching.clone())?;
            status.filter(fs::Status::is_file).map_or(Ok(false), |status| contents.is_in(job, &copy, &status))?
        }
    };
    if is_current {
        vet(job, signed.as_deref(), &source, &copy)?;
        return Ok(Plan::unchanged(format!("{source} is at {}", copy.display())));
    }
    Ok(Plan::change(format!("{source} would be cached"), Map::new(), move |job| {
        vet(job, signed.as_deref(), &source, &source.fetch(job, &fetching)?)?;
        let copy = cache::store(job, &source, &fetching)?.ok_or_else(|| source.not_found())?;
        let hashes = map! { "old" => old, "new" => sources::hash_file(&algorithm, &copy)? };
        Ok(Outcome::changed(format!("{source} is at {}", copy.display()), map! { "hash" => hashes }))
    }))
}

/// A download that lacks its signature must not stay where `cp.is_cached` would find it.
fn vet(job: &Reader, signed: Option<&Signed>, source: &Source, file: &Path) -> Result<()> {
    let verdict = signed.map_or(Ok(()), |signed| signed.verify(job, file, source));
    if let (Err(_), Source::Remote(url)) = (&verdict, source) {
        Download::of(job, url).discard()?;
    }
    verdict
}

/// Removes a file's copy from the cache. A local path is left alone.
#[state]
fn not_cached(job: &Reader, name: String, saltenv: Option<String>) -> Result<Plan> {
    let source = Source::parse(job, &name, saltenv)?;
    let copy = cache::place(job, &source)?;
    if matches!(source, Source::Local(_)) || !copy.is_file() {
        return Ok(Plan::unchanged(format!("{source} is not cached")));
    }
    Ok(Plan::change(format!("{} would be removed", copy.display()), map! { "deleted" => true }, move |job| {
        match &source {
            Source::Remote(url) => Download::of(job, url).discard()?,
            _ => drop(fs::remove(job.permit(), &copy)?),
        }
        Ok(Outcome::changed(format!("Removed {}", copy.display()), map! { "deleted" => true }))
    }))
}
