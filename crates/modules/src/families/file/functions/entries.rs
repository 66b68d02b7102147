//! Making, moving and removing files, directories and links.

use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_system::fs::{self, Attributes, Links, Replacing, Status};

use super::names::directory_of;
use super::paths;
use crate::families::file::states::presence::{Special, plan_node};
use crate::families::file::units;
use crate::families::file::wanted::{Mode, Wanted};
use crate::{Reader, Writer, function};

#[derive(Arguments)]
struct Ownership {
    user: Option<Value>,
    group: Option<Value>,
    mode: Option<Mode>,
}

impl Ownership {
    fn attributes(self, job: &Reader) -> Result<Attributes> {
        Wanted::new(job, self.user, self.group, self.mode)?.attributes()
    }
}

/// Creates a directory and its missing parents.
#[function]
fn mkdir(job: &Writer, dir_path: String, #[arg(flatten)] ownership: Ownership) -> Result<bool> {
    fs::create_dirs(job.permit(), &paths::expand(job, &dir_path)?, ownership.attributes(job)?)?;
    Ok(true)
}

/// Creates the directory that holds `path`. End the path with a slash to have its last part created too.
#[function]
fn makedirs(job: &Writer, path: String, #[arg(flatten)] ownership: Ownership) -> Result<Option<String>> {
    let directory = paths::absolute(job, directory_of(&path))?;
    if directory.is_dir() {
        return Ok(Some(format!("The directory {} exists already", directory.display())));
    }
    fs::create_dirs(job.permit(), &directory, ownership.attributes(job)?)?;
    Ok(None)
}

/// `file.mkdir`, with a mode of 755 unless one is given.
#[function]
fn makedirs_perms(job: &Writer, name: String, #[arg(flatten)] ownership: Ownership) -> Result<()> {
    let ownership = Ownership { mode: ownership.mode.or(Some(Mode(0o755))), ..ownership };
    fs::create_dirs(job.permit(), &paths::expand(job, &name)?, ownership.attributes(job)?)
}

/// Creates a file if there is none and sets its times, in seconds since 1970 and by default to now.
#[function]
fn touch(job: &Writer, name: String, atime: Option<f64>, mtime: Option<f64>) -> Result<bool> {
    let path = paths::expand(job, &name)?;
    if !path.exists() {
        fs::open_to_append(job.permit(), &path)?;
    }
    fs::set_times(job.permit(), &path, atime, mtime)?;
    Ok(true)
}

/// Creates a named pipe or a device node.
#[function]
fn mknod(job: &Writer, #[arg(flatten)] node: Special) -> Result<Map> {
    let name = node.name.clone();
    Ok(paths::carry_out(job, plan_node(job, node)?)?.into_map(name.into()))
}

/// Makes `path` a hard link to `src`.
#[function]
fn link(job: &Writer, src: String, path: String) -> Result<bool> {
    let path = paths::expand(job, &path)?;
    if fs::status(&path, Links::Keep)?.is_some() {
        bail!("{} exists", path.display());
    }
    fs::hard_link(job.permit(), &paths::absolute(job, &src)?, &path)?;
    Ok(true)
}

/// Makes `path` a symbolic link to `src`.
#[function]
fn symlink(
    job: &Writer,
    src: PathBuf,
    path: String,
    /// Replace a file or link that is there, as does `atomic`.
    #[arg(default)]
    force: bool,
    #[arg(default)] atomic: bool,
    _follow_symlinks: NoEffect,
) -> Result<bool> {
    let path = paths::entry(job, &path)?;
    match fs::status(&path, Links::Keep)? {
        Some(found) if found.is_link() && paths::normalize(&fs::read_link(&path)?) == paths::normalize(&src) => {}
        Some(_) if !force && !atomic => {
            return Err(error!("{} exists", path.display()).with_hint("add force=True to replace it"));
        }
        _ => fs::symlink(job.permit(), &src, &path, Attributes::default())?,
    }
    Ok(true)
}

/// Renames a file or directory within one file system.
#[function]
fn rename(job: &Writer, src: String, dst: String) -> Result<bool> {
    fs::rename(job.permit(), &paths::absolute(job, &src)?, &paths::expand(job, &dst)?)?;
    Ok(true)
}

