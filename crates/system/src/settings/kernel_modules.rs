//! Kernel modules: which there are, which are loaded, and which are loaded at boot.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_data::{Result, bail};

use super::Lines;
use crate::process::{self, Command};
use crate::{Permit, fs, services};

pub struct Loaded {
    pub name: String,
    pub size: String,
    pub use_count: String,
    pub used_by: Vec<String>,
}

/// The first word, with the underscores that the kernel makes of hyphens.
pub fn name_of(module: &str) -> String {
    module.split_whitespace().next().unwrap_or_default().replace('-', "_")
}

pub fn loaded() -> Result<Vec<Loaded>> {
    let row = |line: &str| {
        let mut fields = line.split_whitespace().map(str::to_owned);
        let (name, size, use_count) = (fields.next()?, fields.next()?, fields.next()?);
        let used_by = fields.next().map(|users| users.split(',').map(str::to_owned).collect()).unwrap_or_default();
        Some(Loaded { name, size, use_count, used_by })
    };
    Ok(Command::new("lsmod").query()?.success()?.lines().skip(1).filter_map(row).collect())
}

pub fn loaded_names() -> Result<BTreeSet<String>> {
    Ok(loaded()?.into_iter().map(|module| module.name).collect())
}

fn folder() -> Result<PathBuf> {
    Ok(Path::new("/lib/modules").join(Lines::read("/proc/sys/kernel/osrelease")?.lines.concat()))
}

fn name_of_file(path: &Path) -> Option<String> {
    path.file_name()?.to_str()?.split_once(".ko").map(|(name, _)| name_of(name))
}

pub fn built_in() -> Result<BTreeSet<String>> {
    let list = Lines::read(folder()?.join("modules.builtin"))?;
    Ok(list.lines.iter().filter_map(|line| name_of_file(Path::new(line))).collect())
}

pub fn available() -> Result<BTreeSet<String>> {
    let (mut names, folder) = (built_in()?, folder()?);
    if folder.is_dir() {
        names.extend(fs::walk(&folder, None)?.iter().filter_map(|entry| name_of_file(&entry.path)));
    }
    Ok(names)
}

/// Loads a module, whose name may be followed by parameters. Returns all that came in with it.
pub fn load(permit: &Permit, module: &str) -> Result<BTreeSet<String>> {
    let before = loaded_names()?;
    let words = process::operand("kernel module", module.trim())?.split_whitespace();
    Command::new("modprobe").arg("--").args(words).run(permit)?.success()?;
    Ok(&loaded_names()? - &before)
}

/// Returns the modules that are gone.
pub fn unload(permit: &Permit, module: &str) -> Result<BTreeSet<String>> {
    let before = loaded_names()?;
    Command::new("rmmod").arg(process::operand("kernel module", &name_of(module))?).run(permit)?.success()?;
    Ok(&before - &loaded_names()?)
}

/// The modules to load at boot, in the file where Salt kept them.
pub struct AtBoot(pub Lines);

impl AtBoot {
    pub fn read() -> Result<AtBoot> {
        let path =
            if services::systemd::is_booted() { "/etc/modules-load.d/salt_managed.conf" } else { "/etc/modules" };
        Lines::read(path).map(AtBoot)
    }

    pub fn names(&self) -> BTreeSet<String> {
        let names = self.0.lines.iter().map(|line| name_of(line));
        names.filter(|name| !name.is_empty() && !name.starts_with(['#', ';'])).collect()
    }

    /// Says whether the module was missing. A line for it that was commented out is used again.
    pub fn add(&mut self, module: &str) -> Result<bool> {
        let module = process::operand("kernel module", module.trim())?;
        if module.contains(' ') && services::systemd::is_booted() {
            bail!("systemd loads modules without parameters: put those of '{module}' in /etc/modprobe.d");
        }
        let is_missing = !self.names().contains(&name_of(module));
        if is_missing {
            self.0.put(|line| line.strip_prefix('#').is_some_and(|rest| rest.trim() == module), module.to_owned());
        }
        Ok(is_missing)
    }

    /// Says whether the module was there.
    pub fn remove(&mut self, module: &str, keep_as_comment: bool) -> bool {
        let name = name_of(module);
        let was_there = self.names().contains(&name);
        self.0.lines.retain_mut(|line| {
            let is_it = was_there && name_of(line) == name;
            if is_it {
                line.insert(0, '#');
            }
            keep_as_comment || !is_it
        });
        was_there
    }
}
