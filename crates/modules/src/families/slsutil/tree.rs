//! What the `salt://` tree holds.

use brine_data::args::OneOrMany;
use brine_data::{Result, bail, path};

use crate::{Reader, function};

/// Whether the tree has the file `path`.
#[function(tracked)]
fn file_exists(job: &Reader, path: String, #[arg(default = "base")] saltenv: String) -> Result<bool> {
    Ok(job.files().find(&saltenv, &path)?.is_some())
}

/// Whether the tree has the folder `path`.
#[function(tracked)]
fn dir_exists(job: &Reader, path: String, #[arg(default = "base")] saltenv: String) -> Result<bool> {
    Ok(job.files().list(&saltenv, &path)?.folders.contains(&path))
}

/// Whether the tree has a file or a folder at `path`.
#[function(tracked)]
fn path_exists(job: &Reader, path: String, #[arg(default = "base")] saltenv: String) -> Result<bool> {
    Ok(file_exists(job, path.clone(), saltenv.clone())? || dir_exists(job, path, saltenv)?)
}

/// The path of the first of `filenames` that is in the folder `startpath` of the tree, or else in the nearest
/// folder above it.
#[function(tracked)]
fn findup(
    job: &Reader,
    startpath: Option<String>,
    filenames: OneOrMany<String>,
    #[arg(default = "base")] saltenv: String,
) -> Result<String> {
    let start = path::normalize_file_path(&startpath.unwrap_or_default());
    if start != "." && !path_exists(job, start.clone(), saltenv.clone())? {
        bail!("the tree has no '{start}' to start from");
    }
    for folder in std::path::Path::new(&start).ancestors() {
        for name in &filenames.0 {
            let candidate = path::normalize_file_path(&folder.join(name.trim_start_matches('/')).to_string_lossy());
            if path_exists(job, candidate.clone(), saltenv.clone())? {
                return Ok(candidate);
            }
        }
    }
    bail!("found none of {} in '{start}' or above it", filenames.0.join(", "))
}
