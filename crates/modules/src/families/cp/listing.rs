//! What the tree holds.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use brine_cache::Listing;
use brine_data::{Map, Result, Value, map};

use crate::families::file::contents::Contents;
use crate::families::file::wanted::Mode;
use crate::sources::{self, Fetching, Source};
use crate::{Reader, function};

/// The names of the environments.
#[function(tracked)]
fn envs(job: &Reader) -> Result<Vec<String>> {
    job.files().environments()
}

/// The files of an environment whose paths start with `prefix`.
#[function(tracked)]
fn list_master(job: &Reader, saltenv: Option<String>, #[arg(default)] prefix: String) -> Result<Vec<String>> {
    Ok(starting_with(job, saltenv, &prefix)?.files)
}

/// The directories of an environment whose paths start with `prefix`.
#[function(tracked)]
fn list_master_dirs(job: &Reader, saltenv: Option<String>, #[arg(default)] prefix: String) -> Result<Vec<String>> {
    Ok(starting_with(job, saltenv, &prefix)?.folders)
}

/// The symbolic links of an environment, each with its target.
#[function(tracked)]
fn list_master_symlinks(job: &Reader, saltenv: Option<String>, #[arg(default)] prefix: String) -> Result<Map> {
    Ok(starting_with(job, saltenv, &prefix)?.links.into_iter().collect())
}

/// The names by which an environment's state files are applied.
#[function(tracked)]
fn list_states(job: &Reader, saltenv: Option<String>) -> Result<Value> {
    let files = starting_with(job, saltenv, "")?.files;
    let stems = files.iter().filter_map(|path| path.strip_suffix("/init.sls").or_else(|| path.strip_suffix(".sls")));
    Ok(stems.map(|stem| stem.replace('/', ".")).collect::<BTreeSet<_>>().into_iter().collect())
}

/// The hash of a file in the tree or on this host, by the algorithm that `hash_type` names.
#[function(tracked)]
fn hash_file(job: &Reader, path: String, saltenv: Option<String>) -> Result<Value> {
    let source = Source::parse(job, &path, saltenv)?;
    let algorithm = hash_type(job)?;
    let hex = match source.info(job)? {
        Some(info) if algorithm == "sha256" => info.digest.to_string(),
        _ => match source.fetch_if_exists(job, &Fetching::default())? {
            Some(local) => sources::hash_file(&algorithm, &local)?,
            None => return Ok("".into()),
        },
    };
    Ok(map! { "hsum" => hex, "hash_type" => algorithm }.into())
}

/// The mode of a file in the tree or on this host, or None.
#[function(tracked)]
fn stat_file(
    job: &Reader,
    path: String,
    saltenv: Option<String>,
    /// If false, the mode is given as the number that `stat` reports.
    #[arg(default = true)]
    octal: bool,
) -> Result<Value> {
    const REGULAR_FILE: u32 = 0o100_000;
    let source = Source::parse(job, &path, saltenv)?;
    if !source.exists(job, &Fetching::default())? {
        return Ok(Value::Null);
    }
    let mode = Contents::mode_of(job, &source)?;
    Ok(mode.map(|mode| if octal { Value::from(Mode(mode)) } else { (REGULAR_FILE | mode).into() }).into())
}

pub(crate) fn hash_type(job: &Reader) -> Result<String> {
    Ok(job.option::<Option<String>>("hash_type")?.unwrap_or_else(|| "sha256".into()))
}

/// As in Salt, `prefix` is text, not a directory: `app` also takes in `apple`.
fn starting_with(job: &Reader, saltenv: Option<String>, prefix: &str) -> Result<Listing> {
    let prefix = prefix.trim_matches('/');
    let folder = prefix.rsplit_once('/').map_or("", |(folder, _)| folder);
    let mut listing = job.files().list(&job.environment(saltenv)?, folder)?;
    listing.files.retain(|path| path.starts_with(prefix));
    listing.folders.retain(|path| path.starts_with(prefix));
    listing.links.retain(|(path, _)| path.starts_with(prefix));
    Ok(listing)
}

pub(super) fn empty_folders(listing: &Listing) -> impl Iterator<Item = &String> {
    let all = listing.files.iter().chain(&listing.folders);
    let filled: HashSet<&Path> = all.filter_map(|path| Path::new(path).parent()).collect();
    listing.folders.iter().filter(move |folder| !filled.contains(Path::new(folder)))
}
