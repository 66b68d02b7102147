//! Kernel parameters, in the running kernel and in `sysctl.conf` files.

use std::io::Write;
use std::path::{Path, PathBuf};

use brine_data::{Context, Map, Result, bail};

use super::Lines;
use crate::process::Command;
use crate::{Permit, fs, services};

const ROOT: &str = "/proc/sys";

pub struct Parameter {
    name: String,
    path: PathBuf,
}

impl Parameter {
    /// As for `sysctl`, the first separator decides: in `net.ipv4.conf.eth0/1.rp_filter` the slash is a dot.
    pub fn named(name: &str) -> Result<Parameter> {
        let is_dotted = name.chars().find(|character| matches!(character, '.' | '/')) != Some('/');
        let parts: Vec<String> =
            name.split(if is_dotted { '.' } else { '/' }).map(|part| part.replace('/', ".")).collect();
        let is_odd = |character: char| character.is_whitespace() || character.is_control() || character == '=';
        if name.contains(is_odd) || parts.iter().any(|part| matches!(part.as_str(), "" | "." | "..")) {
            bail!("{name:?} is not the name of a kernel parameter");
        }
        Ok(Parameter { name: name.to_owned(), path: Path::new(ROOT).join(parts.join("/")) })
    }

    pub fn exists(&self) -> bool {
        self.path.is_file()
    }

    /// `None` if the kernel lacks it or does not let it be read.
    pub fn get(&self) -> Option<String> {
        std::fs::read_to_string(&self.path).ok().map(|value| value.trim_end().to_owned())
    }

    pub fn is(&self, value: &str) -> bool {
        self.get().is_some_and(|current| is_same(&current, value))
    }

    pub fn assign(&self, permit: &Permit, value: &str) -> Result<()> {
        if !self.exists() {
            bail!("the kernel has no parameter {}", self.name);
        }
        let mut file = fs::open_to_update(permit, &self.path)?;
        file.write_all(format!("{value}\n").as_bytes())
            .context(|| format!("the kernel refuses {} = {value}", self.name))
    }

    /// The file `config` as it would be with this parameter at `value`.
    pub fn configured(&self, config: PathBuf, value: &str) -> Result<Lines> {
        if value.contains(['\n', '\r']) {
            bail!("the value of {} must be one line", self.name);
        }
        let mut file = Lines::read(config)?;
        if !file.exists() {
            file.lines = ["#", "# Kernel sysctl configuration", "#"].map(str::to_owned).into();
        }
        let last = file.lines.iter().filter_map(|line| setting(line)).rfind(|(name, _)| *name == self.name);
        if !last.is_some_and(|(_, old)| is_same(old, value)) {
            let is_old = |line: &str| setting(line).is_some_and(|(name, _)| name == self.name);
            file.put(is_old, format!("{} = {value}", self.name));
        }
        Ok(file)
    }
}

/// The kernel shows the fields of a value with tabs between them.
fn is_same(left: &str, right: &str) -> bool {
    left.split_whitespace().eq(right.split_whitespace())
}

fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().split_once('=').filter(|(name, _)| !name.starts_with(['#', ';']))?;
    Some((name.trim_end(), value.trim_start()))
}

pub fn in_file(file: &Lines) -> Map {
    file.lines.iter().filter_map(|line| setting(line)).collect()
}

pub fn in_kernel() -> Result<Map> {
    // It fails for the few parameters that cannot be read, and lists the rest.
    Ok(Command::new("sysctl").arg("-a").query()?.text().lines().filter_map(setting).collect())
}

/// Salt's file, so that what it set is changed there and not set twice.
pub fn default_config() -> PathBuf {
    if services::systemd::is_booted() { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" }.into()
}
