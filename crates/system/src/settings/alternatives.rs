//! Groups of programs that can stand in for one another, through `update-alternatives`.

use std::path::{Path, PathBuf};

use brine_data::{Result, bail};

use super::Lines;
use crate::process::{self, Command};
use crate::{Permit, fs};

/// Debian's, Red Hat's and SUSE's. A group's record starts with its mode and its link.
const RECORDS: [&str; 3] = ["/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives"];

#[derive(Clone)]
pub struct Group(String);

impl Group {
    pub fn named(name: &str) -> Result<Group> {
        if process::operand("name of an alternative", name)?.contains(['/', ' ']) {
            bail!("{name:?} is not a valid name of an alternative");
        }
        Ok(Group(name.to_owned()))
    }

    /// The link that points at the chosen program.
    pub fn choice_link(&self) -> PathBuf {
        Path::new("/etc/alternatives").join(&self.0)
    }

    /// The program that is chosen now.
    pub fn current(&self) -> Option<String> {
        let target = fs::read_link(&self.choice_link()).ok()?;
        Some(target.to_string_lossy().into_owned())
    }

    pub fn link(&self) -> Result<Option<String>> {
        Ok(self.record()?.into_iter().nth(1))
    }

    /// Whether the choice with the highest priority is used, as against one set by hand.
    pub fn is_automatic(&self) -> Result<bool> {
        Ok(self.record()?.first().is_some_and(|mode| mode == "auto"))
    }

    pub fn offers(&self, path: &str) -> Result<bool> {
        let is_choice = |line: &str| line.strip_prefix(path).is_some_and(|rest| rest.starts_with(" - "));
        Ok(tool().args(["--display", &self.0]).query()?.text().lines().any(is_choice))
    }

    /// The tool's own report, or its complaint.
    pub fn display(&self) -> Result<String> {
        let output = tool().args(["--display", &self.0]).query()?;
        Ok(if output.succeeded() { output.text().trim_end().to_owned() } else { output.complaint() })
    }

    pub fn install(&self, permit: &Permit, link: &str, path: &str, priority: i32) -> Result<String> {
        run(permit, &["--install", absolute(link)?, &self.0, absolute(path)?, &priority.to_string()])
    }

    pub fn remove(&self, permit: &Permit, path: &str) -> Result<String> {
        run(permit, &["--remove", &self.0, absolute(path)?])
    }

    pub fn choose(&self, permit: &Permit, path: &str) -> Result<String> {
        run(permit, &["--set", &self.0, absolute(path)?])
    }

    pub fn make_automatic(&self, permit: &Permit) -> Result<String> {
        run(permit, &["--auto", &self.0])
    }

    fn record(&self) -> Result<Vec<String>> {
        let path = RECORDS.iter().map(|folder| Path::new(folder).join(&self.0)).find(|path| path.is_file());
        path.map_or(Ok(Vec::new()), |path| Ok(Lines::read(path)?.lines))
    }
}

fn absolute(path: &str) -> Result<&str> {
    if !path.starts_with('/') {
        bail!("{path:?} is not an absolute path");
    }
    Ok(path)
}

fn tool() -> Command {
    Command::new(process::which("update-alternatives").unwrap_or_else(|| "alternatives".into()))
}

fn run(permit: &Permit, words: &[&str]) -> Result<String> {
    Ok(tool().args(words).run(permit)?.success()?.trim_end().to_owned())
}
