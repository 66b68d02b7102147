//! Running a command line below another root folder.

use std::path::Path;

use brine_data::{Result, bail};

/// Binds its arguments up to `--` into the root, and runs the rest.
const BIND_AND_RUN: &str =
    r#"root=$1; shift; until [ "$1" = -- ]; do mount --rbind "$1" "$root$1"; shift; done; shift; exec "$@""#;

/// The program and arguments that run `line` in a shell of `root`, as the `user` and `group` that it has.
///
/// The folders in `binds`, and the kernel's own, are mounted in a namespace that ends with the command.
pub fn words(
    root: &Path,
    binds: &[String],
    user: Option<&str>,
    group: Option<&str>,
    line: &str,
) -> Result<Vec<String>> {
    if !root.is_absolute() || !root.is_dir() {
        bail!("the root {} is not the absolute path of a directory", root.display());
    }
    if let Some(bind) = binds.iter().find(|bind| !bind.starts_with('/')) {
        bail!("cannot bind {bind}: it is not an absolute path");
    }
    let shell = if root.join("bin/bash").is_file() { "/bin/bash" } else { "/bin/sh" };
    let kernel = ["/dev", "/proc", "/sys"].into_iter().filter(|folder| root.join(&folder[1..]).is_dir());
    let mounts: Vec<String> = kernel.map(str::to_owned).chain(binds.iter().cloned()).collect();
    let group = group.map(|group| format!(":{group}"));
    let owner = (user.is_some() || group.is_some())
        .then(|| format!("--userspec={}{}", user.unwrap_or_default(), group.unwrap_or_default()));
    let root = root.to_string_lossy();
    let start = ["unshare", "--mount", "/bin/sh", "-ec", BIND_AND_RUN, "sh", &root];
    let words = start.into_iter().chain(mounts.iter().map(String::as_str));
    let words = words.chain(["--", "chroot"]).chain(owner.as_deref()).chain([&root, shell, "-c", line]);
    Ok(words.map(str::to_owned).collect())
}
