//! Comparing installed files with what their packages brought.

use brine_data::{Map, Result, bail, map};

use super::{Kind, tool};
use crate::process::Command;

/// In the order of the letters that rpm and dpkg print.
const ASPECTS: [&str; 9] =
    ["size", "mode", "md5sum", "device major/minor number", "readlink path", "user", "group", "mtime", "capabilities"];
const TYPES: [(char, &str); 5] = [('c', "config"), ('d', "doc"), ('g', "ghost"), ('l', "license"), ('r', "readme")];

/// How each altered file of the named packages, or of all, differs. `options` are rpm's, such as `nodeps`.
pub fn altered_files(kind: Kind, names: &[String], ignored_types: &[String], options: &[String]) -> Result<Map> {
    let command = match kind {
        Kind::Apt if options.is_empty() => Command::new("dpkg").args(["--verify", "--verify-format=rpm"]),
        Kind::Apt => bail!("'verify_options' are for rpm, not dpkg"),
        Kind::Pacman => bail!("packages can be verified with dpkg and rpm, not with pacman"),
        Kind::Dnf | Kind::Zypper => (Command::new("rpm").arg("--verify").arg_if(names.is_empty(), "--all"))
            .args(options.iter().map(|option| format!("--{option}"))),
    };
    let output = command.args(tool::names(names)?).query()?;
    let mut files: Map = output.text().lines().filter_map(finding).collect();
    if files.is_empty() {
        output.success()?;
    }
    files.retain(|_, found| found.get("type").is_none_or(|kind| !ignored_types.contains(&kind.to_string())));
    Ok(files)
}

/// A line such as `S.5....T.  c /etc/app.conf`.
fn finding(line: &str) -> Option<(String, Map)> {
    let (marks, path) = line.split_at(line.find(" /")? + 1);
    let (letters, kind) = marks.split_at_checked(ASPECTS.len())?;
    if letters.trim_end().contains(' ') || kind.trim().len() > 1 {
        return None;
    }
    let differing = letters.chars().zip(ASPECTS).filter(|(letter, _)| !".?".contains(*letter));
    let mut found = match letters.trim_end() {
        "missing" => map! { "missing" => true },
        _ => map! { "mismatch" => Vec::from_iter(differing.map(|(_, aspect)| aspect)) },
    };
    found.extend(TYPES.iter().find(|(letter, _)| kind.contains(*letter)).map(|(_, name)| ("type", *name)));
    Some((path.to_owned(), found))
}
