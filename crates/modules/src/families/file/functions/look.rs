//! What is at a path.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Context, Map, Result, Value, bail, map};
use brine_system::fs::{self, Access, Kind, Links, Status};

use super::paths;
use crate::families::file::wanted::{Mode, group_name, user_name};
use crate::{Reader, function, sources};

/// What cannot be looked at counts as absent, as it does for Python's `os.path`.
fn found(job: &Reader, path: &str, links: Links) -> Result<Option<Status>> {
    Ok(fs::status(&paths::expand(job, path)?, links).ok().flatten())
}

fn is(job: &Reader, path: &str, kind: Kind) -> Result<bool> {
    Ok(found(job, path, Links::followed_if(kind != Kind::Link))?.is_some_and(|status| status.kind == kind))
}

/// Whether there is a regular file at the path, or a link to one.
#[function]
fn file_exists(job: &Reader, path: String) -> Result<bool> {
    is(job, &path, Kind::File)
}

/// Whether there is a directory at the path, or a link to one.
#[function]
fn directory_exists(job: &Reader, path: String) -> Result<bool> {
    is(job, &path, Kind::Directory)
}

/// Whether anything matches a glob.
#[function]
fn path_exists_glob(job: &Reader, path: String) -> Result<bool> {
    Ok(!paths::matching(job, &path)?.is_empty())
}

/// Whether the path is a symbolic link.
#[function]
fn is_link(job: &Reader, path: String, _nostat: NoEffect) -> Result<bool> {
    is(job, &path, Kind::Link)
}

/// Whether a file has more than one name.
#[function]
fn is_hardlink(job: &Reader, path: String) -> Result<bool> {
    Ok(found(job, &path, Links::Keep)?.is_some_and(|status| status.links > 1))
}

/// Whether the path is a character device.
#[function]
fn is_chrdev(job: &Reader, name: String) -> Result<bool> {
    is(job, &name, Kind::Character)
}

/// Whether the path is a block device.
#[function]
fn is_blkdev(job: &Reader, name: String) -> Result<bool> {
    is(job, &name, Kind::Block)
}

/// Whether the path is a named pipe.
#[function]
fn is_fifo(job: &Reader, name: String) -> Result<bool> {
    is(job, &name, Kind::Fifo)
}

/// A device's major and minor number. Both are 0 for anything else.
#[function]
fn get_devmm(job: &Reader, name: String) -> Result<Vec<u32>> {
    let (major, minor) = found(job, &name, Links::Follow)?.map_or((0, 0), |status| status.numbers);
    Ok(vec![major, minor])
}

/// Whether brine may use a path.
#[function]
fn access(
    job: &Reader,
    path: String,
    /// `f` (it exists), `r`, `w` or `x`.
    mode: String,
) -> Result<bool> {
    let path = paths::absolute(job, &path)?;
    Ok(match mode.as_str() {
        "f" | "0" => path.exists(),
        "r" | "4" => fs::may(&path, Access::Read),
        "w" | "2" => fs::may(&path, Access::Write),
        "x" | "1" => fs::may(&path, Access::Execute),
        _ => bail!("'mode' is f, r, w or x"),
    })
}

/// The status of `path`. A link that leads nowhere stands for itself.
pub(super) fn status_of(path: &Path, follow_symlinks: bool) -> Result<Status> {
    fs::status(path, Links::followed_if(follow_symlinks))?.map_or_else(|| paths::existing(path, Links::Keep), Ok)
}

/// A file's type, owner, mode, size and times.
#[function]
fn stats(
    job: &Reader,
    path: String,
    /// Also give this hash of the file, as `sum`.
    hash_type: Option<String>,
    #[arg(default = true)] follow_symlinks: bool,
) -> Result<Map> {
    let path = paths::expand(job, &path)?;
    let status = status_of(&path, follow_symlinks)?;
    let mut stats = map! { "inode" => status.inode };
    if !brine_system::WINDOWS {
        stats.extend(map! {
            "uid" => status.uid, "gid" => status.gid,
            "group" => group_name(job, status.gid)?, "user" => user_name(job, status.uid)?,
        });
    }
    stats.extend(map! {
        "atime" => status.accessed, "mtime" => status.modified, "ctime" => status.changed,
        "size" => status.size, "mode" => Mode(status.mode),
    });
    if let Some(algorithm) = hash_type.filter(|algorithm| !algorithm.is_empty()) {
        stats.insert("sum", sources::hash_file(&algorithm, &path)?);
    }
    let kind = match status.kind {
        Kind::File => "file",
        Kind::Directory => "dir",
        Kind::Link => "link",
        Kind::Block => "block",
        Kind::Character => "char",
        Kind::Fifo => "pipe",
        Kind::Socket => "socket",
    };
    let whole = std::path::absolute(&path).context(|| "cannot find the working directory")?;
    let target = if follow_symlinks { real_path(&whole)? } else { paths::normalize(&whole) };
    stats.extend([("type", Value::from(kind)), ("target", target.into())]);
    Ok(stats)
}

/// The fields of `lstat`, or nothing if there is no such path.
#[function]
fn lstat(job: &Reader, path: String) -> Result<Map> {
    let Some(status) = fs::status(&paths::absolute(job, &path)?, Links::Keep)? else { return Ok(Map::new()) };
    Ok(map! {
        "st_atime" => status.accessed, "st_ctime" => status.changed, "st_gid" => status.gid,
        "st_mode" => status.kind_bits | status.mode, "st_mtime" => status.modified, "st_nlink" => status.links,
        "st_size" => status.size, "st_uid" => status.uid,
    })
}

/// The fields of `statvfs` for the file system that holds a path.
#[function]
fn statvfs(job: &Reader, path: String) -> Result<Map> {
    Ok(fs::space(&paths::absolute(job, &path)?)?.into_iter().collect())
}

/// The target of a symbolic link.
#[function]
fn readlink(
    job: &Reader,
    path: String,
    /// Give the absolute path that it leads to in the end.
    #[arg(default)]
    canonicalize: bool,
) -> Result<PathBuf> {
    let path = paths::absolute(job, &path)?;
    if !path.is_symlink() {
        bail!("{} is not a symbolic link", path.display());
    }
    if canonicalize { real_path(&path) } else { fs::read_link(&path) }
}

fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().or_else(|_| Ok(paths::normalize(&fs::resolve(path)?)))
}

/// The names in a directory, after `.` and `..`.
#[function]
fn readdir(job: &Reader, path: String) -> Result<Value> {
    let entries = fs::list(&paths::absolute(job, &path)?)?;
    let names = entries.iter().filter_map(|entry| entry.path.file_name()).map(Path::new);
    Ok([Path::new("."), Path::new("..")].into_iter().chain(names).collect())
}

/// The bytes in a file, or in all files below a directory.
#[function]
fn diskusage(job: &Reader, path: String) -> Result<u64> {
    let path = paths::expand(job, &path)?;
    let all =
        if path.is_dir() { fs::walk(&path, None)?.into_iter().map(|entry| entry.path).collect() } else { vec![path] };
    let mut seen = HashSet::new();
    let files = all.iter().filter_map(|path| fs::status(path, Links::Follow).ok().flatten());
    Ok(files.filter(|file| !file.is_dir() && seen.insert((file.device, file.inode))).map(|file| file.size).sum())
}
