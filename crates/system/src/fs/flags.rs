//! Inode flags such as "immutable", by the letters of `lsattr` and `chattr`.

use std::path::Path;

use brine_data::{Result, bail};

use crate::process::Command;
use crate::{Permit, WINDOWS, not_on_windows};

pub fn get(path: &Path) -> Result<String> {
    refuse_on_windows()?;
    let listing = Command::new("lsattr").args(["-d", "--"]).arg(super::resolve(path)?).query()?.success()?;
    Ok(listing.split_whitespace().next().unwrap_or_default().replace('-', ""))
}

pub fn change(permit: &Permit, path: &Path, add: &str, remove: &str) -> Result<()> {
    refuse_on_windows()?;
    if !add.chars().chain(remove.chars()).all(|letter| "aAcCdDeFijmPsStTux".contains(letter)) {
        bail!("'{add}{remove}' holds a letter that is not a file attribute");
    }
    let changes = [('+', add), ('-', remove)].into_iter().filter(|(_, letters)| !letters.is_empty());
    let command = Command::new("chattr").args(changes.map(|(sign, letters)| format!("{sign}{letters}")));
    command.arg(Path::new(".").join(super::resolve(path)?)).run(permit)?.success().map(drop)
}

fn refuse_on_windows() -> Result<()> {
    if WINDOWS { Err(not_on_windows("attrs")) } else { Ok(()) }
}
