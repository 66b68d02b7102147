//! SELinux labels of files.

use std::fmt;
use std::path::Path;

use brine_data::{Context, Result, bail};

use crate::process::{self, Command};
use crate::{Permit, fs};

/// User, role, type and range. A part that is `None` is left as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Label(pub [Option<String>; 4]);

impl Label {
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// These parts, and those of `base` for the rest.
    pub fn over(&self, base: &Label) -> Label {
        Label(std::array::from_fn(|part| self.0[part].clone().or_else(|| base.0[part].clone())))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().flatten().map(String::as_str).collect::<Vec<_>>().join(":"))
    }
}

/// Empty for a file that has no label.
pub fn get(path: &Path) -> Result<Label> {
    let read = attribute::read(&fs::resolve(path)?).context(|| format!("cannot read the label of {}", path.display()));
    let Some(text) = read? else { return Ok(Label::default()) };
    // A range has colons of its own.
    let mut parts = text.trim_end_matches('\0').splitn(4, ':').map(String::from);
    Ok(Label(std::array::from_fn(|_| parts.next())))
}

/// Returns the whole label that the file then has.
pub fn set(_permit: &Permit, path: &Path, wanted: &Label) -> Result<Label> {
    let label = wanted.over(&get(path)?);
    if label.0[..3].contains(&None) {
        bail!("{} has no SELinux label to change", path.display());
    }
    attribute::write(&fs::resolve(path)?, &format!("{label}\0"))
        .context(|| format!("cannot label {} as {label}", path.display()))?;
    Ok(label)
}

pub fn can_persist() -> bool {
    process::which("semanage").is_some()
}

/// Enters a path's label in the policy, so that it outlasts a relabelling.
pub fn persist(permit: &Permit, path: &Path, label: &Label) -> Result<()> {
    let mut pattern = String::new();
    for letter in fs::resolve(path)?.to_string_lossy().chars() {
        pattern.extend(r"\.+*?()|[]{}^$".contains(letter).then_some('\\'));
        // The policy's files are split at white space.
        if letter == ' ' { pattern.push_str(r"\x20") } else { pattern.push(letter) }
    }
    let [user, _, kind, range] = label.0.each_ref().map(Option::as_ref);
    let enter = |action: &str| {
        let command = Command::new("semanage").args(["fcontext", action]);
        command.option("--type", kind).option("--seuser", user).option("--range", range).arg(&pattern).run(permit)
    };
    if enter("--add")?.succeeded() { Ok(()) } else { enter("--modify")?.success().map(drop) }
}

/// Gives a path the label that the policy has for it.
pub fn restore(permit: &Permit, path: &Path, recursive: bool) -> Result<bool> {
    Ok(Command::new("restorecon").arg("-F").arg_if(recursive, "-R").arg("--").arg(path).run(permit)?.succeeded())
}

#[cfg(unix)]
mod attribute {
    use std::io;
    use std::path::Path;

    use rustix::fs::{XattrFlags, lgetxattr, lsetxattr};
    use rustix::io::Errno;

    const NAME: &str = "security.selinux";

    pub fn read(path: &Path) -> io::Result<Option<String>> {
        let mut buffer = [0; 4096];
        match lgetxattr(path, NAME, &mut buffer[..]) {
            Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
            length => Ok(Some(String::from_utf8_lossy(&buffer[..length?]).into_owned())),
        }
    }

    pub fn write(path: &Path, text: &str) -> io::Result<()> {
        Ok(lsetxattr(path, NAME, text.as_bytes(), XattrFlags::empty())?)
    }
}

#[cfg(windows)]
mod attribute {
    use std::io;
    use std::path::Path;

    pub fn read(path: &Path) -> io::Result<Option<String>> {
        write(path, "").map(|()| None)
    }

    pub fn write(_path: &Path, _text: &str) -> io::Result<()> {
        Err(io::Error::other(crate::not_on_windows("SELinux").to_string()))
    }
}
