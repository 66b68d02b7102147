//! Running a command line below another root folder.

use std::path::Path;

use brine_data::{Result, bail, error};

use crate::process::which;

/// Binds its arguments up to `--` into the root, and runs the rest.
const BIND_AND_RUN: &str = r#"mount=$1 root=$2; shift 2
until [ "$1" = -- ]; do "$mount" --rbind "$1" "$root$1"; shift; done; shift; exec "$@""#;
const ENTER_AND_RUN: &str = r#"cd "$1" && exec "$0" -c "$2""#;

/// The accounts, the shell and the working directory are those that the root has.
pub struct Jail<'a> {
    pub root: &'a Path,
    /// Mounted with the kernel's own folders, in a namespace that ends with the command.
    pub binds: &'a [String],
    pub user: Option<String>,
    pub group: Option<String>,
    pub shell: Option<String>,
    pub cwd: Option<String>,
}

impl Jail<'_> {
    /// The program and arguments that run `line` there.
    pub fn words(self, line: &str) -> Result<Vec<String>> {
        let Jail { root, binds, user, group, shell, cwd } = self;
        if !root.is_absolute() || !root.is_dir() {
            bail!("the root {} is not the absolute path of a directory", root.display());
        }
        if let Some(path) = binds.iter().chain(&cwd).find(|path| !path.starts_with('/')) {
            bail!("{path} is not an absolute path");
        }
        let usual_shell = if root.join("bin/bash").is_file() { "/bin/bash" } else { "/bin/sh" };
        let shell = shell.as_deref().unwrap_or(usual_shell);
        let group = group.map(|group| format!(":{group}"));
        let owner = (user.is_some() || group.is_some())
            .then(|| format!("--userspec={}{}", user.unwrap_or_default(), group.unwrap_or_default()));
        let (unshare, mount, chroot) = (program("unshare")?, program("mount")?, program("chroot")?);
        let folder = root.to_string_lossy();
        let mut words = vec![&*unshare, "--mount", "/bin/sh", "-ec", BIND_AND_RUN, "sh", &mount, &folder];
        words.extend(["/dev", "/proc", "/sys"].into_iter().filter(|kernel| root.join(&kernel[1..]).is_dir()));
        words.extend(binds.iter().map(String::as_str));
        words.extend(["--", &chroot].into_iter().chain(owner.as_deref()).chain([&folder, shell, "-c"]));
        words.extend(cwd.iter().flat_map(|cwd| [ENTER_AND_RUN, shell, cwd]));
        Ok(words.into_iter().chain([line]).map(str::to_owned).collect())
    }
}

/// By its whole path, since the command's own `PATH` is meant for the root.
fn program(name: &str) -> Result<String> {
    Ok(which(name).ok_or_else(|| error!("a 'root' needs the program {name}"))?.to_string_lossy().into_owned())
}
