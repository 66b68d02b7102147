//! Talking to `getfacl` and `setfacl`.

use std::path::{Path, PathBuf};

use brine_data::{FromValue, Result, Value, bail, error};
use brine_system::fs;
use brine_system::process::{self, Command};

/// Whom an entry is for, and whether it is one that new files inherit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class {
    pub default: bool,
    /// `user`, `group`, `mask` or `other`.
    pub tag: &'static str,
}

impl FromValue for Class {
    fn from_value(value: Value) -> Result<Class> {
        let text = String::from_value(value)?;
        let inherited = text.strip_prefix("default:").or_else(|| text.strip_prefix("d:"));
        let given = inherited.unwrap_or(&text);
        let tag = ["user", "group", "mask", "other"].into_iter().find(|tag| given == *tag || given == &tag[..1]);
        let tag = tag.ok_or_else(|| error!("expected user, group, mask or other, perhaps after 'default:'"))?;
        Ok(Class { default: inherited.is_some(), tag })
    }
}

impl Class {
    /// An entry in the words of `setfacl`. Without permissions it names one to remove.
    pub fn entry(self, name: &str, permissions: Option<&str>) -> Result<String> {
        if name.contains([':', ',']) || name.contains(char::is_control) {
            bail!("{name:?} is not a valid account name");
        }
        let is_permission = |letter: char| "rwxX-01234567".contains(letter);
        let permissions = match permissions {
            None => String::new(),
            Some("") => ":-".into(),
            Some(letters) if letters.chars().all(is_permission) => format!(":{letters}"),
            Some(_) => bail!("'perms' is made of the letters r, w, x and X, or is an octal digit"),
        };
        let name = name.replace('\\', r"\\").replace(' ', r"\040");
        Ok(format!("{}{}:{name}{permissions}", if self.default { "default:" } else { "" }, self.tag))
    }
}

pub(super) struct Entry {
    pub class: Class,
    /// Empty for the file's own user and group.
    pub name: String,
    pub permissions: String,
}

/// One file in the output of `getfacl`.
#[derive(Default)]
pub(super) struct Listing {
    /// `file`, `owner`, `group` and perhaps `flags`.
    pub header: Vec<(String, String)>,
    pub entries: Vec<Entry>,
}

impl Listing {
    pub fn header(&self, key: &str) -> &str {
        self.header.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
    }
}

pub(super) fn program(name: &str) -> Result<Command> {
    let found =
        process::which(name).ok_or_else(|| error!("{name} is not installed").with_hint("install the package acl"));
    found.map(Command::new)
}

pub(super) fn read(paths: &[PathBuf], recursive: bool) -> Result<Vec<Listing>> {
    let command = program("getfacl")?.args(["--absolute-names", "--no-effective"]).arg_if(recursive, "--recursive");
    let text = command.arg("--").args(paths).query()?.success()?;
    Ok(text.split("\n\n").filter(|block| !block.trim().is_empty()).map(parse).collect())
}

fn parse(block: &str) -> Listing {
    let unescape = |text: &str| text.replace(r"\040", " ").replace(r"\\", r"\");
    let mut listing = Listing::default();
    for line in block.lines() {
        if let Some(comment) = line.strip_prefix("# ") {
            listing.header.extend(comment.split_once(": ").map(|(key, value)| (key.into(), unescape(value))));
        } else if let [permissions, name, class] = line.rsplitn(3, ':').collect::<Vec<_>>()[..]
            && let Ok(class) = Class::from_value(class.into())
        {
            listing.entries.push(Entry { class, name: unescape(name), permissions: permissions.into() });
        }
    }
    listing
}

/// `setfacl` with `options`, for one path. A link that another user may have planted is refused.
pub(super) fn setfacl(options: &[&str], path: &Path, recursive: bool) -> Result<Command> {
    Ok(program("setfacl")?.args(options).arg_if(recursive, "--recursive").arg("--").arg(fs::resolve(path)?))
}

/// Whether `setfacl` would change an entry. The mask is left out of this, because `chmod` moves it.
pub(super) fn would_change(options: &[&str], path: &Path, recursive: bool) -> Result<bool> {
    let forecast = setfacl(&[&["--test", "--no-mask"], options].concat(), path, recursive)?.query()?.success()?;
    Ok(forecast.lines().any(|line| !line.ends_with(": *,*")))
}
