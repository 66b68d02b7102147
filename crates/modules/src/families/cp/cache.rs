//! Copies under `cachedir` that carry their own names. Those of the tree lie where Salt puts them, because
//! trees spell that path out. brine itself never reads them.

use std::path::{Component, Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::{Result, Value, bail};
use brine_system::fs::{self, Attributes, Replacing};
use brine_system::private;

use super::listing;
use crate::families::cmd::CommaList;
use crate::families::file::contents::Contents;
use crate::families::file::paths::{self, Patterns};
use crate::sources::{Checksum, Download, Fetching, Source};
use crate::{Reader, Writer, function};

/// Copies a file into the cache and gives its path there, or False if it does not exist. A local path is given
/// back as it is.
#[function]
fn cache_file(
    job: &Writer,
    path: String,
    saltenv: Option<String>,
    /// The hash that a download must have. A copy that has it is not fetched again.
    source_hash: Option<String>,
    #[arg(default = true)] verify_ssl: bool,
    _use_etag: brine_data::args::NoEffect,
) -> Result<Value> {
    let source = Source::parse(job, &path, saltenv)?;
    let fetching = Fetching { checksum: remote_checksum(&source, source_hash)?, insecure_tls: !verify_ssl };
    Ok(or_false(store(job, &source, &fetching)?))
}

/// Caches several files, given as a list or with commas between them.
#[function]
fn cache_files(job: &Writer, paths: CommaList, saltenv: Option<String>) -> Result<Vec<Value>> {
    let cache = |path: &String| store(job, &Source::parse(job, path, saltenv.clone())?, &Fetching::default());
    paths.0.iter().map(|path| cache(path).map(or_false)).collect()
}

/// Caches a directory of the tree and lists the copies.
#[function]
fn cache_dir(
    job: &Writer,
    path: String,
    saltenv: Option<String>,
    #[arg(default)] include_empty: bool,
    /// Only these paths: a glob, or a regular expression after `E@`.
    include_pat: OneOrMany<String>,
    exclude_pat: OneOrMany<String>,
) -> Result<Vec<PathBuf>> {
    let Source::Tree { environment, path } = Source::parse(job, &path, saltenv)? else {
        bail!("the path must be a salt:// directory");
    };
    let (included, excluded) = (Patterns::new(&include_pat)?, Patterns::new(&exclude_pat)?);
    let listing = job.files().list(&environment, &path)?;
    let in_tree = |path: &String| Source::Tree { environment: environment.clone(), path: path.clone() };
    let mut copies = Vec::new();
    for file in &listing.files {
        if included.admits(file, &excluded)? {
            copies.extend(store(job, &in_tree(file), &Fetching::default())?);
        }
    }
    for folder in listing::empty_folders(&listing).filter(|_| include_empty) {
        let copy = place(job, &in_tree(folder))?;
        private::create_dir(&job.config().cache_dir().join("files"))?;
        fs::create_dirs(job.permit(), &copy, Attributes::default())?;
        copies.push(copy);
    }
    Ok(copies)
}

/// Caches every file of an environment.
#[function]
fn cache_master(job: &Writer, saltenv: Option<String>) -> Result<Vec<PathBuf>> {
    let environment = job.environment(saltenv)?;
    let files = job.files().list(&environment, "")?.files.into_iter();
    let cache = |path| store(job, &Source::Tree { environment: environment.clone(), path }, &Fetching::default());
    files.filter_map(|path| cache(path).transpose()).collect()
}

/// Copies a file of this host into the cache. Gives empty text if there is none.
#[function]
fn cache_local_file(job: &Writer, path: String) -> Result<PathBuf> {
    let path = paths::absolute(job, &path)?;
    if !path.exists() {
        return Ok(PathBuf::new());
    }
    let copy = local_place(job, &path);
    make_room(job, &job.config().cache_dir().join("localfiles"), &copy)?;
    fs::copy_file(job.permit(), &path, &copy, Replacing::default())?;
    Ok(copy)
}

/// Where `cp.cache_file` would put a file.
#[function]
fn cache_dest(job: &Reader, url: String, saltenv: Option<String>) -> Result<PathBuf> {
    place(job, &Source::parse(job, &url, saltenv)?)
}

/// The path of a file's copy in the cache, or empty text.
#[function]
fn is_cached(job: &Reader, path: String, saltenv: Option<String>) -> Result<PathBuf> {
    let candidates = match Source::parse(job, &path, saltenv.clone())? {
        Source::Local(local) => {
            vec![place(job, &Source::parse(job, &format!("salt://{path}"), saltenv)?)?, local_place(job, &local)]
        }
        source => vec![place(job, &source)?],
    };
    Ok(candidates.into_iter().find(|copy| copy.exists()).unwrap_or_default())
}

/// Lists the copies that the `cp.cache_*` functions have made of an environment's files and of local ones.
#[function]
fn list_minion(job: &Reader, saltenv: Option<String>) -> Result<Vec<PathBuf>> {
    let of_tree = place(job, &Source::Tree { environment: job.environment(saltenv)?, path: String::new() })?;
    let mut copies = Vec::new();
    for root in [of_tree, job.config().cache_dir().join("localfiles")].iter().filter(|root| root.is_dir()) {
        copies.extend(fs::walk(root, None)?.into_iter().filter(|entry| entry.status.is_file()).map(|entry| entry.path));
    }
    Ok(copies)
}

/// Where `source` lies once it is cached.
pub(crate) fn place(job: &Reader, source: &Source) -> Result<PathBuf> {
    match source {
        Source::Local(path) => Ok(path.clone()),
        Source::Remote(url) => Ok(Download::of(job, url).path),
        Source::Tree { environment, path } => {
            let below = Path::new(environment).join(path);
            if !below.components().all(|part| matches!(part, Component::Normal(_))) {
                bail!("{source} leads out of the tree");
            }
            Ok(job.config().cache_dir().join("files").join(below))
        }
    }
}

/// Brings the copy of `source` up to date. `None` if there is no such file.
pub(crate) fn store(job: &Writer, source: &Source, fetching: &Fetching) -> Result<Option<PathBuf>> {
    if !matches!(source, Source::Tree { .. }) {
        return source.fetch_if_exists(job, fetching);
    }
    let Some(info) = source.info(job)? else { return Ok(None) };
    let copy = place(job, source)?;
    make_room(job, &job.config().cache_dir().join("files"), &copy)?;
    Contents::Tree(source.clone(), info).put(job, &copy)?;
    Ok(Some(copy))
}

pub(super) fn remote_checksum(source: &Source, hash: Option<String>) -> Result<Option<Checksum>> {
    hash.filter(|hash| source.is_remote() && !hash.is_empty()).as_deref().map(Checksum::parse).transpose()
}

/// Makes the folders for `copy` below the private `root`. A path may have been a file before, or a folder.
pub(super) fn make_room(job: &Writer, root: &Path, copy: &Path) -> Result<()> {
    let mut above = copy.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
    if let Some(obstacle) = above.find(|folder| folder.is_file()).or(Some(copy).filter(|copy| copy.is_dir())) {
        fs::remove(job.permit(), obstacle)?;
    }
    private::create_dir(root)?;
    paths::provide_parent(job, copy, true, Attributes::default())
}

fn local_place(job: &Reader, path: &Path) -> PathBuf {
    paths::mirrored(&job.config().cache_dir().join("localfiles"), path)
}

pub(super) fn or_false(path: Option<PathBuf>) -> Value {
    path.map_or(false.into(), Value::from)
}