/// Moves a file or directory, into `dst` if that is a directory.
#[function(name = "move")]
fn relocate(
    job: &Writer,
    src: String,
    dst: String,
    /// Only rename, and fail if that is not possible.
    #[arg(default)]
    disallow_copy_and_unlink: bool,
) -> Result<Value> {
    let (from, mut to) = (paths::entry(job, &src)?, paths::absolute(job, &dst)?);
    if disallow_copy_and_unlink {
        return fs::rename(job.permit(), &from, &to).map(|()| true.into());
    }
    if to.is_dir() {
        to.push(from.file_name().unwrap_or_default());
        if to.exists() {
            bail!("{} exists", to.display());
        }
    }
    fs::relocate(job.permit(), &from, &to)?;
    Ok(map! { "result" => true, "comment" => format!("Moved {} to {}", from.display(), to.display()) }.into())
}

/// Copies a file, or with `recurse` a directory. The copy has the original's owner and mode.
#[function]
fn copy(
    job: &Writer,
    src: String,
    dst: String,
    #[arg(default)] recurse: bool,
    /// Remove the directory `dst` first.
    #[arg(default)]
    remove_existing: bool,
) -> Result<bool> {
    let (from, to) = (paths::absolute(job, &src)?, paths::expand(job, &dst)?);
    let original = paths::existing(&from, Links::Follow)?;
    if !original.is_dir() {
        let how = Replacing { attributes: original.attributes(), ..Replacing::default() };
        return fs::copy_file(job.permit(), &from, &to, how).map(|_| true);
    }
    if !recurse {
        return Err(error!("{src} is a directory").with_hint("add recurse=True to copy it"));
    }
    if remove_existing {
        paths::refuse_nesting(&from, &to)?;
        fs::remove(job.permit(), &to)?;
    }
    paths::provide_parent(job, &to, true, Attributes::default())?;
    fs::copy_tree(job.permit(), &fs::resolve(&from)?, &to, &Status::attributes)?;
    Ok(true)
}

/// Removes a file, a link or a whole directory, and says whether there was one.
#[function(lenient)]
fn remove(job: &Writer, path: String) -> Result<bool> {
    fs::remove(job.permit(), &paths::entry(job, &path)?)
}

/// Removes an empty directory, and says whether it could.
#[function]
fn rmdir(
    job: &Writer,
    path: String,
    /// Remove the empty directories in it first.
    #[arg(default)]
    recurse: bool,
    /// Give what was `deleted`, the `errors` and the `result`.
    #[arg(default)]
    verbose: bool,
    /// Leave directories that were changed within this many days.
    older_than: Option<f64>,
) -> Result<Value> {
    let path = paths::entry(job, &path)?;
    let pruning = Pruning::of(&path, recurse, older_than)?;
    pruning.apply(job)?;
    let result = pruning.occupied.is_empty() && (recurse || !pruning.empty.is_empty());
    let errors: Value = pruning.occupied.iter().map(|path| vec![Value::from(path), "not empty".into()]).collect();
    let details = map! { "deleted" => pruning.empty, "errors" => errors, "result" => result };
    Ok(if verbose { details.into() } else { result.into() })
}

/// The directories that are due for removal, children first.
pub(crate) struct Pruning {
    /// Or empty once their children have gone.
    pub empty: Vec<PathBuf>,
    pub occupied: Vec<PathBuf>,
}

impl Pruning {
    pub fn of(root: &Path, recurse: bool, older_than: Option<f64>) -> Result<Pruning> {
        let top = fs::Entry { path: root.to_owned(), status: paths::existing(root, Links::Keep)? };
        if !top.status.is_dir() {
            bail!("{} is not a directory", root.display());
        }
        let latest = older_than.map_or(f64::MAX, |days| units::now() - days * units::DAY);
        let mut pruning = Pruning { empty: Vec::new(), occupied: Vec::new() };
        let mut holding_something = std::collections::HashSet::new();
        for entry in fs::walk(root, (!recurse).then_some(1))?.into_iter().rev().chain([top]) {
            let is_due = entry.status.is_dir() && entry.status.modified < latest && (recurse || entry.path == root);
            if is_due && !holding_something.contains(&entry.path) {
                pruning.empty.push(entry.path);
                continue;
            }
            holding_something.extend(entry.path.parent().map(Path::to_owned));
            pruning.occupied.extend(is_due.then_some(entry.path));
        }
        Ok(pruning)
    }

    pub fn apply(&self, job: &Writer) -> Result<()> {
        self.empty.iter().try_for_each(|directory| fs::remove_empty_dir(job.permit(), directory))
    }
}
